"""Making a written symbol look like MNIST's: light on black, 20 of 28 pixels large, centred by mass.

A saved model applies this to every image that it is given, so changing it changes the saved format.
"""

from collections.abc import Iterable

import numpy as np
from PIL import Image
from scipy import ndimage

BOX = 20 / 28  # the share of the image's side that the symbol fills
THINNEST = 0.1  # the thinnest stroke, as a share of the symbol's size: a pen's line would vanish at 20 pixels
SPECK = 0.1  # a blot with less than this share of the largest one's ink is dirt, unless it is near the symbol
FAINTEST = 12  # grey levels; with less contrast than this, the page is blank
# What tells writing from other pictures. The widths are shares of the symbol's size.
ROUGHEST_PAPER = 0.12  # how far the paper's shade strays, as a share of the ink's contrast
PEN_WIDTH, BRUSH_WIDTH = 0.12, 0.3  # a line up to the first may fade; a broader one must be of one shade
EVEN_SHADE = 0.9  # the mean density along such a stroke
Box = tuple[float, float, float, float]  # left, top, width and height, in pixels


def to_ink_form(image: Image.Image, height: int, width: int) -> np.ndarray:
    """Convert a grey image of any size to a centred light symbol on black, (height, width) in uint8."""
    return _centred(_ink_density(np.asarray(image, np.float32)), height, width)[0]


def find_symbol(image: Image.Image, height: int, width: int) -> tuple[np.ndarray, Box]:
    """Return each pixel's ink from 0 to 1, and the part of the image that `to_ink_form` shows."""
    ink = _ink_density(np.asarray(image, np.float32))
    return ink, _centred(ink, height, width)[1]


def _centred(ink: np.ndarray, height: int, width: int) -> tuple[np.ndarray, Box]:
    """Return the symbol on a small page of its own, and where that page lies on the large one."""
    page = np.zeros((height, width), np.uint8)
    if not ink.any():
        return page, (0, 0, ink.shape[1], ink.shape[0])
    cropped, (down, across) = _crop_to_symbol(ink)
    symbol = _thicken(cropped)
    scale = BOX * min(height / symbol.shape[0], width / symbol.shape[1])
    rows, columns = (max(1, round(scale * side)) for side in symbol.shape)
    resized = np.asarray(Image.fromarray(symbol).resize((columns, rows), Image.Resampling.BICUBIC)).clip(0, 1)
    top, left = (
        int(np.clip(round(side / 2 - centre), 0, side - length))
        for side, centre, length in zip(
            page.shape, ndimage.center_of_mass(resized), resized.shape, strict=True
        )
    )
    page[top : top + rows, left : left + columns] = (255 * resized / resized.max()).round()
    margin = (len(symbol) - len(cropped)) / 2  # that thickening added
    y_step, x_step = symbol.shape[0] / rows, symbol.shape[1] / columns
    corner = across.start - margin - left * x_step, down.start - margin - top * y_step
    return page, (*corner, width * x_step, height * y_step)


def are_written_symbols(pages: Iterable[Image.Image]) -> bool:
    """Say whether most of these grey images, blank ones aside, show strokes on plain paper."""
    votes = [_is_written(np.asarray(image, np.float32)) for image in pages]
    return votes.count(True) > votes.count(False)


def _is_written(grey: np.ndarray) -> bool | None:
    """Tell strokes on paper from a scene, a texture or a solid object. A blank page is neither."""
    ink, contrast = _ink_density(grey), np.abs(_contrast(grey))
    if not (ink > 0.25).any():
        return None
    paper = contrast[~ndimage.maximum_filter(ink > 0.2, 3)]
    if paper.size and np.quantile(paper, 0.75) > ROUGHEST_PAPER * contrast.max():
        return False
    symbol, _ = _crop_to_symbol(ink)
    is_stroke, size = symbol > 0.2, max(symbol.shape)
    widest = 2 * ndimage.distance_transform_edt(np.pad(is_stroke, 1)).max() - 1
    is_even = ndimage.maximum_filter(symbol, 3)[is_stroke].mean() >= EVEN_SHADE
    # In a tiny image, a blurred stroke is 3 pixels wide however fine the pen was.
    return bool(widest <= PEN_WIDTH * size or (is_even and widest <= max(3, BRUSH_WIDTH * size)))


def _is_large(grey: np.ndarray) -> bool:
    """A small image is mostly symbol, and has no room for shadows."""
    return min(grey.shape) >= 48


def _contrast(grey: np.ndarray) -> np.ndarray:
    """Return how much lighter each pixel is than the paper there."""
    edges = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return grey - (_paper_shade(grey) if _is_large(grey) else np.median(edges))


def _ink_density(grey: np.ndarray) -> np.ndarray:
    """Return each pixel's ink, from 0 on the paper to 1 in the strokes, whichever of the two is darker."""
    contrast, is_large = _contrast(grey), _is_large(grey)
    smooth = (
        ndimage.uniform_filter(contrast, 2) if is_large else contrast
    )  # so that no grain sets the contrast
    sign = np.sign((smooth**3).sum())  # 1 for light strokes, -1 for dark ones
    peak = (sign * smooth).max()
    if peak < FAINTEST:
        return np.zeros_like(grey)
    grain = min(4 * np.median(np.abs(contrast)), peak / 2) if is_large else 0
    return ((sign * contrast - grain) / (0.9 * peak - grain)).clip(0, 1).astype(np.float32)


def _paper_shade(grey: np.ndarray) -> np.ndarray:
    """Estimate the paper's shade at each pixel under uneven light.

    It is a quadratic surface through the pixels that fit it best, which leaves out the strokes.
    """
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in grey.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], -1)
    step = max(1, min(grey.shape) // 40)
    design = terms[::step, ::step].reshape(-1, 6)
    shades = grey[::step, ::step].ravel()
    residuals = np.abs(shades - np.median(shades))
    for _ in range(4):
        is_paper = residuals <= np.quantile(residuals, 0.6)
        coefficients = np.linalg.lstsq(design[is_paper], shades[is_paper])[0]
        residuals = np.abs(shades - design @ coefficients)
    return terms @ coefficients


def _crop_to_symbol(ink: np.ndarray) -> tuple[np.ndarray, tuple[slice, ...]]:
    """Crop the ink to the large blots and the smaller ones near them, erase all others, and say where."""
    blots, n_blots = ndimage.label(ink > 0.25, np.ones((3, 3)))
    masses = np.bincount(blots.ravel(), ink.ravel(), n_blots + 1) * (np.arange(n_blots + 1) > 0)
    is_symbol = (masses >= SPECK * masses.max())[blots]
    reach = 1 + max(is_symbol[_bounding_box(is_symbol)].shape) // 5
    nearby_blots = np.unique(blots[ndimage.maximum_filter(is_symbol, 2 * reach + 1)])
    is_symbol = np.isin(blots, nearby_blots[masses[nearby_blots] >= SPECK / 10 * masses.max()])
    box = _bounding_box(is_symbol)
    return (ink * ndimage.maximum_filter(is_symbol, 1 + 2 * (1 + reach // 5)))[box], box


def _bounding_box(mask: np.ndarray) -> tuple[slice, ...]:
    return ndimage.find_objects(mask.astype(np.uint8))[0]


def _thicken(symbol: np.ndarray) -> np.ndarray:
    """Widen the symbol's strokes if they are thinner than `THINNEST`."""
    outline = np.hypot(*np.gradient(np.pad(symbol, 2))).sum()
    stroke_width = 2 * symbol.sum() / outline  # a line's area is its width times half its outline
    reach = int((THINNEST * max(symbol.shape) - stroke_width) / 2)
    return ndimage.maximum_filter(np.pad(symbol, reach), 2 * reach + 1) if reach > 0 else symbol
