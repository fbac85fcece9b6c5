"""Training losses. Each takes outputs and targets of one shape, (..., rows, outputs), and gives (...)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Loss(nn.Module):
    """The mean over rows of `per_row`, or its weighted sum if the rows have weights (..., rows)."""

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """(..., rows, outputs) -> (..., rows)."""
        raise NotImplementedError

    def forward(self, outputs: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
        if outputs.shape != targets.shape:  # broadcasting would give a wrong loss in silence
            raise ValueError(f"Outputs {tuple(outputs.shape)} and targets {tuple(targets.shape)} differ.")
        losses = self.per_row(outputs, targets)
        return losses.mean(-1) if weights is None else (losses * weights).sum(-1)


class SquaredError(Loss):
    """r^2 / 2, summed over the outputs: the convention that the classic learning rates assume."""

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square().sum(-1) / 2


class CrossEntropy(Loss):
    """On logits: logistic with one output, softmax with more. The targets are probabilities."""

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if outputs.shape[-1] == 1:
            return F.binary_cross_entropy_with_logits(outputs, targets, reduction="none").squeeze(-1)
        return -(targets * torch.log_softmax(outputs, -1)).sum(-1)
