"""One image, in any size and mode, as the pixels that a model takes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from zoo.data.schema import ImageForm
from zoo.errors import ZooError

ImageSource: TypeAlias = Path | Image.Image | np.ndarray

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".gif": "GIF", ".webp": "WEBP"}
FORMATS |= {".tif": "TIFF", ".tiff": "TIFF"}
MOST_PIXELS = 120_000_000
INK_SIDE = 1000  # a symbol is looked for at this size, since it may be a small part of the page


def pixels(source: ImageSource, form: ImageForm) -> np.ndarray:
    """(channels, height, width), uint8. The whole image is kept, and squeezed if its shape differs."""
    size = (INK_SIDE, INK_SIDE) if form.ink else (form.width, form.height)
    with opened(source) as image:
        image.draft(None, (2 * max(size),) * 2)  # a JPEG decodes much faster at a fraction of its size
        plain = _opaque(_eight_bit(ImageOps.exif_transpose(image)), form.ink)
        plain = plain.convert("L" if form.channels == 1 else "RGB")
    if form.ink:
        from zoo.images.ink import to_ink_form  # here, since others need not wait for SciPy

        plain.thumbnail(size)
        return to_ink_form(plain, form.height, form.width)[None]
    return np.atleast_3d(np.asarray(plain.resize(size, Image.Resampling.BILINEAR))).transpose(2, 0, 1)


@contextmanager
def opened(source: ImageSource) -> Iterator[Image.Image]:
    """Whatever goes wrong with a file, also as the block decodes it, is an error that names it."""
    if not isinstance(source, Path):
        yield source.copy() if isinstance(source, Image.Image) else Image.fromarray(source)
        return
    too_large = ZooError(f"{source} has more than {MOST_PIXELS // 10**6} million pixels. Scale it down.")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(source, formats=[*FORMATS.values()]) as image,
        ):
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except ZooError:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        reason = "it is no image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise ZooError(f"Cannot read {source}: {reason}. Replace or remove the file.") from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion would cut 16 bits off at 255."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image, np.float32)
    top = 65535 if image.mode.startswith("I;16") or values.max() > 255 else 255 if values.max() > 1 else 1
    return Image.fromarray((values * (255 / top)).round().clip(0, 255).astype(np.uint8))


def _opaque(image: Image.Image, is_ink: bool) -> Image.Image:
    """On white; but a light symbol on nothing goes on black."""
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    is_light = False
    if is_ink:
        grey, alpha = (np.asarray(image.convert("LA"), np.float32) / 255).transpose(2, 0, 1)
        is_light = alpha.mean() < 0.5 and (grey * alpha).sum() > 0.6 * alpha.sum()
    return Image.alpha_composite(Image.new("RGBA", image.size, "black" if is_light else "white"), image)
