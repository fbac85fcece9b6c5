"""Make a short copy of a recipe, to edit."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from recipes.console import show
from recipes.options import add_recipe, config_dir_words
from zoo._utils.config_files import SUFFIXES, description, example_command, folders_of, read_text
from zoo.errors import ZooError


def add_arguments(parser: ArgumentParser) -> None:
    add_recipe(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="the new YAML file")


def run(options: Namespace) -> None:
    from zoo.config.printing import PACKAGE_LINE, without_inheritance
    from zoo.config.request import Request

    request = Request.from_words(config_dir_words(options.config_dir))
    request.change("recipe", options.recipe.removeprefix("recipe="))
    original, copy = request.recipe_file(), options.file.expanduser()
    if copy.is_dir():
        raise ZooError(f"{copy} is a folder. Name the new file, as in {copy / original.name}.")
    if copy.exists():
        raise ZooError(f"{copy} already exists, and is not overwritten. Choose another name.")

    path = str(copy) if copy.suffix in SUFFIXES or copy.is_absolute() else f"./{copy}"
    beside_original = folders_of(original)[1:] if request.files.recipe_file else []  # its models and data
    command = example_command(original, path, config_dir_words([*options.config_dir, *beside_original]))
    comments = [description(original), f"  {command}"]
    body = without_inheritance(request) or _body(original)
    copy.parent.mkdir(parents=True, exist_ok=True)
    with copy.open("x", encoding="utf-8") as file:
        file.write("\n".join([PACKAGE_LINE, *(f"# {comment}" for comment in comments if comment), body]))
    show(f"Copied to {copy}. To run it:\n  {command}")


def _body(recipe: Path) -> str:
    """Return a recipe's text without its heading, or the published figures that an edit would outdate."""
    heading = rf"#.*@package.*|#\s*zoo train.*|#+\s*{re.escape(description(recipe))}\s*"
    text = "".join(f"{line}\n" for line in read_text(recipe).splitlines() if not re.fullmatch(heading, line))
    return re.sub(r"^published:.*\n(?:[ -].*\n)*", "", text, flags=re.MULTILINE)
