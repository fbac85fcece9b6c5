"""The flags of `zoo train` that print something and train nothing."""

from typing import Any

from hydra._internal.hydra import Hydra
from omegaconf import OmegaConf

from recipes.command import Command
from recipes.launching import HydraLoader
from zoo._utils.merging import select
from zoo.config import compose
from zoo.config.printing import PACKAGE_LINE, as_recipe, without_other_kinds
from zoo.config.request import explained
from zoo.errors import ZooError
from zoo.settings import Settings


def print_keys(command: Command) -> None:
    """Print the keys for the command's kind of data, for `--help`."""
    print("\n`zoo list` shows the recipes, models and optimisers. The keys, with their values:\n")
    print(OmegaConf.to_yaml(without_other_kinds(compose(command.settings_words))))


def print_recipe(command: Command, section: str | None) -> None:
    """Print the command's settings as a recipe, for `--cfg job`, or only one section of them."""
    Hydra("zoo", HydraLoader(command))  # registers Hydra's resolvers, such as ${now:%Y}
    settings = compose(command.settings_words)
    command.import_user_code()
    recipe = _recipe(settings)
    if section is None:
        print(f"{PACKAGE_LINE}\n{OmegaConf.to_yaml(recipe)}", end="")
    elif (value := select(recipe, section)) is None:
        raise ZooError(f"These settings have nothing under {section}.")
    else:
        print(f"# @package {section}\n{OmegaConf.to_yaml(value)}" if isinstance(value, dict) else value)


def print_hydra(command: Command, info: str | None, section: str | None, resolve: bool) -> None:
    """Print Hydra's own settings or, for `--info`, what it says of its plugins and files."""
    loader = HydraLoader(command)
    hydra, overrides = Hydra("zoo", loader), command.parsed().overrides
    with explained(loader.request.files):
        if info:
            hydra.show_info(info, "config", [*loader.request.group_overrides()])
        else:
            hydra.show_cfg("config", overrides, "hydra", section, resolve)


def _recipe(settings: Settings) -> dict[str, Any]:
    from zoo.models.registry import model_spec  # these load torch
    from zoo.resolving import with_tasks
    from zoo.tasks.registry import stage_keys

    spec = model_spec(settings.model)
    keys = {name: stage_keys(stage, spec) for name, stage in with_tasks(settings).stages.items()}
    return as_recipe(settings, keys, by_gradient=spec.fit == "gradient")
