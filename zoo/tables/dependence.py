"""Effect curves and the fitted surface: partial dependence (Friedman, 2001)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from zoo.data.column import Column
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.io.dates import CYCLES, date_features
from zoo.predictor.fitted_model import SupervisedModel

MOST_LEVELS = 12
CURVE_STEPS, SURFACE_STEPS, WHOLE_MODEL_STEPS = 24, 18, 120
MOST_REPEATS = 4  # of a cycle within a date's range, for a curve over that range to follow it
STEPS_A_CYCLE = 12
FIRST_MONDAY = 4  # in days since 1970
TAIL = 0.005  # the share of the rows at either end that a grid leaves out


@dataclass
class Dependence:
    """The mean prediction with one or two inputs set along a grid."""

    columns: list[Column]
    grids: list[np.ndarray]  # each one's values: numbers, days, or the indices of levels
    values: np.ndarray  # (*grid sizes, targets or classes)
    cycle: str | None = None  # of a date, if the grid runs through one year, week or day and not its range

    @property
    def size(self) -> float:
        """How far the prediction moves along the grid, in the output that moves most."""
        return float(np.ptp(self.values.reshape(-1, self.values.shape[-1]), axis=0).max())


def column_values(schema: Schema, rows: Rows, column: Column) -> torch.Tensor:
    """Return a view of the column's numbers or level indices."""
    if column.kind == "category":
        return rows.categories[:, schema.categories.index(column)]
    return rows.numbers[:, schema.numeric.index(column)]


def _set_column(schema: Schema, rows: Rows, column: Column, values: np.ndarray, parts: list[str]) -> None:
    """Write a value for each row into a column. Of a date's "trend" and cycles, only the `parts` are set."""
    if column.kind == "category":
        column_values(schema, rows, column).copy_(torch.from_numpy(values))
        return
    part_of_feature = ["trend", *np.repeat(column.cycles, 2)]
    features = zip(part_of_feature, date_features(values, column.cycles), strict=True)
    for place, (part, feature) in enumerate(features, start=schema.numeric.index(column)):
        if part in parts:
            rows.numbers[:, place] = torch.from_numpy(feature)


def partial_dependence(
    model: SupervisedModel, schema: Schema, rows: Rows, columns: list[Column], cycle: str | None = None
) -> Dependence:
    """Average the prediction over a sample of `rows`, with the `columns` set along a grid.

    A date runs through its range, while each row keeps its own place in the `fast_cycles`. With a `cycle`,
    it runs through that cycle alone.
    """
    is_whole_model = len(columns) == len(schema.inputs) and not any(map(fast_cycles, columns))
    steps = WHOLE_MODEL_STEPS if is_whole_model else CURVE_STEPS if len(columns) == 1 else SURFACE_STEPS
    grids = [
        _cycle_grid(column, cycle)
        if cycle
        else _grid(column, column_values(schema, rows, column).numpy(), steps)
        for column in columns
    ]
    points = [axis.ravel() for axis in np.meshgrid(*grids, indexing="ij")]

    budget = model.affordable_rows * len(columns) ** 2 / 50
    n_sampled = 1 if is_whole_model else int(np.clip(budget / len(points[0]), 10, 100))
    sample = sampled(rows, n_sampled)
    altered = sample[np.tile(np.arange(len(sample)), len(points[0]))]
    for column, values in zip(columns, points, strict=True):
        slow_parts = [part for part in ("trend", *column.cycles) if part not in fast_cycles(column)]
        _set_column(schema, altered, column, values.repeat(len(sample)), [cycle] if cycle else slow_parts)
    predicted = model.predict(altered).reshape(*map(len, grids), len(sample), -1)
    return Dependence(columns, grids, np.average(predicted, -2, sample.relative_weights), cycle)


def effect_curves(model: SupervisedModel, schema: Schema, rows: Rows, column: Column) -> list[Dependence]:
    """Return the curve over a column's range and those over its fast cycles, without the nearly flat ones."""
    curves = [
        partial_dependence(model, schema, rows, [column], cycle) for cycle in [None, *fast_cycles(column)]
    ]
    return [curve for curve in curves if curve.size >= 0.2 * max(other.size for other in curves)]


def fast_cycles(column: Column) -> list[str]:
    """Return the cycles of a date that repeat too often to be seen in a curve over its range."""
    return [cycle for cycle in column.cycles if column.high - column.low > MOST_REPEATS * CYCLES[cycle]]


def place_in_cycle(days: np.ndarray, cycle: str) -> np.ndarray:
    """Move dates by whole cycles into the one that a grid runs through."""
    start = FIRST_MONDAY if cycle == "week" else 0
    return start + (days - start) % CYCLES[cycle]


def sampled(rows: Rows, count: int) -> Rows:
    """Return up to `count` of the rows, the same ones each time."""
    return rows[np.random.default_rng(0).choice(len(rows), min(count, len(rows)), replace=False)]


def _cycle_grid(column: Column, cycle: str) -> np.ndarray:
    if cycle == "week":  # at noon, if the dates have times
        return FIRST_MONDAY + np.arange(7) + 0.5 * ("day" in column.cycles)
    return np.linspace(0, CYCLES[cycle], CURVE_STEPS + 1)


def _grid(column: Column, values: np.ndarray, steps: int) -> np.ndarray:
    """Return the commonest levels, all the values if they are few, or steps through most of their range."""
    values = values[~np.isnan(values)]
    if column.levels:
        return np.sort(pd.Series(values[values >= 0]).value_counts().index[:MOST_LEVELS]).astype(int)
    if not len(values):
        return np.array([column.low, column.high])
    if len(distinct := np.unique(values)) <= MOST_LEVELS and steps < WHOLE_MODEL_STEPS:
        return distinct if len(distinct) > 1 else np.array([column.low, column.high])
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="nearest")
    low, high = (low, high) if low < high else distinct[[0, -1]]
    if column.kind == "date":
        shortest = min((CYCLES[c] for c in column.cycles if c not in fast_cycles(column)), default=np.inf)
        return np.linspace(low, high, max(steps, int(STEPS_A_CYCLE * (high - low) / shortest)))
    # Half of the steps go where the rows are, which in a skewed column is a small part of the range.
    even = (np.geomspace if column.log and low > 0 else np.linspace)(low, high, steps // 2 + 1)
    return np.union1d(even, np.quantile(values, np.linspace(0, 1, steps // 2 + 1)[1:-1]).clip(low, high))
