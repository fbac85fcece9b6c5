"""A list of parameters as one vector. Small networks update much faster that way than tensor by tensor."""

from collections.abc import Sequence

import torch
from torch import Tensor


def flat_gradient(parameters: Sequence[Tensor]) -> Tensor:
    """A parameter that has no gradient counts as having a zero one."""
    return torch.cat([p.new_zeros(p.numel()) if p.grad is None else p.grad.reshape(-1) for p in parameters])


def add_flat(parameters: Sequence[Tensor], change: Tensor) -> None:
    for parameter, part in zip(parameters, change.split([p.numel() for p in parameters]), strict=True):
        parameter.add_(part.view_as(parameter))
