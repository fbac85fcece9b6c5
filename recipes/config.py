"""Hydra's side of the settings: its schema, composing and launching, and its errors in plain words."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import hydra
from hydra.conf import HydraConf
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException
from yaml import YAMLError

from recipes import overrides
from recipes.catalogue import options
from recipes.command import Command
from recipes.console import plain_errors
from zoo.errors import ZooError, suggestion
from zoo.presets import schema
from zoo.settings import DEFAULT_MODEL, Settings

# With it, what `--cfg job` prints is a recipe: `own` brings no arguments for the model below to inherit.
RECIPE_HEADER = "# @package _global_\ndefaults: [override /model: own]"
LAUNCHERS = {"joblib": "hydra-joblib-launcher", "submitit": "hydra-submitit-launcher"}


@dataclass
class Figure:
    """One line of `zoo reproduce`."""

    measure: str = MISSING
    target: str | None = None  # of several
    set: list[str] = field(default_factory=list)  # changes to the recipe, as on the command line
    figure: str = ""  # as published
    honest: str = ""  # what the original package gives on our protocol
    baseline: str = "linear"
    tuned: str | None = None  # the recipe of ours to compare with; None: the default for its kind of data


@dataclass
class Recipe(Settings):
    published: list[Figure] = field(default_factory=list)


def register(literal: dict[str, Any]) -> None:
    """Make the library's defaults, and the settings that were typed literally, known to Hydra."""
    store = ConfigStore.instance()
    store.store("settings", schema(Recipe()))
    store.store("default_model", {"model": DEFAULT_MODEL}, package="_global_")
    store.store("literal", _escaped(literal), package="_global_")


def launch(command: Command, job: Callable[[Settings, HydraConf], Any], more: dict | None = None) -> None:
    """Let Hydra call `job` for each run that the command asks for. `more` adds to its literal settings."""
    parsed = command.parsed()
    register(parsed.literal | (more or {}))

    @hydra.main("pkg://zoo.conf", "config", version_base="1.3")
    def task(composed: DictConfig) -> Any:
        with plain_errors():  # here too, or Hydra would add a line of its own
            command.find_own_code()
            return job(to_settings(composed), HydraConfig.get())

    if parsed.prints_recipe:
        print(RECIPE_HEADER)
    # Hydra reads sys.argv, and prints its own traceback unless it is asked for the full error.
    with (
        patch.object(sys, "argv", ["zoo train", *parsed.flags, *parsed.overrides]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
        patch.object(argparse.ArgumentParser, "_check_help", create=True),  # Python 3.14 rejects Hydra's help
    ):
        try:
            task()
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise _explained(error) from error


def compose(arguments: list[str]) -> Settings:
    """The settings that `zoo train` would run with, given these `key=value` arguments."""
    return to_settings(_composed(arguments))


def published_figures(recipe: str) -> list[Figure]:
    return cast(list[Figure], OmegaConf.to_object(_composed([f"recipe={recipe}"]).published))


def _composed(arguments: list[str]) -> DictConfig:
    parsed = overrides.parse(arguments)
    register(parsed.literal)
    with hydra.initialize_config_module("zoo.conf", version_base="1.3"):
        return hydra.compose("config", parsed.overrides)


def to_settings(config: DictConfig) -> Settings:
    recipe = OmegaConf.to_object(config)
    return Settings(**{setting.name: getattr(recipe, setting.name) for setting in fields(Settings)})


def to_yaml(settings: Settings) -> str:
    return OmegaConf.to_yaml(_escaped(asdict(settings)))


def from_yaml(file: Path) -> Settings:
    """What `to_yaml` wrote."""
    try:
        return cast(Settings, OmegaConf.to_object(OmegaConf.merge(schema(Settings()), OmegaConf.load(file))))
    except (OmegaConfBaseException, YAMLError) as error:
        raise ZooError(f"Cannot read {file}: {str(error).splitlines()[0]}") from error


def _explained(error: Exception) -> ZooError:
    """What a failure to compose the configuration means to the user."""
    missing = str(getattr(error, "missing_cfg_file", ""))
    if package := LAUNCHERS.get(missing.removeprefix("hydra/launcher/").partition("_")[0]):
        return ZooError(f"That launcher is not installed: pip install {package}")
    if isinstance(error, MissingConfigException) and "/" in (error.missing_cfg_file or ""):
        group, name = str(error.missing_cfg_file).split("/", 1)
        return ZooError(
            f"Unknown {group} {name!r}. {suggestion(name, {*options(group), *(error.options or [])})}"
        )
    cause = error
    while not isinstance(cause, OmegaConfBaseException) and isinstance(cause.__cause__, Exception):
        cause = cause.__cause__
    if isinstance(cause, ConfigAttributeError) and re.fullmatch(r"stages\.\w+", cause.full_key or ""):
        hint = suggestion(cause.key, cause.parent_node)
        return ZooError(
            f"Unknown stage {cause.key!r}. {hint} To add a stage, write +{cause.full_key}.KEY=VALUE."
        )
    if isinstance(cause, OmegaConfBaseException) and getattr(cause, "full_key", None):
        return ZooError(f"Cannot set {cause.full_key}: {str(cause).splitlines()[0]}")
    lines = [line for line in str(error).splitlines() if line.strip() and "hydra.cc" not in line]
    return ZooError(f"Cannot read the settings: {' '.join(lines[:4])}")


def _escaped(value: Any) -> Any:
    """With `${` kept from being read as an interpolation."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
