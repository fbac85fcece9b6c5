"""Rendering the report's figures, all in one style."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from zoo.io.files import atomic

Size = tuple[float, float]  # in inches
NARROW, WIDE = 4.8, 9.9  # inches: half the page's width, and all of it
BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8b929b"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser sets the text, and it has fonts for every script
    "svg.hashsalt": "zoo",
    "text.parse_math": False,  # users' text stays text
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 7),
    "legend.frameon": False,
    # Near where the layout will put them, so that it measures the very ticks that are drawn.
    "figure.subplot.top": 0.97,
    "figure.subplot.right": 0.97,
}
MOST_VECTOR_DOTS = 1000  # more are smaller and quicker as pixels


class Tile(NamedTuple):
    """One small image."""

    source: str  # as a data URL
    label: str | None


class Tiles(NamedTuple):
    """Small images, in rows of `columns`."""

    columns: int
    tiles: list[Tile]


class Plot(NamedTuple):
    """A figure of the report, with its title and caption."""

    title: str
    caption: str
    picture: str | Tiles  # a data URL from `svg`, or what `tiles` gives
    is_wide: bool = False


def svg(
    draw: Callable[..., None],
    *arguments: object,
    size: Size = (NARROW, 3.6),
    grid: tuple[int, int] | None = None,
) -> str:
    """Call `draw(axes, *arguments)` on a new figure, and return the figure as the data URL of an SVG.

    With a `grid`, `draw` gets an array of axes, (rows, columns).
    """
    return data_url("image/svg+xml", _render("svg", size, draw, arguments, grid))


def data_url(media_type: str, contents: bytes) -> str:
    """Return a file's contents in the form in which a page can hold them."""
    return f"data:{media_type};base64,{base64.b64encode(contents).decode()}"


def png(path: Path, draw: Callable[..., None], *arguments: object, size: Size) -> None:
    """Call `draw(axes, *arguments)` on a new figure, and write the figure to `path` as a PNG."""
    with atomic(path) as draft:
        draft.write_bytes(_render("png", size, draw, arguments))


def _render(
    file_format: str,
    size: Size,
    draw: Callable[..., None],
    arguments: tuple[object, ...],
    grid: tuple[int, int] | None = None,
) -> bytes:
    with mpl.rc_context(STYLE | {"savefig.format": file_format}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Tight layout not applied")
        figure = Figure(figsize=size)
        draw(figure.subplots(*grid, squeeze=False) if grid else figure.subplots(), *arguments)
        # A figure is drawn twice if it keeps a layout engine, and measured twice if that has a `rect`.
        TightLayoutEngine(pad=0.5, w_pad=1, h_pad=1, rect=None).execute(figure)  # type: ignore[arg-type]
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, dpi=160, metadata={"Date": None})
    return buffer.getvalue()


def dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str, size: float = 3.7, **style: Any) -> None:
    """Scatter dots of one colour and size. A line's markers are drawn far faster than `scatter`'s."""
    axes.plot(
        x,
        y,
        "o",
        color=colour,
        markersize=size,
        markeredgewidth=0,
        rasterized=len(x) > MOST_VECTOR_DOTS,
        **style,
    )


def legend_beside(axes: Axes, handles: Sequence[Artist], names: Iterable[object], **style: Any) -> None:
    """Put a legend to the right of the axes, where it hides nothing."""
    labels = [truncate(name, 14) for name in names]
    axes.legend(
        handles, labels, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.2, borderpad=0, **style
    )


def legend_above(axes: Axes, *entries: Sequence[Any], columns: int = 2) -> None:
    """Put a legend in a row above the axes: of the labelled lines, or of the given handles and labels."""
    axes.legend(
        *entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0, columnspacing=1
    )


def truncate(label: object, length: int = 26) -> str:
    """Return the label as text of at most `length` characters, with an ellipsis if it was cut."""
    text = str(label)
    return text if len(text) <= length else text[: length - 1] + "…"


def name_ticks(axes: Axes, places: Iterable[float], names: Iterable[object]) -> None:
    """Label the x axis with `names` at the positions `places`, slanted if they would collide."""
    labels = [truncate(name, 18) for name in names]
    is_crowded = sum(map(len, labels)) > 36
    rotation, alignment = (40, "right") if is_crowded else (0, "center")
    axes.set_xticks(list(places), labels, rotation=rotation, ha=alignment)
