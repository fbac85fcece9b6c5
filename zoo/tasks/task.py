"""What every objective shares: a stack of independent networks, their decay, clipping and logged losses."""

from collections.abc import Callable
from typing import Any, NamedTuple

import lightning as L
import torch
from torch import Tensor, nn
from torchmetrics import Metric

from zoo.tasks.stack import Stack


class Batch(NamedTuple):
    inputs: Tensor  # (members, rows, inputs)
    targets: Tensor  # (members, rows, outputs)
    weights: Tensor  # (members, rows): a row's share of its member's batch; 0 for padding
    n_rows: Tensor  # (members,), without the padding


class MemberLoss(Metric):
    """Each member's loss over the rows seen so far. `compute` gives the mean over members, for loggers."""

    full_state_update = False
    total: Tensor
    weight: Tensor

    def __init__(self, n_members: int) -> None:
        super().__init__(sync_on_compute=False)  # a fit on one device may run inside a group of processes
        self.over_processes: Callable[[Tensor], Tensor] = torch.clone
        self.add_state("total", torch.zeros(n_members))
        self.add_state("weight", torch.zeros(n_members))

    def update(self, losses: Tensor, n_rows: Tensor) -> None:
        self.total += losses * n_rows
        self.weight += n_rows

    def by_member(self) -> Tensor:
        return self.over_processes(self.total / self.weight)

    def compute(self) -> Tensor:
        return self.by_member().mean()


class Task(L.LightningModule):
    """Lower each member's own `losses`.

    The members' losses are summed, so that each gets the gradient it would get alone; decay and clipping
    are per member for the same reason.
    """

    is_summed = False  # whether the gradient is that of the rows' sum, not their mean
    advice = "Unscaled inputs or targets can also cause this."  # if it diverges

    def __init__(
        self,
        stack: Stack,
        *,
        optimizer: Callable[[nn.Module], Any],
        weight_decay: Tensor | None = None,  # (members,): adds weight_decay / 2 * |W|^2 to a member's loss
        anchored: bool = False,  # whether that W is the change from the starting weights
        clip_value: float | None = None,
        clip_norm: float | None = None,
        searches_line: bool = False,  # whether the optimiser may
    ) -> None:
        super().__init__()
        self.stack, self.make_optimizer = stack, optimizer
        self.clip_value, self.clip_norm, self.searches_line = clip_value, clip_norm, searches_line
        self.weight_decay: Tensor | None
        self.register_buffer("weight_decay", weight_decay, persistent=False)
        self.train_loss, self.val_loss = MemberLoss(len(stack)), MemberLoss(len(stack))
        self.recorded_step = -1
        self.decayed = [
            p for name, p in stack.named_parameters() if name.endswith("weight") and p.requires_grad
        ]
        self.anchors = [weight.detach().clone() for weight in self.decayed] if anchored else []

    def __setattr__(self, name: str, value: Any) -> None:
        """Lightning sets that name around every hook, and `nn.Module`'s checks would slow a small step."""
        (object if name == "_current_fx_name" else L.LightningModule).__setattr__(self, name, value)

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch  # it is made there

    def on_fit_start(self) -> None:
        self.anchors = [anchor.to(self.device) for anchor in self.anchors]
        self.train_loss.over_processes = self.val_loss.over_processes = self.trainer.strategy.reduce

    def strays(self) -> list[Tensor]:
        """How far each decayed weight is from where the decay draws it."""
        weights = [weight.detach() for weight in self.decayed]
        return list(map(torch.sub, weights, self.anchors)) if self.anchors else weights

    def losses(self, batch: Batch) -> Tensor:
        """Each member's mean over its rows: (members,)."""
        raise NotImplementedError

    def memory(self) -> dict[str, Any]:
        """What it carries from step to step, besides the weights."""
        return {}

    def restore(self, memory: dict[str, Any]) -> None:
        """Take back what `memory` gave."""

    def training_step(self, batch: Batch) -> Tensor:
        losses = self.losses(batch)
        if self.recorded_step != self.global_step:  # a line search comes back, to try points that it rejects
            self.train_loss.update(losses.detach(), batch.n_rows)
            self.recorded_step = self.global_step
        if self.weight_decay is not None:
            self.batch_decay = self.weight_decay * batch.n_rows if self.is_summed else self.weight_decay
            if self.searches_line:  # it needs the penalty's value as well as its gradient
                losses = losses + self.weight_decay / 2 * sum(w.square().sum() for w in self.strays())
        return (losses * batch.n_rows if self.is_summed else losses).sum()

    def validation_step(self, batch: Batch) -> None:
        self.val_loss.update(self.losses(batch), batch.n_rows)

    def on_validation_epoch_end(self) -> None:
        self.log("val/loss", self.val_loss.compute())

    def on_train_epoch_end(self) -> None:
        # Logging costs as much as a step, and a small table's epoch is one step.
        if (self.current_epoch + 1) % (self.trainer.check_val_every_n_epoch or 1) == 0:
            self.log("train/loss", self.train_loss.compute())

    def on_train_epoch_start(self) -> None:
        self.train_loss.reset()

    def on_validation_epoch_start(self) -> None:
        self.val_loss.reset()

    def on_after_backward(self) -> None:
        """Add the decay's gradient by hand: through autograd it costs a fifth of the step."""
        if self.weight_decay is None:
            return
        decay = self.scaled(self.batch_decay)
        for weight, stray in zip(self.decayed, self.strays(), strict=True):
            if weight.grad is not None:
                weight.grad.addcmul_(stray, decay.view(-1, *[1] * (weight.dim() - 1)))

    def scaled(self, gradient: Tensor) -> Tensor:
        """As autograd's own are under float16, until the step."""
        scaler = getattr(self.trainer.precision_plugin, "scaler", None)
        return gradient * scaler.get_scale() if scaler else gradient

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.clip_value:
            for gradient in self.gradients():
                gradient.clamp_(-self.clip_value, self.clip_value)
        if self.clip_norm:
            norms = torch.cat(self.gradients(), 1).norm(dim=1, keepdim=True)
            for gradient in self.gradients():
                gradient.mul_((self.clip_norm / norms).clamp(max=1))

    def gradients(self) -> list[Tensor]:
        """Views of the gradients, each (members, values)."""
        return [self.stack.by_member(p.grad) for p in self.stack.parameters() if p.grad is not None]

    def configure_optimizers(self) -> Any:
        return self.make_optimizer(self.stack)
