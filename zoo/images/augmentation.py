"""Random changes to the images of a batch, for training."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.errors import ZooError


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
