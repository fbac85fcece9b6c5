"""Many small images in one plot."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from zoo.report.figures import Size


def size(count: int, columns: int, width: float, has_labels: bool = False) -> Size:
    """Of a figure that so many tiles fill."""
    return width, math.ceil(count / columns) * (width / columns + 0.36 * has_labels)


def draw(
    axes: Axes, images: np.ndarray, columns: int, labels: Sequence[str] = (), signed: bool = False
) -> None:
    """`images` are (count, channels, height, width), from 0 to 1; or `signed`, each on its own scale."""
    if signed:
        images = 0.5 + images / (2 * np.abs(images).max((1, 2, 3), keepdims=True).clip(1e-12))
    how: dict[str, Any] = {
        "cmap": "RdBu" if signed else "gray",
        "vmin": 0,
        "vmax": 1,
        "interpolation": "none",
    }
    height, width = np.array(images.shape[2:]) / max(images.shape[2:]) * 0.92
    pitch = 1 + 0.36 * bool(labels) * columns / axes.figure.get_figwidth()  # type: ignore[union-attr]
    for i, image in enumerate(images.clip(0, 1).transpose(0, 2, 3, 1)):
        x, y = i % columns + 0.5, i // columns * pitch
        shown = image[..., 0] if image.shape[-1] == 1 else image
        axes.imshow(shown, extent=(x - width / 2, x + width / 2, y + height, y), **how)
        if labels:
            axes.text(x, y + height + 0.03, labels[i], size=7.5, ha="center", va="top")
    axes.set(xlim=(0, columns), ylim=(math.ceil(len(images) / columns) * pitch, 0))
    axes.set_axis_off()
