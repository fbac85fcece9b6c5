"""The fitted curve or surface: partial dependence (Friedman, 2001)."""

from dataclasses import dataclass

import numpy as np
import torch

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema
from zoo.predictor.fitted_model import SupervisedModel

MOST_LEVELS = 12


@dataclass
class Dependence:
    columns: list[Column]  # one or two
    grids: list[np.ndarray]  # each one's values: numbers, or the indices of levels
    values: np.ndarray  # (*grid sizes, targets or classes): the mean prediction with the columns so set


def column_values(schema: Schema, rows: Rows, column: Column) -> torch.Tensor:
    """Return a view of the column's numbers or level indices."""
    if column.kind == "category":
        return rows.categories[:, schema.categories.index(column)]
    return rows.numbers[:, schema.numeric.index(column)]


def partial_dependence(
    model: SupervisedModel, schema: Schema, rows: Rows, columns: list[Column]
) -> Dependence:
    """Average the prediction over a sample of `rows`, with the `columns` (no dates) set along a grid."""
    is_whole_model = len(columns) == len(schema.inputs)
    steps = 200 if len(columns) == 1 and is_whole_model else 120 if is_whole_model else 60 // len(columns)
    grids = [_grid(column, column_values(schema, rows, column).numpy(), steps) for column in columns]
    points = [axis.ravel() for axis in np.meshgrid(*grids, indexing="ij")]

    n_sampled = 1 if is_whole_model else int(np.clip(model.affordable_rows / 4 / len(points[0]), 5, 100))
    sample = np.random.default_rng(0).permutation(len(rows))[:n_sampled]
    altered = rows[np.tile(sample, len(points[0]))]
    for column, values in zip(columns, points, strict=True):
        column_values(schema, altered, column).copy_(torch.from_numpy(values.repeat(len(sample))))
    return Dependence(
        columns, grids, model.predict(altered).reshape(*map(len, grids), len(sample), -1).mean(-2)
    )


def _grid(column: Column, values: np.ndarray, steps: int) -> np.ndarray:
    if not column.levels:
        return np.linspace(column.low, column.high, steps)
    indices, counts = np.unique(values[values < len(column.levels)], return_counts=True)
    return np.sort(indices[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]).astype(int)
