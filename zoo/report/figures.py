"""Rendering the report's figures, all in one style."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.io.files import atomic

Size = tuple[float, float]  # in inches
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
    "figure.constrained_layout.use": True,
}


class Plot(NamedTuple):
    """A figure of the report, with its title and caption."""

    title: str
    caption: str
    source: str  # the picture as a data URL, from `svg`
    is_wide: bool = False


def svg(draw: Callable[..., None], *arguments: object, size: Size = (4.8, 3.6)) -> str:
    """Call `draw(axes, *arguments)` on a new figure, and return the figure as the data URL of an SVG."""
    return "data:image/svg+xml;base64," + base64.b64encode(_render("svg", size, draw, arguments)).decode()


def png(path: Path, draw: Callable[..., None], *arguments: object, size: Size) -> None:
    """Call `draw(axes, *arguments)` on a new figure, and write the figure to `path` as a PNG."""
    with atomic(path) as draft:
        draft.write_bytes(_render("png", size, draw, arguments))


def _render(file_format: str, size: Size, draw: Callable[..., None], arguments: tuple[object, ...]) -> bytes:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=size)
        draw(figure.subplots(), *arguments)
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, dpi=160, metadata={"Date": None})
    return buffer.getvalue()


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
