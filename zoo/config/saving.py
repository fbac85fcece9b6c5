"""A run's `config.yaml`, which holds every setting."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from zoo.config.schema import escaped, is_plain, map_leaves, missing_as_text, to_settings
from zoo.errors import ZooError
from zoo.settings import Settings


def to_dict(settings: Settings) -> dict[str, Any]:
    """Return the settings as values that YAML can hold.

    A class or a function becomes its import path. Of any other object, only the class is noted.
    """

    def written(value: Any) -> Any:
        if is_plain(value):
            return escaped(value)
        if hasattr(value, "__qualname__"):
            return f"{value.__module__}.{value.__qualname__}"
        return f"<{type(value).__module__}.{type(value).__qualname__} object>"

    return map_leaves(written, settings)


def to_yaml(settings: Settings) -> str:
    """Return the text of `config.yaml` for these settings."""
    return OmegaConf.to_yaml(to_dict(settings))


def from_yaml(file: str | Path) -> Settings:
    """Read the settings that `to_yaml` wrote to a file."""
    try:
        values = OmegaConf.to_container(OmegaConf.load(file))
        if not (isinstance(values, dict) and "model" in values):
            raise ZooError("it does not hold a run's settings.")
        return to_settings(missing_as_text(values))
    except (OmegaConfBaseException, YAMLError, ZooError) as error:
        raise ZooError(f"Cannot read {file}: {str(error).splitlines()[0]}") from error
