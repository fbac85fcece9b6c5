"""Notes for the user on gaps, and on covariates that training says nothing about."""

import numpy as np

from zoo.data.column import FAR
from zoo.data.schema import Schema
from zoo.errors import counted, listed
from zoo.series.history import Series


def gap_notes(all_series: list[Series]) -> list[str]:
    """Return notes for the user on how many steps lack a target or a covariate, and what is done then."""
    observed = np.concatenate([series.observed for series in all_series])
    covariates = np.concatenate([series.covariates[: len(series)] for series in all_series])
    n_missing_targets, n_missing_covariates = (int(np.isnan(x).any(1).sum()) for x in (observed, covariates))
    counts = {
        "no row or a missing value: filled from earlier values": n_missing_targets,
        "a missing covariate: its last value is kept": n_missing_covariates,
    }
    return [f"{counted(count, 'step')} with {what}." for what, count in counts.items() if count]


def far_covariate_notes(histories: list[Series], schema: Schema, horizon: int) -> list[str]:
    """Return a note on each numeric covariate that lies far outside its training range in the steps ahead."""
    ahead, notes = _covariates_ahead(histories, horizon), []
    for column, values in zip(schema.numeric, ahead.T, strict=False):
        beyond = np.maximum(column.low - values, values - column.high)
        if column.kind == "number" and (beyond > FAR * (column.high - column.low)).any():
            notes.append(
                f"Column {column.name!r} is {values[np.nanargmax(beyond)]:g} in the steps ahead, far outside "
                f"the training range of {column.low:g} to {column.high:g}. Those forecasts are unreliable."
            )
    return notes


def new_level_notes(
    histories: list[Series], trained: list[Series], schema: Schema, horizon: int
) -> list[str]:
    """Return a note on each category with a level in the steps ahead that only rows with no target had."""
    ahead, notes = _covariates_ahead(histories, horizon), []
    for i, column in enumerate(schema.categories, len(schema.numeric)):
        seen = np.concatenate([series.covariates[: len(series), i] for series in trained])
        new = np.setdiff1d(ahead[:, i], seen)
        if levels := [column.levels[int(index)] for index in new if 0 <= index < len(column.levels)]:
            notes.append(
                f"Column {column.name!r} is {listed(levels, 5)} in the steps ahead, but never in the "
                "training values. Its effect is unknown, so those forecasts are unreliable."
            )
    return notes


def _covariates_ahead(histories: list[Series], horizon: int) -> np.ndarray:
    return np.concatenate([history.covariates[len(history) :][:horizon] for history in histories])
