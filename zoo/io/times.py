"""Finding and reading the column that puts rows in order: dates, quarters, weeks or plain numbers."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.errors import ZooError, listed
from zoo.io.cells import describe_cell, find_columns, match_key
from zoo.io.dates import as_days, looks_like_dates, utc_offsets
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.settings import Data

NAMES = {"time", "t", "date", "year", "period", "step"}
PERIODS = r"(?i)(year[ _-]?)?(day|week|month|quarter)"  # these may also name a place in a cycle
QUARTER = r"(?i)^(?:([12]\d{3})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?([12]\d{3}))$"
MONTH_ONLY = r"(?i)[12]\d{3}[-/]\d\d|\d\d/[12]\d{3}|[a-z]+\.?[- ]\d+"
# A spreadsheet's date that has lost its format shows as a serial number: its days since 1900.
DATE_NAME = r"(?i)date|week|month"  # only a column with such a name is taken to hold serial numbers
SERIALS = (20_000, 70_000)  # the years 1954 to 2091
SERIAL_OF_1970 = 25_569


class _CompactFormat(NamedTuple):
    """A way to write dates, such as 202403, that counts as a date only in the time column."""

    regex: str
    date_format: str
    suffix: str = ""  # completes the text to a date: a week needs a weekday
    suffix_format: str = ""


COMPACT = [
    _CompactFormat(r"[12]\d{3}-W\d\d", "%G-W%V", "-1", "-%u"),
    _CompactFormat(r"(19|20)\d\d(0[1-9]|1[0-2])", "%Y%m"),
    _CompactFormat(r"(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])", "%G%V", "-1", "-%u"),
    _CompactFormat(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", "%Y%m%d"),
]


@dataclass
class Times:
    """A time column, parsed into one number for each row."""

    column: pd.Series
    values: np.ndarray  # numbers, or days since 1970
    spelling: str = ""  # how to write more such dates: a strftime pattern or "quarter"; none for numbers
    date_format: str | None = None  # what settled day and month, if anything had to
    offsets: np.ndarray | None = None  # from UTC, in minutes, if the cells give them

    def at_offset(self, minutes: float | None) -> np.ndarray:
        """Return the times as a clock shows them that is `minutes` ahead of UTC.

        If `minutes` is None or the cells give no offsets, the times are returned as they were written.
        """
        if minutes is None or self.offsets is None:
            return self.values
        return self.values + (minutes - self.offsets) / (24 * 60)


def time_column(table: Table, data: Data) -> str | None:
    """Return the name of the column that orders the rows, or None if there is none.

    It is `data.time` if that is set. Otherwise it is searched for, because rows may come in any order: first
    a column of dates, then one with a name such as "time", then one such as "month" that never repeats.
    Several candidates are refused.
    """
    if data.time:
        return find_columns("data.time", data.time, table.columns)[0]
    given = [(key, getattr(data, key) or []) for key in ("target", "features", "drop", "id")]
    assigned = {name for key, names in given for name in find_columns(f"data.{key}", names, table.columns)}
    unassigned = [name for name in table.columns if name not in assigned]
    candidates = [name for name in unassigned if _holds_dates(table, name)]
    candidates = candidates or [name for name in unassigned if match_key(name) in NAMES]
    periods = [name for name in unassigned if re.fullmatch(PERIODS, name)]
    candidates = candidates or [name for name in periods if _never_repeats(table, name, data)]
    if not candidates and data.kind == "series":
        for name in unassigned:
            if _never_repeats(table, name, data) and _may_label_times(table, name):
                raise ZooError(
                    f"{describe_cell(table.frame[name], table.frame.index[0])}, which may be a time. If so, "
                    "set data.time and data.date_format. To take the rows as they stand, set "
                    f"data.drop={name}."
                )
    if len(candidates) > 1:
        raise ZooError(
            f"{listed(candidates)} could each give the order of the rows. Choose one with data.time."
        )
    return candidates[0] if candidates else None


def read_times(
    table: Table, name: str, training_format: str | None = None, training_spelling: str = ""
) -> Times:
    """Parse the column `name` as times. Every row must have one.

    `training_format` and `training_spelling` are the `date_format` and `spelling` of the training file.
    """
    column, text = table.frame[name], table.text(name)
    if periods := _read_period_dates(text, training_spelling):
        dates, pattern = periods
        times = Times(column, as_days(dates, column.index), pattern)
    elif looks_like_dates(column, table.file_format.date_format or training_format) or not _holds_numbers(
        table, name
    ):
        days, date_format = table.dates(name, training_format)
        pattern = "%Y-%m" if text.str.fullmatch(MONTH_ONLY).all() else _iso_pattern(days)
        offsets = utc_offsets(column)
        times = Times(column, days, pattern, date_format, None if np.isnan(offsets).any() else offsets)
    else:
        values, _ = table.numbers(name)
        times = Times(column, values)
        if re.search(DATE_NAME, name) and SERIALS[0] < np.nanmin(values) and np.nanmax(values) < SERIALS[1]:
            times = Times(column, values - SERIAL_OF_1970, _iso_pattern(values))
    if np.isnan(times.values).any():
        row = column.index[np.isnan(times.values)][0]
        raise ZooError(
            f"Row {row} of {table.name} has no time in column {name!r}. Fill it in, or remove the row."
        )
    return times


def _iso_pattern(days: np.ndarray) -> str:
    """Return the strftime pattern for these days, which includes the time of day if any has one."""
    return "%Y-%m-%d %H:%M:%S" if (days % 1 > 0).any() else "%Y-%m-%d"


def _never_repeats(table: Table, name: str, data: Data) -> bool:
    """Return whether each row of a series has a value of its own, and none is a fraction, as with times."""
    ids, text = find_columns("data.id", data.id or [], table.columns), table.text(name)
    is_measured = text.str.fullmatch(r"-?\d+[.,]\d+").any()
    return len(text) == len(table) and not is_measured and not table.frame.duplicated([*ids, name]).any()


def _may_label_times(table: Table, name: str) -> bool:
    """Return whether every cell is a short text with a digit, as a time in an unknown format would be."""
    text = table.text(name)
    return not _holds_numbers(table, name) and text.str.contains(r"\d").all() and text.str.len().max() <= 30


def _holds_numbers(table: Table, name: str) -> bool:
    return is_numeric(table.frame[name]) or 2 * len(table.number_cells(name).non_numbers) < len(table)


def _holds_dates(table: Table, name: str) -> bool:
    if is_numeric(table.frame[name]):
        return False
    periods = _read_period_dates(table.text(name).head(200))
    is_quarters_or_weeks = bool(
        periods and periods[1] in ("quarter", "%G-W%V")
    )  # digits alone could be any number
    return looks_like_dates(table.frame[name], table.file_format.date_format) or is_quarters_or_weeks


def _read_period_dates(text: pd.Series, training_format: str = "") -> tuple[pd.Series, str] | None:
    """Parse quarters, or dates in a `COMPACT` format, of which `training_format` is tried first.

    Return the dates and their spelling, or None if the text is neither.
    """
    if len(text) and text.head(1).str.match(QUARTER).all():
        parts = text.str.extract(QUARTER).astype(float)
        year, quarter = parts[0].fillna(parts[3]), parts[1].fillna(parts[2])
        return pd.to_datetime(pd.DataFrame({"year": year, "month": 3 * quarter - 2, "day": 1})), "quarter"
    usual_first = sorted(COMPACT, key=lambda compact: compact.date_format != training_format)
    for regex, date_format, suffix, suffix_format in usual_first:
        if len(text) and text.str.fullmatch(regex).all():
            dates = pd.to_datetime(text + suffix, format=date_format + suffix_format, errors="coerce")
            return dates, date_format
    return None
