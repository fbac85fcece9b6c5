"""Deciding which rows of a table belong together, from `data.id`, `data.time` and `eval.split` or unasked."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from zoo.data.column import Column
from zoo.data.inference import Inference
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError, listed
from zoo.io.cells import find_columns
from zoo.io.dates import looks_like_dates
from zoo.io.table import Table
from zoo.settings import Settings
from zoo.tables.drift import drifting_date
from zoo.tables.reader import TableReader, date_parts, row_times
from zoo.tables.subjects import find_subject

QUARTER = re.compile(r"\d{4}\W?Q[1-4]|Q[1-4]\W?\d{4}", re.IGNORECASE)


def choose_subject(settings: Settings, table: Table, inference: Inference, may_drop: bool) -> str | None:
    """Put the subject column into the schema, and take it out of the inputs. Return why it is one.

    It stays an input if `data.features` names it, or if the inputs are a source's and not ours to drop.
    """
    data, schema = settings.data, inference.schema
    if settings.eval.split not in ("auto", "group") or schema.subject:
        return None
    categories = [*find_columns("data.categorical", data.categorical, table.columns), *data.ordered]
    taken = {column.name for column in schema.targets} | set(categories) | inference.reserved
    if data.target:  # with no targets in the schema, it is a label all the same
        taken |= set(find_columns("data.target", data.target, table.columns))
    candidates = [name for name in table.columns if name not in taken]
    if not (subject := find_subject(table, schema, candidates)):
        return None
    schema.subject, evidence = subject
    is_number = any(column.name == schema.subject for column in schema.numeric)
    remedy = "eval.split=random" if is_number else f"data.categorical={schema.subject}"
    others = [column for column in schema.inputs if column.name != schema.subject]
    if (
        may_drop
        and others
        and schema.subject not in find_columns("data.features", data.features, table.columns)
    ):
        schema.inputs, inference.left_out[schema.subject] = others, "the subject"
    return f"{evidence}; if it is an ordinary input, set {remedy}"


def choose_time(
    settings: Settings, table: Table, schema: Schema, rows: Rows, positions: np.ndarray
) -> str | None:
    """Put the column that orders the rows into the schema, if they are to be scored in order. Return why."""
    split = settings.eval.split
    if split in ("random", "group"):
        return None
    if settings.data.time:
        schema.time = find_columns("data.time", settings.data.time, table.columns)[0]
        if all(column.name == schema.time for column in schema.inputs):
            raise ZooError(f"The only input is the time, {schema.time!r}. To forecast, add recipe=series.")
        return "data.time names it; to forecast, add recipe=series"
    dates = {name: days[positions] for name, days in _dates(table, schema).items()}
    if split == "time":
        if len(dates) > 1:
            raise ZooError(
                f"{listed(dates)} could each give the order of the rows. Choose one with data.time."
            )
        schema.time = next(iter(dates), TableReader.FILE_ORDER)
        return "eval.split=time"
    schema.time = drifting_date(schema, rows, dates, date_parts(schema))
    return schema.time and "the target drifts along it"


def _dates(table: Table, schema: Schema) -> dict[str, np.ndarray]:
    """Read each column of dates, also those that are no input."""
    kinds = {column.name: column.kind for column in [*schema.inputs, *schema.targets]}
    dates = {
        column.name: column.read(table, column.name) for column in schema.inputs if _is_time_stamp(column)
    }
    periods = [c.name for c in schema.categories if all(QUARTER.fullmatch(level) for level in c.levels)]
    periods += date_parts(schema)[:1]
    for name in table.columns:
        if (
            kinds.get(name) == "date"
            or name in periods
            or (name not in kinds and looks_like_dates(table.frame[name], table.file_format.date_format))
        ):
            with suppress(ZooError):  # a column that the user has dropped need not be readable
                dates[name] = row_times(table, replace(schema, time=name))
    return dates


def _is_time_stamp(column: Column) -> bool:
    """Tell Unix times and a spreadsheet's serial dates by the name, and a range within 1990 to 2040."""
    if column.kind != "number" or not re.search(r"time|date|epoch|unix|(^|_)(ts|at)$", column.name.lower()):
        return False
    ranges = [(6.3e8 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)] + [(32_874, 51_136)]
    return any(low < column.low <= column.high < high for low, high in ranges)
