"""Checks of an input's shape, so that the error shows what was expected."""

from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.network import dtype_of


def check_width(x: Tensor, width: int, noun: str = "input") -> None:
    """Refuse a tensor whose last axis is not `width` long. A `torch.fx` proxy has no shape, and passes."""
    if isinstance(x, Tensor) and (not x.ndim or x.shape[-1] != width):
        raise ZooError(f"The {noun} must be (..., {width}); got {tuple(x.shape)}.")


def check_images(x: Tensor, shape: tuple[int, ...]) -> None:
    """Refuse all but a batch of images of (channels, height, width). A `torch.fx` proxy passes."""
    if isinstance(x, Tensor) and x.shape[1:] != shape:
        raise ZooError(f"The input must be a batch of {shape}; got {tuple(x.shape)}.")


def checked_rows(
    model: nn.Module, x: Tensor, y: Tensor, weights: Tensor | None, n_inputs: int, n_outputs: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return what a `fit` was given in the model's type of number, and with weights whose mean is 1."""
    x = x.to(next(model.buffers()).device, dtype_of(model))
    y = (y[:, None] if y.dim() == 1 else y).to(x)
    weights = x.new_ones(len(x)) if weights is None else weights.to(x)
    check_width(x, n_inputs)
    check_width(y, n_outputs, "target")
    if x.dim() != 2 or y.shape[:-1] != (len(x),) or weights.shape != (len(x),):
        shapes = ", ".join(str(tuple(part.shape)) for part in (x, y, weights))
        raise ValueError(f"Each row needs its inputs, its targets and one weight; got {shapes}.")
    if not all(part.isfinite().all() for part in (x, y, weights)):
        raise ValueError("The inputs, the targets and the weights must be finite.")
    if (weights < 0).any():
        raise ValueError(f"A row's weight cannot be negative; got {weights.min():g}.")
    if (count := int(weights.count_nonzero())) < 2:
        raise ValueError(f"{type(model).__name__} needs two rows with a weight above zero; got {count}.")
    return x, y, weights / weights.mean()
