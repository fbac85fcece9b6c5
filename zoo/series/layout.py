"""A table's rows as series: in time order, and on even steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.schema import Schema, match_columns
from zoo.errors import ZooError, counted, listed
from zoo.io.cells import find_column, spelling
from zoo.io.table import Table
from zoo.io.times import read_times
from zoo.sequences.examples import needed_column, read_ids
from zoo.series.calendar import Calendar
from zoo.series.history import Series


@dataclass
class Layout:
    """How a table holds its series. It is fixed at training."""

    time: str | None
    id: str | None
    aggregate: str | None
    calendar: Calendar
    date_format: str | None = None

    def read(self, table: Table, schema: Schema) -> tuple[list[Series], list[str]]:
        """Each series, and notes on what was not used, or was not in the training data."""
        frame, notes = _values(table, schema)
        n_targets = len(schema.targets)
        names = self._names(table)
        if self.time:
            name = needed_column(table, self.time)
            steps = self.calendar.steps(read_times(table, name, self.date_format, self.calendar.spelling))
        else:
            steps = frame.groupby(names).cumcount().to_numpy()
        frame = self._one_row_a_step(frame.set_axis(pd.MultiIndex.from_arrays([names, steps])), table, schema)

        found, n_early = [], 0
        for name, own in frame.groupby(level=0, sort=True):
            own = own.droplevel(0).sort_index()
            is_known = own.iloc[:, :n_targets].notna()
            # It starts once every target has, so that nothing is ever filled from later values.
            begun, valued = own.index[is_known.cummax().all(axis=1)], own.index[is_known.any(axis=1)]
            start, end = (begun[0], valued[-1] + 1) if len(begun) else (own.index[0],) * 2
            self._refuse_holes(own.index, table)
            n_early += int((own.index < start).sum())
            own = own.reindex(range(start, own.index[-1] + 1))
            values, rows = own.to_numpy(dtype=float, copy=True), own["row"].fillna(-1).to_numpy(dtype=int)
            length = end - start
            found.append(
                Series(name, int(start), values[:length, :n_targets], values[:, n_targets:-1], rows[:length])
            )
        if n_early:
            first = "every target has a value" if n_targets > 1 else "the first value"
            notes.append(f"Not used: {counted(n_early, 'step')} before {first}.")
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
        combined, numbers = groups.first(), slice(n_targets + len(schema.numeric))
        combined.iloc[:, numbers] = groups.mean().iloc[:, numbers]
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


def _values(table: Table, schema: Schema) -> tuple[pd.DataFrame, list[str]]:
    """The targets, the covariates and `row`. A file of future covariates need not have the targets."""
    rows, notes = schema.encode(table)
    blank = [len(column.levels) for column in schema.categories]
    categories = np.where(rows.categories.numpy() == blank, np.nan, rows.categories)
    if schema.inputs and not any(find_column(target.name, table.columns) for target in schema.targets):
        targets = [np.full(len(table), np.nan)] * len(schema.targets)
    else:
        names = match_columns(schema.targets, table)
        targets = [target.read(table, names[target.name]) for target in schema.targets]
    values = np.column_stack([*targets, rows.numbers, categories.reshape(len(table), -1)])
    return pd.DataFrame(values).assign(row=np.arange(len(table), dtype=float)), notes
