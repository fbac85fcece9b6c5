"""Arranging a table's rows as series, in time order and on even steps."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.matching import match_columns, needed_column, read_ids
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted, listed
from zoo.io.cells import find_column, match_key
from zoo.io.table import Table
from zoo.io.time_parts import with_parts
from zoo.io.times import Times, read_times
from zoo.series.calendar import Calendar
from zoo.series.grid import Grid
from zoo.series.history import Series

MOST_STEPS = 100_000_000  # of all series together, once absent steps are zeros


@dataclass
class Layout:
    """The way in which a table holds its series. It is fixed at training."""

    time: str | None  # the column of times; with none, each row is one step
    id: str | None  # the column that tells several series apart
    aggregate: str | None  # "sum" or "mean": how rows with the same time are combined
    calendar: Calendar
    date_format: str | None = None
    parts: dict[str, str] = field(default_factory=dict)  # the columns that complete `time`, such as "month"
    gaps: str | None = "missing"  # or "zero": what an absent step is. None refuses those that may be either
    screen: list[float] | None = None  # that of each `Series`

    def read(
        self, table: Table, schema: Schema, times: Times | None = None
    ) -> tuple[list[Series], list[str]]:
        """Return each series in the table, and notes on what was not used or was not in the training data.

        `times` are the table's, if they have been read already.
        """
        table = self._with_time_column(table)
        values, notes = _read_values(table, schema)
        series, names = number_series(table, self.id)
        if self.time:
            times = times or self.times(table)
            if (is_closed := self.calendar.is_closed(times)).any() and 2 * is_closed.sum() < len(table):
                rows = table.frame.index[is_closed]
                notes.append(
                    f"Not used: {counted(len(rows), 'row')} outside the opening hours ({listed(rows, 5)})."
                )
                times, values = times.take(~is_closed), values[~is_closed]
                used, series = np.unique(series[~is_closed], return_inverse=True)
                names = [names[i] for i in used]
            steps = self.calendar.steps(times)
        else:
            steps = pd.Series(series).groupby(series).cumcount().to_numpy()
        order = np.lexsort([steps, series])
        series, steps, values = series[order], steps[order], values[order]
        if not (is_new := np.r_[True, (np.diff(series) != 0) | (np.diff(steps) != 0)]).all():
            if not self.aggregate:
                if times:
                    self._refuse_finer_times(times.values[order], steps, is_new, table)
                notes.append(self._repeated_hour(steps, is_new, values[:, -1].astype(int), table))
            values = _combined(values, is_new, schema, self.aggregate == "sum")
            series, steps = series[is_new], steps[is_new]
        self._refuse_mostly_gaps(series, steps, table)

        grid = Grid.of(series, steps, values, len(schema.targets), zeros=self.gaps == "zero")
        if self.gaps is None and len(absent := grid.possible_zeros()):
            raise ZooError(
                f"{table.name} has no row for {counted(len(absent), 'step')}, such as "
                f"{self.calendar.labels(grid.steps[absent[:1]])[0]}, and no value of 0. Set data.gaps=zero "
                "if an absent step means zero, as in a list of sales, or data.gaps=missing if it is unknown."
            )
        all_series, n_early = grid.cut(names, self.screen)
        if n_early:
            first = "every target has a value" if len(schema.targets) > 1 else "the first value"
            notes.append(f"Not used: {counted(n_early, 'step')} before {first}.")
        return all_series, notes

    def times(self, table: Table) -> Times:
        """Return the time of each of the table's rows."""
        table = self._with_time_column(table)
        name = needed_column(table, str(self.time))
        times = read_times(table, name, self.date_format, self.calendar.spelling)
        parts = {part: needed_column(table, name) for part, name in self.parts.items()}
        return with_parts(times, table, parts) if parts else times

    def updated(self, table: Table) -> "Layout":
        """Return the layout for newer data, in which the clocks may change for the first time."""
        if self.calendar.zone or self.calendar.offset is None or not self.calendar.is_local:
            return self
        return replace(self, calendar=self.calendar.in_zone_of(self.times(table)))

    def future(self, histories: list[Series], horizon: int) -> dict[str, Any]:
        """Return a forecast's columns `series`, if there is an id, and `time`: `horizon` rows a history."""
        names = np.array([history.name for history in histories], object).repeat(horizon)
        steps = np.add.outer([history.end for history in histories], np.arange(horizon)).ravel()
        return ({"series": names} if self.id else {}) | {"time": self.calendar.index(steps)}

    def on_the_clock(self, forecast: pd.DataFrame) -> pd.DataFrame:
        """Return a forecast with no row for an hour that the local clock skips, and two if it repeats one."""
        if not (self.calendar.is_local and self.calendar.zone and self.calendar.is_within_hours):
            return forecast
        keys, times = ["series", "time"] if self.id else ["time"], forecast["time"]
        later = times.dt.tz_localize(None).dt.tz_localize(self.calendar.zone, np.zeros(len(times), bool))
        # A skipped step has the time of the one an hour later.
        rows = pd.concat([forecast, forecast.assign(time=later)]).drop_duplicates(keys, keep="last")
        return rows.sort_values(keys, ignore_index=True)

    def spelled(self, forecast: pd.DataFrame) -> pd.DataFrame:
        """Return a forecast with its times as the user wrote theirs, for writing to a file."""
        return forecast.assign(time=self.calendar.spell(forecast["time"]))

    def wild_notes(self, all_series: list[Series], schema: Schema, since: float = -np.inf) -> list[str]:
        """Return a note that names the first few wild values, from the calendar's step `since` on."""
        wild = [(s, step, target) for s in all_series for step, target in s.wild if s.start + step >= since]
        named = [
            f"{schema.targets[target].name!r}{f' of series {series.name!r}' if series.name else ''} is "
            f"{series.observed[step, target]:.10g} at {self.calendar.labels([series.start + step])[0]}"
            for series, step, target in wild[:5]
        ]
        more = f"; and {len(wild) - 5:,} more" if len(wild) > 5 else ""
        when = "" if since == -np.inf else " in training"
        effect = f"Forecasts take such a value as missing, unless data.wild_cells=keep is set{when}."
        return [f"Far from its neighbours: {'; '.join(named)}{more}. {effect}"] if wild else []

    def _with_time_column(self, table: Table) -> Table:
        """Return the table, with the dates of its index as the column of times if it has no such column."""
        return (
            table.with_dated_index(self.time)
            if self.time and not find_column(self.time, table.columns)
            else table
        )

    def _refuse_finer_times(
        self, times: np.ndarray, steps: np.ndarray, is_new: np.ndarray, table: Table
    ) -> None:
        """Raise a `ZooError` if most repeats are of other days, as when a monthly model meets weeks."""
        repeats = np.flatnonzero(~is_new)
        is_other_time = times[repeats] != times[repeats - 1]
        if self.calendar.unit in ("month", "weekday") and is_other_time.mean() > 0.5:
            (step,) = self.calendar.labels(steps[repeats[is_other_time][:1]])
            raise ZooError(
                f"The model's steps are {self.calendar.frequency}, but {table.name} has several different "
                f"times in one, such as that of {step}. Resample the rows, or train with data.aggregate=sum "
                "or data.aggregate=mean."
            )

    def _repeated_hour(self, steps: np.ndarray, is_new: np.ndarray, rows: np.ndarray, table: Table) -> str:
        """Return a note if steps repeat only because the clocks went back. Refuse any other repeats."""
        repeated = pd.unique(steps[~is_new])
        times = self.calendar.labels(repeated[:1000])
        if (is_new[1:] | is_new[:-1]).all() and self.calendar.occur_twice(repeated):
            return f"The clocks went back, so the two values at {listed(times, 2)} are averaged."
        groups = np.cumsum(is_new)
        first_rows = table.frame.index[rows[groups == groups[~is_new][0]]]
        raise ZooError(
            f"Column {self.time!r} repeats {listed(times, 5)} (the first in rows {listed(first_rows, 5)}). "
            "Combine such rows with data.aggregate=sum or data.aggregate=mean, or name the column that "
            "tells several series apart with data.id."
        )

    def _refuse_mostly_gaps(self, series: np.ndarray, steps: np.ndarray, table: Table) -> None:
        """Raise a `ZooError` if more of a series' steps are absent than present.

        One mistyped year would leave a series that is mostly invented. Where absent steps are zeros, it shows
        as one gap that is most of the whole table.
        """
        if self.gaps == "zero":
            n_steps, steps = (series[-1] + 1) * np.ptp(steps), np.unique(steps)
            widest = np.diff(steps).max(initial=0)
            is_refused = n_steps > MOST_STEPS or (len(steps) > 10 and 2 * widest > np.ptp(steps))
        else:
            counts = np.bincount(series)
            ends = np.cumsum(counts)
            is_sparse = steps[ends - 1] - steps[ends - counts] + 1 > 2 * counts
            is_refused, steps = is_sparse.any(), steps[series == is_sparse.argmax()]
        if is_refused:
            left, right = self.calendar.labels(steps[np.diff(steps).argmax() :][:2])
            zeros = "" if self.gaps == "zero" else " If an absent step means zero, train with data.gaps=zero."
            raise ZooError(
                f"Read as {self.calendar.frequency}, {table.name} lacks more steps than it has; the longest "
                f"gap is from {left} to {right}. Correct the times or, to take the rows as consecutive "
                f"steps, set data.drop={self.time} and leave out data.time.{zeros}"
            )


def number_series(table: Table, id: str | None) -> tuple[np.ndarray, list[str]]:
    """Return the number of each row's series, and their sorted names. A name keeps its first spelling."""
    if not id:
        return np.zeros(len(table), int), [""]
    distinct, places = table.distinct(needed_column(table, id))
    first: dict[str, str] = {}
    spellings = [first.setdefault(match_key(name), name) for name in read_ids(distinct, id).tolist()]
    names, numbers = np.unique(np.array(spellings, object), return_inverse=True)
    return numbers[places], names.tolist()


def _combined(values: np.ndarray, is_new: np.ndarray, schema: Schema, sums: bool) -> np.ndarray:
    """Combine each row that `is_new` with the others up to the next.

    Targets are summed or averaged, numeric covariates are averaged, and categories keep their first value.
    """
    n_targets, n_numbers = len(schema.targets), len(schema.targets) + len(schema.numeric)
    groups = pd.DataFrame(values).groupby(np.cumsum(is_new))
    combined = groups.first().to_numpy(copy=True)
    combined[:, :n_numbers] = groups.mean().iloc[:, :n_numbers]
    if sums:
        combined[:, :n_targets] = groups.sum(min_count=1).iloc[:, :n_targets]
    return combined


def _read_values(table: Table, schema: Schema) -> tuple[np.ndarray, list[str]]:
    """Return each row's targets, covariates and position, and the notes from encoding them.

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
    positions = np.arange(len(table))
    return np.column_stack([*targets, rows.numbers, categories.reshape(len(table), -1), positions]), notes
