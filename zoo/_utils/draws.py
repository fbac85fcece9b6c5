"""Random draws in at least float32.

A bfloat16 draw has only 256 values below 1, so an event of probability 0.0001 would fire 20 times too often.
"""

import torch
from torch import Tensor


def widened(x: Tensor) -> Tensor:
    """Return `x` in float32, or as it is if its type is at least as precise."""
    return x.to(_wide_type(x))


def uniform_like(x: Tensor) -> Tensor:
    """Draw numbers from 0 to 1 in the shape of `x`. They are float32 if `x` is less precise."""
    return torch.rand_like(x, dtype=_wide_type(x))


def normal_like(x: Tensor) -> Tensor:
    """Draw standard normal numbers in the shape of `x`, and only then round them to its type."""
    return torch.randn_like(x, dtype=_wide_type(x)).to(x.dtype)


@torch.fx.wrap
def _wide_type(x: Tensor) -> torch.dtype:
    return torch.float64 if x.dtype == torch.float64 else torch.float32
