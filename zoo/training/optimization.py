"""Optimisers and learning-rate schedules from their settings."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import lightning as L
import torch
from lightning.pytorch.utilities.types import LRSchedulerConfigType, OptimizerLRScheduler
from torch import nn, optim
from torch.optim import lr_scheduler

import zoo.optim
from zoo._utils.lookup import resolve
from zoo.errors import ZooError, choose
from zoo.models import MLP, DropConnect
from zoo.models.network import is_head
from zoo.settings import DEFAULT_SCHEDULE, Stage
from zoo.tasks.optimizers import LINE_SEARCH, OPTIMIZERS, subclasses
from zoo.tasks.task import Task


def constant(optimizer: optim.Optimizer) -> None:
    """Leave the learning rate as it is."""


def warm_cosine(optimizer: optim.Optimizer, total_steps: int, warmup: float = 0.1) -> lr_scheduler.LambdaLR:
    """Rise to the full rate over the `warmup` share of the steps, then fall to zero along a cosine."""
    rise = warmup * total_steps

    def factor(step: int) -> float:
        if step < rise:
            return min(1, (step + 1) / rise)
        return (1 + math.cos(math.pi * (step - rise) / (total_steps - rise))) / 2

    return lr_scheduler.LambdaLR(optimizer, factor)


def warm_linear(
    optimizer: optim.Optimizer, total_steps: int, warmup: float = 0.04, decay: float = 0.7
) -> lr_scheduler.LambdaLR:
    """Rise over the `warmup` share of the steps, hold, then fall along a line over the last `decay` share."""
    if not (warmup >= 0 and 0 < decay <= 1):
        raise ValueError("warmup and decay are shares of the steps")
    rise, fall = warmup * total_steps + 1, decay * total_steps
    return lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / rise, (total_steps - step) / fall)
    )


SCHEDULES: dict[str, Callable[..., lr_scheduler.LRScheduler | None]] = {
    "constant": constant,
    "warm_cosine": warm_cosine,
    "warm_linear": warm_linear,
}
SCHEDULES |= subclasses(lr_scheduler, lr_scheduler.LRScheduler)

# These update each weight from its own gradient alone, so the members of a stack stay independent.
ELEMENTWISE = {optim.SGD, optim.Adam, optim.AdamW, optim.Adamax, optim.NAdam, optim.RAdam, optim.Adagrad}
ELEMENTWISE |= {optim.Adadelta, optim.RMSprop, optim.Rprop, optim.ASGD}
ELEMENTWISE |= {zoo.optim.RpropPlus, zoo.optim.RpropMinus}
FULL_BATCH = LINE_SEARCH | {optim.Rprop} | set(subclasses(zoo.optim, optim.Optimizer).values())
FULL_BATCH -= {zoo.optim.Muon}
DROPOUTS = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d, nn.AlphaDropout, DropConnect)


def has_dropout(network: nn.Module) -> bool:
    return any(isinstance(module, DROPOUTS) and module.p for module in network.modules())


@dataclass
class Optimization:
    """A stage's optimiser and schedule, checked before any training starts."""

    stage: Stage

    def __post_init__(self) -> None:
        self.optimizer, self.optimizer_arguments = resolve("optimizer", self.stage.optimizer, OPTIMIZERS)
        self.schedule, self.schedule_arguments = resolve("schedule", self.stage.schedule, SCHEDULES)
        self.watches_loss = self.schedule is lr_scheduler.ReduceLROnPlateau
        self.name, stage = self.optimizer.__name__, self.stage
        self.needs_full_batch = self.optimizer in FULL_BATCH or stage.gradient_threshold is not None
        if self.optimizer in FULL_BATCH and stage.schedule == DEFAULT_SCHEDULE:
            self.schedule = constant  # they find their own step sizes
        if self.needs_full_batch and stage.batch_size not in (None, "full"):
            reason = f"{self.name} compares one gradient with the next"
            reason = reason if self.optimizer in FULL_BATCH else "gradient_threshold tests for a minimum"
            raise ZooError(
                f"{reason}, so each gradient must come from all the rows, not from a batch of "
                f"{stage.batch_size}. Set the stage's batch_size=full."
            )
        if self.optimizer in LINE_SEARCH and (stage.clip_value or stage.clip_norm):
            raise ZooError(f"{self.name}'s line search needs the true gradient, so it cannot be clipped.")
        if self.needs_full_batch and stage.augments:
            raise ZooError(
                f"{self.name} needs the same loss at every step, but augmentation draws a new one. "
                "Set the stage's augment.shift, augment.rotate and augment.zoom to 0."
            )
        if stage.body_rate != 1 and self.optimizer in FULL_BATCH - ELEMENTWISE:
            raise ZooError(f"{self.name} moves all the weights as one. Set the stage's body_rate=1.")
        if stage.momentum_schedule and not {"momentum", "betas"} & set(
            inspect.signature(self.optimizer).parameters
        ):
            raise ZooError(
                f"{self.name} has no momentum to schedule. Use optimizer=sgd, or no momentum_schedule."
            )

    def check(self, task: Task) -> None:
        """Refuse a model or a loss that would mislead the optimiser."""
        if self.needs_full_batch and (cause := task.randomness()):
            raise ZooError(
                f"{self.name} needs the same loss at every step, but {cause} draws a new one. "
                "Use Adam or SGD."
            )
        if self.needs_full_batch and self.stage.is_supervised and has_dropout(task.model):
            who = self.name if self.optimizer in FULL_BATCH else "gradient_threshold"
            raise ZooError(
                f"{who} needs the same loss at every step, but dropout draws a new one. "
                "Set model.dropout=0 and model.input_dropout=0, with no drop_connect, "
                "or use plain Adam or SGD."
            )
        if self.stage.batch_size == 1 and isinstance(task.network, MLP) and task.network.norms:
            raise ZooError("model.batch_norm needs several rows in a batch. Raise the stage's batch_size.")
        if self.optimizer in LINE_SEARCH and (loss := task.rough_loss()):
            raise ZooError(
                f"{self.name}'s line search needs one smooth loss, and {loss} is not. "
                "Use optimizer=rprop_plus, adam or sgd."
            )

    @property
    def stackable(self) -> bool:
        """Whether the members of a stack stay independent under it."""
        return self.optimizer in ELEMENTWISE and self.schedule in SCHEDULES.values() and not self.watches_loss

    def configure(
        self, network: nn.Module, epochs: int, steps_per_epoch: int, fused: bool = True
    ) -> OptimizerLRScheduler:
        """Return the optimiser and its schedule, as Lightning's `configure_optimizers` does.

        Without `fused`, the optimiser is not a fused one, whatever its settings say.
        """
        arguments = dict(self.schedule_arguments)
        parameters = inspect.signature(self.schedule).parameters
        interval = arguments.pop("interval", "step" if "total_steps" in parameters else "epoch")
        length = choose("schedule.interval", interval, {"epoch": epochs, "step": epochs * steps_per_epoch})
        try:
            optimizer = self._optimizer(network, fused)
            rates = [group.get("lr") for group in optimizer.param_groups]
            implied = {"total_steps": length, "T_max": length, "max_lr": rates}
            schedule = self.schedule(
                optimizer, **{k: v for k, v in implied.items() if k in parameters} | arguments
            )
        except (TypeError, ValueError) as error:
            raise ZooError(
                f"Cannot set up {self.stage.optimizer} with {self.stage.schedule}: {error}"
            ) from error
        if schedule is None:
            return optimizer
        monitor = "val/loss" if self.stage.validation else "train/loss"
        scheduler: LRSchedulerConfigType = {"scheduler": schedule, "interval": interval, "monitor": monitor}
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def _optimizer(self, network: nn.Module, fused: bool) -> optim.Optimizer:
        groups: dict[float, list[nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(1 if is_head(name) else self.stage.body_rate, []).append(parameter)
        arguments = self._fused() | self.optimizer_arguments
        if not fused:
            arguments.pop("fused", None)
        optimizer = self.optimizer([{"params": group} for group in groups.values()], **arguments)
        for group, factor in zip(optimizer.param_groups, groups, strict=True):
            if factor != 1:
                group["lr"] *= factor
        return optimizer

    def _fused(self) -> dict[str, bool]:
        """Return the argument that makes the whole update one kernel, where torch has one."""
        can_fuse = self.optimizer in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
        can_fuse &= not self.stage.momentum_schedule and "foreach" not in self.optimizer_arguments
        return {"fused": True} if can_fuse else {}


class MomentumSchedule(L.Callback):
    """Set the momentum (for Adam and its kin, the first beta) from each given epoch on, counting from 1."""

    def __init__(self, momentum_from: Mapping[int, float]) -> None:
        self.momentum_from = momentum_from

    def on_train_epoch_start(self, trainer: L.Trainer, task: L.LightningModule) -> None:
        if (momentum := self.momentum_from.get(trainer.current_epoch + 1)) is not None:
            for group in trainer.optimizers[0].param_groups:
                group.update(
                    {"betas": (momentum, group["betas"][1])} if "betas" in group else {"momentum": momentum}
                )
