"""Ways to prepare an image, so that the members of a committee make different mistakes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import choose
from zoo.models.pixels import pixel_centres

WIDTHS = {"narrow": 0.45, "medium": 0.65, "wide": 0.85}  # the ink's spread across, over its spread down
PREPARATIONS = ("plain", "upright", *WIDTHS, "contrast")
MOST_STRETCH = 1.5  # or a 1 would become a blot
TINY = 1e-6


class Preparation(nn.Module):
    """Prepares the images for one member of a committee (Cireşan et al., 2012), and keeps their shape.

    | Name | Each image |
    |---|---|
    | `plain` | stays as it is |
    | `upright` | is sheared until its symbol has no slant |
    | `narrow`, `medium`, `wide` | is stretched towards that width of symbol, by a factor of 1.5 at most |
    | `contrast` | is scaled to a mean of 0 and a standard deviation of 1 |

    The paper measures a digit's bounding box and spares the 1s. This measures the moments of the ink, which
    needs no label and can be exported.

    Args:
        names: The committee's preparations. This module applies the first, until `take_turn` picks another.

    Example:
        >>> Preparation(["upright", "narrow"])(torch.rand(5, 1, 28, 28)).shape
        torch.Size([5, 1, 28, 28])
    """

    turn: Tensor

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        if isinstance(names, str) or not isinstance(names, Sequence) or not names:
            raise ValueError(f"preparations is a list, such as [plain,upright]; got {names!r}.")
        self.names = [choose("preparation", name, {known: known for known in PREPARATIONS}) for name in names]
        self.register_buffer("turn", torch.zeros(1, dtype=torch.long))
        self.name = self.names[0]  # mirrors the turn, so that no branch depends on a tensor

    def take_turn(self, member: int) -> None:
        """Apply the preparation of the member with that number. After the last, they begin again."""
        self.turn.fill_(member)
        self.name = self.names[member % len(self.names)]

    def forward(self, x: Tensor) -> Tensor:
        return x if self.name == "plain" else _prepared(x, self.name)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self.take_turn(int(self.turn))


@torch.fx.wrap
def _prepared(images: Tensor, name: str) -> Tensor:
    if name == "contrast":
        centred = images - images.mean((1, 2, 3), keepdim=True)
        return centred / (centred.square().mean((1, 2, 3), keepdim=True) + TINY).sqrt()
    height, width = images.shape[-2:]
    x, y = pixel_centres(width, images), pixel_centres(height, images)[:, None]
    ink = _ink(images)

    def mean(values: Tensor) -> Tensor:
        return (ink * values).sum((1, 2), keepdim=True)

    across, down = x - mean(x), y - mean(y)
    if name == "upright":
        source_x = x + down * mean(across * down) / (mean(down * down) + TINY)
    else:
        symbol_width = ((mean(across * across) + TINY) / (mean(down * down) + TINY)).sqrt() * width / height
        source_x = mean(x) + across * (symbol_width / WIDTHS[name]).clamp(1 / MOST_STRETCH, MOST_STRETCH)
    grid = torch.stack([source_x.expand_as(ink), y.expand_as(ink)], -1)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _ink(images: Tensor) -> Tensor:
    """Return each pixel's share of all that differs from the paper, (images, height, width).

    The paper has the shade of the corners. Squaring keeps its grain from counting.
    """
    grey = images.mean(1)
    paper = (grey[:, :1, :1] + grey[:, :1, -1:] + grey[:, -1:, :1] + grey[:, -1:, -1:]) / 4
    ink = (grey - paper).square() + TINY
    return ink / ink.sum((1, 2), keepdim=True)
