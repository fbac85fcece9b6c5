"""Writing images: each under its own name, or many small ones as one PNG file."""

import math
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from zoo.errors import ZooError
from zoo.images.reading import FORMATS
from zoo.io.files import atomic, new_folder
from zoo.io.writing import FORMATS as TABLE_FORMATS

SMALLEST_SHEET = 700  # pixels; tiles are enlarged to about that, with sharp edges
# Pillow's defaults for these would add faults of their own.
OPTIONS: dict[str, dict[str, Any]] = {"JPEG": {"quality": 95, "subsampling": 0}, "WEBP": {"lossless": True}}
WIDE_FORMATS = {"I;16": ("PNG", "TIFF"), "I": ("TIFF",), "F": ("TIFF",)}  # those that hold each mode


def write_images(named: Iterable[tuple[str, Image.Image]], out: Path) -> int:
    """Write each image as it arrives, and return how many there were. No file is ever overwritten.

    `out` is a new or empty folder, in which each name is a path; it gets all the images or none. For a
    single image, `out` may be the file itself.
    """
    if out.suffix.lower() in TABLE_FORMATS and not out.is_dir():
        raise ZooError(f"This model gives images, so the output is a folder, and not a table such as {out}.")
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        state = "exists" if out.is_file() else "is not empty"
        raise ZooError(f"{out} {state}, and an image is never overwritten. Choose another with -o.")
    if out.suffix.lower() in FORMATS and not out.is_dir():
        (_, image), *others = islice(named, 2)
        if others:
            raise ZooError(f"There are several images, so the output must be a folder, and not {out}.")
        with atomic(out) as draft:
            _save(image, draft, out.name)
        return 1
    count = 0
    with new_folder(out) as draft:
        for name, image in named:
            _save(image, _new_file(draft, name, image), name)
            count += 1
    return count


def _new_file(folder: Path, name: str, image: Image.Image) -> Path:
    """Make an empty file of that name in the folder. A name that is no image's gains an ending."""
    path = Path(name)
    if path.anchor or ".." in path.parts or not path.name:
        raise ZooError(f"The name {name!r} would not be a file inside the output folder. Correct it.")
    ending = "" if path.suffix.lower() in FORMATS else ".tif" if image.mode in ("I", "F") else ".png"
    file = folder / path.with_name(path.name + ending)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(exist_ok=False)  # the file system knows best which names are the same
    except (FileExistsError, NotADirectoryError):
        raise ZooError(f"Two images would both be written to {name!r}. Give each its own name.") from None
    except (OSError, ValueError) as error:
        raise ZooError(
            f"Cannot write an image named {name!r}: {getattr(error, 'strerror', error)}."
        ) from None
    return file


def _save(image: Image.Image, file: Path, name: str) -> None:
    """Write the format that the file's ending names."""
    kind = FORMATS[file.suffix.lower()]
    if kind not in (able := WIDE_FORMATS.get(image.mode, (kind,))):
        raise ZooError(f"{name} has more than 8 bits, which {kind} cannot hold. Write {' or '.join(able)}.")
    image.save(file, kind, **OPTIONS.get(kind, {}))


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
