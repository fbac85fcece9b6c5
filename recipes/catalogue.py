"""`zoo list`: what there is to choose from, read from the configuration files' first comments."""

from importlib.resources import files
from pathlib import Path

from recipes.console import show, show_table
from zoo import pretrained

CONF = Path(str(files("zoo.conf")))
GROUPS = {"recipe": "Recipes", "model": "Models", "optimizer": "Optimisers"}


def options(group: str) -> dict[str, str]:
    """The description of each option of a configuration group, by name."""
    described = {}
    for file in sorted((CONF / group).rglob("*.yaml"), key=lambda file: (len(file.parts), file)):
        comments = (line[1:].strip() for line in file.read_text("utf-8").splitlines() if line.startswith("#"))
        name = file.relative_to(CONF / group).with_suffix("").as_posix()
        described[name] = next(comment for comment in comments if not comment.startswith("@"))
    return described


def main() -> None:
    for group, title in GROUPS.items():
        show(f"{title} (zoo train {group}=NAME)", "bold")
        show_table(options(group).items())
        show()
    show("Pretrained weights (zoo predict NAME ..., zoo finetune NAME ...)", "bold")
    show_table((name, card["summary"]) for name, card in pretrained.cards().items())
