"""How pixels become a network's inputs, and back."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

WHITE = 255


class PixelScaling(nn.Module):
    """Holds the scaling that was fitted to a model's training images.

    A pixel p from 0 to 255 becomes (p - centre) * gain, with a centre and a gain for each channel. If the
    threshold is above 0, it becomes 0 or 1 instead. A new scaling only divides by 255.

    Args:
        image_shape: (channels, height, width).
        flat: Whether the network takes each image as one row.
    """

    centre: Tensor
    gain: Tensor
    threshold: Tensor

    def __init__(self, image_shape: Sequence[int], flat: bool) -> None:
        super().__init__()
        self.image_shape, self.width, self.flat = tuple(image_shape), math.prod(image_shape), flat
        self.register_buffer("centre", torch.zeros(image_shape[0]))
        self.register_buffer("gain", torch.full((image_shape[0],), 1 / WHITE))
        self.register_buffer("threshold", torch.zeros(1))
        self.is_binary = False  # mirrors the threshold, so that no branch depends on a tensor

    def scale(self, pixels: Tensor, dtype: torch.dtype) -> Tensor:
        """Turn pixels from 0 to 255 (..., channels, height, width) into the network's inputs."""
        x = pixels.to(dtype, copy=True)
        x = _binarise_(x, self.threshold) if self.is_binary else _standardise_(x, self.centre, self.gain)
        return x.flatten(-3) if self.flat else x

    def inverse(self, x: Tensor) -> Tensor:
        """Turn the network's inputs into shades from 0 to 1, (..., channels, height, width)."""
        x = x.unflatten(-1, self.image_shape) if self.flat else x
        return ((x / self.gain[:, None, None] + self.centre[:, None, None]) / WHITE).clamp(0, 1)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self.is_binary = bool(self.threshold.any())


def pixel_centres(n_pixels: int, like: Tensor) -> Tensor:
    """Return where the pixels of a row or a column are, if its ends are -1 and 1 as for `grid_sample`."""
    return (2 * torch.arange(n_pixels).to(like) + 1) / n_pixels - 1


# These are leaves of a trace, which would otherwise hold copies of the buffers. A Stack adds leading axes.
@torch.fx.wrap
def _binarise_(x: Tensor, threshold: Tensor) -> Tensor:
    return x.gt_(threshold[..., None, None])


@torch.fx.wrap
def _standardise_(x: Tensor, centre: Tensor, gain: Tensor) -> Tensor:
    return x.sub_(centre[..., None, None]).mul_(gain[..., None, None])
