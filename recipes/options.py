"""The arguments that several subcommands share."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from zoo._utils.words import items, unquoted
from zoo.errors import ZooError, suggestion
from zoo.settings import FileFormat

MODEL = "a run folder, a model folder or a pretrained name. For a class of yours, add --module MODULE.CLASS"
TABLE_FILE = "a CSV, TSV, Parquet or xlsx file"


def add_model(parser: ArgumentParser) -> None:
    """Add the saved model that a command works with."""
    parser.add_argument("model", type=Path, metavar="MODEL", help=MODEL)


def add_data(parser: ArgumentParser) -> None:
    """Add the data that a saved model is applied to."""
    parser.add_argument("data", type=Path, metavar="DATA", help="a table file, or a folder of images")
    add_file_format(parser)


def add_file_format(parser: ArgumentParser) -> None:
    """Let a command take the settings that say how its file is written."""
    parser.set_defaults(takes_settings=True)
    parser.epilog = "To say how DATA is written, add settings such as data.sheet=2024 or data.decimal=comma."


def add_out(parser: ArgumentParser, default: str, description: str = TABLE_FILE) -> None:
    """Add the file or folder that a command writes."""
    parser.add_argument("-o", "--out", type=Path, default=default, help=f"{description} (default: {default})")


def add_rows_or_images_out(parser: ArgumentParser, default: str) -> None:
    """Add the output of a command that gives rows or images, as suits the model."""
    description = f"{TABLE_FILE}; for images, a new or empty folder, or the file of a single one"
    parser.add_argument(
        "-o", "--out", type=Path, help=f"{description} (default: {default}.csv or {default}/)"
    )


def add_config_dir(parser: ArgumentParser) -> None:
    """Add the folders of the user's own recipes."""
    parser.add_argument(
        "-cd",
        "--config-dir",
        type=lambda folder: Path(folder).expanduser(),
        action="append",
        default=[],
        metavar="FOLDER",
        help="a folder with your own recipe/, model/ or data/ files, which win over the zoo's",
    )


def add_recipe(parser: ArgumentParser) -> None:
    """Add the recipe that a command is about."""
    parser.add_argument("recipe", metavar="RECIPE", help="a name from zoo list, or a YAML file")
    add_config_dir(parser)


def config_dir_words(folders: list[Path]) -> list[str]:
    """Return the words that give these folders to another command."""
    return [word for folder in folders for word in ("--config-dir", str(folder))]


def file_format(settings: list[str], others: Sequence[str] = ()) -> FileFormat:
    """Read the `key=value` words that say how a file is written. Pass over the `others`; refuse the rest."""
    valid = [f"data.{setting.name}" for setting in fields(FileFormat)]
    values: dict[str, Any] = {}
    for key, _, text in (word.partition("=") for word in settings):
        if key in others:
            continue
        if key not in valid:
            raise ZooError(f"This command does not take {key!r}. {suggestion(key, [*others, *valid])}")
        values[key.removeprefix("data.")] = items(text) if key == "data.missing_values" else unquoted(text)
    if (header := values.pop("header", "true").lower()) not in ("true", "false"):
        raise ZooError(f"data.header is true or false; got {header!r}.")
    if "first_year" in values:
        if not values["first_year"].isdecimal():
            raise ZooError(f"data.first_year is a year such as 1930; got {values['first_year']!r}.")
        values["first_year"] = int(values["first_year"])
    return FileFormat(**values, header=header == "true")
