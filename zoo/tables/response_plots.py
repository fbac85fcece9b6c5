"""Plots of a model's prediction as a curve over one input, or as a surface over two."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema
from zoo.report.figures import BLUE, GREY, name_ticks, truncate
from zoo.tables.dependence import Dependence, column_values

MOST_POINTS = 1000  # rows that are drawn as dots
MOST_CLASSES = 8  # that get a line each


def curve(axes: Axes, dependence: Dependence, schema: Schema, rows: Rows, output: int) -> None:
    """Plot the partial dependence on one input, over a sample of the `rows` if the input is numeric.

    `output` is the index of the target or class that is shown. With more than two classes, each common class
    has a line instead, and no rows are drawn.
    """
    (column,) = dependence.columns
    (grid,) = dependence.grids
    rows = _sample_rows(rows)
    if not column.levels and len(schema.labels) <= 2:
        observed = rows.targets[:, 0] == output if schema.labels else rows.targets[:, output]
        alpha = float(np.clip(8 / len(rows) ** 0.5, 0.2, 0.7))
        axes.scatter(
            column_values(schema, rows, column), observed, 12, GREY, alpha=alpha, lw=0, rasterized=True
        )
    x, style = (np.arange(len(grid)), "o") if column.levels else (grid, "-")
    if len(schema.labels) > 2:
        shown = sorted(np.argsort(-dependence.values.mean(0))[:MOST_CLASSES])
        lines = [axes.plot(x, dependence.values[:, k], style)[0] for k in shown]
        axes.legend(lines, [truncate(schema.labels[k], 16) for k in shown])
    else:
        axes.plot(x, dependence.values[:, output], style, color=BLUE, linewidth=2)
    axes.set_ylabel("probability" if len(schema.labels) > 2 else _output_label(schema, output))
    _label_x_axis(axes, column, grid)


def surface(axes: Axes, dependence: Dependence, schema: Schema, rows: Rows, output: int) -> None:
    """Plot the partial dependence on two numeric inputs, with a sample of the `rows` as dots.

    `output` is the index of the target or class that is shown. With more than two classes, the colour shows
    the likeliest class instead.
    """
    rows = _sample_rows(rows)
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
    axes.locator_params(nbins=6)


def _sample_rows(rows: Rows) -> Rows:
    return rows[np.random.default_rng(0).permutation(len(rows))[:MOST_POINTS]]


def _output_label(schema: Schema, output: int) -> str:
    if schema.labels:
        return f"probability of {truncate(schema.labels[output])}"
    return truncate(schema.targets[output].name)


def _label_x_axis(axes: Axes, column: Column, grid: np.ndarray) -> None:
    axes.set_xlabel(truncate(column.name))
    if column.levels:
        name_ticks(axes, range(len(grid)), [column.levels[level_index] for level_index in grid])
    else:
        axes.locator_params(nbins=6)
