"""Going on after an interruption, to the very weights that an unbroken run would reach.

A run is deterministic, so it is simply run again. Each fit then finds its own file: one that had finished
takes its weights from it, and the one that was cut off goes on from the end of an epoch, by `ckpt_path`.
"""

import io
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lightning as L
import numpy as np
import torch
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities import move_data_to_device
from torch import nn

from zoo._utils.processes import is_rank_zero
from zoo.errors import ZooError
from zoo.io.files import atomic
from zoo.training.curve import Curve

SAVE_EVERY = 10.0  # seconds


def save_finished(file: Path | None, networks: Sequence[nn.Module], curves: Sequence[Curve]) -> None:
    """Replace a fit's checkpoint by its result."""
    if file and is_rank_zero():
        plain_curves = [
            [part.tolist() if isinstance(part, np.ndarray) else part for part in vars(curve).values()]
            for curve in curves
        ]
        _write(file, {"networks": [network.state_dict() for network in networks], "curves": plain_curves})


def load_finished(file: Path | None, networks: Sequence[nn.Module]) -> list[Curve] | None:
    """If the fit had ended, give the networks its weights, and return its curves."""
    if not (file and file.exists() and "curves" in (saved := _read(file))):
        return None
    for network, weights in zip(networks, saved["networks"], strict=True):
        network.eval().load_state_dict(weights)
    return [Curve(*map(_as_array_if_list, parts)) for parts in saved["curves"]]


def _as_array_if_list(part: Any) -> Any:
    return np.array(part) if isinstance(part, list) else part


class ResumePoint(Checkpoint):
    """Save a checkpoint now and then, with the random streams that Lightning's own leaves out.

    Attributes:
        shufflers: The generators that order the members' rows. Set them before the fit.
    """

    def __init__(self, file: Path | None) -> None:
        self.file, self.saved_at = file, time.monotonic()
        self.shufflers: Sequence[np.random.Generator] = ()
        self.device = torch.device("cpu")
        self.monitored: dict[str, torch.Tensor] = {}
        self.loaded: dict[str, Any] = {}

    def on_train_epoch_end(self, trainer: L.Trainer, task: L.LightningModule) -> None:
        # Lightning would skip a resumed fit with no epoch left, and so the choice of the best weights.
        # Under max_steps it resumes within an epoch, so such a fit is redone from its start.
        if trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs or trainer.max_steps != -1:
            return
        is_due = bool(self.file) and time.monotonic() - self.saved_at >= SAVE_EVERY
        if trainer.strategy.broadcast(is_due):
            self.monitored = dict(trainer.callback_metrics)
            trainer.save_checkpoint(self.file or "")  # only the first process writes
            self.saved_at = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {
            "shuffling": [shuffler.bit_generator.state for shuffler in self.shufflers],
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
            "monitored": self.monitored,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.loaded = state_dict

    def on_save_checkpoint(
        self, trainer: L.Trainer, task: L.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Gather what differs between processes: random streams, buffers and a sampler's chains."""
        if trainer.world_size > 1:
            state = {key: checkpoint[key] for key in ("state_dict", "callbacks")}
            task.on_save_checkpoint(state)
            checkpoint["processes"] = [None] * trainer.world_size
            torch.distributed.all_gather_object(checkpoint["processes"], move_data_to_device(state, "cpu"))

    def on_train_start(self, trainer: L.Trainer, task: L.LightningModule) -> None:
        self.device = task.device
        if not self.loaded:
            return
        for shuffler, state in zip(self.shufflers, self.loaded["shuffling"], strict=True):
            shuffler.bit_generator.state = state
        torch.set_rng_state(self.loaded["random"])
        if self.device.type == "cuda":
            torch.cuda.set_rng_state(self.loaded["cuda_random"], self.device)
        for config in trainer.lr_scheduler_configs:
            if (
                config.reduce_on_plateau and config.interval == "epoch"
            ):  # it steps after the checkpoint is saved
                task.lr_scheduler_step(config.scheduler, self.loaded["monitored"][config.monitor])


class AtomicCheckpointIO(TorchCheckpointIO):
    """Write a checkpoint whole or not at all, and read this process's part without running any code."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: object = None
    ) -> None:
        if "://" in str(path):  # a user's ModelCheckpoint may write to a remote file system
            super().save_checkpoint(checkpoint, path, storage_options)
        else:
            _write(Path(path), checkpoint)

    def load_checkpoint(self, path: str | Path, *_: object, **__: object) -> dict[str, Any]:
        checkpoint = _read(Path(path))
        processes = checkpoint.pop("processes", None)
        return checkpoint | processes[torch.distributed.get_rank()] if processes else checkpoint


def _write(file: Path, contents: dict[str, Any]) -> None:
    torch.save(contents, buffer := io.BytesIO())  # so that a full disk is an ordinary OSError
    with atomic(file) as draft:
        draft.write_bytes(buffer.getbuffer())


def _read(file: Path) -> dict[str, Any]:
    try:
        contents = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # each kind of damage has an error of its own
        raise ZooError(f"{file} is damaged. Delete it, and that part of the training is redone.") from error
    if not {"curves", "loops"} & contents.keys():
        raise ZooError(f"{file} is from another version. Delete it, and that part of the training is redone.")
    return contents
