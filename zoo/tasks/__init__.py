"""Lightning modules, one objective each. They train any fitting `nn.Module` under your own `Trainer`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from zoo.tasks.registry import TASKS

if TYPE_CHECKING:
    from zoo.tasks.energy import Energy
    from zoo.tasks.forecast import Forecast
    from zoo.tasks.reconstruction import Reconstruction
    from zoo.tasks.semi_supervised import SemiSupervised
    from zoo.tasks.supervised import Supervised
    from zoo.tasks.task import Task

__all__ = ["Energy", "Forecast", "Reconstruction", "SemiSupervised", "Supervised", "Task"]


def __getattr__(name: str) -> type:
    """Import a task when it is asked for, so that the registry and the stack do without Lightning."""
    for location in ("zoo.tasks.task:Task", *(entry.location for entry in TASKS.values())):
        if location.endswith(f":{name}"):
            return resolve_name(location)
    raise AttributeError(f"module 'zoo.tasks' has no attribute {name!r}")
