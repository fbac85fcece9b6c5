"""Plots of a model's prediction as curves over one input each, or as a surface over two."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from zoo.data.column import Column
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.io.clock import DAY
from zoo.report.figures import BLUE, GREY, WIDE, Size, dots, legend_beside, name_ticks, truncate
from zoo.tables.dependence import Dependence, column_values, place_in_cycle, sampled

MOST_POINTS = 1000  # rows that are drawn as dots
N_COLOURS = 10  # for classes on a surface
MOST_CLASSES = 8  # that get a line each
PANELS_ACROSS, PANEL_HEIGHT = 3, 2.7  # the second in inches
N_BINS, MOST_COUNTED = 24, 20_000  # of the histogram under a curve, and the rows in it
HISTOGRAM_HEIGHT = 0.16  # as a share of a panel
CLOCK_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)  # seconds
CYCLE_TICKS: dict[str, tuple[str, dict[float, str]]] = {
    "year": ("time of year", {0: "Jan", 90: "Apr", 181: "Jul", 273: "Oct", 365: "Jan"}),
    "week": ("day of the week", dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]))),
    "day": ("time of day", {hour / 24: f"{hour:02}:00" for hour in range(0, 25, 6)}),
}


def curve(
    axes: Axes,
    dependence: Dependence,
    schema: Schema,
    rows: Rows,
    output: int,
    scaled_as: Dependence | None = None,
) -> None:
    """Plot the partial dependence on one input, over a sample of the `rows` if the input is numeric.

    `output` is the index of the target or class that is shown. With more than two classes, each common class
    has a line instead, and no rows are drawn. A curve that is `scaled_as` another shows that one's classes,
    and has no key.
    """
    (column,) = dependence.columns
    rows = _some_rows(schema, rows)
    scaled_as = scaled_as or dependence
    if not column.levels and len(schema.labels) <= 2:
        observed = rows.targets[:, 0] == output if schema.labels else rows.targets[:, output]
        alpha = float(np.clip(8 / len(rows) ** 0.5, 0.2, 0.7))
        dots(axes, column_values(schema, rows, column).numpy(), observed.numpy(), GREY, alpha=alpha)
    classes = _shown_classes([scaled_as], schema)
    lines = _draw_lines(axes, dependence, classes or [output])
    if classes and scaled_as is dependence:
        legend_beside(axes, lines, [schema.labels[k] for k in classes])
    axes.set_ylabel(_y_label(schema, output))
    _label_x_axis(axes, dependence)


def panels_layout(n_curves: int) -> tuple[Size, tuple[int, int]]:
    """Return the size of the figure that `panels` needs, and its rows and columns."""
    across = 2 if n_curves == 4 else min(n_curves, PANELS_ACROSS)
    down = math.ceil(n_curves / across)
    return (WIDE, PANEL_HEIGHT * down), (down, across)


def panels(grid: np.ndarray, curves: list[Dependence], schema: Schema, rows: Rows, output: int) -> None:
    """Draw each curve on a panel of the `grid`, all on one scale, over a histogram of the `rows`.

    `output` is as for `curve`.
    """
    rows, classes = sampled(rows, MOST_COUNTED), _shown_classes(curves, schema)
    outputs, all_panels, across = classes or [output], grid.ravel(), grid.shape[1]
    values = np.concatenate([dependence.values[:, outputs] for dependence in curves])
    low, span = values.min(), np.ptp(values) or 1.0
    ticks = [
        y
        for y in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, low + span)
        if -0.05 <= (y - low) / span <= 1.05
    ]
    for spare in all_panels[len(curves) :]:
        spare.remove()
    for place, (panel, dependence) in enumerate(zip(all_panels, curves, strict=False)):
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
        legend_beside(all_panels[across - 1], lines, [schema.labels[k] for k in classes])


def surface(
    axes: Axes,
    dependence: Dependence,
    schema: Schema,
    rows: Rows,
    output: int,
    scaled_as: Dependence | None = None,
) -> None:
    """Plot the partial dependence on two numeric inputs, with a sample of the `rows` as dots.

    `output` is the index of the target or class that is shown. With more than two classes, the colour shows
    the likeliest class instead. A surface that is `scaled_as` another takes its colours, and has no key.
    """
    scaled_as = scaled_as or dependence
    rows, unlabelled = _some_rows(schema, rows), _some_rows(schema, rows, labelled=False)
    if len(unlabelled):
        places = (column_values(schema, unlabelled, column) for column in dependence.columns)
        axes.plot(*places, ".", color="dimgrey", markersize=2, zorder=1.5, rasterized=True)
    values = dependence.values.transpose(1, 0, 2)  # (y, x, outputs), as Matplotlib takes them
    x, y = (column_values(schema, rows, column) for column in dependence.columns)
    dot_style: dict[str, Any] = {
        "s": 11,
        "linewidths": 0.4,
        "edgecolors": "white",
        "zorder": 2,
        "rasterized": True,
    }
    if len(schema.labels) > 2:
        colours: dict[str, Any] = {"cmap": "tab10", "vmin": -0.5, "vmax": N_COLOURS - 0.5}
        axes.pcolormesh(
            *dependence.grids, values.argmax(-1) % N_COLOURS, alpha=0.3, rasterized=True, **colours
        )
        drawn = axes.scatter(x, y, c=rows.targets[:, 0] % N_COLOURS, **dot_style, **colours)
        if len(schema.labels) <= N_COLOURS and scaled_as is dependence:
            present = rows.targets[:, 0].unique().tolist()
            legend_beside(
                axes, drawn.legend_elements(num=present)[0], [schema.labels[int(k)] for k in present]
            )
    else:
        scale = scaled_as.values[..., output]
        low, high = (0, 1) if schema.labels else (scale.min(), scale.max())
        levels, palette = MaxNLocator(10).tick_values(low, high), "coolwarm" if schema.labels else "viridis"
        shown = values[..., output].clip(low, high)
        vmin, vmax = (-0.3, 1.3) if schema.labels else (None, None)  # paler than the dots, which stand out
        contours = axes.contourf(*dependence.grids, shown, levels, cmap=palette, vmin=vmin, vmax=vmax)
        contours.set_rasterized(True)  # a ragged boundary would take megabytes
        if schema.labels and shown.min() < 0.5 < shown.max():
            axes.contour(*dependence.grids, shown, [0.5], colors="black", linewidths=0.7).set_rasterized(True)
        observed = rows.targets[:, 0] == output if schema.labels else rows.targets[:, output]
        axes.scatter(x, y, c=observed.double(), cmap=palette, vmin=levels[0], vmax=levels[-1], **dot_style)
        if scaled_as is dependence:
            axes.figure.colorbar(
                contours, axes.inset_axes((1.04, 0, 0.05, 1)), label=_output_label(schema, output)
            )
    axes.set(xlabel=truncate(dependence.columns[0].name), ylabel=truncate(dependence.columns[1].name))
    axes.set(xlim=dependence.grids[0][[0, -1]], ylim=dependence.grids[1][[0, -1]])
    axes.locator_params(nbins=6)


def _some_rows(schema: Schema, rows: Rows, labelled: bool = True) -> Rows:
    """Return a sample to draw as dots: of the rows that have a target, or of those that have none."""
    first = rows.targets[:, 0].numpy()
    has_target = first >= 0 if schema.labels else ~np.isnan(first)
    return rows[np.random.default_rng(0).permutation(np.flatnonzero(has_target == labelled))[:MOST_POINTS]]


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
    elif np.isin(values[~np.isnan(values)], grid).all():  # a few values, such as small counts
        x, counts = grid, (values[:, None] == grid).sum(0)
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
