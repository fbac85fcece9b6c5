"""Drawing many small images as a grid in one plot."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.report.figures import Size

LABEL_HEIGHT = 0.36  # in inches, below each row of tiles


def size(count: int, columns: int, width: float, has_labels: bool = False) -> Size:
    """Return the size of a figure, `width` inches wide, that `count` tiles in `columns` columns fill."""
    row_height = width / columns + (LABEL_HEIGHT if has_labels else 0)
    return width, math.ceil(count / columns) * row_height


def draw(
    axes: Axes, images: np.ndarray, columns: int, labels: Sequence[str] = (), signed: bool = False
) -> None:
    """Draw `images` (count, channels, height, width) in rows of `columns`, each above its label, if any.

    The shades run from 0 to 1. With `signed` they may have any sign, and each image is scaled by itself, with
    zero in the middle.
    """
    if signed:
        images = 0.5 + images / (2 * np.abs(images).max((1, 2, 3), keepdims=True).clip(1e-12))
    palette = "RdBu" if signed else "gray"
    height, width = np.array(images.shape[2:]) / max(images.shape[2:]) * 0.92
    figure_width = cast(Figure, axes.figure).get_figwidth()
    row_height = 1 + (LABEL_HEIGHT * columns / figure_width if labels else 0)  # a column is 1 wide
    for i, image in enumerate(images.clip(0, 1).transpose(0, 2, 3, 1)):
        x, y = i % columns + 0.5, i // columns * row_height
        shown = image[..., 0] if image.shape[-1] == 1 else image
        extent = (x - width / 2, x + width / 2, y + height, y)
        axes.imshow(shown, extent=extent, cmap=palette, vmin=0, vmax=1, interpolation="none")
        if labels:
            axes.text(x, y + height + 0.03, labels[i], size=7.5, ha="center", va="top")
    axes.set(xlim=(0, columns), ylim=(math.ceil(len(images) / columns) * row_height, 0))
    axes.set_axis_off()
