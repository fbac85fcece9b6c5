"""The classic neural networks as plain PyTorch modules, and a pipeline that scores them honestly."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zoo.api import train
    from zoo.hub import create_model, list_models
    from zoo.kinds import load

__all__ = ["create_model", "list_models", "load", "train"]
_LOCATIONS = {
    "create_model": "zoo.hub:create_model",
    "list_models": "zoo.hub:list_models",
    "load": "zoo.kinds:load",
    "train": "zoo.api:train",
}


def __getattr__(name: str) -> Callable[..., object]:
    """Import a function when it is asked for, so that importing `zoo` does not import torch."""
    if name not in _LOCATIONS:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    return resolve_name(_LOCATIONS[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
