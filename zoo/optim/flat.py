"""A list of parameters as one vector. Small networks update much faster that way than tensor by tensor."""

from collections.abc import Sequence

import torch
from torch import Tensor


def flat_gradient(parameters: Sequence[Tensor]) -> Tensor:
    """Return the gradients as one vector, with zeros for a parameter that has none."""
    return torch.cat([p.new_zeros(p.numel()) if p.grad is None else p.grad.reshape(-1) for p in parameters])


def add_flat(parameters: Sequence[Tensor], change: Tensor) -> None:
    """Add to each parameter its part of a vector that is laid out as `flat_gradient`'s."""
    for parameter, part in zip(parameters, change.split([p.numel() for p in parameters]), strict=True):
        parameter.add_(part.view_as(parameter))
