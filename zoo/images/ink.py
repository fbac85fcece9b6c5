"""Making a written symbol look like MNIST's: light on black, 20 of 28 pixels large, centred by mass.

A saved model applies this to every image that it is given, so changing it changes the saved format.
The functions take a stack of grey pages of one size, (pages, height, width), since on one small page the
calls would cost more than the arithmetic.
"""

from collections.abc import Iterable
from typing import NamedTuple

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


class Symbols(NamedTuple):
    """What was found on each of some grey pages."""

    centred: np.ndarray  # each symbol light on black, (pages, height, width) in uint8
    ink: np.ndarray  # on the pages as they were given, from 0 to 1
    boxes: np.ndarray  # the left, top, width and height of the part of each page that `centred` shows


def find_symbols(pages: np.ndarray, height: int, width: int) -> Symbols:
    """Find the symbol on each grey page of any size, and centre it on a page of that height and width."""
    ink = _ink_density(pages.astype(np.float32))
    centred = np.zeros((len(pages), height, width), np.uint8)
    boxes = np.tile([0.0, 0.0, pages.shape[2], pages.shape[1]], (len(pages), 1))
    if (has_ink := ink.any((1, 2))).any():
        centred[has_ink], boxes[has_ink] = _centred(ink[has_ink], height, width)
    return Symbols(centred, ink, boxes)


def _centred(ink: np.ndarray, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each symbol on a small page of its own, and where that page lies on the large one."""
    ink, boxes = _symbols(ink)
    margins = _missing_thickness(ink, boxes)
    resized, masses = np.zeros((len(ink), height, width), np.float32), np.empty(len(ink))
    sizes = np.empty((len(ink), 2), int)
    for i, ((top, left, bottom, right), margin) in enumerate(
        zip(boxes.tolist(), margins.tolist(), strict=True)
    ):
        symbol = ink[i, top:bottom, left:right]
        if margin:
            symbol = ndimage.maximum_filter(np.pad(symbol, margin), 2 * margin + 1)
        scale = BOX * min(height / symbol.shape[0], width / symbol.shape[1])
        sizes[i] = rows, columns = [max(1, round(scale * side)) for side in symbol.shape]
        if symbol.shape != (rows, columns):
            image = Image.fromarray(symbol).resize((columns, rows), Image.Resampling.BICUBIC)
            symbol = np.asarray(image).clip(0, 1)
        resized[i, :rows, :columns], masses[i] = symbol, symbol.ravel().sum()
    moments = [resized.sum(axis, float) @ np.arange(side) for axis, side in ((2, height), (1, width))]
    centres, sides = np.transpose(moments) / masses[:, None], np.array([height, width])
    shifts = (sides / 2 - centres).round().clip(0, sides - sizes).astype(int)
    shades = (255 * resized / resized.max((1, 2), keepdims=True)).round().astype(np.uint8)
    pages = np.zeros_like(shades)
    for page, symbol, (top, left) in zip(pages, shades, shifts.tolist(), strict=True):
        page[top:, left:] = symbol[: height - top, : width - left]
    steps = (boxes[:, 2:] - boxes[:, :2] + 2 * margins[:, None]) / sizes
    corners = boxes[:, :2] - margins[:, None] - shifts * steps
    return pages, np.hstack([corners[:, ::-1], (sides * steps)[:, ::-1]])


def are_written_symbols(pages: Iterable[np.ndarray]) -> bool:
    """Say whether most of these grey images, blank ones aside, show strokes on plain paper."""
    votes = [_is_written(np.asarray(image, np.float32)) for image in pages]
    return votes.count(True) > votes.count(False)


def _is_written(grey: np.ndarray) -> bool | None:
    """Tell strokes on paper from a scene, a texture or a solid object. A blank page is neither."""
    ink, contrast = _ink_density(grey[None])[0], np.abs(_contrast(grey[None])[0])
    if not (ink > 0.25).any():
        return None
    paper = contrast[~ndimage.maximum_filter(ink > 0.2, 3)]
    if paper.size and np.quantile(paper, 0.75) > ROUGHEST_PAPER * contrast.max():
        return False
    (symbol,), ((top, left, bottom, right),) = _symbols(ink[None])
    symbol = symbol[top:bottom, left:right]
    is_stroke, size = symbol > 0.2, max(symbol.shape)
    widest = 2 * ndimage.distance_transform_edt(np.pad(is_stroke, 1)).max() - 1
    is_even = ndimage.maximum_filter(symbol, 3)[is_stroke].mean() >= EVEN_SHADE
    # In a tiny image, a blurred stroke is 3 pixels wide however fine the pen was.
    return bool(widest <= PEN_WIDTH * size or (is_even and widest <= max(3, BRUSH_WIDTH * size)))


def _are_large(pages: np.ndarray) -> bool:
    """A small image is mostly symbol, and has no room for shadows."""
    return min(pages.shape[1:]) >= 48


def _contrast(pages: np.ndarray) -> np.ndarray:
    """Return how much lighter each pixel is than the paper there."""
    if _are_large(pages):
        return pages - np.stack([_paper_shade(page) for page in pages])
    edges = np.hstack([pages[:, 0], pages[:, -1], pages[:, :, 0], pages[:, :, -1]])
    return pages - np.median(edges, 1)[:, None, None]


def _ink_density(pages: np.ndarray) -> np.ndarray:
    """Return each pixel's ink, from 0 on the paper to 1 in the strokes, whichever of the two is darker."""
    contrast, are_large = _contrast(pages), _are_large(pages)
    # Smoothed, so that no grain sets the contrast.
    smooth = ndimage.uniform_filter(contrast, (1, 2, 2)) if are_large else contrast
    sign = np.sign((smooth * smooth * smooth).sum((1, 2), keepdims=True))  # 1 for light strokes, -1 for dark
    peak = (sign * smooth).max((1, 2), keepdims=True)
    grain = np.minimum(4 * np.median(np.abs(contrast), (1, 2), keepdims=True), peak / 2) if are_large else 0
    span = np.where(peak < FAINTEST, np.inf, 0.9 * peak - grain)
    return ((sign * contrast - grain) / span).clip(0, 1).astype(np.float32, copy=False)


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


def _symbols(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ink of the large blots and of the smaller ones near them, and their box on each page."""
    is_dark = ink > 0.25
    blots, n_blots = ndimage.label(is_dark, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    dark_blots, page_of = blots[is_dark], np.zeros(n_blots + 1, int)
    page_of[dark_blots] = np.repeat(np.arange(len(ink)), is_dark.sum((1, 2)))
    masses, largest = np.bincount(dark_blots, ink[is_dark], n_blots + 1), np.zeros(len(ink))
    np.maximum.at(largest, page_of, masses)
    is_large, may_be_kept = (masses >= share * largest[page_of] for share in (SPECK, SPECK / 10))
    is_symbol = is_large.take(blots)
    boxes = _bounding_boxes(is_symbol)
    reaches = 1 + (boxes[:, 2:] - boxes[:, :2]).max(1) // 5
    if len(specked := np.unique(page_of[may_be_kept & ~is_large])):
        is_near = np.zeros(n_blots + 1, bool)
        is_near[blots[specked][_widened(is_symbol[specked], reaches[specked])]] = True
        is_symbol[specked] = (is_near & may_be_kept).take(blots[specked])
        boxes = _bounding_boxes(is_symbol)
    return ink * _widened(is_symbol, 1 + reaches // 5), boxes


def _bounding_boxes(masks: np.ndarray) -> np.ndarray:
    """Return the top, left, bottom and right of what is set in each mask, as slices take them: (pages, 4)."""
    lines = masks.max(2), masks.max(1)
    return np.transpose([*(x.argmax(1) for x in lines), *(x.shape[1] - x[:, ::-1].argmax(1) for x in lines)])


def _widened(masks: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """Grow each mask by its own number of pixels in every direction."""
    widened = np.empty_like(masks)
    for reach in np.unique(reaches):
        side = 2 * reach + 1
        widened[reaches == reach] = ndimage.maximum_filter(masks[reaches == reach], (1, side, side))
    return widened


def _missing_thickness(ink: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the pixels to add to either side of each symbol's strokes, to widen them to `THINNEST`."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    symbols = np.zeros((len(ink), *(sizes.max(0) + 4)), np.float32)
    for symbol, page, (top, left, bottom, right) in zip(symbols, ink, boxes.tolist(), strict=True):
        symbol[2 : 2 + bottom - top, 2 : 2 + right - left] = page[top:bottom, left:right]
    down, across = np.gradient(symbols, axis=(1, 2))
    outlines = np.sqrt(down * down + across * across).sum((1, 2))
    stroke_widths = 2 * symbols.sum((1, 2)) / outlines  # a line's area is its width times half its outline
    return ((THINNEST * sizes.max(1) - stroke_widths) / 2).astype(int).clip(0)
