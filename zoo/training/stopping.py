"""Watching each member of a stack: its learning curve, its best weights, when it stops, and divergence."""

from typing import Any

import lightning as L
import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from zoo.errors import ZooError
from zoo.tasks.task import Task
from zoo.training.batches import Batches
from zoo.training.clipping import member_gradients
from zoo.training.curve import Curve, Divergence

# A training loss this many times the untrained network's is divergence: at any time, and at the end.
BLOW_UP, NO_RECOVERY = 1e6, 10
SNAPSHOT_RATIO = 1.5  # of a snapshot's epoch to that of the one before: the first epochs change the most
STATE = (
    "history",
    "scores",
    "snapshots",
    "first_loss",
    "kept",
    "best_loss",
    "kept_train_loss",
    "kept_epoch",
    "last_epoch",
    "active",
    "means",
)


class Stopping(L.Callback):
    """Leave each member with the weights of its own best epoch, and stop once all have stopped.

    A member that has stopped goes on moving with its stack, since a zeroed loss would not freeze it under
    Adam, but nothing it does afterwards is kept. Without validation rows, the last epoch is kept.

    Args:
        task: The task, whose model is a `Stack`.
        every: The most epochs between two checks of the losses.
        patience: A member stops after so many epochs without a better validation loss.
        threshold: A member stops when none of its gradients is larger.
        averaging: If not 0, a running mean of the weights is what is validated and kept (Polyak and Juditsky,
            1992). It looks back over about this share of the steps so far, and so sheds their noise.
        pictured: The position of the member, if any, whose curve gets snapshots of its weights.

    Attributes:
        validation: The batches to validate on at each check, unless the Trainer has them.
    """

    def __init__(
        self,
        task: Task,
        *,
        every: int = 1,
        patience: int | None = None,
        threshold: float | None = None,
        averaging: float = 0,
        pictured: int | None = None,
    ) -> None:
        self.task, self.every, self.patience, self.threshold = task, every, patience, threshold
        self.averaging, self.pictured = averaging, pictured
        self.validation: Batches | None = None
        self.validated_epoch = 0  # the last one in which the Trainer ran its validation loop
        self.history: list[tuple[int, list[float], list[float]]] = []
        self.scores: dict[str, list[list[list[float]]]] = {}  # by split: (checks, members, scores)
        self.snapshots: dict[int, dict[str, Tensor]] = {}
        self.first_loss: Tensor | None = None
        self.loaded: dict[str, Any] = {}

    def on_train_start(self, trainer: L.Trainer, _: L.LightningModule) -> None:
        self.kept = [tensor.clone() for tensor in self._weights()]
        self.best_loss = torch.full((len(self.task.stack),), torch.inf, device=self.task.device)
        self.kept_train_loss = torch.zeros_like(self.best_loss)
        self.kept_epoch = torch.zeros_like(self.best_loss, dtype=torch.long)
        self.last_epoch = torch.zeros_like(self.kept_epoch)
        self.active = torch.ones_like(self.best_loss, dtype=torch.bool)
        self.parameters = self._averaged() if self.averaging else []
        self.means = [weight.clone() for weight in self.parameters]
        vars(self).update(move_data_to_device(self.loaded, self.task.device))

    def on_before_optimizer_step(self, trainer: L.Trainer, *_: object) -> None:
        if self.threshold is not None:
            largest = torch.cat(member_gradients(self.task.stack), 1).abs().amax(1)
            if (converged := self.active & (largest <= self.threshold)).any():
                # It keeps the weights that were tested, unless validation has picked an epoch.
                self._keep(converged & self.best_loss.isinf(), trainer.current_epoch + 1)
                self.active &= ~converged
                trainer.should_stop |= not self.active.any()

    def on_train_batch_end(self, trainer: L.Trainer, *_: object) -> None:
        for mean, weight in zip(self.means, self.parameters, strict=False):
            mean.lerp_(weight, 1 / max(1, self.averaging * trainer.global_step))
        if self.first_loss is None:
            self.first_loss = self.task.train_loss.by_member().clamp(min=1)

    def on_validation_epoch_start(self, trainer: L.Trainer, _: L.LightningModule) -> None:
        if not trainer.sanity_checking:
            self._swap_means()

    def on_validation_epoch_end(self, trainer: L.Trainer, _: L.LightningModule) -> None:
        if not trainer.sanity_checking:
            self._swap_means()
            self.validated_epoch = trainer.current_epoch + 1
            self._log("val/loss", self.task.val_loss.by_member())

    def on_train_epoch_end(self, trainer: L.Trainer, _: L.LightningModule) -> None:
        # A check costs as much as several steps, and a small table's epoch is one step. Small tables
        # peak in their first epochs, though, so those are checked more often.
        epoch, last_checked = trainer.current_epoch + 1, self.history[-1][0] if self.history else 0
        is_due = epoch == trainer.max_epochs or epoch - last_checked >= min(self.every, 1 + epoch // 8)
        if not is_due or (trainer.enable_validation and self.validated_epoch != epoch):
            return
        train_loss, val_loss = self.task.train_loss.by_member(), torch.full_like(self.best_loss, torch.nan)
        self._log("train/loss", train_loss)
        self._swap_means()
        if trainer.enable_validation:
            val_loss = self.task.val_loss.by_member()
        elif self.validation:
            val_loss = self._validate(trainer, self.validation)
            self._log("val/loss", val_loss)
        self._check(epoch, train_loss, val_loss)
        self._swap_means()
        trainer.should_stop |= not self.active.any()

    def on_train_end(self, trainer: L.Trainer, _: L.LightningModule) -> None:
        self._swap_means()
        # The last weights count where no epoch was validated, as when trainer.max_steps cuts in.
        self._keep(self.active & self.best_loss.isinf(), trainer.current_epoch)
        for tensor, kept in zip(self._weights(), self.kept, strict=True):
            tensor.copy_(kept)
        self._refuse_divergence(self.kept_train_loss, NO_RECOVERY, torch.ones_like(self.active))

    def state_dict(self) -> dict[str, Any]:
        """Return its progress without its settings, so that a resumed run may change the patience."""
        return {name: getattr(self, name) for name in STATE}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.loaded = state_dict

    def curve(self, member: int) -> Curve:
        """Return that member's losses and scores, up to the epoch at which it stopped."""
        last = int(self.last_epoch[member])
        checks = [(epoch, train[member], val[member]) for epoch, train, val in self.history if epoch <= last]
        epochs, train, validation = np.reshape(checks, (-1, 3)).T
        unconverged = self.threshold is not None and bool(self.active[member])
        scores = {
            split: np.array([check[member] for check in checks[: len(epochs)]])
            for split, checks in self.scores.items()
        }
        snapshots = move_data_to_device(self.snapshots, "cpu") if member == self.pictured else {}
        kept = int(self.kept_epoch[member])
        return Curve(
            epochs, train, validation, kept, unconverged, scores.get("train"), scores.get("val"), snapshots
        )

    @torch.no_grad()
    def _validate(self, trainer: L.Trainer, batches: Batches) -> Tensor:
        """Return each member's validation loss. The Trainer's own loop can run only at even intervals."""
        task, precision = self.task.eval(), trainer.precision_plugin
        task.on_validation_epoch_start()
        for batch in batches:
            with precision.val_step_context():
                task.validation_step(precision.convert_input(batch))
        return task.train().val_loss.by_member()

    def _log(self, name: str, losses: Tensor) -> None:
        """Log the members' mean loss, if anything reads it. A fit with a user's callbacks has a logger."""
        trainer = self.task.trainer
        if trainer.loggers or any(config.reduce_on_plateau for config in trainer.lr_scheduler_configs):
            self.task.log(name, losses.mean())

    def _averaged(self) -> list[Tensor]:
        """Return the weights, and the running statistics: the latest would not suit the weights' means."""
        stack = self.task.stack
        statistics = [
            x for name, x in stack.named_buffers() if name.endswith(("running_mean", "running_var"))
        ]
        return [weight.detach() for weight in stack.parameters()] + statistics

    def _swap_means(self) -> None:
        """Put the running means in the place of the weights, or the weights back."""
        for mean, weight in zip(self.means, self.parameters, strict=False):
            spare = weight.clone()
            weight.copy_(mean)
            mean.copy_(spare)

    def _check(self, epoch: int, train_loss: Tensor, val_loss: Tensor) -> None:
        self._refuse_divergence(train_loss, BLOW_UP, self.active)
        self._record(epoch, train_loss, val_loss)
        self.last_epoch[self.active] = epoch
        improved = self.active & (val_loss < self.best_loss)
        self.best_loss = val_loss.where(improved, self.best_loss)
        self._keep(improved, epoch)
        if self.patience:
            self.active &= epoch - self.kept_epoch < self.patience

    def _record(self, epoch: int, train_loss: Tensor, val_loss: Tensor) -> None:
        self.history.append((epoch, train_loss.tolist(), val_loss.tolist()))
        for split, score in self.task.member_scores.items():
            if (values := score.by_member()) is not None:
                self.scores.setdefault(split, []).append(values.tolist())
        if self.pictured is not None and epoch >= SNAPSHOT_RATIO * max(self.snapshots, default=0):
            (state,) = self.task.stack.states([self.pictured])
            self.snapshots[epoch] = {key: tensor.clone() for key, tensor in state.items()}

    def _keep(self, members: Tensor, epoch: int) -> None:
        if members.any():
            for tensor, kept in zip(self._weights(), self.kept, strict=True):
                kept[members] = tensor[members]
            self.kept_epoch[members] = epoch
            self.kept_train_loss = self.task.train_loss.by_member().where(members, self.kept_train_loss)

    def _refuse_divergence(self, loss: Tensor, limit: float, members: Tensor) -> None:
        if self.first_loss is None:
            raise ZooError("Training made no step. Check the limits given under trainer.")
        is_sound = loss <= limit * self.first_loss
        for tensor in self._weights():
            is_sound &= tensor.sum(1).isfinite()  # far quicker than a test of each weight
        if (members & ~is_sound).any():
            raise Divergence(
                f"Training diverged: the loss reached {loss[members & ~is_sound][0]:.3g}, so no model "
                "was saved. Lower the learning rate (stages.NAME.optimizer.lr), or clip the gradients "
                f"(stages.NAME.clip_norm=1). {self.task.advice}"
            )

    def _weights(self) -> list[Tensor]:
        """Return views of the weights and buffers, each (members, values)."""
        stack = self.task.stack
        return [stack.by_member(tensor) for tensor in stack.state_dict().values()]
