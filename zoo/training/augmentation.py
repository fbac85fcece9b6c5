"""Random changes to the images of a batch, for training."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.errors import ZooError
from zoo.models.pixels import pixel_centres


@dataclass
class Augmentation:
    """Moves, bends and mirrors each image of a batch in its own random way, all in one resampling.

    Args:
        shift: The largest shift, as a share of the side.
        rotate: The largest turn, in degrees.
        zoom: The largest change of size, as a share.
        stretch: The largest change of the width alone, as a share.
        flip: Whether to swap left and right in half of the images.
        elastic: The standard deviation of each pixel's own displacement (Simard et al., 2003), as a share of
            the side. The paper's distortion of MNIST is `elastic=0.05, smoothness=0.14`.
        smoothness: The standard deviation of the Gaussian that smooths those displacements, likewise.
        spared: The share of the images that stay as they are. Resampling blurs a little, and a network that
            never saw a sharp image does worse on new ones.

    Example:
        >>> Augmentation(shift=0.1, rotate=15, elastic=0.03)(torch.rand(8, 1, 28, 28)).shape
        torch.Size([8, 1, 28, 28])
    """

    shift: float = 0.0
    rotate: float = 0.0
    zoom: float = 0.0
    stretch: float = 0.0
    flip: bool = False
    elastic: float = 0.0
    smoothness: float = 0.18
    spared: float = 0.0

    def __post_init__(self) -> None:
        shares = (self.shift, self.zoom, self.stretch, self.elastic, self.spared)
        is_numbers = all(isinstance(value, int | float) for value in vars(self).values())
        if not (is_numbers and all(0 <= share < 1 for share in shares) and 0 <= self.rotate <= 180):
            raise ZooError(
                "shift, zoom, stretch, elastic and spared are shares under 1, and rotate is up to 180 "
                f"degrees; got {self}."
            )
        if not 0.01 <= self.smoothness <= 1:
            raise ZooError(f"smoothness is a share of the side, from 0.01 to 1; got {self.smoothness}.")

    def __call__(self, images: Tensor) -> Tensor:
        """Return `images` (..., channels, height, width) changed, as floats of the same shape and range."""
        batch = images.flatten(0, -4).float()
        grid = self._affine_grid(batch)
        if self.elastic:
            grid += 2 * self.displacements(batch)  # a grid's side is 2 long
        moved = F.grid_sample(batch, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
        if self.spared:
            moved = batch.where(torch.rand(len(batch), 1, 1, 1, device=batch.device) < self.spared, moved)
        return moved.view(images.shape)

    def displacements(self, batch: Tensor) -> Tensor:
        """Draw the elastic fields, as shares of the side: (images, 2, height, width).

        The paper smooths noise at every pixel. Noise at knots one standard deviation apart gives the same
        correlations for far fewer draws, and knots beyond the edges keep the field as strong there.
        """
        spread = 2 * self.smoothness
        knots = torch.arange(-1 - 2 * spread, 1 + 3 * spread, spread).to(batch)
        down, across = (
            F.normalize(torch.exp(-(((pixel_centres(n, batch)[:, None] - knots) / spread) ** 2) / 2))
            for n in batch.shape[-2:]
        )
        noise = torch.randn(len(batch), 2, len(knots), len(knots), device=batch.device)
        return self.elastic * down @ noise @ across.T

    def _affine_grid(self, batch: Tensor) -> Tensor:
        """Draw where each pixel is read from, as x and y from -1 to 1: (images, 2, height, width)."""
        height, width = batch.shape[-2:]
        rotation, zoom, shift_x, shift_y, flip = _signed_draws(5, batch)
        angle = rotation * math.radians(self.rotate)
        scale = 1 + zoom * self.zoom
        cos, sin = scale * angle.cos(), scale * angle.sin()
        aspect = height / width
        mirror = torch.where((flip < 0) & self.flip, -1, 1)
        shift_x, shift_y = self.shift * shift_x, self.shift * shift_y
        if not (self.rotate or self.zoom or self.stretch or self.elastic):
            # Shifts by whole pixels blur nothing, so the training images stay as sharp as new ones.
            shift_x, shift_y = (shift_x * width).round() / width, (shift_y * height).round() / height
        x_row = [mirror * cos, -sin * aspect, 2 * shift_x]
        y_row = [mirror * sin / aspect, cos, 2 * shift_y]
        affine = torch.stack(x_row + y_row, 1).view(-1, 2, 3, 1, 1)
        if self.stretch:
            affine[:, 0, :2] *= 1 + self.stretch * _signed_draws(1, batch).view(-1, 1, 1, 1)

        # `affine_grid` gives the same grid, at several times the cost.
        x, y = pixel_centres(width, batch), pixel_centres(height, batch)
        return affine[:, :, 0] * x + (affine[:, :, 1] * y[:, None] + affine[:, :, 2])


def _signed_draws(count: int, batch: Tensor) -> Tensor:
    """Return so many draws from -1 to 1 for each image, (count, images)."""
    return 2 * torch.rand(count, len(batch), device=batch.device) - 1
