"""Pixels as a network's inputs, and random changes to them for training."""

import math
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.data.schema import ImageForm, Rows
from zoo.errors import ZooError, choose

SCALINGS = {name: name for name in ("standard", "min_max", "binary")}
SAMPLE_VALUES = 4_000_000  # of the pixels that a mean and a spread are taken from


class ImageCoder(nn.Module):
    """Pixels from 0 to 255 (..., channels, height, width) -> scaled inputs (..., *shape)."""

    steps = 1
    centre: Tensor
    gain: Tensor
    threshold: Tensor

    def __init__(self, form: ImageForm, flat: bool) -> None:
        super().__init__()
        self.image_shape, self.width = form.shape, math.prod(form.shape)
        self.shape = (self.width,) if flat else form.shape
        self.register_buffer("centre", torch.zeros(form.channels))
        self.register_buffer("gain", torch.full((form.channels,), 1 / 255))
        self.register_buffer("threshold", torch.zeros(1))  # above 0, a pixel is on or off
        self.is_binary = False  # the same, where no tensor need be asked

    def fit(self, rows: Rows, scaling: str) -> Self:
        scaling = choose("scaling for images", scaling, SCALINGS)
        if scaling == "standard":
            sample = torch.arange(0, len(rows), 1 + len(rows) * self.width // SAMPLE_VALUES)
            spread, self.centre = torch.std_mean(rows.numbers.index_select(0, sample).float(), (0, 2, 3))
            self.gain = 1 / spread.nan_to_num().clamp(min=1)
        self.is_binary = scaling == "binary"
        self.threshold.fill_(127.5 * self.is_binary)
        return self

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self.is_binary = bool(self.threshold.any())

    def forward(self, numbers: Tensor, codes: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        x = numbers.to(dtype or torch.get_default_dtype(), copy=True)
        if self.is_binary:
            x = x.gt_(self.threshold[..., None, None])
        else:
            x = x.sub_(self.centre[..., None, None]).mul_(self.gain[..., None, None])
        return x.flatten(-3) if len(self.shape) == 1 else x

    def inverse(self, x: Tensor) -> Tensor:
        """Inputs (images, width) as shades from 0 to 1, (images, channels, height, width)."""
        shades = (
            x.unflatten(-1, self.image_shape) / self.gain[:, None, None] + self.centre[:, None, None]
        ) / 255
        return shades.clamp(0, 1)


@dataclass
class Augmentation:
    """Moves each image of a batch by amounts drawn up to these, all in one resampling."""

    shift: float = 0.0  # as a share of the side
    rotate: float = 0.0  # in degrees
    zoom: float = 0.0  # as a share of the size
    flip: bool = False  # left and right, for half of the images

    def __post_init__(self) -> None:
        is_numbers = all(isinstance(value, int | float) for value in vars(self).values())
        if not (is_numbers and 0 <= self.shift < 1 and 0 <= self.zoom < 1 and 0 <= self.rotate <= 180):
            raise ZooError(f"shift and zoom are shares under 1, and rotate is up to 180 degrees; got {self}.")

    def __call__(self, images: Tensor) -> Tensor:
        """(..., channels, height, width), to the same shape and range, as floats."""
        x = images.flatten(0, -4).float()
        turn, size, across, down, side = 2 * torch.rand(5, len(x), device=x.device) - 1
        angle, scale = turn * math.radians(self.rotate), 1 + size * self.zoom
        cos, sin, aspect = scale * angle.cos(), scale * angle.sin(), x.shape[-2] / x.shape[-1]
        mirror = torch.where((side < 0) & self.flip, -1, 1)
        rows = [mirror * cos, -sin * aspect, 2 * self.shift * across]
        rows += [mirror * sin / aspect, cos, 2 * self.shift * down]
        # `affine_grid` gives the same, at several times the cost.
        down_by_pixel, across_by_pixel = ((2 * torch.arange(n).to(x) + 1) / n - 1 for n in x.shape[-2:])
        maps = torch.stack(rows, 1).view(-1, 2, 3, 1, 1)
        grid = maps[:, :, 0] * across_by_pixel + (maps[:, :, 1] * down_by_pixel[:, None] + maps[:, :, 2])
        moved = F.grid_sample(x, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
        return moved.view(images.shape)
