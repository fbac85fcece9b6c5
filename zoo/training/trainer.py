"""Lightning's Trainer, set up for quiet fits on data that is already in memory."""

import inspect
import logging
import os
import signal
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import lightning as L
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import loggers
from lightning.pytorch.strategies import DDPStrategy

from zoo._utils.lookup import resolve
from zoo._utils.processes import is_distributed, is_launched
from zoo.errors import ZooError, check_arguments
from zoo.settings import Stage

DEFAULTS: dict[str, Any] = {
    "accelerator": "cpu",  # small networks run fastest there
    "devices": 1,
    "logger": {"name": "CSVLogger"},
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}
# The stage applies these itself: epochs set its schedule, and clipping must be per member.
STAGE_KEYS = ("max_epochs", "gradient_clip_val", "gradient_clip_algorithm")


def with_trainer_keys(stage: Stage, settings: Mapping[str, Any]) -> Stage:
    """The stage, with the Trainer's spellings of its own settings applied."""
    check_arguments("trainer", L.Trainer, settings)
    if "max_epochs" in settings:
        stage = replace(stage, epochs=settings["max_epochs"])
    if limit := settings.get("gradient_clip_val"):
        by_value = settings.get("gradient_clip_algorithm") == "value"
        stage = replace(stage, clip_value=limit) if by_value else replace(stage, clip_norm=limit)
    return stage


def make_trainer(
    settings: Mapping[str, Any],
    epochs: int,
    callbacks: list[L.Callback],
    logs: Path | None,
    has_idle_weights: bool,
) -> L.Trainer:
    """It logs to the folder `logs`, or not at all."""
    arguments: dict[str, Any] = DEFAULTS | {k: v for k, v in settings.items() if k not in STAGE_KEYS}
    callbacks = [*callbacks, *arguments.pop("callbacks", [])]
    if isinstance(logger := arguments["logger"], Mapping) or logger is True:
        arguments["logger"] = bool(logs) and _logger(DEFAULTS["logger"] if logger is True else logger, logs)
    if arguments.get("strategy", "auto") not in ("auto", "ddp"):
        raise ZooError("Several devices train by DDP alone. Leave out trainer.strategy.")
    arguments["strategy"] = "auto"
    if is_distributed(settings):
        if not is_launched():
            raise ZooError(
                "Several devices need a process each. Use zoo train, or start your script with torchrun."
            )
        arguments["strategy"] = DDPStrategy(find_unused_parameters=has_idle_weights, broadcast_buffers=False)
    try:
        trainer = L.Trainer(**arguments, max_epochs=epochs, callbacks=callbacks)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise ZooError(f"The settings under trainer do not work here: {error}") from error
    if trainer.strategy.root_device.type == "mps":
        raise ZooError("Preprocessing needs float64, which Apple's GPU lacks. Set trainer.accelerator=cpu.")
    return trainer


def fit(trainer: L.Trainer, task: L.LightningModule, train: Any, validation: Any) -> None:
    """Lightning exits on Ctrl-C, and on SIGTERM as if all were well. Here both are interrupts."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        # A GPU's fastest convolutions add up in any order, so the same seed would give other weights.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            trainer.fit(task, train, validation)
    except SystemExit:
        signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None
    if trainer.received_sigterm:  # during the last epoch's end
        raise KeyboardInterrupt


def _logger(spec: Mapping[str, Any], folder: Any) -> loggers.Logger:
    known = {name: own for name, own in vars(loggers).items() if name.endswith("Logger") and name != "Logger"}
    factory, arguments = resolve("trainer.logger", {"name": "CSVLogger", **spec}, known)
    takes = inspect.signature(factory).parameters
    place = {"save_dir": str(folder.parent), "name": folder.name}
    try:
        return factory(**{key: value for key, value in place.items() if key in takes} | arguments)
    except ImportError as error:
        package = factory.__name__.removesuffix("Logger").lower().replace("comet", "comet-ml")
        raise ZooError(
            f"{factory.__name__} needs a package that is not installed: pip install {package}"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Lightning's banners, and its advice on data loaders and devices, which does not apply here."""
    ours = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in ours]
    for logger in ours:
        logger.setLevel(logging.ERROR)
    try:
        # Lightning turns that check on for its forked workers. It reloads a library at each optimiser step.
        with warnings.catch_warnings(), patch.dict(os.environ, PYTORCH_NVML_BASED_CUDA_CHECK="0"):
            warnings.filterwarnings("ignore", module="lightning")
            warnings.filterwarnings("ignore", "Grad strides")  # DDP's, of an axis of length 1
            yield
    finally:
        for logger, level in zip(ours, levels, strict=True):
            logger.setLevel(level)


class StepProgress(L.Callback):
    """Report the share of the fit that is done."""

    def __init__(self, report: Callable[[float], None], epochs: int, steps_per_epoch: int) -> None:
        self.report, self.epochs, self.steps_per_epoch = report, epochs, steps_per_epoch

    def on_train_batch_end(self, trainer: L.Trainer, task: Any, outputs: Any, batch: Any, index: int) -> None:
        self.report((trainer.current_epoch + (index + 1) / self.steps_per_epoch) / self.epochs)
