"""Fitting the few numbers that calibrate a model."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


def minimise(cost: Callable[[], Tensor], parameters: Sequence[Tensor]) -> None:
    """Move the parameters, in place, to the minimum of a smooth cost."""
    optimizer = torch.optim.LBFGS(
        parameters, max_iter=25, tolerance_change=1e-7, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        value = cost()
        for parameter, gradient in zip(parameters, torch.autograd.grad(value, parameters), strict=True):
            parameter.grad = gradient
        return value.detach()

    optimizer.step(closure)
    optimizer.zero_grad()


def class_logits(outputs: Tensor) -> Tensor:
    """Map (..., n_outputs) to (..., classes). A single output is the logit of one class against the other."""
    return F.pad(outputs, (1, 0)) if outputs.shape[-1] == 1 else outputs


def log_probabilities(logits: Tensor) -> Tensor:
    """Map (..., n_outputs) to (..., classes)."""
    return class_logits(logits).log_softmax(-1)


def summed_cross_entropy(logits: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted sum over the rows. The targets are 0 or 1 for a single output, or else one-hot."""
    y = torch.cat([1 - y, y], -1) if y.shape[-1] == 1 else y
    return -weights @ (y * log_probabilities(logits)).sum(-1)
