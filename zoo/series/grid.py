"""Placing the rows of many series on their steps, all at once, and deciding what an absent step is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zoo.series.history import Series

FEWEST_ABSENT = 3  # steps, under which it hardly matters what they are


@dataclass
class Grid:
    """Every step of every series, with the series laid end to end."""

    bounds: np.ndarray  # (series + 1,): the position at which each series begins, then the end of the last
    steps: np.ndarray  # (positions,): on the calendar
    targets: np.ndarray  # (positions, targets), NaN where missing
    covariates: np.ndarray  # (positions, columns), likewise
    rows: np.ndarray  # (positions,): the data row in the file, or -1 if the step is absent

    @classmethod
    def of(
        cls, series: np.ndarray, steps: np.ndarray, values: np.ndarray, n_targets: int, zeros: bool
    ) -> Self:
        """Place rows that are sorted by the number of their series, and then by their step.

        `values` holds each row's targets, its covariates and its number in the file. With `zeros`, absent
        steps are zero from a series' first row up to the last value of any series.
        """
        is_first = np.diff(series, prepend=-1) > 0
        starts, ends = steps[is_first], steps[np.roll(is_first, -1)] + 1
        if zeros:
            has_value = ~np.isnan(values[:, :n_targets]).all(1)
            file_end = steps[has_value].max(initial=steps.min() - 1) + 1
            ends = np.maximum(ends, file_end)
        bounds = np.r_[0, np.cumsum(ends - starts)]
        shifts = starts - bounds[:-1]
        every_step = np.arange(bounds[-1]) + shifts.repeat(ends - starts)
        placed = np.full((bounds[-1], values.shape[1]), np.nan)
        placed[:, -1] = -1
        if zeros:
            placed[every_step < file_end, :n_targets] = 0
        placed[steps - shifts[series]] = values
        targets, covariates = placed[:, :n_targets].copy(), placed[:, n_targets:-1].copy()
        return cls(bounds, every_step, targets, covariates, placed[:, -1].astype(int))

    def cut(self, names: list[str], screen: list[float] | None) -> tuple[list[Series], int]:
        """Return the series, and how many rows lie before their starts. `screen` is that of each `Series`.

        A series starts once every target has had a value, so that no gap is filled from later values.
        """
        positions, is_known, firsts = np.arange(len(self.rows)), ~np.isnan(self.targets), self.bounds[:-1]
        starts = np.minimum.reduceat(np.where(is_known, positions[:, None], len(positions)), firsts).max(1)
        ends = np.maximum.reduceat(np.where(is_known.any(1), positions, -1), firsts) + 1
        starts, ends = np.where(starts < len(positions), [starts, ends], firsts)
        n_rows = np.r_[0, np.cumsum(self.rows >= 0)]
        places = (part.tolist() for part in (self.steps[starts], starts, ends, self.bounds[1:]))
        all_series = [
            Series(
                name, step, self.targets[start:end], self.covariates[start:stop], self.rows[start:end], screen
            )
            for name, step, start, end, stop in zip(names, *places, strict=True)
        ]
        return all_series, int((n_rows[starts] - n_rows[firsts]).sum())

    def possible_zeros(self) -> np.ndarray:
        """Return the positions of the absent steps if they may well be zeros, as in a list of sales.

        They may if no value is zero or less, in series that lack a twentieth of their steps and come close
        to zero, or that hold whole numbers and lack a fifth.
        """
        is_absent = self.rows < 0
        doubtful = np.zeros(len(self.rows), bool)
        if (self.targets <= 0).any():
            return np.flatnonzero(doubtful)
        shares = np.add.reduceat(is_absent, self.bounds[:-1]) / np.diff(self.bounds)
        for i in np.flatnonzero(shares >= 0.05):
            own = slice(*self.bounds[i : i + 2])
            values = self.targets[own, 0][~np.isnan(self.targets[own, 0])]
            if len(values) > 1:
                is_close = values.min() <= 2 * np.abs(np.diff(values)).mean()
                is_count = not (values % 1).any() and (values.min() == 1 or shares[i] >= 0.2)
                doubtful[own] = is_absent[own] & (is_close or is_count)
        return np.flatnonzero(doubtful & (doubtful.sum() >= max(FEWEST_ABSENT, len(doubtful) / 100)))
