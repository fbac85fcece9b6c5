"""Learning to give the inputs back."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import ZooError
from zoo.losses import CrossEntropy, Loss, kl_sparsity
from zoo.tasks.stack import Stack
from zoo.tasks.task import Batch, Task


class Reconstruction(Task):
    """For autoencoders, or one layer of them. The network sees what `corrupt` makes of its target.

    With `sparsity`, the loss gains `sparsity_weight` times `kl_sparsity` of the code.
    """

    def __init__(
        self,
        stack: Stack,
        *,
        loss: Loss,
        corrupt: Callable[[Tensor], Tensor] | None = None,
        sparsity: float | None = None,
        sparsity_weight: float = 1.0,
        **shared: Any,
    ) -> None:
        super().__init__(stack, **shared)
        self.loss, self.is_summed, self.corrupt = loss, loss.summed, corrupt
        self.sparsity, self.sparsity_weight = sparsity, sparsity_weight
        self.layers: list[Any] = list(getattr(stack.module, "layers", [stack.module]))
        code = self.layers[-1].activation.function
        self.is_tanh = isinstance(code, nn.Tanh)
        if sparsity and not isinstance(code, nn.Sigmoid | nn.Tanh):
            raise ZooError(
                "Sparsity is a share of time that a unit is on, so it needs logistic or tanh code units."
            )

    def losses(self, batch: Batch) -> Tensor:
        (first, *deeper), x = self.layers, batch.inputs
        code = self.corrupt(x) if self.corrupt else x
        for layer in self.layers:
            code = layer.encode(code)
        hidden = code
        for layer in reversed(deeper):
            hidden = layer.decode(hidden)
        if isinstance(self.loss, CrossEntropy):  # each input is a coin of its own
            costs = F.binary_cross_entropy_with_logits(first.decode(hidden, logits=True), x, reduction="none")
            losses = (costs.sum(-1) * batch.weights).sum(-1)
        else:
            losses = self.loss.mean(first.decode(hidden), x, batch.weights)
        if not self.sparsity:
            return losses
        shares = batch.weights / batch.weights.sum(-1, keepdim=True).clamp(min=1e-9)
        means = (code * shares[..., None]).sum(-2)
        time_on = (means + 1) / 2 if self.is_tanh else means
        return losses + self.sparsity_weight * kl_sparsity(time_on, self.sparsity)
