"""Random changes to the images of a batch, for training."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.errors import ZooError


@dataclass
class Augmentation:
    """Shifts, rotates, zooms and flips each image of a batch at random, all in one resampling.

    Each field is the largest change, in either direction.

    Example:
        >>> Augmentation(shift=0.1, rotate=15)(torch.rand(8, 1, 28, 28)).shape
        torch.Size([8, 1, 28, 28])
    """

    shift: float = 0.0  # as a share of the side
    rotate: float = 0.0  # in degrees
    zoom: float = 0.0  # as a share of the size
    flip: bool = False  # whether to swap left and right in half of the images

    def __post_init__(self) -> None:
        is_numbers = all(isinstance(value, int | float) for value in vars(self).values())
        if not (is_numbers and 0 <= self.shift < 1 and 0 <= self.zoom < 1 and 0 <= self.rotate <= 180):
            raise ZooError(f"shift and zoom are shares under 1, and rotate is up to 180 degrees; got {self}.")

    def __call__(self, images: Tensor) -> Tensor:
        """Return `images` (..., channels, height, width) changed, as floats of the same shape and range."""
        batch = images.flatten(0, -4).float()
        height, width = batch.shape[-2:]
        # Five draws from -1 to 1 for each image.
        rotation, zoom, shift_x, shift_y, flip = 2 * torch.rand(5, len(batch), device=batch.device) - 1
        angle = rotation * math.radians(self.rotate)
        scale = 1 + zoom * self.zoom
        cos, sin = scale * angle.cos(), scale * angle.sin()
        aspect = height / width
        mirror = torch.where((flip < 0) & self.flip, -1, 1)
        x_row = [mirror * cos, -sin * aspect, 2 * self.shift * shift_x]
        y_row = [mirror * sin / aspect, cos, 2 * self.shift * shift_y]
        affine = torch.stack(x_row + y_row, 1).view(-1, 2, 3, 1, 1)

        # `affine_grid` gives the same grid, at several times the cost.
        pixel_y, pixel_x = ((2 * torch.arange(n).to(batch) + 1) / n - 1 for n in (height, width))
        grid = affine[:, :, 0] * pixel_x + (affine[:, :, 1] * pixel_y[:, None] + affine[:, :, 2])
        moved = F.grid_sample(batch, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
        return moved.view(images.shape)
