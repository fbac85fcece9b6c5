"""Write the reference of keys in docs/settings.md. Run it after changing zoo/settings.py or conf/.

A key's meaning is the docstring under its field. Its defaults are those that the recipes compose to.
"""

import ast
import inspect
import re
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any, get_type_hints

from zoo.config import load_settings
from zoo.settings import KEYS_OF, Data, Evaluation, FileFormat, Settings, Stage

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
MARKER = "<!-- The rest is written by scripts/write_settings_page.py, from zoo/settings.py and conf/. -->"
KINDS = ("table", "series", "sequences", "images")
SECTIONS = {
    "The run": (Settings, ""),
    "How a file is written": (FileFormat, "data."),
    "Data": (Data, "data."),
    "Scoring": (Evaluation, "eval."),
    "A stage": (Stage, "stages.train."),
}
SECTION_KEYS = ("data", "eval", "stages")  # each has a table of its own
TYPES = {"str": "text", "int": "integer", "float": "number", "bool": "boolean", "dict": "mapping", "Any": ""}


def meanings(section: type) -> dict[str, str]:
    """Return the docstring under each field that the class itself declares. Every field must have one."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    found = {}
    for field, below in pairwise([*ast.iter_child_nodes(definition), None]):
        if isinstance(field, ast.AnnAssign):
            name = ast.unparse(field.target)
            if not isinstance(below, ast.Expr):
                raise ValueError(f"{section.__name__}.{name} needs a docstring under it.")
            found[name] = " ".join(ast.literal_eval(below.value).split())
    return found


def spelled(value: object) -> str:
    """Return a value as a command would spell it. A part with a name, such as an optimiser, leads with it."""
    if isinstance(value, dict):
        arguments = [f"{key}={spelled(item)}" for key, item in value.items() if key != "name"]
        return " ".join([value["name"], *arguments] if "name" in value else arguments)
    if isinstance(value, list):
        return f"[{','.join(map(spelled, value))}]" if value else ""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def default(key: str, recipes: dict[str, dict[str, Any]]) -> str:
    """Return a key's default for the first of the kinds, and then for each kind where it differs."""
    kinds_by_value: dict[str, list[str]] = {}
    for kind, settings in recipes.items():
        value: Any = settings
        for part in key.split("."):
            value = value[part]
        text = spelled(value["name"] if key == "model" else value)
        kinds_by_value.setdefault(f"`{text}`" if text else "unset", []).append(kind)
    first, *others = kinds_by_value
    return "; ".join([first, *(f"{', '.join(kinds_by_value[value])}: {value}" for value in others)])


def type_of(section: type, name: str) -> str:
    """Return a field's type in a word, or nothing if it takes several."""
    hint = inspect.formatannotation(get_type_hints(section)[name])
    word = re.split(r"\W", hint)[0]
    return TYPES.get(word, word)


def with_links(text: str) -> str:
    """Make each `docs/PAGE.md` a link, under that page's title."""

    def link(match: re.Match[str]) -> str:
        title = (PAGE.parent / match[2]).read_text("utf-8").partition("\n")[0].removeprefix("# ")
        return f"[{title}]({match[1]})"

    return re.sub(r"docs/(([\w-]+\.md)(#[\w-]+)?)", link, text)


def page() -> str:
    """Return the page: its introduction as it stands, and the tables anew."""
    recipes = {kind: asdict(load_settings(kind)) for kind in KINDS}
    lines = [PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER]
    for title, (section, prefix) in SECTIONS.items():
        lines += ["", f"## {title}", "", "| Key | Type | Default | Meaning |", "|---|---|---|---|"]
        for name, meaning in meanings(section).items():
            if (key := prefix + name) in SECTION_KEYS:
                continue
            kinds = [kind for kind in KINDS if key in KEYS_OF[kind]]
            only = f" *For {', '.join(kinds)}.*" if kinds else ""
            defaults = default(key, {kind: recipes[kind] for kind in kinds or KINDS})
            shown = name if section is Stage else key
            lines.append(
                f"| `{shown}` | {type_of(section, name)} | {defaults} | {with_links(meaning)}{only} |"
            )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
