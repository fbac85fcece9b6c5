"""The words of a command line, sorted into flags, overrides in Hydra's grammar, and literal settings.

Hydra's grammar rejects or changes much of what users' files and columns are called (`año (2).csv`, `1.10`,
`null`), so those settings go round it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from zoo._utils.config_files import folders_of, is_recipe_file
from zoo._utils.words import is_list, items, unquoted
from zoo.config.keys import BY_NAME, TEXT, check_key, takes_list
from zoo.errors import ZooError

SWEEP_FLAGS = {"-m", "--multirun"}
FLAGS_WITH_VALUE = {"--cfg", "-c", "--package", "-p", "--config-dir", "-cd", "--info", "-i"}


@dataclass
class Arguments:
    """What follows `zoo train`."""

    flags: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)  # in Hydra's grammar
    literal: dict[str, Any] = field(default_factory=dict)  # by their dotted keys
    literal_words: list[str] = field(default_factory=list)  # the same, as they were typed

    @property
    def is_sweep(self) -> bool:
        """Whether the command starts several runs."""
        return bool(SWEEP_FLAGS & set(self.flags))

    @property
    def config_folders(self) -> tuple[Path, ...]:
        """The folders of the user's configuration files."""
        return tuple(
            Path(folder).expanduser().resolve() for folder in self._flag_values("-cd", "--config-dir")
        )

    @property
    def code_folders(self) -> list[Path]:
        """The folders where the user's modules may be, which are those of their configuration files."""
        recipe = self.literal.get("recipe")
        return [*self.config_folders, *(folders_of(Path(recipe).expanduser().resolve()) if recipe else [])]

    @property
    def without_sweep(self) -> list[str]:
        """The words that every job of a sweep has, besides the overrides that Hydra gives it."""
        return [*(flag for flag in self.flags if flag not in SWEEP_FLAGS), *self.literal_words]

    def _flag_values(self, *names: str) -> list[str]:
        """Return the values that were given to a flag under any of these names."""
        words = [part for flag in self.flags for part in (flag.split("=", 1) if flag[:1] == "-" else [flag])]
        return [value for name, value in pairwise(words) if name in names]


def parse(words: Sequence[str]) -> Arguments:
    """Sort the words that follow `zoo train`, and refuse a mistyped key."""
    arguments = Arguments()
    for previous, word in pairwise(["", *words]):
        key, has_value, text = word.partition("=")
        if word.startswith("-") or (previous in FLAGS_WITH_VALUE and not has_value):
            arguments.flags.append(word)
        elif word.startswith("~"):
            arguments.overrides.append(word)
        elif not has_value:
            raise ZooError(
                f"{word!r} is not a setting. Write key=value, as in data.path=homes.csv, and put "
                "quotes around a value that has spaces."
            )
        elif _is_literal(key.lstrip("+"), text):
            arguments.literal[key] = _literal_value(key.lstrip("+"), text)
            arguments.literal_words.append(word)
        else:
            if not key.startswith("+"):  # which may add a group of the user's
                check_key(key)
            arguments.overrides.append(word)
    return arguments


def _is_literal(key: str, text: str) -> bool:
    if key == "recipe":
        is_sweep = "," in text and not Path(unquoted(text)).expanduser().is_file()
        return is_recipe_file(unquoted(text)) and not is_sweep
    return key in TEXT or takes_list(key) or bool(BY_NAME.fullmatch(key))


def _literal_value(key: str, text: str) -> list[str] | float | str | None:
    if takes_list(key) or (key == "data.target" and is_list(text)):
        return items(text)
    if not re.match(r"stages\.\w+\.class_weight\.", key):
        return unquoted(text) or None
    try:
        return float(text)
    except ValueError:
        raise ZooError(f"{key} must be a number; got {text!r}.") from None
