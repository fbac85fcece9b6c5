"""Images of more than 8 bits: their values, and the one scale that brings a whole set of them to 8 bits.

A camera or a scanner often fills a sliver of the 16-bit range. Stretching each image on its own would erase
the differences in brightness between images, so the set shares one range, which the model saves.
"""

import re
import sys
from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np
from PIL import Image, ImageFile, ImageOps

NO_DATA = 1e30  # float rasters mark a missing value with a number beyond this
UNUSUAL = 0.05  # the share of the images, at each end, that may be far darker or brighter than the rest
WIDE_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")  # Pillow's names for the layouts of 16-bit colour


class Extremes(NamedTuple):
    """The ends of one image's values. Two neighbours reach `low` and `high`, so no stuck pixel sets those."""

    lowest: float
    low: float
    high: float
    highest: float
    mode: str


def wide_values(image: Image.Image, colour: bool = True) -> np.ndarray | None:
    """Return an image's upright values if it has more than 8 bits, with NaN where they are missing.

    They are (height, width) for grey. With `colour`, a 16-bit colour file that has yet to be decoded gives
    (height, width, 3), or 4 with its opacity.
    """
    if image.mode.startswith(("I", "F")):
        values = np.asarray(ImageOps.exif_transpose(image), np.float64)
        return np.where(np.abs(values) < NO_DATA, values, np.nan)
    if colour and has_wide_colour(image):
        low = _low_bytes(image)
        return 256.0 * np.asarray(ImageOps.exif_transpose(image)) + low
    return None


def is_wide(image: Image.Image) -> bool:
    """Say whether `wide_values` has any for the image, without decoding it."""
    return image.mode.startswith(("I", "F")) or has_wide_colour(image)


def has_wide_colour(image: Image.Image) -> TypeGuard[ImageFile.ImageFile]:
    """Say whether this is a file of 16-bit colours that has yet to be decoded."""
    return isinstance(image, ImageFile.ImageFile) and bool(WIDE_COLOUR.search(str(image.tile[:1])))


def nominal_range(image: Image.Image) -> list[float]:
    """Return black and white for a grey image of more than 8 bits, where no set has given it a range."""
    values = wide_values(image, colour=False)
    assert values is not None
    return [0, _nominal_white(np.nan_to_num(values).max(), image.mode)]


def to_eight_bits(image: Image.Image, value_range: Sequence[float] | None) -> Image.Image:
    """Return the image upright and in 8 bits. Wider values go from black to white over `value_range`."""
    values = wide_values(image, colour=value_range is not None)
    if values is None:
        return ImageOps.exif_transpose(image)
    black, white = value_range or nominal_range(image)
    shades = np.nan_to_num((values - black) * (255 / (white - black)))
    if values.shape[2:] == (4,):
        shades[..., 3] = values[..., 3] / 257
    return Image.fromarray(shades.round().clip(0, 255).astype(np.uint8))


def extremes_of(image: Image.Image) -> Extremes | None:
    """Return the ends of an image's values, or None if it has only 8 bits or no value at all."""
    if (values := wide_values(image)) is None or np.isnan(values).all():
        return None
    values = np.atleast_3d(values)[..., :3]
    left, right = (values[:, :-1], values[:, 1:]) if values.shape[1] > 1 else (values, values)
    low, high = np.nanmin(np.fmax(left, right)), np.nanmax(np.fmin(left, right))
    return Extremes(np.nanmin(values), low, high, np.nanmax(values), image.mode)


def shared_range(extremes: Sequence[Extremes]) -> list[float] | None:
    """Return the values to show as black and as white in images with these extremes, if there are any.

    Stuck pixels and a few overexposed images do not widen the range. Where the images fill half of their
    format's own range, that one is kept, so that they agree with their 8-bit copies.
    """
    if not extremes:
        return None
    lowest, low, high, highest, modes = zip(*extremes, strict=True)
    black, white = min(lowest), max(highest)
    usual_low, usual_high = np.quantile(low, UNUSUAL), np.quantile(high, 1 - UNUSUAL)
    if (spread := usual_high - usual_low) > 0:
        black, white = max(black, usual_low - spread), min(white, usual_high + spread)
    nominal = _nominal_white(white, modes[0])
    fills_nominal = black >= 0 and white <= nominal and white - black >= nominal / 2
    return [0.0, float(nominal)] if fills_nominal or black == white else [float(black), float(white)]


def suits(value_range: Sequence[float], needed: Sequence[float]) -> bool:
    """Say whether images that need the second range keep most of their contrast under the first."""
    overlap = min(value_range[1], needed[1]) - max(value_range[0], needed[0])
    return overlap >= max((needed[1] - needed[0]) / 2, (value_range[1] - value_range[0]) / 8)


def _nominal_white(highest: float, mode: str) -> int:
    """Return the value that such a file usually means by white. Floats and 32-bit integers do not say."""
    return 65535 if mode not in ("I", "F") or highest > 255 else 255 if highest > 1 else 1


def _low_bytes(image: ImageFile.ImageFile) -> np.ndarray:
    """Decode the low byte of each 16-bit colour value.

    Pillow keeps only the high one, so the file is decoded once more as if its bytes had the other order.
    """

    def swapped(arguments: str | tuple[object, ...] | None) -> str | tuple[object, ...]:
        if isinstance(arguments, tuple):
            return (swapped(str(arguments[0])), *arguments[1:])
        layout, order = str(arguments)[:-1], str(arguments)[-1]
        is_big_endian = order == "B" or (order == "N" and sys.byteorder == "big")
        return layout + ("L" if is_big_endian else "B")

    assert image.fp
    with Image.open(image.fp) as again:
        again.tile = [tile._replace(args=swapped(tile.args)) for tile in again.tile]
        return np.asarray(ImageOps.exif_transpose(again))
