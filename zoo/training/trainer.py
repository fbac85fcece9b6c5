"""Lightning's Trainer, set up for quiet fits on data that is already in memory."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import lightning as L
from lightning.fabric.utilities.exceptions import MisconfigurationException

from zoo.errors import ZooError, check_arguments
from zoo.settings import Stage

DEFAULTS = {
    "accelerator": "cpu",  # small networks run fastest there
    "devices": 1,
    "logger": False,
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


def make_trainer(settings: Mapping[str, Any], epochs: int, callbacks: list[L.Callback]) -> L.Trainer:
    arguments: dict[str, Any] = DEFAULTS | {k: v for k, v in settings.items() if k not in STAGE_KEYS}
    callbacks = [*callbacks, *arguments.pop("callbacks", [])]
    try:
        trainer = L.Trainer(**arguments, max_epochs=epochs, callbacks=callbacks)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise ZooError(f"The settings under trainer do not work here: {error}") from error
    if trainer.world_size > 1 or trainer.strategy.launcher:
        raise ZooError("Training runs in one process on one device. Set trainer.devices=1 and no strategy.")
    if trainer.strategy.root_device.type == "mps":
        raise ZooError("Preprocessing needs float64, which Apple's GPU lacks. Set trainer.accelerator=cpu.")
    return trainer


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Lightning's banners, and its advice on data loaders and devices, which does not apply here."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        # Lightning turns that check on for its forked workers. It reloads a library at each optimiser step.
        with warnings.catch_warnings(), patch.dict(os.environ, PYTORCH_NVML_BASED_CUDA_CHECK="0"):
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


class StepProgress(L.Callback):
    """Report the share of the fit that is done."""

    def __init__(self, report: Callable[[float], None], total_steps: int) -> None:
        self.report, self.total_steps, self.steps = report, total_steps, 0

    def on_train_batch_end(self, *_: Any) -> None:
        self.steps += 1
        self.report(self.steps / self.total_steps)
