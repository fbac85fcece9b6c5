"""What a restored image has to beat: the spoiled image itself, and a linear filter."""

from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SIDE = 5  # of the filter's window
RIDGE = 1e-6  # for each pixel that is fitted; it only settles what the images leave open


class LinearFilter(nn.Module):
    """Gives each pixel as a weighted sum of the window round it, the image's mean colour and a constant.

    The weights are the same at every place, so a few pairs are enough to fit them.
    """

    weight: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(channels * (SIDE**2 + 1) + 1, channels))

    def fit(self, pairs: Iterable[tuple[Tensor, Tensor]]) -> Self:
        """Find the weights by least squares, from batches of spoiled and clean images."""
        gram = torch.zeros(len(self.weight), len(self.weight), dtype=torch.float64)
        moments = torch.zeros_like(self.weight, dtype=torch.float64)
        for spoiled, clean in pairs:
            terms = _terms(spoiled).flatten(0, 2).double()
            gram += terms.T @ terms + RIDGE * len(terms) * torch.eye(len(gram))
            moments += terms.T @ clean.movedim(1, -1).flatten(0, 2).double()
        self.weight.copy_(torch.linalg.solve(gram, moments))
        return self

    def forward(self, images: Tensor) -> Tensor:
        """Map shades (images, channels, height, width) to the same."""
        return (_terms(images) @ self.weight.to(images)).movedim(-1, 1).clamp(0, 1)


def new_baselines(channels: int) -> dict[str, nn.Module]:
    """Return the baselines by name, unfitted. Each maps spoiled shades to restored ones."""
    return {"spoiled": nn.Identity(), "filter": LinearFilter(channels)}


def fit_baselines(pairs: Iterable[tuple[Tensor, Tensor]], channels: int) -> dict[str, nn.Module]:
    """Return the baselines by name, fitted on batches of spoiled and clean images."""
    return new_baselines(channels) | {"filter": LinearFilter(channels).fit(pairs)}


def _terms(images: Tensor) -> Tensor:
    """Return what each pixel is a sum of, (images, height, width, terms)."""
    windows = F.unfold(F.pad(images, [SIDE // 2] * 4, "replicate"), SIDE).unflatten(-1, images.shape[2:])
    means = images.mean((2, 3), keepdim=True).expand_as(images)
    return torch.cat([windows, means, torch.ones_like(images[:, :1])], 1).movedim(1, -1)
