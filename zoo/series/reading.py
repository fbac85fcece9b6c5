"""From a table to its series: which column is what, the calendar, the values and the seasons."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data.column_types import IDENTIFIER, ROW_NUMBERS, ColumnTyper
from zoo.data.inference import infer_schema
from zoo.data.matching import match_columns
from zoo.data.schema import Schema
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, listed
from zoo.io.cells import find_column, find_columns, printable
from zoo.io.table import Table
from zoo.io.time_parts import find_parts, with_parts
from zoo.io.times import Times, read_times, time_column
from zoo.series.calendar import Calendar
from zoo.series.clocks import follows_local_clock
from zoo.series.history import Series
from zoo.series.layout import Layout, number_series
from zoo.series.seasons import found_seasons, stated_seasons
from zoo.settings import Data

UNREAD = "a forecast with no training reads no covariates"


@dataclass
class Reading:
    """The series of a table, and what was made of its columns."""

    schema: Schema  # its inputs are the covariates
    layout: Layout
    series: list[Series]  # in the order of their names
    seasons: list[float]  # in steps, shortest first. A series may be too short to show them
    notes: list[str]  # for the user, on what was assumed or not used. `gap_notes` gives those on gaps
    left_out: dict[str, str]  # the reason, by column


def read_series(
    table: Table, data: Data, *, infer_columns: bool = False, source: tuple[Schema, Layout] | None = None
) -> Reading:
    """Read the series of a table.

    Args:
        table: The user's table.
        data: The `data` settings. The column of times is searched for if they name none.
        infer_columns: Whether the target and the column that tells series apart are searched for too. This
            is for a forecast with no training, so a season is also searched for in all of each series.
        source: The schema and the layout of the source model when fine-tuning. Its calendar is kept.
    """
    data = replace(data, kind="series")
    table, time = _with_time_column(table, data)
    id = data.id and find_columns("data.id", data.id, table.columns)[0]
    known_schema, known = source or (None, Layout(None, None, None, Calendar(), gaps=None))
    times, parts = _read_times(table, data, time, id, known) if time else (None, {})
    reserved = {time: "holds the times"} | dict.fromkeys(parts.values(), "holds a part of the times")
    if infer_columns:
        id = id or (_id_column(table, data, times, [*reserved]) if times else None)
        data = replace(data, target=data.target or _target_column(table, data, [*reserved, id]))
    features = find_columns("data.features", data.features, table.columns)
    reserved = {name: part for name, part in reserved.items() if name == time or name not in features}
    reserved[id] = "tells the series apart"
    if infer_columns:
        reserved |= dict.fromkeys(_unassigned(table, data, [*reserved]), UNREAD)
    inference = infer_schema(table, data, reserved, known_schema)
    schema = inference.schema
    refuse_totals_row(table, schema, id)

    gaps, aggregate = data.gaps or known.gaps, data.aggregate or known.aggregate
    layout = replace(known, time=time, id=id, aggregate=aggregate, parts=parts, gaps=gaps)
    if source:
        layout = layout.updated(table) if time else layout
    else:
        values = schema.targets[0].read(table, schema.targets[0].name)
        _narrow_ranges(schema, table, ~np.isnan(values))
        if times:
            is_local = times.offsets is not None and follows_local_clock(
                times, values, number_series(table, id)[0]
            )
            layout.calendar, layout.date_format = Calendar.of(times, is_local), times.date_format
    seasons = stated_seasons(data, layout.calendar)
    layout.screen = None if data.wild_cells == "keep" or (source and known.screen is None) else seasons or []
    all_series, notes = layout.read(table, schema, times)
    layout.gaps = gaps or "missing"
    if seasons is None:
        # A default backtest never scores the first half.
        seasons = found_seasons(all_series, share=1 if infer_columns else 0.5)
        if layout.screen is not None:
            layout.screen = seasons
            all_series = [replace(series, screen=seasons) for series in all_series]
    notes = inference.notes + notes + layout.wild_notes(all_series, schema)
    left_out = {
        name: reason for name, reason in inference.left_out.items() if reserved.get(name, UNREAD) == UNREAD
    }
    return Reading(schema, layout, all_series, seasons, notes, left_out)


def _with_time_column(table: Table, data: Data) -> tuple[Table, str | None]:
    """Return the table and its column of times. If it has none, the dates of a frame's index become one."""
    dated = table.with_dated_index(data.time)
    names_index = any(name and not find_column(name, table.columns) for name in (data.time, data.id))
    if not names_index and ((time := time_column(table, data)) or dated is table):
        return table, time
    return dated, time_column(dated, data)


def _read_times(
    table: Table, data: Data, time: str, id: str | None, known: Layout
) -> tuple[Times, dict[str, str]]:
    """Return the times, and the other columns that were needed to tell them apart, such as a month."""
    times = read_times(table, time, known.date_format, known.calendar.spelling if known.time else None)
    parts = find_parts(times, _unassigned(table, replace(data, features=[]), [time, id]))
    repeats = bool(parts) and not data.aggregate and table.frame.duplicated([time, id or time]).any()
    return (with_parts(times, table, parts), parts) if parts and (repeats or known.parts) else (times, {})


def _narrow_ranges(schema: Schema, table: Table, has_target: np.ndarray) -> None:
    """Keep the covariates of the steps ahead out of the training ranges, so that far ones are noticed."""
    columns = [column for column in schema.inputs if column.kind == "number"]
    names = match_columns(columns, table)
    for column in columns:
        values = column.read(table, names[column.name])[has_target]
        if not np.isnan(values).all():
            column.low, column.high = float(np.nanmin(values)), float(np.nanmax(values))


def _unassigned(table: Table, data: Data, taken: list[str | None]) -> list[str]:
    """Return the columns that are not `taken`, and that no setting gives a part."""
    for key in ("target", "features", "drop"):
        taken = taken + find_columns(f"data.{key}", getattr(data, key) or [], table.columns)
    return [name for name in table.columns if name not in taken]


def _id_column(table: Table, data: Data, times: Times, taken: list[str | None]) -> str | None:
    """Return the column that tells apart the rows of one time, if times repeat and one does.

    Where several do, it is the one with the fewest values, since a measurement may differ by chance.
    """
    instants, distinct = pd.factorize(times.at_offset(0))
    if data.aggregate or len(distinct) == len(table):
        return None
    counts, others = {}, _unassigned(table, data, taken)
    for name in others:
        numbers, values = pd.factorize(printable(table.frame[name]), use_na_sentinel=False)
        if 2 * len(values) <= len(table) and pd.Index(numbers * len(distinct) + instants).is_unique:
            counts[name] = len(values)
    return min(counts, key=counts.__getitem__) if counts and (data.target or len(others) > 1) else None


def _target_column(table: Table, data: Data, taken: list[str | None]) -> str:
    """Return the only column of numbers that has no other part."""
    others = _unassigned(table, data, taken)
    others = [
        name for name in others if not (IDENTIFIER.search(name) or ROW_NUMBERS.fullmatch(name))
    ] or others
    candidates = list(filter(ColumnTyper(table, data).holds_numbers, others))
    if len(candidates) != 1:
        choices = listed(candidates or table.columns, 25)
        raise ZooError(f"Name the column to forecast with data.target: {choices}.")
    return candidates[0]
