"""Plots of a model's prediction as curves over one input each, or as a surface over two."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema
from zoo.io.clock import DAY
from zoo.report.figures import BLUE, GREY, Size, name_ticks, truncate
from zoo.tables.dependence import Dependence, column_values, place_in_cycle, sampled

MOST_POINTS = 1000  # rows that are drawn as dots
MOST_CLASSES = 8  # that get a line each
PANELS_ACROSS, PANEL_HEIGHT, WIDTH = 3, 2.7, 10.0  # the last two in inches
N_BINS, MOST_COUNTED = 24, 20_000  # of the histogram under a curve, and the rows in it
HISTOGRAM_HEIGHT = 0.16  # as a share of a panel
CLOCK_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)  # seconds
CYCLE_TICKS: dict[str, tuple[str, dict[float, str]]] = {
    "year": ("time of year", {0: "Jan", 90: "Apr", 181: "Jul", 273: "Oct", 365: "Jan"}),
    "week": ("day of the week", dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]))),
    "day": ("time of day", {hour / 24: f"{hour:02}:00" for hour in range(0, 25, 6)}),
}


def curve(axes: Axes, dependence: Dependence, schema: Schema, rows: Rows, output: int) -> None:
    """Plot the partial dependence on one input, over a sample of the `rows` if the input is numeric.

    `output` is the index of the target or class that is shown. With more than two classes, each common class
    has a line instead, and no rows are drawn.
    """
    (column,) = dependence.columns
    rows = sampled(rows, MOST_POINTS)
    if not column.levels and len(schema.labels) <= 2:
        observed = rows.targets[:, 0] == output if schema.labels else rows.targets[:, output]
        alpha = float(np.clip(8 / len(rows) ** 0.5, 0.2, 0.7))
        axes.scatter(
            column_values(schema, rows, column), observed, 12, GREY, alpha=alpha, lw=0, rasterized=True
        )
    classes = _shown_classes([dependence], schema)
    lines = _draw_lines(axes, dependence, classes or [output])
    if classes:
        axes.legend(lines, [truncate(schema.labels[k], 16) for k in classes])
    axes.set_ylabel(_y_label(schema, output))
    _label_x_axis(axes, dependence)


def panels_size(n_curves: int) -> Size:
    """Return the size of the figure that `panels` needs."""
    return WIDTH, PANEL_HEIGHT * math.ceil(n_curves / PANELS_ACROSS)


def panels(axes: Axes, curves: list[Dependence], schema: Schema, rows: Rows, output: int) -> None:
    """Replace the axes by one panel for each curve, all on one scale, over a histogram of the `rows`.

    `output` is as for `curve`.
    """
    figure, rows, classes = axes.figure, sampled(rows, MOST_COUNTED), _shown_classes(curves, schema)
    axes.remove()
    outputs, across = classes or [output], 2 if len(curves) <= 2 or len(curves) == 4 else PANELS_ACROSS
    values = np.concatenate([dependence.values[:, outputs] for dependence in curves])
    low, span = values.min(), np.ptp(values) or 1.0
    ticks = [
        y
        for y in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, low + span)
        if -0.05 <= (y - low) / span <= 1.05
    ]
    grid = figure.add_gridspec(math.ceil(len(curves) / across), across)
    for place, dependence in enumerate(curves):
        panel = figure.add_subplot(grid[place])
        lines = _draw_lines(panel, dependence, outputs)
        _draw_histogram(panel, dependence, column_values(schema, rows, dependence.columns[0]).numpy())
        _label_x_axis(panel, dependence)
        panel.set(
            xlim=panel.get_xlim(), ylim=(low - 1.6 * HISTOGRAM_HEIGHT * span, low + 1.06 * span), yticks=[]
        )
        panel.hlines(ticks, *panel.get_xlim(), GREY, linewidth=0.4, alpha=0.5, zorder=0)
        if place % across == 0:
            panel.set(yticks=ticks, ylabel=_y_label(schema, output))
    if classes:
        figure.legend(lines, [truncate(schema.labels[k], 16) for k in classes], loc="outside right upper")


def surface(axes: Axes, dependence: Dependence, schema: Schema, rows: Rows, output: int) -> None:
    """Plot the partial dependence on two numeric inputs, with a sample of the `rows` as dots.

    `output` is the index of the target or class that is shown. With more than two classes, the colour shows
    the likeliest class instead.
    """
    rows = sampled(rows, MOST_POINTS)
    values = dependence.values.transpose(1, 0, 2)  # (y, x, outputs), as Matplotlib takes them
    x, y = (column_values(schema, rows, column) for column in dependence.columns)
    dot_style: dict[str, Any] = {"s": 11, "linewidths": 0.4, "edgecolors": "white", "rasterized": True}
    if len(schema.labels) > 2:
        colours: dict[str, Any] = {"cmap": "tab10", "vmin": -0.5, "vmax": 9.5}
        axes.pcolormesh(*dependence.grids, values.argmax(-1) % 10, alpha=0.3, rasterized=True, **colours)
        dots = axes.scatter(x, y, c=rows.targets[:, 0] % 10, **dot_style, **colours)
        if len(schema.labels) <= 10:
            names = [truncate(schema.labels[int(k)], 14) for k in rows.targets[:, 0].unique()]
            axes.legend(
                dots.legend_elements(num=rows.targets[:, 0].unique().tolist())[0],
                names,
                loc="center left",
                bbox_to_anchor=(1, 0.5),
            )
    else:
        levels, palette = (np.linspace(0, 1, 11), "coolwarm") if schema.labels else (12, "viridis")
        contours = axes.contourf(*dependence.grids, values[..., output], levels, cmap=palette)
        observed = rows.targets[:, 0] == output if schema.labels else rows.targets[:, output]
        low, high = contours.get_clim()
        axes.scatter(x, y, c=observed.double(), cmap=palette, vmin=low, vmax=high, **dot_style)
        axes.figure.colorbar(contours, label=_output_label(schema, output))
    axes.set(xlabel=truncate(dependence.columns[0].name), ylabel=truncate(dependence.columns[1].name))
    axes.set(xlim=dependence.grids[0][[0, -1]], ylim=dependence.grids[1][[0, -1]])
    axes.locator_params(nbins=6)


def _shown_classes(curves: list[Dependence], schema: Schema) -> list[int]:
    """Return the indices of the classes that get a line each, which is none unless there are over two."""
    if len(schema.labels) <= 2:
        return []
    shares = np.concatenate([dependence.values for dependence in curves]).mean(0)
    return sorted(np.argsort(-shares)[:MOST_CLASSES].tolist())


def _is_dotted(dependence: Dependence) -> bool:
    """Say whether the grid has levels or weekdays, which stand at 0, 1, 2 and so on, and are not joined."""
    return bool(dependence.columns[0].levels) or dependence.cycle == "week"


def _draw_lines(axes: Axes, dependence: Dependence, outputs: list[int]) -> list[Line2D]:
    (grid,) = dependence.grids
    x, style = (np.arange(len(grid)), "o") if _is_dotted(dependence) else (grid, "-")
    colour = BLUE if len(outputs) == 1 else None
    return axes.plot(x, dependence.values[:, outputs], style, color=colour, linewidth=2)


def _draw_histogram(axes: Axes, dependence: Dependence, values: np.ndarray) -> None:
    """Show along the bottom where the column's `values` lie."""
    (grid,) = dependence.grids
    values = place_in_cycle(values, dependence.cycle) if dependence.cycle else values
    if _is_dotted(dependence):
        x, counts = np.arange(len(grid)), (np.floor(values)[:, None] == np.floor(grid)).sum(0)
        axes.set_xlim(-0.5, len(grid) - 0.5)
    else:
        counts, edges = np.histogram(values[~np.isnan(values)], N_BINS, (grid[0], grid[-1]))
        x = (edges[:-1] + edges[1:]) / 2
    # Thick lines are drawn as one object, whereas each bar would be one of its own.
    heights, width = HISTOGRAM_HEIGHT * counts / max(counts.max(), 1), 12 if _is_dotted(dependence) else 6
    axes.vlines(x, 0, heights, GREY, linewidth=width, alpha=0.45, transform=axes.get_xaxis_transform())


def _y_label(schema: Schema, output: int) -> str:
    return "probability" if len(schema.labels) > 2 else _output_label(schema, output)


def _output_label(schema: Schema, output: int) -> str:
    if schema.labels:
        return f"probability of {truncate(schema.labels[output])}"
    return truncate(schema.targets[output].name)


def _label_x_axis(axes: Axes, dependence: Dependence) -> None:
    (column,), (grid,) = dependence.columns, dependence.grids
    axes.set_xlabel(truncate(column.name))
    if dependence.cycle:
        title, ticks = CYCLE_TICKS[dependence.cycle]
        axes.set_xlabel(f"{truncate(column.name)}: {title}")
        axes.set_xticks(list(ticks), list(ticks.values()))
    elif column.levels:
        names = [*column.levels, "(missing)"]
        name_ticks(axes, range(len(grid)), [_short_name(names[level_index]) for level_index in grid])
    elif column.kind == "date":  # Matplotlib also counts days since 1970
        locator = AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    elif column.kind in ("time", "duration"):
        _clock_ticks(axes, column, grid)
    else:
        is_long = np.abs(grid).max() >= 10_000
        axes.locator_params("x", nbins=3 if is_long else 5, integer=not (grid % 1).any())


def _clock_ticks(axes: Axes, column: Column, grid: np.ndarray) -> None:
    """Place at most five ticks at round numbers of seconds, minutes or hours."""
    seconds_a_unit = DAY if column.kind == "time" else 1
    rough = np.ptp(grid) * seconds_a_unit / 4
    step = next((step for step in CLOCK_STEPS if step >= rough), DAY * math.ceil(rough / DAY))
    seconds = ":00" if step >= 60 else ""
    axes.xaxis.set_major_locator(MultipleLocator(step / seconds_a_unit))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: column.spell(value).removesuffix(seconds)))


def _short_name(level: object) -> str:
    """Cut a long name in its middle, since levels often differ only at one end."""
    text = str(level)
    return text if len(text) <= 14 else f"{text[:7]}…{text[-6:]}"
