"""The column that puts rows in order: dates, quarters, weeks, or plain numbers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.cells import find_columns, spelling
from zoo.data.dates import looks_like_dates
from zoo.data.numbers import is_numeric
from zoo.data.table import Table
from zoo.errors import ZooError, listed
from zoo.settings import Data

NAMES = {"time", "t", "date", "year", "period", "step"}
QUARTER = r"(?i)^(?:([12]\d{3})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?([12]\d{3}))$"
MONTH_ONLY = r"(?i)[12]\d{3}[-/]\d\d|\d\d/[12]\d{3}|[a-z]+\.?[- ]\d+"
# A spreadsheet's date that has lost its format is its days since 1900. These are 1954 to 2091.
DATE_NAME, SERIALS, SERIAL_OF_1970 = r"(?i)date|week|month", (20_000, 70_000), 25_569
# What is no date in a table's other columns: its pattern, what completes it, and the formats of those two.
COMPACT = [
    (r"[12]\d{3}-W\d\d", "-1", "%G-W%V", "-%u"),
    (r"(19|20)\d\d(0[1-9]|1[0-2])", "", "%Y%m", ""),
    (r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", "", "%Y%m%d", ""),
]


@dataclass
class Times:
    column: pd.Series
    values: np.ndarray  # numbers, or days since 1970
    spelling: str = ""  # how to write more such dates: a strftime pattern or "quarter"; none for numbers
    date_format: str | None = None  # what settled day and month, if anything had to


def time_column(table: Table, data: Data) -> str | None:
    """The column that the user names or else the only one that holds times: rows may come in any order."""
    if data.time:
        return find_columns("data.time", data.time, table.columns)[0]
    given = [(key, getattr(data, key) or []) for key in ("target", "features", "drop", "id")]
    taken = {name for key, names in given for name in find_columns(f"data.{key}", names, table.columns)}
    free = [name for name in table.columns if name not in taken]
    found = [name for name in free if _holds_dates(table, name)]
    found = found or [name for name in free if spelling(name) in NAMES]
    if len(found) > 1:
        raise ZooError(f"{listed(found)} could each give the order of the rows. Choose one with data.time.")
    return found[0] if found else None


def read_times(table: Table, name: str, usual: str | None = None) -> Times:
    """`usual` is the training file's date format."""
    column, text = table.frame[name], table.text(name)
    if dates := _other_dates(text):
        days = (dates[0] - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        times = Times(column, days.reindex(column.index).to_numpy(dtype=float), dates[1])
    elif looks_like_dates(column, table.form.date_format or usual) or not _holds_numbers(table, name):
        days, date_format = table.dates(name, usual)
        has_clock = np.nanmax(days % 1, initial=0) > 0
        pattern = (
            "%Y-%m" if text.str.fullmatch(MONTH_ONLY).all() else "%Y-%m-%d" + " %H:%M:%S" * int(has_clock)
        )
        times = Times(column, days, pattern, date_format)
    else:
        times = Times(column, values := table.numbers(name)[0])
        if re.search(DATE_NAME, name) and SERIALS[0] < np.nanmin(values) and np.nanmax(values) < SERIALS[1]:
            times = Times(
                column, values - SERIAL_OF_1970, "%Y-%m-%d" + " %H:%M:%S" * bool((values % 1 > 0).any())
            )
    if np.isnan(times.values).any():
        row = column.index[np.isnan(times.values)][0]
        raise ZooError(
            f"Row {row} of {table.name} has no time in column {name!r}. Fill it in, or remove the row."
        )
    return times


def _holds_numbers(table: Table, name: str) -> bool:
    return is_numeric(table.frame[name]) or 2 * len(table.number_cells(name).odd) < len(table)


def _holds_dates(table: Table, name: str) -> bool:
    if is_numeric(table.frame[name]):
        return False
    dates = _other_dates(table.text(name).head(200))
    return looks_like_dates(table.frame[name], table.form.date_format) or bool(dates and "%m" not in dates[1])


def _other_dates(text: pd.Series) -> tuple[pd.Series, str] | None:
    if len(text) and text.head(1).str.match(QUARTER).all():
        parts = text.str.extract(QUARTER).astype(float)
        year, quarter = parts[0].fillna(parts[3]), parts[1].fillna(parts[2])
        return pd.to_datetime(pd.DataFrame({"year": year, "month": 3 * quarter - 2, "day": 1})), "quarter"
    for pattern, ending, form, ending_form in COMPACT:
        if len(text) and text.str.fullmatch(pattern).all():
            return pd.to_datetime(text + ending, format=form + ending_form, errors="coerce"), form
    return None
