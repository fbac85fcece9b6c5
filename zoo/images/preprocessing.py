"""Pixels as a network's inputs."""

import math
from typing import Any, Self

import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.data.schema import ImageForm
from zoo.errors import choose

SCALINGS = {name: name for name in ("standard", "min_max", "binary")}
SAMPLE_VALUES = 4_000_000  # of the pixels that a mean and a spread are taken from


class ImagePreprocessor(Preprocessor):
    """Pixels from 0 to 255 (..., channels, height, width) -> scaled inputs (..., *shape)."""

    centre: Tensor
    gain: Tensor
    threshold: Tensor

    def __init__(self, form: ImageForm, flat: bool) -> None:
        super().__init__()
        self.image_shape, self.width = form.shape, math.prod(form.shape)
        self.flat = flat
        self.register_buffer("centre", torch.zeros(form.channels))
        self.register_buffer("gain", torch.full((form.channels,), 1 / 255))
        self.register_buffer("threshold", torch.zeros(1))  # above 0, a pixel is on or off
        self.is_binary = False  # the same, where no tensor need be asked

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.width,) if self.flat else self.image_shape

    @property
    def natural_shape(self) -> tuple[int, ...]:
        return self.image_shape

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

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        x = numbers.to(dtype or torch.get_default_dtype(), copy=True)
        if self.is_binary:
            x = x.gt_(self.threshold[..., None, None])
        else:
            x = x.sub_(self.centre[..., None, None]).mul_(self.gain[..., None, None])
        return x.flatten(-3) if self.flat else x

    def inverse(self, x: Tensor) -> Tensor:
        """Inputs (images, width) as shades from 0 to 1, (images, channels, height, width)."""
        shades = (
            x.unflatten(-1, self.image_shape) / self.gain[:, None, None] + self.centre[:, None, None]
        ) / 255
        return shades.clamp(0, 1)
