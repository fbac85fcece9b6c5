"""Going on after an interruption, to the very weights that an unbroken run would reach.

A run is deterministic, so it is simply run again. Each fit then finds its own file: one that had finished
takes its weights from it, and the one that was cut off goes on from the start of an epoch.
"""

# mypy: disable-error-code="override"
import io
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import lightning as L
import numpy as np
import torch
from torch import nn

from zoo.errors import ZooError
from zoo.files import atomic
from zoo.sampling import Phase
from zoo.tasks.task import Task
from zoo.training.batches import Batches
from zoo.training.stopping import Curve, Stopping

SAVE_EVERY = 10.0  # seconds


@dataclass(frozen=True)
class Place:
    """A fit's name within a run folder."""

    run: Path
    parts: tuple[str, ...] = ()

    def __truediv__(self, part: object) -> "Place":
        return replace(self, parts=(*self.parts, str(part)))

    @property
    def checkpoint(self) -> Path:
        return self.run / "checkpoints" / f"{'-'.join(self.parts)}.ckpt"

    @property
    def logs(self) -> Path:
        return self.run / "logs" / "-".join(self.parts)


def read_state(file: Path | None) -> dict[str, Any]:
    if not (file and file.exists()):
        return {}
    try:
        with torch.serialization.safe_globals([Phase]):
            return torch.load(file, weights_only=True)
    except Exception as error:  # each kind of damage has an error of its own
        raise ZooError(
            f"{file} is damaged. Delete it, and that part of the training is done again."
        ) from error


def write_state(file: Path, state: dict[str, Any]) -> None:
    torch.save(state, buffer := io.BytesIO())  # so that a full disk is an ordinary OSError
    with atomic(file) as draft:
        draft.write_bytes(buffer.getbuffer())


def write_finished(file: Path, networks: Sequence[nn.Module], curves: Sequence[Curve]) -> None:
    plain = [[np.asarray(x).tolist() for x in astuple(curve)] for curve in curves]
    write_state(file, {"networks": [network.state_dict() for network in networks], "curves": plain})


def restore_finished(state: dict[str, Any], networks: Sequence[nn.Module]) -> list[Curve]:
    for network, weights in zip(networks, state["networks"], strict=True):
        network.eval().load_state_dict(weights)
    return [
        Curve(np.array(x), np.array(train), np.array(other), *rest)
        for x, train, other, *rest in state["curves"]
    ]


class Resumable(L.Callback):
    """Saves a fit as an epoch starts, when nothing is half done; and starts it from a saved `state`.

    Lightning's own resuming knows nothing of the random streams, which the same weights depend on.
    """

    batches: Batches

    def __init__(self, file: Path, state: dict[str, Any], stopping: Stopping) -> None:
        self.file, self.state, self.stopping, self.saved_at = file, state, stopping, time.monotonic()

    def on_fit_start(self, trainer: L.Trainer, task: Task) -> None:
        if self.state:
            loop: Any = trainer.fit_loop
            loop.epoch_progress.current.processed = loop.epoch_progress.current.completed = self.state[
                "epoch"
            ]
            loop.epoch_loop.automatic_optimization.optim_progress.optimizer.step.total.completed = self.state[
                "step"
            ]

    def on_train_start(self, trainer: L.Trainer, task: Task) -> None:
        if state := self.state:
            for part, own in zip(self._parts(trainer, task), state["parts"], strict=True):
                part.load_state_dict(own)
            vars(self.stopping).update(state["stopping"])
            task.restore(state["task"])
            for generator, own in zip(self.batches.generators or [], state["shuffling"], strict=True):
                generator.bit_generator.state = own
            torch.set_rng_state(state["random"])
            if task.device.type == "cuda":
                torch.cuda.set_rng_state(state["cuda_random"], task.device)

    def on_train_epoch_start(self, trainer: L.Trainer, task: Task) -> None:
        if time.monotonic() - self.saved_at < SAVE_EVERY:
            return
        state = {
            "epoch": trainer.current_epoch,
            "step": trainer.global_step,
            "parts": [part.state_dict() for part in self._parts(trainer, task)],
            "stopping": self.stopping.progress(),
            "task": task.memory(),
            "shuffling": [generator.bit_generator.state for generator in self.batches.generators or []],
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(task.device) if task.device.type == "cuda" else None,
        }
        write_state(self.file, state)
        self.saved_at = time.monotonic()

    @staticmethod
    def _parts(trainer: L.Trainer, task: Task) -> list[Any]:
        schedules = [own.scheduler for own in trainer.lr_scheduler_configs]
        return [task.stack, *trainer.optimizers, *schedules, trainer.precision_plugin]
