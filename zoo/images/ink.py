"""A written symbol, brought to MNIST's form: light on black, in a box of 20 in 28 pixels, centred by mass.

A saved model applies this to every image that it is given, so changing it changes the saved format.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

BOX = 20 / 28
THINNEST = 0.1  # stroke, as a share of the symbol's size: a pen's line would all but vanish at 20 pixels
SPECK = 0.1  # a blot with less of the ink than this share of the largest is dirt, unless it lies near
FAINTEST = 12  # grey levels; with less contrast than this, the page is blank


def to_ink_form(image: Image.Image, height: int, width: int) -> np.ndarray:
    """A grey image of any size -> (height, width), uint8."""
    ink, page = _ink(np.asarray(image, np.float32)), np.zeros((height, width), np.uint8)
    if not ink.any():
        return page
    symbol = _thickened(_cropped(ink))
    scale = BOX * min(height / symbol.shape[0], width / symbol.shape[1])
    rows, columns = (max(1, round(scale * side)) for side in symbol.shape)
    small = np.asarray(Image.fromarray(symbol).resize((columns, rows), Image.Resampling.BICUBIC)).clip(0, 1)
    top, left = (
        int(np.clip(round(side / 2 - centre), 0, side - own))
        for side, centre, own in zip(page.shape, ndimage.center_of_mass(small), small.shape, strict=True)
    )
    page[top : top + rows, left : left + columns] = (255 * small / small.max()).round()
    return page


def _ink(grey: np.ndarray) -> np.ndarray:
    """From 0 on the paper to 1 in the strokes, whichever of the two is darker."""
    edges = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    is_large = min(grey.shape) >= 48  # a small image is mostly symbol, and has no room for shadows
    away = grey - (_paper(grey) if is_large else np.median(edges))
    smooth = ndimage.uniform_filter(away, 2) if is_large else away  # so that no grain sets the contrast
    sign = np.sign((smooth**3).sum())
    if (peak := (sign * smooth).max()) < FAINTEST:
        return np.zeros_like(grey)
    grain = min(4 * np.median(np.abs(away)), peak / 2) if is_large else 0
    return ((sign * away - grain) / (0.9 * peak - grain)).clip(0, 1).astype(np.float32)


def _paper(grey: np.ndarray) -> np.ndarray:
    """The paper's own shade under uneven light: a quadratic surface through the pixels that fit it best."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in grey.shape), indexing="ij")
    terms, step = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], -1), max(1, min(grey.shape) // 40)
    design, shades = terms[::step, ::step].reshape(-1, 6), grey[::step, ::step].ravel()
    misfit = np.abs(shades - np.median(shades))
    for _ in range(4):
        is_paper = misfit <= np.quantile(misfit, 0.6)
        surface = np.linalg.lstsq(design[is_paper], shades[is_paper])[0]
        misfit = np.abs(shades - design @ surface)
    return terms @ surface


def _cropped(ink: np.ndarray) -> np.ndarray:
    blots, count = ndimage.label(ink > 0.25, np.ones((3, 3)))
    masses = np.bincount(blots.ravel(), ink.ravel(), count + 1) * (np.arange(count + 1) > 0)
    is_symbol = (masses >= SPECK * masses.max())[blots]
    reach = 1 + max(is_symbol[_box(is_symbol)].shape) // 5
    near = np.unique(blots[ndimage.maximum_filter(is_symbol, 2 * reach + 1)])
    is_symbol = np.isin(blots, near[masses[near] >= SPECK / 10 * masses.max()])
    return (ink * ndimage.maximum_filter(is_symbol, 1 + 2 * (1 + reach // 5)))[_box(is_symbol)]


def _box(mask: np.ndarray) -> tuple[slice, ...]:
    return ndimage.find_objects(mask.astype(np.uint8))[0]


def _thickened(symbol: np.ndarray) -> np.ndarray:
    outline = np.hypot(*np.gradient(np.pad(symbol, 2))).sum()
    stroke = 2 * symbol.sum() / outline  # a line's area is its width times half its outline
    reach = int((THINNEST * max(symbol.shape) - stroke) / 2)
    return ndimage.maximum_filter(np.pad(symbol, reach), 2 * reach + 1) if reach > 0 else symbol
