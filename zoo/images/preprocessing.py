"""Fits the scaling of pixels to the training images."""

import math
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.data.schema import ImageForm, Schema
from zoo.errors import choose
from zoo.models.image_model import ImageModel
from zoo.models.pixels import WHITE, PixelScaling

SCALINGS = {name: name for name in ("standard", "min_max", "binary")}
SAMPLE_VALUES = 4_000_000  # of the pixels that a mean and a spread are taken from


class ImagePreprocessor(PixelScaling, Preprocessor):
    """Turns pixels from 0 to 255 (..., channels, height, width) into scaled inputs (..., *shape)."""

    def __init__(self, image_form: ImageForm, flat: bool) -> None:
        super().__init__(image_form.shape, flat)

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
        self.threshold.fill_(WHITE / 2 * self.is_binary)
        return self

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return self.scale(numbers, dtype or torch.get_default_dtype())

    def for_schema(self, schema: Schema) -> Self:
        """A backbone keeps its scaling at any size."""
        assert schema.image
        resized = type(self)(schema.image, self.flat).to(self.centre)
        resized.load_state_dict(self.state_dict())
        return resized

    def wrap(self, network: nn.Module) -> ImageModel:
        """Return the network with this scaling inside, to take `ToTensor()` images. It shares the weights."""
        scaling = PixelScaling(self.image_shape, self.flat).to(self.centre)
        scaling.load_state_dict(self.state_dict())
        return ImageModel(network, scaling)


class Thumbnails(Preprocessor):
    """Shrinks pixels (images, channels, height, width) to rows of shades, for the baselines of photographs.

    A linear model of every pixel would be slower and larger than the backbone's head, and no more accurate.
    """

    def __init__(self, image_form: ImageForm) -> None:
        super().__init__()
        assert image_form.thumbnail
        self.size = min(image_form.thumbnail, image_form.height), min(image_form.thumbnail, image_form.width)
        self.width = math.prod(image_form.shape)  # of what it reads, since that is what bounds a batch
        self.n_outputs = image_form.channels * math.prod(self.size)

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        small = F.interpolate(numbers, self.size, mode="bilinear", antialias=True)
        return small.flatten(1).to(dtype or torch.get_default_dtype()) / WHITE
