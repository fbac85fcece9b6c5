"""Optimisers and learning-rate schedules from their settings."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch
from torch import nn, optim
from torch.optim import lr_scheduler

from zoo.errors import ZooError, check_arguments, choose
from zoo.settings import Stage


def _subclasses(module: ModuleType, base: type) -> dict[str, Any]:
    classes = inspect.getmembers(module, inspect.isclass)
    return {
        name: cls for name, cls in classes if issubclass(cls, base) and cls is not base and name[0] != "_"
    }


def constant(optimizer: optim.Optimizer) -> None:
    """No schedule."""


def warm_cosine(optimizer: optim.Optimizer, total_steps: int, warmup: float = 0.1) -> lr_scheduler.LambdaLR:
    """Up to the full rate over the first `warmup` share of the steps, then down to zero along a cosine."""
    rise = warmup * total_steps

    def factor(step: int) -> float:
        if step < rise:
            return min(1, (step + 1) / rise)
        return (1 + math.cos(math.pi * (step - rise) / (total_steps - rise))) / 2

    return lr_scheduler.LambdaLR(optimizer, factor)


OPTIMIZERS = _subclasses(optim, optim.Optimizer)
SCHEDULES = {"constant": constant, "warm_cosine": warm_cosine}
SCHEDULES |= _subclasses(lr_scheduler, lr_scheduler.LRScheduler)

# These update each weight from its own gradient alone, so the members of a stack stay independent.
ELEMENTWISE = {optim.SGD, optim.Adam, optim.AdamW, optim.Adamax, optim.NAdam, optim.RAdam, optim.Adagrad}
ELEMENTWISE |= {optim.Adadelta, optim.RMSprop, optim.Rprop, optim.ASGD}
FULL_BATCH = {optim.LBFGS, optim.Rprop}


def _resolve(key: str, spec: Mapping[str, Any], known: Mapping[str, Any]) -> tuple[Callable, dict[str, Any]]:
    """What the spec names, by a known name or a dotted import path, and its arguments."""
    arguments = dict(spec)
    name = str(arguments.pop("name"))
    try:
        factory = pkgutil.resolve_name(name) if "." in name else choose(key, name, known)
    except (ImportError, AttributeError) as error:
        raise ZooError(f"Cannot import the {key} {name!r}: {error}.") from error
    check_arguments(key, factory, arguments.keys() - {"interval"})
    return factory, arguments


@dataclass
class Optimization:
    """A stage's optimiser and schedule, checked before any training starts."""

    stage: Stage

    def __post_init__(self) -> None:
        self.optimizer, self.optimizer_arguments = _resolve("optimizer", self.stage.optimizer, OPTIMIZERS)
        self.schedule, self.schedule_arguments = _resolve("schedule", self.stage.schedule, SCHEDULES)
        self.watches_loss = self.schedule is lr_scheduler.ReduceLROnPlateau
        self.needs_full_batch = self.optimizer in FULL_BATCH
        if self.needs_full_batch and self.stage.batch_size not in (None, "full"):
            raise ZooError(
                f"{self.optimizer.__name__} compares one gradient with the next, so each must come from all "
                f"the rows; batch_size={self.stage.batch_size} would mislead it. "
                "Set the stage's batch_size=full."
            )

    @property
    def stackable(self) -> bool:
        return self.optimizer in ELEMENTWISE and self.schedule in SCHEDULES.values() and not self.watches_loss

    def configure(self, parameters: Iterable[nn.Parameter], epochs: int, steps_per_epoch: int) -> Any:
        """What Lightning's `configure_optimizers` returns."""
        arguments = dict(self.schedule_arguments)
        takes = inspect.signature(self.schedule).parameters
        interval = arguments.pop("interval", "step" if "total_steps" in takes else "epoch")
        length = choose("schedule.interval", interval, {"epoch": epochs, "step": epochs * steps_per_epoch})
        try:
            optimizer = self.optimizer(parameters, **self._speed() | self.optimizer_arguments)
            implied = {"total_steps": length, "T_max": length, "max_lr": optimizer.defaults.get("lr")}
            schedule = self.schedule(
                optimizer, **{k: v for k, v in implied.items() if k in takes} | arguments
            )
        except (TypeError, ValueError) as error:
            raise ZooError(
                f"Cannot set up {self.stage.optimizer} with {self.stage.schedule}: {error}"
            ) from error
        if schedule is None:
            return optimizer
        monitor = "val/loss" if self.stage.validation else "train/loss"
        scheduler = {"scheduler": schedule, "interval": interval, "monitor": monitor}
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def _speed(self) -> dict[str, bool]:
        """One kernel for the whole update, where torch has one."""
        can_fuse = self.optimizer in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
        return {"fused": True} if can_fuse and "foreach" not in self.optimizer_arguments else {}
