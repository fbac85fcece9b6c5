"""A model's settings as the command line would have them, without Hydra and its global state."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from zoo.errors import ZooError, choose
from zoo.settings import DEFAULT_MODEL, Settings


def schema(settings: Settings) -> Any:
    """For merging into. Mappings start empty, so that no model or optimiser inherits arguments."""
    node = OmegaConf.structured(settings)
    node.model, node.stages.train.optimizer, node.stages.train.schedule = {}, {}, {}
    return node


def settings_for(model: str, changes: Mapping[str, Any]) -> Settings:
    """What `zoo train model=NAME key=value ...` runs with on a table."""
    presets = {file.name.removesuffix(".yaml"): file for file in (files("zoo.conf") / "model").iterdir()}
    preset: Any = OmegaConf.to_container(OmegaConf.create(choose("model", model, presets).read_text("utf-8")))
    if "model" not in preset:
        preset = {"model": DEFAULT_MODEL if "defaults" in preset else preset}
    try:
        node = OmegaConf.merge(schema(Settings()), preset)
        for key, value in changes.items():
            OmegaConf.update(node, key, value)
        return cast(Settings, OmegaConf.to_object(node))
    except OmegaConfBaseException as error:
        raise ZooError(f"Cannot set {error.full_key}: {str(error).splitlines()[0]}") from error
