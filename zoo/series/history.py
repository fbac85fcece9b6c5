"""A table's rows as series: in time order, on even steps, with their gaps filled from the past."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from zoo.data.cells import find_column, spelling
from zoo.data.schema import Rows, Schema, match_columns
from zoo.data.sequences import needed_column, read_ids
from zoo.data.table import Table
from zoo.data.times import read_times
from zoo.errors import ZooError, counted, listed
from zoo.series.calendar import Calendar


@dataclass
class Series:
    """The targets up to their last value, and the covariates as far beyond it as they are known."""

    name: str  # its id, if the table holds several
    start: int  # the calendar's step of its first value
    observed: np.ndarray  # (steps, targets), NaN where missing
    covariates: np.ndarray  # (at least as many steps, numbers and then category codes), NaN where missing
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
        numbers, codes = torch.from_numpy(known).tensor_split([len(schema.numeric)], 1)
        return Rows(numbers, codes.nan_to_num(-1).long(), numbers[:, :0])


@dataclass
class Layout:
    """How a table holds its series. It is fixed at training."""

    time: str | None
    id: str | None
    aggregate: str | None
    calendar: Calendar
    date_format: str | None = None

    def read(self, table: Table, schema: Schema) -> tuple[list[Series], list[str]]:
        """Each series, and notes on what the training data did not have."""
        frame, notes = _values(table, schema)
        n_targets = len(schema.targets)
        names = self._names(table)
        if self.time:
            steps = self.calendar.steps(read_times(table, needed_column(table, self.time), self.date_format))
        else:
            steps = frame.groupby(names).cumcount().to_numpy()
        frame = self._one_row_a_step(frame.set_axis(pd.MultiIndex.from_arrays([names, steps])), table, schema)

        found = []
        for name, own in frame.groupby(level=0, sort=True):
            own = own.droplevel(0).sort_index()
            is_known = own.iloc[:, :n_targets].notna()
            # It starts once every target has, so that nothing is ever filled from later values.
            begun, valued = own.index[is_known.cummax().all(axis=1)], own.index[is_known.any(axis=1)]
            start, end = (begun[0], valued[-1] + 1) if len(begun) else (own.index[0],) * 2
            self._refuse_holes(own.index, table)
            own = own.reindex(range(start, own.index[-1] + 1))
            values, rows = own.to_numpy(dtype=float, copy=True), own["row"].fillna(-1).to_numpy(dtype=int)
            length = end - start
            found.append(
                Series(name, int(start), values[:length, :n_targets], values[:, n_targets:-1], rows[:length])
            )
        return found, notes

    def _names(self, table: Table) -> np.ndarray:
        if not self.id:
            return np.full(len(table), "")
        names = read_ids(table, self.id)
        keys = names.map({name: spelling(name) for name in names.unique()})
        return names.groupby(keys).transform("first").to_numpy(dtype=object)

    def _one_row_a_step(self, frame: pd.DataFrame, table: Table, schema: Schema) -> pd.DataFrame:
        if frame.index.is_unique:
            return frame
        if not self.aggregate:
            repeated = frame.index[frame.index.duplicated()].unique()
            first = table.frame.index[frame.index.isin(repeated[:1])]
            times = self.calendar.labels(repeated.get_level_values(1).unique()[:1000])
            raise ZooError(
                f"Column {self.time!r} repeats {listed(times, 5)} (the first in rows {listed(first, 5)}). "
                "Combine such rows with data.aggregate=sum or data.aggregate=mean, or name the column that "
                "tells several series apart with data.id."
            )
        groups, n_targets = frame.groupby(level=[0, 1]), len(schema.targets)
        combined = groups.first()
        combined.iloc[:, : n_targets + len(schema.numeric)] = groups.mean().iloc[
            :, : n_targets + len(schema.numeric)
        ]
        if self.aggregate == "sum":
            combined.iloc[:, :n_targets] = groups.sum(min_count=1).iloc[:, :n_targets]
        return combined

    def _refuse_holes(self, steps: pd.Index, table: Table) -> None:
        """One mistyped year, or opening hours only, would leave a series that is mostly invented."""
        if steps[-1] - steps[0] + 1 > 2 * len(steps):
            widest = int(np.diff(steps).argmax())
            left, right = self.calendar.labels(steps[widest : widest + 2])
            raise ZooError(
                f"Read as {self.calendar.frequency}, {table.name} lacks more steps than it has; the longest "
                f"gap is from {left} to {right}. Correct the times or, to take the rows as consecutive "
                f"steps, set data.drop={self.time} and leave out data.time."
            )


def gap_notes(found: list[Series]) -> list[str]:
    gaps = sum(int(np.isnan(series.observed).any(1).sum()) for series in found)
    unknown = sum(int(np.isnan(series.covariates[: len(series)]).any(1).sum()) for series in found)
    notes = [f"{counted(gaps, 'step')} with no row or a missing value: filled from earlier values."] * bool(
        gaps
    )
    return notes + [f"{counted(unknown, 'step')} with a missing covariate: its last value is kept."] * bool(
        unknown
    )


def _values(table: Table, schema: Schema) -> tuple[pd.DataFrame, list[str]]:
    """The targets, the covariates and `row`. A file of future covariates need not have the targets."""
    rows, notes = schema.encode(table)
    blank = [len(column.levels) for column in schema.categories]
    codes = np.where(rows.codes.numpy() == blank, np.nan, rows.codes)
    if schema.inputs and not any(find_column(target.name, table.columns) for target in schema.targets):
        targets = [np.full(len(table), np.nan)] * len(schema.targets)
    else:
        names = match_columns(schema.targets, table)
        targets = [target.read(table, names[target.name]) for target in schema.targets]
    values = np.column_stack([*targets, rows.numbers, codes.reshape(len(table), -1)])
    return pd.DataFrame(values).assign(row=np.arange(len(table), dtype=float)), notes
