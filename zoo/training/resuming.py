"""Going on after an interruption, to the very weights that an unbroken run would reach.

A run is deterministic, so it is simply run again. Each fit then finds its own file: one that had finished
takes its weights from it, and the one that was cut off goes on from the start of an epoch.
"""

# mypy: disable-error-code="override"
import io
import time
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import lightning as L
import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import nn

from zoo._utils.processes import is_first
from zoo.errors import ZooError
from zoo.io.files import atomic
from zoo.sampling import Phase
from zoo.tasks.task import Task
from zoo.training.curve import Curve
from zoo.training.stopping import Stopping

SAVE_EVERY = 10.0  # seconds


class Checkpoint(L.Callback):
    """One fit's file. It is saved as an epoch starts, when nothing is half done, and when the fit has ended.

    Lightning's own resuming knows nothing of the random streams, which the same weights depend on. Each
    process has its own, so the first gathers every one's state, and writes them as one file.
    """

    def __init__(self, file: Path | None) -> None:
        self.file, self.saved_at = file, time.monotonic()
        self.saved = _read(file) if file and file.exists() else {}

    def watch(self, stopping: Stopping, shufflers: Sequence[np.random.Generator]) -> None:
        self.stopping, self.shufflers = stopping, shufflers

    def finish(self, networks: Sequence[nn.Module], curves: Sequence[Curve]) -> None:
        plain = [[np.asarray(x).tolist() for x in astuple(curve)] for curve in curves]
        self._write({"networks": [network.state_dict() for network in networks], "curves": plain})

    def restore_finished(self, networks: Sequence[nn.Module]) -> list[Curve] | None:
        """If the fit had ended, give the networks its weights, and return its curves."""
        if "curves" not in self.saved:
            return None
        for network, weights in zip(networks, self.saved["networks"], strict=True):
            network.eval().load_state_dict(weights)
        return [Curve(*map(np.array, own[:3]), *own[3:]) for own in self.saved["curves"]]  # type: ignore[arg-type]

    def on_fit_start(self, trainer: L.Trainer, task: Task) -> None:
        if self.saved:
            loop: Any = trainer.fit_loop
            epochs, steps = loop.epoch_progress, loop.epoch_loop.automatic_optimization.optim_progress
            epochs.current.processed = epochs.current.completed = self.saved["epoch"]
            steps.optimizer.step.total.completed = self.saved["step"]

    def on_train_start(self, trainer: L.Trainer, task: Task) -> None:
        if not self.saved:
            return
        state = self.saved["processes"][trainer.global_rank]
        for part, own in zip(self._parts(trainer, task), state["parts"], strict=True):
            part.load_state_dict(own)
        vars(self.stopping).update(move_data_to_device(state["stopping"], task.device))
        task.restore(move_data_to_device(state["task"], task.device))
        for shuffler, own in zip(self.shufflers, state["shuffling"], strict=True):
            shuffler.bit_generator.state = own
        torch.set_rng_state(state["random"])
        if task.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_random"], task.device)

    def on_train_epoch_start(self, trainer: L.Trainer, task: Task) -> None:
        is_due = bool(self.file) and time.monotonic() - self.saved_at >= SAVE_EVERY
        if not trainer.strategy.broadcast(is_due):
            return
        state = {
            "parts": [part.state_dict() for part in self._parts(trainer, task)],
            "stopping": self.stopping.progress(),
            "task": task.memory(),
            "shuffling": [shuffler.bit_generator.state for shuffler in self.shufflers],
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(task.device) if task.device.type == "cuda" else None,
        }
        states = [move_data_to_device(state, "cpu")] * trainer.world_size
        if trainer.world_size > 1:
            torch.distributed.all_gather_object(states, states[0])
        self._write({"epoch": trainer.current_epoch, "step": trainer.global_step, "processes": states})
        self.saved_at = time.monotonic()

    def _write(self, contents: dict[str, Any]) -> None:
        if self.file and is_first():
            torch.save(contents, buffer := io.BytesIO())  # so that a full disk is an ordinary OSError
            with atomic(self.file) as draft:
                draft.write_bytes(buffer.getbuffer())

    @staticmethod
    def _parts(trainer: L.Trainer, task: Task) -> list[Any]:
        schedules = [own.scheduler for own in trainer.lr_scheduler_configs]
        return [task.stack, *trainer.optimizers, *schedules, trainer.precision_plugin]


def _read(file: Path) -> dict[str, Any]:
    try:
        with torch.serialization.safe_globals([Phase]):
            return torch.load(file, weights_only=True)
    except Exception as error:  # each kind of damage has an error of its own
        raise ZooError(f"{file} is damaged. Delete it, and that part of the training is redone.") from error
