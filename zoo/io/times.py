"""The column that puts rows in order: dates, quarters, weeks, or plain numbers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.errors import ZooError, listed
from zoo.io.cells import cell, find_columns, spelling
from zoo.io.dates import as_days, looks_like_dates, utc_offsets
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.settings import Data

NAMES = {"time", "t", "date", "year", "period", "step"}
PERIODS = r"(?i)(year[ _-]?)?(day|week|month|quarter)"  # these may also name a place in a cycle
QUARTER = r"(?i)^(?:([12]\d{3})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?([12]\d{3}))$"
MONTH_ONLY = r"(?i)[12]\d{3}[-/]\d\d|\d\d/[12]\d{3}|[a-z]+\.?[- ]\d+"
# A spreadsheet's date that has lost its format is its days since 1900. These are 1954 to 2091.
DATE_NAME, SERIALS, SERIAL_OF_1970 = r"(?i)date|week|month", (20_000, 70_000), 25_569
# What is no date in a table's other columns: its pattern, what completes it, and the formats of those two.
COMPACT = [
    (r"[12]\d{3}-W\d\d", "-1", "%G-W%V", "-%u"),
    (r"(19|20)\d\d(0[1-9]|1[0-2])", "", "%Y%m", ""),
    (r"(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])", "-1", "%G%V", "-%u"),
    (r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", "", "%Y%m%d", ""),
]


@dataclass
class Times:
    column: pd.Series
    values: np.ndarray  # numbers, or days since 1970
    spelling: str = ""  # how to write more such dates: a strftime pattern or "quarter"; none for numbers
    date_format: str | None = None  # what settled day and month, if anything had to
    offsets: np.ndarray | None = None  # from UTC, in minutes, if the cells give them

    def at_offset(self, minutes: float | None) -> np.ndarray:
        """As a clock at that offset from UTC shows them; as they were written, if either is unknown."""
        if minutes is None or self.offsets is None:
            return self.values
        return self.values + (minutes - self.offsets) / (24 * 60)


def time_column(table: Table, data: Data) -> str | None:
    """The column that the user names or else the only one that holds times: rows may come in any order."""
    if data.time:
        return find_columns("data.time", data.time, table.columns)[0]
    given = [(key, getattr(data, key) or []) for key in ("target", "features", "drop", "id")]
    taken = {name for key, names in given for name in find_columns(f"data.{key}", names, table.columns)}
    free = [name for name in table.columns if name not in taken]
    found = [name for name in free if _holds_dates(table, name)]
    found = found or [name for name in free if spelling(name) in NAMES]
    periods = [name for name in free if re.fullmatch(PERIODS, name)]
    found = found or [name for name in periods if _never_repeats(table, name, data)]
    if not found and data.kind == "series":
        for name in free:
            if _never_repeats(table, name, data) and _may_label_times(table, name):
                raise ZooError(
                    f"{cell(table.frame[name], table.frame.index[0])}, which may be a time. If so, set "
                    f"data.time and data.date_format. To take the rows as they stand, set data.drop={name}."
                )
    if len(found) > 1:
        raise ZooError(f"{listed(found)} could each give the order of the rows. Choose one with data.time.")
    return found[0] if found else None


def read_times(table: Table, name: str, usual: str | None = None, usual_spelling: str = "") -> Times:
    """`usual` is the training file's date format, and `usual_spelling` that of its `Times`."""
    column, text = table.frame[name], table.text(name)
    if dates := _other_dates(text, usual_spelling):
        times = Times(column, as_days(dates[0], column.index), dates[1])
    elif looks_like_dates(column, table.form.date_format or usual) or not _holds_numbers(table, name):
        days, date_format = table.dates(name, usual)
        pattern = "%Y-%m" if text.str.fullmatch(MONTH_ONLY).all() else _spelling_of(days)
        times = Times(column, days, pattern, date_format, utc_offsets(text))
    else:
        times = Times(column, values := table.numbers(name)[0])
        if re.search(DATE_NAME, name) and SERIALS[0] < np.nanmin(values) and np.nanmax(values) < SERIALS[1]:
            times = Times(column, values - SERIAL_OF_1970, _spelling_of(values))
    if np.isnan(times.values).any():
        row = column.index[np.isnan(times.values)][0]
        raise ZooError(
            f"Row {row} of {table.name} has no time in column {name!r}. Fill it in, or remove the row."
        )
    return times


def _spelling_of(days: np.ndarray) -> str:
    return "%Y-%m-%d %H:%M:%S" if (days % 1 > 0).any() else "%Y-%m-%d"


def _never_repeats(table: Table, name: str, data: Data) -> bool:
    """Within a series, and as a time would: whole steps, or text."""
    ids, text = find_columns("data.id", data.id or [], table.columns), table.text(name)
    is_measured = text.str.fullmatch(r"-?\d+[.,]\d+").any()
    return len(text) == len(table) and not is_measured and not table.frame.duplicated([*ids, name]).any()


def _may_label_times(table: Table, name: str) -> bool:
    text = table.text(name)
    return not _holds_numbers(table, name) and text.str.contains(r"\d").all() and text.str.len().max() <= 30


def _holds_numbers(table: Table, name: str) -> bool:
    return is_numeric(table.frame[name]) or 2 * len(table.number_cells(name).odd) < len(table)


def _holds_dates(table: Table, name: str) -> bool:
    if is_numeric(table.frame[name]):
        return False
    dates = _other_dates(table.text(name).head(200))
    is_plain = bool(dates and dates[1] in ("quarter", "%G-W%V"))  # digits alone could be any number
    return looks_like_dates(table.frame[name], table.form.date_format) or is_plain


def _other_dates(text: pd.Series, usual: str = "") -> tuple[pd.Series, str] | None:
    if len(text) and text.head(1).str.match(QUARTER).all():
        parts = text.str.extract(QUARTER).astype(float)
        year, quarter = parts[0].fillna(parts[3]), parts[1].fillna(parts[2])
        return pd.to_datetime(pd.DataFrame({"year": year, "month": 3 * quarter - 2, "day": 1})), "quarter"
    for pattern, ending, form, ending_form in sorted(COMPACT, key=lambda own: own[2] != usual):
        if len(text) and text.str.fullmatch(pattern).all():
            return pd.to_datetime(text + ending, format=form + ending_form, errors="coerce"), form
    return None
