"""One series, with its gaps filled from the past."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import counted


@dataclass
class Series:
    """The targets up to their last value, and the covariates as far beyond it as they are known."""

    name: str  # its id, if the table holds several
    start: int  # the calendar's step of its first value
    observed: np.ndarray  # (steps, targets), NaN where missing
    covariates: (
        np.ndarray
    )  # (at least as many steps, numbers and then category categories), NaN where missing
    rows: np.ndarray  # (steps,): 0-based data rows of its file, or -1

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def end(self) -> int:
        return self.start + len(self)

    @property
    def floor(self) -> np.ndarray:
        """For each target: one that has never been negative is not forecast to be."""
        return np.where(np.nanmin(self.observed, 0) >= 0, 0, -np.inf)

    def before(self, step: int) -> "Series":
        """What was known at a forecast origin: earlier values, and the covariates."""
        kept = slice(max(0, step - self.start))
        return replace(self, observed=self.observed[kept], rows=self.rows[kept])

    def since(self, step: int) -> "Series":
        kept = slice(max(0, step - self.start), None)
        return Series(
            self.name, max(step, self.start), self.observed[kept], self.covariates[kept], self.rows[kept]
        )

    def after(self, earlier: "Series") -> "Series":
        """This series, with what an earlier record of it adds before its start and to its covariates."""
        start = min(self.start, earlier.start)

        def joined(name: str, end: int) -> np.ndarray:
            new, old = (pd.DataFrame(getattr(s, name)).rename(s.start.__add__) for s in (self, earlier))
            return new.combine_first(old).reindex(range(start, end)).to_numpy(dtype=float)

        end = self.end if len(self) else earlier.end
        known = max(end, *(series.start + len(series.covariates) for series in (self, earlier)))
        rows = np.full(end - start, -1)
        rows[self.start - start :][: len(self)] = self.rows
        return Series(self.name, start, joined("observed", end), joined("covariates", known), rows)

    def values(self, season: int) -> np.ndarray:
        """A missing value is the last known one, moved as the series moved a season earlier."""
        filled = self.observed.copy()
        for column in filled.T:
            known, is_missing = column.copy(), np.isnan(column)
            last = np.maximum.accumulate(np.where(is_missing, 0, np.arange(len(column))))
            low, high = np.fmin.accumulate(known), np.fmax.accumulate(known)
            for t in np.flatnonzero(is_missing):
                move = column[t - season] - column[last[t] - season] if 1 < season <= last[t] else 0
                column[t] = min(max(column[last[t]] + move, low[t]), high[t])
        return filled

    def inputs(self, schema: Schema, steps: int) -> Rows:
        """The covariates of its first `steps` steps. A missing one keeps its last value."""
        known = pd.DataFrame(self.covariates).reindex(range(steps)).ffill().to_numpy(dtype=float, copy=True)
        numbers, categories = torch.from_numpy(known).tensor_split([len(schema.numeric)], 1)
        return Rows(numbers, categories.nan_to_num(-1).long(), numbers[:, :0])


def gap_notes(found: list[Series]) -> list[str]:
    gaps = sum(int(np.isnan(series.observed).any(1).sum()) for series in found)
    unknown = sum(int(np.isnan(series.covariates[: len(series)]).any(1).sum()) for series in found)
    counts = {
        "no row or a missing value: filled from earlier values": gaps,
        "a missing covariate: its last value is kept": unknown,
    }
    return [f"{counted(count, 'step')} with {what}." for what, count in counts.items() if count]


def known_before(found: list[Series], step: int) -> list[Series]:
    """What was known at an origin, of the series that had begun."""
    return [own for own in (series.before(step) for series in found) if len(own) > 1]
