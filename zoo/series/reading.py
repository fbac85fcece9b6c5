"""From a table to its series: which column is what, the calendar, the values and the seasons."""

from dataclasses import dataclass, replace

from zoo.data.column_types import ColumnTyper
from zoo.data.inference import infer_schema
from zoo.data.schema import Schema
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, listed
from zoo.io.cells import find_columns
from zoo.io.table import Table
from zoo.io.times import read_times, time_column
from zoo.series.calendar import Calendar
from zoo.series.history import Series
from zoo.series.layout import Layout
from zoo.series.seasons import seasons_of
from zoo.settings import Data


@dataclass
class Reading:
    """The series of a table, and what was made of its columns."""

    schema: Schema  # its inputs are the covariates
    layout: Layout
    series: list[Series]  # in the order of their names
    seasons: list[float]  # in steps, shortest first. A series may be too short to show them
    notes: list[str]  # for the user, on what was assumed or not used. `gap_notes` gives those on the values
    left_out: dict[str, str]  # the reason, by column


def read_series(
    table: Table, data: Data, *, infer_columns: bool = False, source: tuple[Schema, Layout] | None = None
) -> Reading:
    """Read the series of a table.

    Args:
        table: The user's table.
        data: The `data` settings. The column of times is searched for if they name none.
        infer_columns: Whether the target and the column that tells series apart are searched for too.
        source: The schema and the layout of the source model when fine-tuning. Its calendar is kept.
    """
    data = replace(data, kind="series")
    time, id = time_column(table, data), data.id and find_columns("data.id", data.id, table.columns)[0]
    if infer_columns:
        id = id or _id_column(table, data, time)
        data = replace(data, target=data.target or _target_column(table, data, [time, id]))
    reserved = {time: "holds the times", id: "tells the series apart"}
    inference = infer_schema(table, data, reserved, source[0] if source else None)
    schema = inference.schema
    refuse_totals_row(table, schema, id)
    if source:
        layout = replace(source[1], time=time, id=id, aggregate=data.aggregate or source[1].aggregate)
    elif time:
        times = read_times(table, time)
        layout = Layout(time, id, data.aggregate, Calendar.of(times), times.date_format)
    else:
        layout = Layout(time, id, data.aggregate, Calendar())
    all_series, notes = layout.read(table, schema)
    seasons = seasons_of(data, layout.calendar, max(all_series, key=len))
    left_out = {name: reason for name, reason in inference.left_out.items() if name not in reserved}
    return Reading(schema, layout, all_series, seasons, inference.notes + notes, left_out)


def _unassigned(table: Table, data: Data, taken: list[str | None]) -> list[str]:
    """Return the columns that are not `taken`, and that no setting gives a part."""
    for key in ("target", "features", "drop"):
        taken = taken + find_columns(f"data.{key}", getattr(data, key) or [], table.columns)
    return [name for name in table.columns if name not in taken]


def _id_column(table: Table, data: Data, time: str | None) -> str | None:
    """Return the column that tells apart the rows of one time, if times repeat and just one does."""
    if not time or data.aggregate or table.frame[time].is_unique:
        return None
    frame = table.frame
    candidates = [
        name
        for name in _unassigned(table, data, [time])
        if 2 * frame[name].nunique() <= len(frame) and not frame.duplicated([time, name]).any()
    ]
    return candidates[0] if len(candidates) == 1 else None


def _target_column(table: Table, data: Data, taken: list[str | None]) -> str:
    """Return the only column of numbers that has no other part."""
    others = _unassigned(table, data, taken)
    candidates = list(filter(ColumnTyper(table, data).holds_numbers, others))
    if len(candidates) != 1:
        choices = listed(candidates or table.columns, 25)
        raise ZooError(f"Name the column to forecast with data.target: {choices}.")
    return candidates[0]
