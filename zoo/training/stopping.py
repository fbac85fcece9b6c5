"""Watching each member of a stack: its learning curve, its best weights, when it stops, and divergence."""

# mypy: disable-error-code="override"
from dataclasses import dataclass

import lightning as L
import numpy as np
import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.tasks.supervised import Supervised

# A training loss this many times the untrained network's is divergence: at any time, and at the end.
BLOW_UP, NO_RECOVERY = 1e6, 10


@dataclass
class Curve:
    """One member's losses in one stage."""

    epochs: np.ndarray
    train: np.ndarray
    validation: np.ndarray  # NaN without validation rows
    kept_epoch: int


class Stopping(L.Callback):
    """Leave each member with the weights of its own best epoch, and stop once all are out of patience.

    A member that has stopped goes on moving with its stack, since a zeroed loss would not freeze it under
    Adam, but nothing it does afterwards is kept. Without validation rows, the last epoch is kept.
    """

    def __init__(self, *, validates: bool, every: int = 1, patience: int | None = None) -> None:
        self.validates, self.every, self.patience = validates, every, patience
        self.history: list[tuple[int, Tensor, Tensor]] = []
        self.first_loss: Tensor | None = None

    def on_train_start(self, trainer: L.Trainer, task: Supervised) -> None:
        self.kept = [tensor.clone() for tensor in self._state(task)]
        self.best_loss = torch.full((len(task.stack),), torch.inf, device=task.device)
        self.kept_train_loss = torch.zeros_like(self.best_loss)
        self.kept_epoch = torch.zeros_like(self.best_loss, dtype=torch.long)
        self.last_epoch = torch.zeros_like(self.kept_epoch)
        self.active = torch.ones_like(self.best_loss, dtype=torch.bool)

    def on_train_epoch_start(self, trainer: L.Trainer, task: Supervised) -> None:
        # Small tables peak in their first epochs, so those are checked more often.
        epoch = trainer.current_epoch + 1
        is_last = epoch == trainer.max_epochs
        trainer.check_val_every_n_epoch = 1 if is_last else min(self.every, 1 + epoch // 8)

    def on_before_backward(self, trainer: L.Trainer, task: Supervised, loss: Tensor) -> None:
        if self.first_loss is None:
            self.first_loss = task.train_loss.by_member().clamp(min=1)

    def on_validation_end(self, trainer: L.Trainer, task: Supervised) -> None:
        if not trainer.sanity_checking:
            self._check(trainer, task, task.val_loss.by_member())

    def on_train_epoch_end(self, trainer: L.Trainer, task: Supervised) -> None:
        is_due = (trainer.current_epoch + 1) % (trainer.check_val_every_n_epoch or 1) == 0
        if is_due and not self.validates:
            self._check(trainer, task, torch.full_like(self.best_loss, torch.nan))

    def on_train_end(self, trainer: L.Trainer, task: Supervised) -> None:
        # The last weights count where no epoch was validated, as when trainer.max_steps cuts in.
        self._keep(task, self.active & self.best_loss.isinf(), trainer.current_epoch)
        for tensor, kept in zip(self._state(task), self.kept, strict=True):
            tensor.copy_(kept)
        self._refuse_divergence(task, self.kept_train_loss, NO_RECOVERY, torch.ones_like(self.active))

    def curve(self, member: int) -> Curve:
        seen = [entry for entry in self.history if entry[0] <= self.last_epoch[member]]
        epochs, train, validation = np.reshape([(e, t[member], v[member]) for e, t, v in seen], (-1, 3)).T
        return Curve(epochs, train, validation, int(self.kept_epoch[member]))

    def _check(self, trainer: L.Trainer, task: Supervised, val_loss: Tensor) -> None:
        epoch, train_loss = trainer.current_epoch + 1, task.train_loss.by_member()
        self._refuse_divergence(task, train_loss, BLOW_UP, self.active)
        self.history.append((epoch, train_loss.cpu(), val_loss.cpu()))
        self.last_epoch[self.active] = epoch
        improved = self.active & (val_loss < self.best_loss)
        self.best_loss = val_loss.where(improved, self.best_loss)
        self._keep(task, improved, epoch)
        if self.patience:
            self.active &= epoch - self.kept_epoch < self.patience
        trainer.should_stop |= not self.active.any()

    def _keep(self, task: Supervised, members: Tensor, epoch: int) -> None:
        if members.any():
            for tensor, kept in zip(self._state(task), self.kept, strict=True):
                kept[members] = tensor[members]
            self.kept_epoch[members] = epoch
            self.kept_train_loss = task.train_loss.by_member().where(members, self.kept_train_loss)

    def _refuse_divergence(self, task: Supervised, loss: Tensor, limit: float, members: Tensor) -> None:
        if self.first_loss is None:
            raise ZooError("Training made no step. Check the limits given under trainer.")
        is_sound = loss <= limit * self.first_loss
        for tensor in self._state(task):
            is_sound &= tensor.isfinite().all(1)
        if (members & ~is_sound).any():
            raise ZooError(
                f"Training diverged: the loss reached {loss[members & ~is_sound][0]:.3g}, so no model "
                "was saved. Lower the learning rate (stages.NAME.optimizer.lr), or clip the gradients "
                "(stages.NAME.clip_norm=1). Unscaled inputs or targets can also cause this."
            )

    @staticmethod
    def _state(task: Supervised) -> list[Tensor]:
        """Views of the weights and buffers, each (members, values)."""
        return [task.stack.by_member(tensor) for tensor in task.stack.state_dict().values()]
