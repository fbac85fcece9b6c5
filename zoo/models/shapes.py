"""Checks of an input's shape, so that the error shows what was expected."""

from torch import Tensor

from zoo.errors import ZooError


def check_width(x: Tensor, width: int, noun: str = "input") -> None:
    """Refuse a tensor whose last axis is not `width` long. A `torch.fx` proxy has no shape, and passes."""
    if isinstance(x, Tensor) and (not x.ndim or x.shape[-1] != width):
        raise ZooError(f"The {noun} must be (..., {width}); got {tuple(x.shape)}.")
