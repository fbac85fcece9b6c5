"""What an image loses on its way to a model's form, so that it can be given back as it came."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from PIL import ExifTags, Image, ImageColor, ImageOps

from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.depth import nominal_range
from zoo.images.reading import MOST_PIXELS, ImageSource, centre_box, opened, page, range_of, symbols_of
from zoo.io.cells import match_key

LUMA = [0.299, 0.587, 0.114]  # how much red, green and blue count in grey, as in Pillow
WIDE_TYPES = {"I;16": "uint16", "I": "int32", "F": "float32"}  # grey of more than 8 bits, by Pillow's mode
MODES = {"1": "bilevel", "L": "grey", "RGB": "colour", **WIDE_TYPES}
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
SPELLING = re.compile(
    rf"(?P<width>[1-9]\d{{0,8}})x(?P<height>[1-9]\d{{0,8}}) (?P<mode>{'|'.join(MODES.values())})"
    rf"(?: range=(?P<range>{NUMBER}:{NUMBER}))?"
    rf"(?: box=(?P<box>(?:{NUMBER}:){{3}}{NUMBER})"
    r" ink=(?P<ink>#[0-9a-f]{6}) paper=(?P<paper>#[0-9a-f]{6}))?"
)


class Symbol(NamedTuple):
    """Where a written symbol was on its page, and in which colours."""

    box: tuple[float, ...]  # the left, top, width and height of the part of the page that the model sees
    ink: str  # as #rrggbb
    paper: str


@dataclass
class Layout:
    """An image's upright size, its kind of pixel, and for `data.ink` its symbol's place and colours.

    As text, such as `640x480 colour`, it is a cell of the file that `zoo encode` writes.
    """

    width: int
    height: int
    mode: str  # Pillow's, and one of MODES
    value_range: tuple[float, ...] | None = None  # black and white, in more than 8 bits
    symbol: Symbol | None = None

    @classmethod
    def of_form(cls, form: ImageForm) -> Self:
        """Return the layout of an image as the model sees it."""
        return cls(form.width, form.height, "RGB" if form.channels == 3 else "L")

    @classmethod
    def of(cls, source: ImageSource, form: ImageForm) -> Self:
        """Return the layout of an image that is read in this form. A form that crops keeps only a part."""
        return next(cls.of_each([source], form))

    @classmethod
    def of_each(cls, sources: Sequence[ImageSource], form: ImageForm) -> Iterator[Self]:
        """Yield what `of` gives for each image."""
        layouts = (cls._without_symbol(source, form) for source in sources)
        if not form.ink:
            yield from layouts
            return
        stacks = symbols_of(sources, form)
        found = (
            one for pages, symbols in stacks for one in zip(pages, symbols.ink, symbols.boxes, strict=True)
        )
        for source, layout, (grey, density, box) in zip(sources, layouts, found, strict=True):
            colours = grey[..., None].repeat(3, -1) if layout.mode == "L" else page(source, form, mode="RGB")
            yield replace(layout, symbol=_symbol(colours, density, box, (layout.width, layout.height)))

    @classmethod
    def _without_symbol(cls, source: ImageSource, form: ImageForm) -> Self:
        with opened(source) as image:
            size, mode, value_range = _upright_size(image), _plain_mode(image), None
            if mode in WIDE_TYPES:
                value_range = form.value_range or (form.ink and range_of([source])) or nominal_range(image)
        if mode == "RGB" and form.channels == 1 and not form.ink:
            mode = "L"
        if not form.ink:
            left, top, right, bottom = centre_box(size, form)
            size = max(1, round(right - left)), max(1, round(bottom - top))
        return cls(*size, mode, tuple(value_range) if value_range else None)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read what `str` gave."""
        if not (match := SPELLING.fullmatch(match_key(text))):
            raise ZooError("It should read like '640x480 colour', as zoo encode wrote it.")
        width, height = int(match["width"]), int(match["height"])
        value_range, box = (
            match[key] and tuple(map(float, match[key].split(":"))) for key in ("range", "box")
        )
        mode = next(mode for mode, word in MODES.items() if word == match["mode"])
        if width * height > MOST_PIXELS:
            raise ZooError(f"That is more than {MOST_PIXELS // 10**6} million pixels.")
        if (mode in WIDE_TYPES) != bool(value_range) or (box and min(box[2:]) <= 0):
            raise ZooError("Its range or its box is not as zoo encode wrote it.")
        symbol = Symbol(box, match["ink"], match["paper"]) if box else None
        return cls(width, height, mode, value_range or None, symbol)

    def __str__(self) -> str:
        text = f"{self.width}x{self.height} {MODES[self.mode]}"
        if self.value_range:
            text += " range={!r}:{!r}".format(*map(float, self.value_range))
        if symbol := self.symbol:
            text += f" box={':'.join(map(str, symbol.box))} ink={symbol.ink} paper={symbol.paper}"
        return text

    def render(self, shades: np.ndarray) -> Image.Image:
        """Turn shades from 0 to 1, (channels, height, width) of any size, into an image of this layout."""
        planes = self._on_page(shades.mean(0)) if self.symbol else self._resized(shades)
        if self.mode == "RGB":
            planes = planes.repeat(3 // planes.shape[-1], -1)
        else:
            planes = planes @ np.array(LUMA if planes.shape[-1] == 3 else [1], np.float32)
        if self.value_range:
            black, white = self.value_range
            values, dtype = black + (white - black) * planes.astype(np.float64), WIDE_TYPES[self.mode]
            if self.mode != "F":
                values = values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            return Image.fromarray(values.astype(dtype))
        return Image.fromarray(planes > 0.5 if self.mode == "1" else (255 * planes).round().astype(np.uint8))

    def _resized(self, shades: np.ndarray) -> np.ndarray:
        """Return the shades at this size, as (height, width, channels)."""
        planes = [
            Image.fromarray(plane).resize((self.width, self.height), Image.Resampling.BICUBIC)
            for plane in shades.astype(np.float32)
        ]
        return np.stack(list(map(np.asarray, planes)), -1).clip(0, 1)

    def _on_page(self, density: np.ndarray) -> np.ndarray:
        """Write a symbol, light on black, in its ink on plain paper. The result is (height, width, 3)."""
        assert self.symbol
        left, top, width, height = self.symbol.box
        x_step, y_step = density.shape[1] / width, density.shape[0] / height
        placed = Image.fromarray(density.astype(np.float32)).transform(
            (self.width, self.height),
            Image.Transform.AFFINE,
            (x_step, 0, -left * x_step, 0, y_step, -top * y_step),
            Image.Resampling.BICUBIC,
        )
        ink, paper = (np.array(ImageColor.getrgb(colour), np.float32) / 255 for colour in self.symbol[1:])
        return paper + np.asarray(placed).clip(0, 1)[..., None] * (ink - paper)


def _upright_size(image: Image.Image) -> tuple[int, int]:
    """Read the size from the header. Pillow turns a TIFF while it decodes it, so that one is decoded."""
    if image.format == "TIFF":
        return ImageOps.exif_transpose(image).size
    is_turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if is_turned else image.size


def _plain_mode(image: Image.Image) -> str:
    """Return the nearest of MODES. A palette becomes colour, and what is transparent has been filled in."""
    if image.mode.startswith("I;16"):
        return "I;16"
    return image.mode if image.mode in MODES else "L" if image.mode in ("LA", "La") else "RGB"


def _symbol(colours: np.ndarray, density: np.ndarray, box: np.ndarray, size: tuple[int, int]) -> Symbol:
    """Describe the symbol on a page (height, width, 3), which shows an image of that size."""
    paper, ink = colours[density == density.min()], colours[density >= 0.9 * density.max()]
    scales = [side / on_page for side, on_page in zip(size, density.shape[::-1], strict=True)] * 2
    return Symbol(
        tuple(round(float(x * scale), 2) for x, scale in zip(box, scales, strict=True)),
        *(f"#{bytes(np.median(pixels, 0).astype(np.uint8)).hex()}" for pixels in (ink, paper)),
    )
