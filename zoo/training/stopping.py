"""Watching each member of a stack: its learning curve, its best weights, when it stops, and divergence."""

# mypy: disable-error-code="override"
from typing import Any

import lightning as L
import numpy as np
import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.tasks.task import Task
from zoo.training.curve import Curve, Divergence

# A training loss this many times the untrained network's is divergence: at any time, and at the end.
BLOW_UP, NO_RECOVERY = 1e6, 10


class Stopping(L.Callback):
    """Leave each member with the weights of its own best epoch, and stop once all have stopped.

    A member stops when it is out of `patience`, or when none of its gradients exceeds `threshold`.
    One that has stopped goes on moving with its stack, since a zeroed loss would not freeze it under
    Adam, but nothing it does afterwards is kept. Without validation rows, the last epoch is kept.
    """

    def __init__(
        self, *, validates: bool, every: int = 1, patience: int | None = None, threshold: float | None = None
    ) -> None:
        self.validates, self.every, self.patience, self.threshold = validates, every, patience, threshold
        self.history: list[tuple[int, list[float], list[float]]] = []
        self.first_loss: Tensor | None = None

    def on_train_start(self, trainer: L.Trainer, task: Task) -> None:
        self.kept = [tensor.clone() for tensor in self._state(task)]
        self.best_loss = torch.full((len(task.stack),), torch.inf, device=task.device)
        self.kept_train_loss = torch.zeros_like(self.best_loss)
        self.kept_epoch = torch.zeros_like(self.best_loss, dtype=torch.long)
        self.last_epoch = torch.zeros_like(self.kept_epoch)
        self.active = torch.ones_like(self.best_loss, dtype=torch.bool)

    def on_train_epoch_start(self, trainer: L.Trainer, task: Task) -> None:
        # Small tables peak in their first epochs, so those are checked more often.
        epoch, last_checked = trainer.current_epoch + 1, self.history[-1][0] if self.history else 0
        is_due = epoch == trainer.max_epochs or epoch - last_checked >= min(self.every, 1 + epoch // 8)
        trainer.check_val_every_n_epoch = 1 if is_due else epoch + 1

    def on_before_optimizer_step(self, trainer: L.Trainer, task: Task, optimizer: object) -> None:
        if self.threshold is not None:
            converged = self.active & (torch.cat(task.gradients(), 1).abs().amax(1) <= self.threshold)
            if converged.any():
                # It keeps the weights that were tested, unless validation has picked an epoch.
                self._keep(task, converged & self.best_loss.isinf(), trainer.current_epoch + 1)
                self.active &= ~converged
                trainer.should_stop |= not self.active.any()

    def on_train_batch_end(self, trainer: L.Trainer, task: Task, *_: object) -> None:
        if self.first_loss is None:
            self.first_loss = task.train_loss.by_member().clamp(min=1)

    def on_validation_end(self, trainer: L.Trainer, task: Task) -> None:
        if not trainer.sanity_checking:
            self._check(trainer, task, task.val_loss.by_member())

    def on_train_epoch_end(self, trainer: L.Trainer, task: Task) -> None:
        if trainer.check_val_every_n_epoch == 1 and not self.validates:
            self._check(trainer, task, torch.full_like(self.best_loss, torch.nan))

    def on_train_end(self, trainer: L.Trainer, task: Task) -> None:
        # The last weights count where no epoch was validated, as when trainer.max_steps cuts in.
        self._keep(task, self.active & self.best_loss.isinf(), trainer.current_epoch)
        for tensor, kept in zip(self._state(task), self.kept, strict=True):
            tensor.copy_(kept)
        self._refuse_divergence(task, self.kept_train_loss, NO_RECOVERY, torch.ones_like(self.active))

    def progress(self) -> dict[str, Any]:
        """All but its settings, which a resumed run may change."""
        others = {"validates", "every", "patience", "threshold"} | {"log", "log_dict"}  # Lightning adds those
        return {name: value for name, value in vars(self).items() if name not in others}

    def curve(self, member: int) -> Curve:
        last = int(self.last_epoch[member])
        seen = [entry for entry in self.history if entry[0] <= last]
        epochs, train, validation = np.reshape([(e, t[member], v[member]) for e, t, v in seen], (-1, 3)).T
        unconverged = self.threshold is not None and bool(self.active[member])
        return Curve(epochs, train, validation, int(self.kept_epoch[member]), unconverged)

    def _check(self, trainer: L.Trainer, task: Task, val_loss: Tensor) -> None:
        epoch, train_loss = trainer.current_epoch + 1, task.train_loss.by_member()
        self._refuse_divergence(task, train_loss, BLOW_UP, self.active)
        self.history.append((epoch, train_loss.tolist(), val_loss.tolist()))
        self.last_epoch[self.active] = epoch
        improved = self.active & (val_loss < self.best_loss)
        self.best_loss = val_loss.where(improved, self.best_loss)
        self._keep(task, improved, epoch)
        if self.patience:
            self.active &= epoch - self.kept_epoch < self.patience
        trainer.should_stop |= not self.active.any()

    def _keep(self, task: Task, members: Tensor, epoch: int) -> None:
        if members.any():
            for tensor, kept in zip(self._state(task), self.kept, strict=True):
                kept[members] = tensor[members]
            self.kept_epoch[members] = epoch
            self.kept_train_loss = task.train_loss.by_member().where(members, self.kept_train_loss)

    def _refuse_divergence(self, task: Task, loss: Tensor, limit: float, members: Tensor) -> None:
        if self.first_loss is None:
            raise ZooError("Training made no step. Check the limits given under trainer.")
        is_sound = loss <= limit * self.first_loss
        for tensor in self._state(task):
            is_sound &= tensor.isfinite().all(1)
        if (members & ~is_sound).any():
            raise Divergence(
                f"Training diverged: the loss reached {loss[members & ~is_sound][0]:.3g}, so no model "
                "was saved. Lower the learning rate (stages.NAME.optimizer.lr), or clip the gradients "
                f"(stages.NAME.clip_norm=1). {task.advice}"
            )

    @staticmethod
    def _state(task: Task) -> list[Tensor]:
        """Views of the weights and buffers, each (members, values)."""
        return [task.stack.by_member(tensor) for tensor in task.stack.state_dict().values()]
