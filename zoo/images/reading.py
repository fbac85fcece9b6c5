"""Reading one image, of any size and mode, as the pixels that a model takes."""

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


def pixels(source: ImageSource, image_form: ImageForm) -> np.ndarray:
    """Return the image in the size and colours of `image_form`, as uint8 (channels, height, width).

    The whole image is kept, and is squeezed if its proportions differ.
    """
    size = (INK_SIDE, INK_SIDE) if image_form.ink else (image_form.width, image_form.height)
    with opened(source) as image:
        image.draft(None, (2 * max(size),) * 2)  # a JPEG decodes much faster at a fraction of its size
        plain = _remove_transparency(_to_eight_bits(ImageOps.exif_transpose(image)), image_form.ink)
        plain = plain.convert("L" if image_form.channels == 1 else "RGB")
    if image_form.ink:
        from zoo.images.ink import to_ink_form  # imported late, so that other images need not load SciPy

        plain.thumbnail(size)
        return to_ink_form(plain, image_form.height, image_form.width)[None]
    return np.atleast_3d(np.asarray(plain.resize(size, Image.Resampling.BILINEAR))).transpose(2, 0, 1)


@contextmanager
def opened(source: ImageSource) -> Iterator[Image.Image]:
    """Open a file, an array or a Pillow image as a Pillow image.

    Whatever goes wrong with a file, even while the `with` block decodes it, raises a `ZooError` that names
    it.
    """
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


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Rescale an image of wider integers or floats to 8 bits. Pillow's conversion would clip it at 255."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image, np.float32)
    if image.mode.startswith("I;16") or values.max() > 255:
        white = 65535
    elif values.max() > 1:
        white = 255
    else:
        white = 1
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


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
