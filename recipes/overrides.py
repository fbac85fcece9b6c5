"""Command-line settings on their way to Hydra.

Hydra's grammar rejects or changes much of what users' files and columns are called (`año (2).csv`, `1.10`,
`null`), so those settings go round it, as a configuration node of their own.
"""

import csv
import re
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, suggestion
from zoo.settings import Data, Evaluation, FileFormat, Settings, Stage

TEXT = {"out", "source", "eval.fold_column", "data.path", "data.test_path", "data.positive", "data.time"}
TEXT |= {"data.id", "data.sheet", "data.separator", "data.decimal", "data.date_format"}
LISTS = {"data.features", "data.drop", "data.categorical", "data.log", "data.missing_values"}
BY_NAME = re.compile(r"(data\.ordered|stages\.\w+\.class_weight)\.(.+)", re.DOTALL)
GROUPS = ("recipe", "data", "model", "optimizer", "trainer", "logger", "kind", "finetune")
OPEN = ("model.", "trainer.", "stages.")  # their keys are checked against what they configure
SWEEP_FLAGS = {"-m", "--multirun"}
FLAGS_WITH_VALUE = {"--cfg", "-c", "--package", "-p", "--config-path", "-cp", "--config-name", "-cn"}
FLAGS_WITH_VALUE |= {"--config-dir", "-cd", "--info", "-i"}


@dataclass
class Arguments:
    flags: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)  # in Hydra's grammar
    literal: dict[str, Any] = field(default_factory=dict)  # nested, as the configuration is
    literal_words: list[str] = field(default_factory=list)  # the same, as they were typed

    @property
    def is_sweep(self) -> bool:
        only_prints = {"-c", "--cfg", "-h", "--help", "-i", "--info", "--hydra-help"} & set(self.flags)
        return bool(SWEEP_FLAGS & set(self.flags)) and not only_prints

    @property
    def prints_recipe(self) -> bool:
        return self._values("-c", "--cfg") == ["job"] and not self._values("-p", "--package")

    @property
    def config_folders(self) -> list[str]:
        """The user's own modules may be there too."""
        return [str(Path(folder).resolve()) for folder in self._values("-cd", "--config-dir")]

    def _values(self, *names: str) -> list[str]:
        words = [part for flag in self.flags for part in (flag.split("=", 1) if flag[0] == "-" else [flag])]
        return [value for name, value in pairwise(words) if name in names]

    @property
    def without_sweep(self) -> list[str]:
        """What every job of a sweep has in its own command, besides the overrides that Hydra gives it."""
        return [*(flag for flag in self.flags if flag not in SWEEP_FLAGS), *self.literal_words]


def parse(arguments: list[str]) -> Arguments:
    parsed = Arguments()
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-") or (previous in FLAGS_WITH_VALUE and "=" not in argument):
            parsed.flags.append(argument)
        elif argument.startswith("~"):
            parsed.overrides.append(argument)
        elif "=" not in argument:
            raise ZooError(
                f"{argument!r} is not a setting. Write key=value, as in data.path=homes.csv, and put "
                "quotes around a value that has spaces."
            )
        else:
            _add(parsed, argument)
    return parsed


def as_typed(overrides: list[str]) -> list[str]:
    """A job's overrides, without what `parse` added to them."""
    return [word.removeprefix("++") for word in overrides if not re.fullmatch(r"stages\.\w+=\{\}", word)]


def file_format(arguments: list[str]) -> FileFormat:
    """The settings that say how a file is written, for the commands that take no others."""
    valid = [f"data.{setting.name}" for setting in fields(FileFormat)]
    values: dict[str, Any] = {}
    for key, _, value in (argument.partition("=") for argument in arguments):
        if key not in valid:
            raise ZooError(f"This command does not take {key!r}. {suggestion(key, valid)}")
        values[key.removeprefix("data.")] = _items(value) if key in LISTS else _unquoted(value)
    if (header := values.pop("header", "true").lower()) not in ("true", "false"):
        raise ZooError(f"data.header is true or false; got {header!r}.")
    if "first_year" in values:
        if not values["first_year"].isdecimal():
            raise ZooError(f"data.first_year is a year such as 1930; got {values['first_year']!r}.")
        values["first_year"] = int(values["first_year"])
    return FileFormat(**values, header=header == "true")


def _add(parsed: Arguments, argument: str) -> None:
    written_key, value = argument.split("=", 1)
    key = written_key.lstrip("+")
    path = key.split(".")
    if path[0] == "stages" and len(path) > 2:
        # Keys inside a stage may be new, but a new stage needs a "+": a typing error must not add one.
        stages = parsed.literal.setdefault("stages", {})
        if key != written_key:
            stages.setdefault(path[1], {})
            parsed.literal_words.append(f"+stages.{path[1]}={{}}")
        elif (must_exist := f"stages.{path[1]}={{}}") not in parsed.overrides:
            parsed.overrides.append(must_exist)
    literal: Any
    if by_name := BY_NAME.fullmatch(key):
        path = [*by_name[1].split("."), by_name[2]]
        literal = _items(value) if key.startswith("data") else _weight(key, value)
    elif (
        key in LISTS
        or re.fullmatch(r"stages\.\w+\.freeze", key)
        or (key == "data.target" and _is_list(value))
    ):
        literal = _items(value)
    elif key in TEXT or key == "data.target":
        literal = _unquoted(value) or None
    else:
        if key == written_key:
            _check_key(key)
        parsed.overrides.append(f"++{key}={value}" if key.startswith(OPEN) else argument)
        return
    parsed.literal_words.append(argument)
    node = parsed.literal
    for part in path[:-1]:
        node = node.setdefault(part, {})
    node[path[-1]] = literal


def _check_key(key: str) -> None:
    if key in GROUPS or key.startswith(("model.", "trainer.", "hydra.", "hydra/")):
        return
    stage = key.split(".")[1] if key.startswith("stages.") else "train"
    sections = {"": Settings, "data.": Data, "eval.": Evaluation, f"stages.{stage}.": Stage}
    valid = [prefix + setting.name for prefix, section in sections.items() for setting in fields(section)]
    if key in valid or re.fullmatch(
        r"stages\.\w+(\.(optimizer|schedule|augment|noise|sampler|top_sampler)\.\w+)?", key
    ):
        return
    valid += [*GROUPS, "stages.train.optimizer.lr", "model.hidden_sizes", "model.activation", "model.dropout"]
    same_ending = [name for name in valid if name.endswith("." + key.split(".")[-1])]
    hint = f"Did you mean {' or '.join(map(repr, same_ending))}?" if same_ending else suggestion(key, valid)
    raise ZooError(f"Unknown key {key!r}. {hint}")


def _is_list(value: str) -> bool:
    return value.startswith("[") and value.endswith("]")


def _items(value: str) -> list[str]:
    """`[a,b]`, with quotes around an item that has a comma; or a single item."""
    if not _is_list(value):
        return [_unquoted(value)] if value else []
    quote = "'" if re.search(r"[\[,] *'", value) else '"'
    return [
        item.strip() for item in next(csv.reader([value[1:-1]], quotechar=quote, skipinitialspace=True), [])
    ]


def _unquoted(value: str) -> str:
    """Without the quotes that a user who knows Hydra would add."""
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _weight(key: str, value: str) -> float:
    try:
        return float(value)
    except ValueError:
        raise ZooError(f"{key} must be a number; got {value!r}.") from None
