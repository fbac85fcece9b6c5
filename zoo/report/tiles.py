"""Showing many small images side by side. The browser lays them out, with their labels."""

import io
from collections.abc import Sequence
from itertools import zip_longest

import matplotlib as mpl
import numpy as np
from PIL import Image

from zoo.report.figures import Tile, Tiles, data_url

LARGEST_TILE = 112  # pixels a side, or a few photographs would take megabytes


def tiles(images: np.ndarray, columns: int, labels: Sequence[str] = ()) -> Tiles:
    """Arrange `images` (count, channels, height, width), with shades from 0 to 1, in rows of `columns`."""
    shades = (255 * np.nan_to_num(images).clip(0, 1)).round().astype(np.uint8).transpose(0, 2, 3, 1)
    return Tiles(columns, [Tile(_encoded(image), label) for image, label in zip_longest(shades, labels)])


def signed(values: np.ndarray) -> np.ndarray:
    """Turn values of any sign (count, channels, height, width) into colour images, each on its own scale.

    A single channel runs from red through white to blue. With three channels, zero is grey.
    """
    shades = 0.5 + values / (2 * np.abs(values).max((1, 2, 3), keepdims=True).clip(1e-12))
    if values.shape[1] > 1:
        return shades
    return mpl.colormaps["RdBu"](shades[:, 0])[..., :3].transpose(0, 3, 1, 2)


def _encoded(shades: np.ndarray) -> str:
    image = Image.fromarray(shades[..., 0] if shades.shape[-1] == 1 else shades)
    image.thumbnail((LARGEST_TILE, LARGEST_TILE))
    image.save(buffer := io.BytesIO(), "PNG")
    return data_url("image/png", buffer.getvalue())
