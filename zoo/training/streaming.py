"""One stage of training for a forecaster, on batches that are drawn anew for each epoch."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import lightning as L
import numpy as np
import torch
from torch import Tensor, nn

from zoo._utils.processes import is_rank_zero
from zoo._utils.seeding import seeded
from zoo.errors import ZooError
from zoo.settings import Settings, Stage
from zoo.tasks.forecast import Forecast
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.optimization import Optimization
from zoo.training.resuming import ResumePoint, load_finished, save_finished
from zoo.training.trainer import StepProgress, TrainerSettings, fit, quiet

Draw = Callable[[Sequence[int]], Iterator[Sequence[Tensor]]]  # from a seed to batches without end


class Stream:
    """The batches of the trainer's present epoch. Each has its own seed, so a resumed fit gets the same."""

    def __init__(self, draw: Draw, length: int, seed: int, trainer: L.Trainer) -> None:
        self.draw, self.length, self.seed, self.trainer = draw, length, seed, trainer

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Sequence[Tensor]]:
        seed = (self.seed, self.trainer.current_epoch, self.trainer.global_rank)
        yield from islice(self.draw(seed), self.length)


class LossHistory(L.Callback):
    """Keep each epoch's training loss."""

    def __init__(self) -> None:
        self.losses: list[float] = []

    def on_train_epoch_end(self, trainer: L.Trainer, task: L.LightningModule) -> None:
        if "train/loss" in trainer.callback_metrics:
            self.losses[trainer.current_epoch :] = [float(trainer.callback_metrics["train/loss"])]

    def state_dict(self) -> dict[str, Any]:
        return {"losses": self.losses}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.losses = state_dict["losses"]


def train_stages_on_stream(
    network: nn.Module,
    draw: Callable[..., Iterator[Sequence[Tensor]]],
    batches_per_epoch: int,
    batch_size: int,
    settings: Settings,
    context: RunContext,
    seed: int,
) -> dict[str, list[Curve]]:
    """Run each stage in turn, and return their curves.

    `draw` takes a seed and a `size`, which is the stage's batch size or else `batch_size`.
    """
    stages, curves = settings.stages, {}
    for position, (name, stage) in enumerate(stages.items()):
        batches = partial(draw, size=stage.batch_size or batch_size)
        part = context.part(position / len(stages), (position + 1) / len(stages), name=name)
        stage_seed = seed * len(stages) + position
        curves[name] = [
            train_on_stream(network, batches, batches_per_epoch, stage, settings.trainer, part, stage_seed)
        ]
    return curves


def train_on_stream(
    network: nn.Module,
    draw: Draw,
    batches_per_epoch: int,
    stage: Stage,
    trainer_settings: Mapping[str, Any],
    context: RunContext,
    seed: int,
) -> Curve:
    """Train the network in place by `Forecast`, or go on from the context's checkpoint. Return its curve."""
    file, settings = context.checkpoint, TrainerSettings(trainer_settings)
    if finished := load_finished(file, [network]):
        return finished[0]
    stage, history = settings.applied_to(stage), LossHistory()
    optimization = Optimization(stage)
    if optimization.needs_full_batch or optimization.watches_loss or stage.batch_size == "full":
        raise ZooError("Each batch here is new, so use Adam or SGD, a batch_size and a fixed schedule.")
    if stage.clip_value:
        raise ZooError("A forecaster's gradient is clipped by its length. Set the stage's clip_norm.")
    epochs = stage.epochs or 1
    with quiet():
        trainer = settings.make(
            epochs,
            [history, StepProgress(context.report, epochs, batches_per_epoch)],
            ResumePoint(file),
            folder=context.logs,
            is_logged=is_rank_zero(),
            has_idle_weights=False,
        )
        steps = math.ceil(batches_per_epoch / trainer.accumulate_grad_batches)
        optimizer = partial(
            lambda _, fused: optimization.configure(network, epochs, steps, fused), fused=True
        )
        task = Forecast(network, clip_norm=stage.clip_norm, optimizer=optimizer).train()
        with seeded(seed + trainer.global_rank, trainer.strategy.root_device), _flushing_denormals():
            batches = Stream(draw, batches_per_epoch, seed, trainer)
            fit(trainer, task, batches, None, resume=file if file and file.exists() else None)
    if not (count := len(history.losses)):
        raise ZooError("Training made no step. Check the limits given under trainer.")
    network.float().cpu().eval().zero_grad()
    curve = Curve(np.arange(1, count + 1), np.array(history.losses), np.full(count, np.nan), count)
    save_finished(file, [network], [curve])
    return curve


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Round the tiniest floats to zero. Fading memories make them, and a processor is very slow with them."""
    was_flushing = torch.tensor(1e-40).mul(1).item() == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
