"""Writing many small images as one PNG file."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from zoo.io.files import atomic

SMALLEST_SHEET = 700  # pixels; tiles are enlarged to about that, with sharp edges


def write_sheet(images: np.ndarray, path: Path) -> None:
    """Write `images` (count, channels, height, width), with shades from 0 to 1, as a grid in a PNG file."""
    columns = math.ceil(len(images) ** 0.5)
    # Grey fills up the last row, and makes a line below and to the right of each image.
    tiles = np.pad(images, ((0, -len(images) % columns), (0, 0), (0, 1), (0, 1)), constant_values=0.5)
    _, channels, height, width = tiles.shape
    rows = tiles.reshape(-1, columns, channels, height, width).transpose(0, 3, 1, 4, 2)
    sheet = (255 * rows.reshape(-1, columns * width, channels)[:-1, :-1]).round().astype(np.uint8)
    zoom = max(1, SMALLEST_SHEET // sheet.shape[1])
    sheet = sheet.repeat(zoom, 0).repeat(zoom, 1)
    with atomic(path) as draft:
        Image.fromarray(sheet[..., 0] if channels == 1 else sheet).save(draft, "PNG")
