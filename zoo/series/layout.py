"""Arranging a table's rows as series, in time order and on even steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.schema import Schema, match_columns, needed_column, read_ids
from zoo.errors import ZooError, counted, listed
from zoo.io.cells import find_column, match_key
from zoo.io.table import Table
from zoo.io.times import read_times
from zoo.series.calendar import Calendar
from zoo.series.history import Series


@dataclass
class Layout:
    """The way in which a table holds its series. It is fixed at training."""

    time: str | None  # the column of times; with none, each row is one step
    id: str | None  # the column that tells several series apart
    aggregate: str | None  # "sum" or "mean": how rows with the same time are combined
    calendar: Calendar
    date_format: str | None = None

    def read(self, table: Table, schema: Schema) -> tuple[list[Series], list[str]]:
        """Return each series in the table, and notes on what was not used or was not in the training data."""
        frame, notes = _read_values(table, schema)
        n_targets = len(schema.targets)
        names = self._series_names(table)
        if self.time:
            name = needed_column(table, self.time)
            steps = self.calendar.steps(read_times(table, name, self.date_format, self.calendar.spelling))
        else:
            steps = frame.groupby(names).cumcount().to_numpy()
        frame = self._aggregate_repeated_steps(
            frame.set_axis(pd.MultiIndex.from_arrays([names, steps])), table, schema
        )

        all_series = []
        n_early = 0
        for name, by_step in frame.groupby(level=0, sort=True):
            by_step = by_step.droplevel(0).sort_index()
            is_known = by_step.iloc[:, :n_targets].notna()
            # A series starts once every target has had a value, so that no gap is filled from later values.
            steps_since_start = by_step.index[is_known.cummax().all(axis=1)]
            if len(steps_since_start):
                start, end = steps_since_start[0], by_step.index[is_known.any(axis=1)][-1] + 1
            else:
                start = end = by_step.index[0]
            self._refuse_mostly_gaps(by_step.index, table)
            n_early += int((by_step.index < start).sum())
            by_step = by_step.reindex(range(start, by_step.index[-1] + 1))
            values = by_step.to_numpy(dtype=float, copy=True)
            rows = by_step["row"].fillna(-1).to_numpy(dtype=int)
            length = end - start
            all_series.append(
                Series(name, int(start), values[:length, :n_targets], values[:, n_targets:-1], rows[:length])
            )
        if n_early:
            first = "every target has a value" if n_targets > 1 else "the first value"
            notes.append(f"Not used: {counted(n_early, 'step')} before {first}.")
        return all_series, notes

    def future(self, histories: list[Series], horizon: int) -> dict[str, Any]:
        """Return a forecast's columns `series`, if there is an id, and `time`: `horizon` rows a history."""
        names = np.array([history.name for history in histories], object).repeat(horizon)
        steps = np.add.outer([history.end for history in histories], np.arange(horizon)).ravel()
        return ({"series": names} if self.id else {}) | {"time": self.calendar.index(steps)}

    def spelled(self, forecast: pd.DataFrame) -> pd.DataFrame:
        """Return a forecast with its times as the user wrote theirs, for writing to a file."""
        return forecast.assign(time=self.calendar.spell(forecast["time"]))

    def _series_names(self, table: Table) -> np.ndarray:
        """Return the name of each row's series. Different spellings of a name become its first one."""
        if not self.id:
            return np.full(len(table), "")
        names = read_ids(table, self.id)
        keys = names.map({name: match_key(name) for name in names.unique()})
        return names.groupby(keys).transform("first").to_numpy(dtype=object)

    def _aggregate_repeated_steps(self, frame: pd.DataFrame, table: Table, schema: Schema) -> pd.DataFrame:
        """Combine the rows that share a series and a step, or refuse them if `aggregate` is not set.

        Targets are summed or averaged, numeric covariates are averaged, and categories keep their first
        value.
        """
        if frame.index.is_unique:
            return frame
        if not self.aggregate:
            repeated = frame.index[frame.index.duplicated()].unique()
            first_rows = table.frame.index[frame.index.isin(repeated[:1])]
            times = self.calendar.labels(repeated.get_level_values(1).unique()[:1000])
            raise ZooError(
                f"Column {self.time!r} repeats {listed(times, 5)} "
                f"(the first in rows {listed(first_rows, 5)}). "
                "Combine such rows with data.aggregate=sum or data.aggregate=mean, or name the column that "
                "tells several series apart with data.id."
            )
        n_targets = len(schema.targets)
        numeric_columns = slice(n_targets + len(schema.numeric))
        groups = frame.groupby(level=[0, 1])
        combined = groups.first()
        combined.iloc[:, numeric_columns] = groups.mean().iloc[:, numeric_columns]
        if self.aggregate == "sum":
            combined.iloc[:, :n_targets] = groups.sum(min_count=1).iloc[:, :n_targets]
        return combined

    def _refuse_mostly_gaps(self, steps: pd.Index, table: Table) -> None:
        """Raise a `ZooError` if more of a series' steps are absent than present.

        One mistyped year, or data for opening hours only, would leave a series that is mostly invented.
        """
        if steps[-1] - steps[0] + 1 > 2 * len(steps):
            widest = int(np.diff(steps).argmax())
            left, right = self.calendar.labels(steps[widest : widest + 2])
            raise ZooError(
                f"Read as {self.calendar.frequency}, {table.name} lacks more steps than it has; the longest "
                f"gap is from {left} to {right}. Correct the times or, to take the rows as consecutive "
                f"steps, set data.drop={self.time} and leave out data.time."
            )


def _read_values(table: Table, schema: Schema) -> tuple[pd.DataFrame, list[str]]:
    """Return a frame of the targets, the covariates and `row`, and the notes from encoding them.

    A file of future covariates need not have the targets, which are then NaN.
    """
    rows, notes = schema.encode(table)
    missing_indices = [len(column.levels) for column in schema.categories]
    categories = np.where(rows.categories.numpy() == missing_indices, np.nan, rows.categories)
    if schema.inputs and not any(find_column(target.name, table.columns) for target in schema.targets):
        targets = [np.full(len(table), np.nan)] * len(schema.targets)
    else:
        names = match_columns(schema.targets, table)
        targets = [target.read(table, names[target.name]) for target in schema.targets]
    values = np.column_stack([*targets, rows.numbers, categories.reshape(len(table), -1)])
    return pd.DataFrame(values).assign(row=np.arange(len(table), dtype=float)), notes
