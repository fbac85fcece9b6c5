"""Finding a date along which the target drifts, so that random folds would let a model see the future."""

import re
from collections.abc import Container

import numpy as np
import pandas as pd
import scipy
import torch

from zoo.data.preprocessing import TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema

NOT_THE_ROWS_TIME = re.compile(
    r"birth|born|dob|built|founded|manufactur|expir|hire|join|geburt|naissance", re.IGNORECASE
)
FEWEST_ROWS, MOST_ROWS = 20, 5000
FEWEST_DATES = 10  # fewer are batches, between which there is no drift to see
BLOCKS = 8
LEVEL = 0.001  # of each test; a false alarm costs half of the scored rows
LEAST_DRIFT = 0.03  # the share of the unexplained variation that must lie along the date


def drifting_date(schema: Schema, rows: Rows, dates: dict[str, np.ndarray], parts: list[str]) -> str | None:
    """Return the name of the date along which the target drifts most, if it clearly drifts along any.

    `dates` holds each row's day for each column of dates, and `parts` names inputs that spell out a date.
    What matters is the drift of what the other inputs leave unexplained. One row stands for each group, whose
    rows are alike anyway.
    """
    dates = {
        name: days
        for name, days in dates.items()
        if not NOT_THE_ROWS_TIME.search(name) and pd.Series(days).nunique() >= FEWEST_DATES
    }
    if not dates or not schema.targets:
        return None
    shuffled = np.random.default_rng(0).permutation(len(rows))  # so that rows of one day lie in no order
    chosen = shuffled[~pd.Series(rows.grouping.groups[shuffled]).duplicated()][:MOST_ROWS]
    if len(chosen) < FEWEST_ROWS:
        return None
    residuals = _residuals(schema, rows[chosen], [*dates, *parts])
    drifts = {
        name: max(_drift(column, days[chosen]) for column in residuals.T) for name, days in dates.items()
    }
    strongest = max(drifts, key=drifts.__getitem__)
    return strongest if drifts[strongest] >= LEAST_DRIFT else None


def _residuals(schema: Schema, rows: Rows, dates: Container[str]) -> np.ndarray:
    """Return what a linear model of the inputs that are no dates leaves of the targets: (rows, outputs)."""
    from sklearn.linear_model import Ridge  # here, since only a table with dates needs it

    targets = rows.targets.numpy()
    if schema.labels:
        targets = (targets == pd.Series(targets[:, 0]).value_counts().index[:3].to_numpy()).astype(float)
    is_date = torch.tensor([column.name in dates for column in schema.numeric], dtype=torch.bool)
    is_period = torch.zeros(rows.categories.shape[1], dtype=torch.bool)
    for place, column in enumerate(schema.categories):
        is_period[place] = column.name in dates
    undated = Rows(
        rows.numbers.masked_fill(is_date, 0), rows.categories.masked_fill(is_period, 0), rows.targets
    )
    x = TablePreprocessor(schema).fit(undated, "standard")(undated.numbers, undated.categories).numpy()
    ridge = Ridge(alpha=max(1, x.shape[1] ** 2 / len(x))).fit(x, targets)  # wide tables must not fit it all
    return targets - ridge.predict(x).reshape(targets.shape)


def _drift(values: np.ndarray, days: np.ndarray) -> float:
    """Return the share of the values' variation that lies along the days, or 0 if that may be chance.

    Neighbours that are alike show a quick wander, and stretches that differ show a slow trend.
    """
    is_dated = ~np.isnan(days)
    ranks = scipy.stats.rankdata(values[is_dated][np.argsort(days[is_dated], kind="stable")])
    if len(ranks) < FEWEST_ROWS or 2 * len(ranks) < len(days) or not ranks.std():
        return 0.0
    ranks = (ranks - ranks.mean()) / ranks.std()
    n = len(ranks)
    neighbours = float(np.mean(ranks[1:] * ranks[:-1]))
    between = sum(len(block) * block.mean() ** 2 for block in np.array_split(ranks, BLOCKS))
    return max(
        neighbours if neighbours * n**0.5 > scipy.stats.norm.isf(LEVEL) else 0.0,
        (between - (BLOCKS - 1)) / n if between > scipy.stats.chi2.isf(LEVEL, BLOCKS - 1) else 0.0,
    )
