"""Drawing figures for a page, in one style."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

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


def svg(draw: Callable[..., None], *arguments: Any, size: tuple[float, float] = (4.8, 3.6)) -> str:
    """Call `draw(axes, *arguments)`, and return the picture as a data address."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=size)
        draw(figure.subplots(), *arguments)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def short(label: object, length: int = 26) -> str:
    text = str(label)
    return text if len(text) <= length else text[: length - 1] + "…"
