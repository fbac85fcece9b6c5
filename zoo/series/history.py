"""The history of one series, and how its gaps are filled from the past."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.series.wild import wild_steps


@dataclass
class Series:
    """One series: its targets up to their last value, and its covariates as far as they are known."""

    name: str  # its id, if the table holds several
    start: int  # the calendar's step of its first value
    observed: np.ndarray  # (steps, targets), NaN where missing
    covariates: np.ndarray  # (steps or more, columns): numbers, then level indices; NaN where missing
    rows: np.ndarray  # (steps,): each step's data row in the file, from 0, or -1 if it has none
    screen: list[float] | None = None  # the seasons by which wild values are judged; None keeps them all

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def end(self) -> int:
        """The calendar's step after the last value."""
        return self.start + len(self)

    @property
    def floor(self) -> np.ndarray:
        """The lowest forecast for each target: 0 if it has never been negative, and otherwise -inf."""
        return np.where(np.nanmin(self.screened, 0) >= 0, 0, -np.inf)

    @cached_property
    def wild(self) -> list[tuple[int, int]]:
        """The step and the target of each wild value. A history is judged by its own values alone."""
        if self.screen is None:
            return []
        covariates, targets = self.covariates[: len(self)], enumerate(self.observed.T)
        return [(step, i) for i, values in targets for step in wild_steps(values, covariates, self.screen)]

    @property
    def screened(self) -> np.ndarray:
        """The targets as a model may read them, (steps, targets): NaN where missing or wild."""
        if not self.wild:
            return self.observed
        screened = self.observed.copy()
        screened[*zip(*self.wild, strict=True)] = np.nan
        return screened

    def before(self, step: int) -> "Series":
        """Return what was known at the forecast origin `step`: the earlier values, and all the covariates."""
        kept = slice(max(0, step - self.start))
        return replace(self, observed=self.observed[kept], rows=self.rows[kept])

    def since(self, step: int) -> "Series":
        """Return the part of the series from `step` on."""
        kept = slice(max(0, step - self.start), None)
        observed, covariates, rows = self.observed[kept], self.covariates[kept], self.rows[kept]
        return Series(self.name, max(step, self.start), observed, covariates, rows, self.screen)

    def after(self, earlier: "Series", between: float = np.nan) -> "Series":
        """Return this series merged with an `earlier` record of it, which supplies what this one lacks.

        The steps after the one and before the other get the value `between`.
        """
        start = min(self.start, earlier.start)

        def merge(new: np.ndarray, old: np.ndarray, end: int) -> np.ndarray:
            new, old = (
                steps_of(new, start - self.start, end - self.start),
                steps_of(old, start - earlier.start, end - earlier.start),
            )
            return np.where(np.isnan(new), old, new)

        end = self.end if len(self) else earlier.end
        covariates_end = max(end, *(series.start + len(series.covariates) for series in (self, earlier)))
        observed = merge(self.observed, earlier.observed, end)
        observed[earlier.end - start : self.start - start] = between
        covariates = merge(self.covariates, earlier.covariates, covariates_end)
        rows = np.full(end - start, -1)
        rows[self.start - start :][: len(self)] = self.rows
        return Series(self.name, start, observed, covariates, rows, self.screen)

    def values(self, season: int) -> np.ndarray:
        """Return the targets, (steps, targets), with their gaps and wild values filled from earlier values.

        A missing value is the last known one, plus the change that the series made over the same steps one
        `season` earlier. It is kept within the range seen so far.
        """
        filled = self.screened.copy()
        for column in filled.T:
            is_missing = np.isnan(column)
            if not is_missing.any():
                continue
            column[0] = column[is_missing.argmin()]  # the first value may be wild
            last_known = np.maximum.accumulate(np.where(is_missing, 0, np.arange(len(column))))
            low, high = np.fmin.accumulate(column), np.fmax.accumulate(column)
            for t in np.flatnonzero(is_missing):
                change = (
                    column[t - season] - column[last_known[t] - season] if 1 < season <= last_known[t] else 0
                )
                column[t] = min(max(column[last_known[t]] + change, low[t]), high[t])
        return filled

    def inputs(self, schema: Schema, steps: int) -> Rows:
        """Return the covariates of the first `steps` steps as rows. A missing one keeps its last value."""
        given = steps_of(self.covariates, 0, steps)
        last_known = np.maximum.accumulate(np.where(np.isnan(given), 0, np.arange(steps)[:, None]))
        known = np.take_along_axis(given, last_known, 0)
        numbers, categories = torch.from_numpy(known).tensor_split([len(schema.numeric)], 1)
        return Rows(numbers, categories.nan_to_num(-1).long(), numbers[:, :0])


def steps_of(values: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return a copy of those rows of `values` (steps, columns), with NaN for any outside it."""
    steps, taken = np.arange(start, stop), np.full((stop - start, values.shape[1]), np.nan)
    is_inside = (steps >= 0) & (steps < len(values))
    taken[is_inside] = values[steps[is_inside]]
    return taken


def known_before(all_series: list[Series], step: int) -> list[Series]:
    """Return each series as it was known at the forecast origin `step`, if it had two values by then."""
    histories = [series.before(step) for series in all_series]
    return [history for history in histories if len(history) > 1]
