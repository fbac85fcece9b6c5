"""Reading one image, of any size and mode, as the pixels that a model takes."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from PIL import Image, ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION

from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.depth import extremes_of, is_wide, shared_range, to_eight_bits

if TYPE_CHECKING:
    from zoo.images.ink import Symbols

ImageSource: TypeAlias = Path | Image.Image | np.ndarray

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".gif": "GIF", ".webp": "WEBP"}
FORMATS |= {".tif": "TIFF", ".tiff": "TIFF"}
MOST_PIXELS = 120_000_000
INK_SIDE = 1000  # a symbol is looked for at this size, since it may be a small part of the page
INK_AT_ONCE = 150_000  # pixels of small pages, which then fit in the cache


def pixels(source: ImageSource, image_form: ImageForm) -> np.ndarray:
    """Return the image in the size and colours of `image_form`, as uint8 (channels, height, width).

    Unless the form crops, the whole image is kept, and is squeezed if its proportions differ.
    """
    return next(pixels_of_each([source], image_form))


def pixels_of_each(sources: Iterable[ImageSource], image_form: ImageForm) -> Iterator[np.ndarray]:
    """Yield what `pixels` gives for each image."""
    if not image_form.ink:
        yield from (_resized(source, image_form) for source in sources)
        return
    for _, symbols in symbols_of(sources, image_form):
        yield from symbols.centred[:, None].repeat(image_form.channels, 1)


def symbols_of(
    sources: Iterable[ImageSource], image_form: ImageForm
) -> Iterator[tuple[np.ndarray, "Symbols"]]:
    """Yield the images in order as stacks of grey pages of one size, each with the symbols on them."""
    from zoo.images.ink import find_symbols  # imported late, so that other images need not load SciPy

    for shape, pages in groupby((page(source, image_form) for source in sources), np.shape):
        while len(stack := np.array([*islice(pages, max(1, INK_AT_ONCE // math.prod(shape)))])):
            yield stack, find_symbols(stack, image_form.height, image_form.width)


def _resized(source: ImageSource, image_form: ImageForm) -> np.ndarray:
    size = image_form.width, image_form.height
    if isinstance(source, np.ndarray) and not image_form.is_cropped:
        channels_first = np.atleast_3d(source).transpose(2, 0, 1)
        if channels_first.shape == image_form.shape:
            return channels_first
    plain = _plain(source, image_form, "L" if image_form.channels == 1 else "RGB", max(size))
    resampling = Image.Resampling[image_form.resampling.upper()]
    resized = plain.resize(
        size, resampling, centre_box(plain.size, image_form) if image_form.is_cropped else None
    )
    return np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)


def centre_box(image_size: tuple[int, int], image_form: ImageForm) -> tuple[float, float, float, float]:
    """Return the box that torchvision's `Resize` and then `CenterCrop` would keep, in the image's own pixels.

    Resizing only that box gives the same pixels, and no long thin image can grow large on the way.
    """
    size, kept = np.array(image_size), np.array([image_form.width, image_form.height])
    resized = kept // (image_form.crop - 1e-9)
    if not image_form.squeeze:
        resized = np.floor(size * (resized / size).max() + 1e-6)
    start = ((resized - kept) / 2).round()
    left, top, right, bottom = np.r_[start * size / resized, (start + kept) * size / resized]
    return left, top, right, bottom


def page(source: ImageSource, image_form: ImageForm, side: int = INK_SIDE, mode: str = "L") -> np.ndarray:
    """Return the image as a uint8 page to look for a symbol on, with no side longer than `side`."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and mode == "L" and max(source.shape) <= side:
        return source
    plain = _plain(source, image_form, mode, side)
    if max(plain.size) > side:
        plain.thumbnail((side, side))
    return np.asarray(plain)


def range_of(sources: Iterable[ImageSource]) -> list[float] | None:
    """Return the values to show as black and as white in these images, if any has more than 8 bits."""
    extremes = []
    for source in sources:
        with opened(source) as image:
            extremes.append(extremes_of(image))
    return shared_range(list(filter(None, extremes)))


@contextmanager
def opened(source: ImageSource) -> Iterator[Image.Image]:
    """Open a file, an array or a Pillow image as a Pillow image.

    Whatever goes wrong with a file, even while the `with` block decodes it, raises a `ZooError` that names
    it.
    """
    source = _file_to_decode(source)
    if not isinstance(source, Path):
        yield source.copy() if isinstance(source, Image.Image) else Image.fromarray(source)
        return
    too_large = ZooError(f"{source} has more than {MOST_PIXELS // 10**6} million pixels. Scale it down.")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles a turned one.
            source.open("rb") as file,
            Image.open(file, formats=[*FORMATS.values()]) as image,
        ):
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            tags = getattr(image, "tag_v2", {})
            if tags.get(PLANAR_CONFIGURATION) == 2 and tags.get(BITSPERSAMPLE, ())[:2] == (16, 16):
                # Pillow would take each value for two pixels.
                raise ValueError("its 16-bit colours are stored in separate planes, and not interleaved")
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except ZooError:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        reason = "it is no image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise ZooError(f"Cannot read {source}: {reason}. Replace or remove the file.") from error


def _plain(source: ImageSource, image_form: ImageForm, mode: str, side: int) -> Image.Image:
    """Return the image upright, opaque and in that 8-bit mode, to be scaled down to about `side` pixels."""
    with opened(source) as image:
        image.draft(None, (2 * side,) * 2)  # a JPEG decodes much faster at a fraction of its size
        value_range = image_form.value_range
        if image_form.ink and not value_range and is_wide(image):
            value_range = range_of([source])  # a symbol's brightness does not count, so any scale will do
        plain = _remove_transparency(to_eight_bits(image, value_range), image_form.ink)
        return plain if plain.mode == mode else plain.convert(mode)


def _file_to_decode(source: ImageSource) -> ImageSource:
    """Return the file of a TIFF or PNG that Pillow has only opened, so that it is read as any file is."""
    if isinstance(source, ImageFile.ImageFile) and source.format in ("TIFF", "PNG"):
        is_untouched = source.tile and source.tell() == 0
        if is_untouched and Path(str(source.filename)).is_file():
            return Path(str(source.filename))
    return source


def _remove_transparency(image: Image.Image, is_ink: bool) -> Image.Image:
    """Put a transparent image on a white background, or on black if it is a light written symbol."""
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    is_light = False
    if is_ink:
        grey, alpha = (np.asarray(image.convert("LA"), np.float32) / 255).transpose(2, 0, 1)
        is_light = alpha.mean() < 0.5 and (grey * alpha).sum() > 0.6 * alpha.sum()
    return Image.alpha_composite(Image.new("RGBA", image.size, "black" if is_light else "white"), image)
