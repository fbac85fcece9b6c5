"""The made-up rows that an explanation compares a row with. They are built from summaries of the columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.column import Column
from zoo.data.ngrams import N_BUCKETS
from zoo.data.preprocessing import Scaler, TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.io.dates import date_features
from zoo.predictor.fitted_model import SupervisedModel

N_ROWS = 16  # an explanation's time grows in step with this
N_ARRANGEMENTS = 24  # of the columns' values into rows, from which one is chosen
FEWEST_SAMPLED, MOST_SAMPLED = 200, 2000  # training rows that are summarised
FEWEST_MIXED = 20  # cells of text whose n-grams are pooled for one made-up cell
FEWEST_CELLS = 3  # that an n-gram must occur in or a number be the mean of, so that no single row is saved


def reference_rows(model: SupervisedModel, schema: Schema, rows: Rows, training_set: np.ndarray) -> Rows:
    """Return `N_ROWS` made-up rows that are spread as the training rows are, and have their mean prediction.

    Each column is cut into slices of equal weight, and gives one value for each slice. Those values are put
    together at random, with the columns' rank correlations (Iman and Conover, 1982).
    """
    rng = np.random.default_rng(0)
    size = int(np.clip(model.affordable_rows // 20, FEWEST_SAMPLED, MOST_SAMPLED))
    sample = rows[rng.choice(training_set, min(size, len(training_set)), replace=False)]
    weights = np.ones(len(sample)) if sample.relative_weights is None else sample.relative_weights.numpy()
    predicted = model.predict(sample)
    # One number that is near for rows with like predictions. Of many classes, the likeliest comes first.
    outputs = predicted.argmax(1) + predicted.max(1) if len(schema.labels) > 2 else predicted[:, 0]

    # A random mix of the rows' normal scores has their correlations, with no matrix of columns × columns.
    mixes = torch.from_numpy(rng.normal(size=(N_ARRANGEMENTS, N_ROWS, len(sample))) * np.sqrt(weights))
    made_up = {}
    for column, cells in zip(schema.inputs, _by_column(schema, sample), strict=True):
        values = outputs if column.kind == "text" else cells[:, 0]
        keys = _level_ranks(values, outputs) if column.kind == "category" else values
        order, slices = np.argsort(keys, kind="stable"), _slice_indices(keys, mixes)
        if column.kind == "text":
            made_up[column.name] = _mixed_cells(cells[order], weights[order], slices, rng)
        else:
            made_up[column.name] = _slice_values(column, values[order], weights[order])[slices]

    candidates = _as_rows(schema, made_up)
    bases = model.predict(candidates).reshape(N_ARRANGEMENTS, N_ROWS, -1).mean(1)
    gaps = (bases - np.average(predicted, 0, weights)) / predicted.std(0).clip(1e-12)
    best = int(np.square(gaps).sum(1).argmin())
    return candidates[np.arange(N_ROWS) + best * N_ROWS]


def guessed_reference_rows(model: SupervisedModel, schema: Schema, constant: SupervisedModel) -> Rows:
    """Return reference rows for a model that was saved without any, from its `constant` baseline.

    That holds each number's mean and standard deviation, and the mean target. The shares of the levels are
    not known, so rows are drawn with equal shares, and are then weighted towards that mean target.
    """
    assert isinstance(constant.inputs, TablePreprocessor)
    rng, scaler = np.random.default_rng(0), constant.inputs.scaler
    made_up = {
        column.name: rng.integers(len(column.levels), size=MOST_SAMPLED) for column in schema.categories
    }
    for place, column in enumerate(schema.numeric):
        if column.name not in made_up:  # a date's cycles follow from its first number
            made_up[column.name] = _draw_numbers(column, scaler, place, rng)

    rows = _as_rows(schema, made_up)
    predicted, weights = model.predict(rows), np.ones(len(rows))
    gaps = (predicted - constant.predict(rows[:1])) / predicted.std(0).clip(1e-12)
    tilt = np.zeros(gaps.shape[1])
    for _ in range(100):  # the limit on the tilt keeps the weight from gathering on a few rows
        tilt = (tilt - np.average(gaps, 0, weights) / (2 * len(tilt))).clip(-1.5, 1.5)
        weights = np.exp((gaps @ tilt - (gaps @ tilt).max()).clip(-50))
    weighted = replace(rows, weights=torch.from_numpy(weights))
    return reference_rows(model, schema, weighted, np.arange(len(rows)))


def _by_column(schema: Schema, rows: Rows) -> list[np.ndarray]:
    """Return each input's part of the rows' numbers or categories, (rows, its width)."""
    of_numbers, of_categories = map(np.array, schema.input_indices())
    numbers, categories = rows.numbers.numpy(), rows.categories.numpy()
    return [
        numbers[:, of_numbers == place] if column.n_numbers else categories[:, of_categories == place]
        for place, column in enumerate(schema.inputs)
    ]


def _as_rows(schema: Schema, values: dict[str, np.ndarray]) -> Rows:
    """Join the inputs' numbers, days, level indices or n-grams, which are given by the inputs' names."""
    numbers = [part for c in schema.inputs if c.n_numbers for part in date_features(values[c.name], c.cycles)]
    categories = [values[column.name] for column in schema.categories + schema.texts]
    no_columns = np.empty((len(values[schema.inputs[0].name]), 0))
    tensors = [torch.from_numpy(np.column_stack([no_columns, *parts])) for parts in (numbers, categories, [])]
    return Rows(tensors[0], tensors[1].long(), tensors[2])


def _slice_indices(keys: np.ndarray, mixes: Tensor) -> np.ndarray:
    """Deal a column's slices to the rows of each arrangement, by `mixes` (..., N_ROWS, rows) of its keys."""
    ranks = pd.Series(keys).rank(na_option="bottom").to_numpy()
    scores = torch.special.ndtri(torch.tensor((ranks - 0.5) / len(ranks)))
    return (mixes @ (scores - scores.mean())).argsort().argsort().flatten().numpy()


def _level_ranks(levels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Give each row its level's rank by mean output, so that a slice holds levels that act alike."""
    return pd.Series(outputs).groupby(levels).mean().rank(method="first").loc[levels].to_numpy()


def _slice_values(column: Column, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return one value for each of `N_ROWS` slices of the sorted values, of which the missing ones are last.

    That is the slice's mean, so that the column keeps its mean. Levels and dates take the middle value.
    """
    is_known = ~np.isnan(values)
    count = max(round(N_ROWS * weights[is_known].sum() / weights.sum()), int(is_known.any()))
    slice_values = np.full(N_ROWS, np.nan)
    if not count:
        return slice_values
    values, shares = values[is_known], weights[is_known] / weights[is_known].sum()
    edges = np.linspace(0, 1, count + 1)
    if column.kind in ("category", "date"):
        slice_values[:count] = values[np.searchsorted(shares.cumsum(), edges[1:] - 0.5 / count)]
    else:
        # The values are pooled in short runs, or a slice of a small table would lie within one row.
        runs = np.arange(len(values)) * max(1, len(values) // FEWEST_CELLS) // len(values)
        ends, sums = (np.r_[0, np.bincount(runs, part).cumsum()] for part in (shares, shares * values))
        totals = np.interp(edges, ends, sums)
        slice_values[:count] = count * np.diff(totals)
    return slice_values


def _mixed_cells(
    cells: np.ndarray, weights: np.ndarray, slices: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Make up a cell of text for each of the `slices` of the sorted cells (rows, n-grams).

    It is as long as a typical cell of that slice, and is drawn from the pooled n-grams of many of them.
    """
    is_common = (cells > 0) & (np.bincount(cells.ravel() % N_BUCKETS)[cells % N_BUCKETS] >= FEWEST_CELLS)
    middles = np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(N_ROWS) + 0.5) / N_ROWS)
    count = max(FEWEST_MIXED, len(cells) // N_ROWS)
    mixed = np.zeros((len(slices), cells.shape[1]), np.int64)
    for index, middle in enumerate(middles):
        near = np.argsort(np.abs(np.arange(len(cells)) - middle), kind="stable")[:count]
        pool, length = cells[near][is_common[near]], int(np.median((cells[near] > 0).sum(1)))
        for row in np.flatnonzero(slices == index) if len(pool) else []:
            drawn = pd.unique(rng.choice(pool, 4 * length))[:length]
            mixed[row, : len(drawn)] = drawn
    return mixed


def _draw_numbers(column: Column, scaler: Scaler, place: int, rng: np.random.Generator) -> np.ndarray:
    """Draw from the beta distribution with a column's range, and the mean and deviation of its scaler."""
    low, high = (0, len(column.levels) - 1) if column.levels else (column.low, column.high)
    low, high = np.log([low, high]) if column.log else (low, high)
    width = max(high - low, 1e-300)
    mean = float(np.clip((scaler.centre[place].item() - low) / width, 1e-6, 1 - 1e-6))
    variance = max((scaler.spread[place].item() / width) ** 2, 1e-12)
    concentration = max(mean * (1 - mean) / variance - 1, 0.01)
    values = low + width * rng.beta(mean * concentration, (1 - mean) * concentration, MOST_SAMPLED)
    return np.exp(values) if column.log else values
