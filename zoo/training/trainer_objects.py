"""The objects under `trainer` in the settings: callbacks, loggers, a profiler and plugins."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import lightning as L
from lightning.pytorch import loggers
from lightning.pytorch.callbacks import EarlyStopping

from zoo._utils.lookup import imported, resolve
from zoo.errors import ZooError, check_arguments

LOGGERS = {name: cls for name, cls in vars(loggers).items() if name.endswith("Logger") and name != "Logger"}


def instantiate(key: str, value: Any) -> Any:
    """Return the setting with each mapping that has a `_target_` built anew, as Hydra would build it."""
    if isinstance(value, list | tuple):
        return [instantiate(f"{key}.{position}", entry) for position, entry in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    arguments = {name: instantiate(f"{key}.{name}", entry) for name, entry in value.items()}
    if "_target_" not in arguments:
        return arguments
    factory = _factory(key, arguments.pop("_target_"))
    positional, is_partial = arguments.pop("_args_", []), arguments.pop("_partial_", False)
    arguments.pop("_convert_", None)  # the values are plain already
    check_arguments(key, factory, arguments)
    try:
        return (partial if is_partial else _call)(factory, *positional, **arguments)
    except Exception as error:  # the user's own class may raise anything
        raise ZooError(f"Cannot build {key} from {value['_target_']}: {error}") from error


def make_callbacks(setting: Any) -> list[L.Callback]:
    """Build `trainer.callbacks`: one callback, a list of them, or a mapping in which null leaves one out."""
    built = instantiate("trainer.callbacks", setting)
    entries = built.values() if isinstance(built, dict) else built if isinstance(built, list) else [built]
    callbacks = [entry for entry in entries if entry is not None]
    for callback in callbacks:
        if not isinstance(callback, L.Callback):
            raise ZooError(
                "Each of trainer.callbacks must be a Lightning callback, as in "
                f"{{_target_: lightning.pytorch.callbacks.LearningRateMonitor}}; got {callback!r}."
            )
    # An object from Python serves every fit, and would hold one fit's best loss against the next.
    return [deepcopy(callback) if isinstance(callback, EarlyStopping) else callback for callback in callbacks]


def make_loggers(setting: Any, folder: Path | None, is_logged: bool) -> list[loggers.Logger]:
    """Build `trainer.logger`, which writes to `folder` unless it says otherwise.

    A logger that the settings describe records the fit that `is_logged`. An object records every fit.
    """
    built = []
    for entry in setting if isinstance(setting, list | tuple) else [{} if setting is True else setting]:
        if isinstance(entry, Mapping):
            has_somewhere_to_write = folder or "_target_" in entry
            built += [_logger(entry, folder)] if is_logged and has_somewhere_to_write else []
        elif entry:
            built.append(entry)
    for logger in built:
        if not isinstance(logger, loggers.Logger):
            raise ZooError(
                "trainer.logger must be a Lightning logger, as in {name: CSVLogger} or "
                f"{{_target_: lightning.pytorch.loggers.CSVLogger}}; got {logger!r}."
            )
    return built


def _logger(spec: Mapping[str, Any], folder: Path | None) -> loggers.Logger:
    if "_target_" in spec:
        factory, arguments = _factory("trainer.logger", spec["_target_"]), dict(spec)
    else:
        factory, arguments = resolve("trainer.logger", {"name": "CSVLogger", **spec}, LOGGERS)
    location = {"save_dir": str(folder.parent), "name": folder.name} if folder else {"save_dir": "."}
    parameters = inspect.signature(factory).parameters
    defaults = {key: value for key, value in location.items() if key in parameters}
    try:
        return instantiate("trainer.logger", {"_target_": factory} | defaults | arguments)
    except ZooError as error:
        if not (isinstance(error.__cause__, ImportError) and factory in LOGGERS.values()):
            raise
        package = factory.__name__.removesuffix("Logger").lower().replace("comet", "comet-ml")
        raise ZooError(
            f"{factory.__name__} needs a package that is not installed: pip install {package}"
        ) from error


def _factory(key: str, target: Any) -> Any:
    factory = imported(key, target) if isinstance(target, str) else target
    if not callable(factory):
        raise ZooError(f"{key}._target_ must name a class or a function; got {target!r}.")
    return factory


def _call(factory: Any, /, *positional: Any, **arguments: Any) -> Any:
    return factory(*positional, **arguments)
