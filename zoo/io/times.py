"""Finding and reading the column that puts rows in order: dates, quarters, weeks or plain numbers."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.errors import ZooError, listed
from zoo.io.cells import as_text, describe_cell, find_columns, match_key
from zoo.io.dates import as_days, looks_like_dates, order_of_months, utc_offsets
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.io.zones import offsets_of, to_days, zone_name, zone_with
from zoo.settings import Data

NAMES = {"time", "t", "date", "year", "period", "step"}
YEAR_NAMES = {"yr", "jahr", "année", "annee", "año", "ano", "anno", "jaar"}
PERIODS = r"(?i)(year[ _-]?)?(day|week|month|quarter)"  # these may also name a place in a cycle
QUARTER = r"(?i)^(?:([12]\d{3})[-/ ]?Q([1-4])|(?=\d?Q)Q?([1-4])Q?[-/ ]?([12]\d{3}))$"
MONTH_ONLY = r"(?i)[12]\d{3}[-/]\d\d|\d\d/[12]\d{3}|[a-z]+\.?[- ]\d+"
# A spreadsheet's date that has lost its format shows as a serial number: its days since 1900.
DATE_NAME = r"(?i)date|week|month"  # whole numbers are serial numbers only under such a name
SERIALS = (20_000, 70_000)  # the years 1954 to 2091
SERIAL_OF_1970 = 25_569
YEARS, UNIX_TIMES = (1700, 2100), (1e8, 5e18)  # the latter in seconds, or down to nanoseconds
CAPITAL_MONTH = "%^b"  # in a spelling: JAN


class _CompactFormat(NamedTuple):
    """A way to write dates, such as 202403, that counts as a date only in the time column."""

    regex: str
    date_format: str
    suffix: str = ""  # completes the text to a date: a week needs a weekday
    suffix_format: str = ""


COMPACT = [
    _CompactFormat(r"[12]\d{3}-W\d\d", "%G-W%V", "-1", "-%u"),
    _CompactFormat(r"[12]\d{3}M\d\d?", "%YM%m"),
    _CompactFormat(r"[12]\d{3}m\d\d?", "%Ym%m"),
    _CompactFormat(r"[12]\d{3}-M\d\d?", "%Y-M%m"),
    *(
        _CompactFormat(rf"[12]\d{{3}}{gap}{letters}", f"%Y{gap}{month}")
        for gap in (" ", "-", "")
        for letters, month in (("[A-Z]{3}", CAPITAL_MONTH), ("[A-Za-z]{3}", "%b"), ("[A-Za-z]{3,9}", "%B"))
    ),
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
    zone: str | None = None  # the cells' time zone, or one whose clocks change as their offsets do

    def take(self, rows: np.ndarray) -> "Times":
        """Return the times of some rows, given by position or by a mask."""
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, column=self.column.iloc[rows], values=self.values[rows], offsets=offsets)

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
    A series may also have evenly spaced years or Unix times under any name. Several candidates are refused.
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
    if not candidates and data.kind == "series" and (data.target or len(unassigned) > 1):
        counters = {name: counts for name in unassigned if (counts := _counts(table, name)) is not None}
        candidates = [name for name, counts in counters.items() if _count_time(name, counts)]
        candidates = candidates or [name for name in unassigned if match_key(name) in YEAR_NAMES]
        for name in [] if candidates else unassigned:
            is_out_of_order = (
                data.target and name in counters and np.mean(np.diff(counters[name]) < 0) > 1 / 3
            )
            if (is_out_of_order or _may_label_times(table, name)) and _never_repeats(table, name, data):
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
    table: Table, name: str, training_format: str | None = None, training_spelling: str | None = None
) -> Times:
    """Parse the column `name` as times. Every row must have one.

    `training_format` and `training_spelling` are the `date_format` and `spelling` of the training file.
    """
    column = table.frame[name]
    if column.dtype.kind == "M" and not table.file_format.missing_values:
        dates = pd.DatetimeIndex(column)
        days, offsets = to_days(dates), offsets_of(dates) if dates.tz else None
        times = Times(column, days, _iso_pattern(days), offsets=offsets)
    else:
        distinct, places = table.distinct(name)
        times = replace(
            _parse(distinct, name, training_format, training_spelling).take(places), column=column
        )
    if np.isnan(times.values).any():
        row = column.index[np.isnan(times.values)][0]
        raise ZooError(
            f"Row {row} of {table.name} has no time in column {name!r}. Fill it in, or remove the row."
        )
    if times.offsets is not None:
        times.zone = zone_name(pd.DatetimeIndex(column)) if column.dtype.kind == "M" else None
        times.zone = times.zone or zone_with(times.values, times.offsets)
    return times


def _parse(table: Table, name: str, training_format: str | None, training_spelling: str | None) -> Times:
    column, text = table.frame[name], table.text(name)
    if periods := _read_period_dates(text, training_spelling):
        dates, pattern = periods
        return Times(column, as_days(dates, column.index), pattern)
    date_format = table.file_format.date_format or training_format
    if not _holds_numbers(table, name) or (
        (date_format or not is_numeric(column)) and looks_like_dates(column, date_format)
    ):
        days, date_format = table.dates(name, training_format or order_of_months(text))
        pattern = "%Y-%m" if text.str.fullmatch(MONTH_ONLY).all() else _iso_pattern(days)
        offsets = utc_offsets(column)
        return Times(column, days, pattern, date_format, None if np.isnan(offsets).any() else offsets)
    values, _ = table.numbers(name)
    if training_spelling != "" and _are_serials(name, values):
        days = (86_400 * (values - SERIAL_OF_1970)).round() / 86_400
        return Times(column, days, _iso_pattern(days))
    return Times(column, values)


def _are_serials(name: str, values: np.ndarray) -> bool:
    """Return whether the numbers are a spreadsheet's dates, by their name or by fractions such as 1/24."""
    on_minutes, are_round = (np.abs(x - x.round()).max() < 0.01 for x in (24 * 60 * values, 1000 * values))
    is_in_range = SERIALS[0] < np.nanmin(values) and np.nanmax(values) < SERIALS[1]
    return bool(is_in_range and (re.search(DATE_NAME, name) or (on_minutes and not are_round)))


def _iso_pattern(days: np.ndarray) -> str:
    """Return the strftime pattern for these days, which includes the time of day if any has one."""
    return "%Y-%m-%d %H:%M:%S" if (days % 1 > 0).any() else "%Y-%m-%d"


def _never_repeats(table: Table, name: str, data: Data) -> bool:
    """Return whether each row of a series has a value of its own, and none is a fraction, as with times."""
    ids, text = find_columns("data.id", data.id or [], table.columns), table.text(name)
    is_measured = text.str.fullmatch(r"-?\d+[.,]\d+").any()
    return len(text) == len(table) and not is_measured and not table.frame.duplicated([*ids, name]).any()


def _counts(table: Table, name: str) -> np.ndarray | None:
    """Return the column's numbers if they are evenly spaced, and are distinct or mostly go step by step."""
    try:
        values = table.numbers(name)[0]
    except ZooError:
        return None
    gaps = np.diff(np.unique(values))
    if len(gaps) < 5 or np.isnan(values).any():
        return None
    step = np.median(gaps)
    is_orderly = len(gaps) + 1 == len(values) or np.mean(np.abs(np.diff(values)) < 1.5 * step) > 0.6
    is_even = np.mean(np.abs(gaps - step) <= (0.02 if step % 1 else 0) * step) > 0.5
    return values if is_orderly and is_even else None


def _count_time(name: str, counts: np.ndarray) -> bool:
    """Return whether evenly spaced numbers are years, Unix times or a spreadsheet's dates."""
    is_in_range = any(low <= counts.min() and counts.max() <= high for low, high in (YEARS, UNIX_TIMES))
    return is_in_range or _are_serials(name, counts)


def _may_label_times(table: Table, name: str) -> bool:
    """Return whether every cell is a short text with a digit, as a time in an unknown format would be."""
    if _holds_numbers(table, name):
        return False
    text = table.text(name)
    return text.str.contains(r"\d").all() and text.str.len().max() <= 30


def _holds_numbers(table: Table, name: str) -> bool:
    return is_numeric(table.frame[name]) or 2 * len(table.number_cells(name).non_numbers) < len(table)


def _holds_dates(table: Table, name: str) -> bool:
    column = table.frame[name]
    if is_numeric(column) or column.dtype.kind == "M":
        return column.dtype.kind == "M"
    text = as_text(column.dropna().head(200), table.file_format.missing_values)
    if not table.file_format.date_format and not text.str.contains(r"\d.*\d").any():
        return False
    periods = _read_period_dates(text)
    # Digits alone could be any number, and 2020 ABC any label.
    is_periods = periods is not None and not text.str.isdigit().all() and periods[0].notna().mean() > 0.5
    return is_periods or looks_like_dates(column, table.file_format.date_format)


def _read_period_dates(text: pd.Series, training_format: str | None = None) -> tuple[pd.Series, str] | None:
    """Parse quarters, or dates in a `COMPACT` format, of which `training_format` is tried first.

    Return the dates and their spelling, or None if the text is neither.
    """
    if text.empty:
        return None
    if re.match(QUARTER, text.iloc[0]):
        parts = text.str.extract(QUARTER).astype(float)
        year, quarter = parts[0].fillna(parts[3]), parts[1].fillna(parts[2])
        return pd.to_datetime(pd.DataFrame({"year": year, "month": 3 * quarter - 2, "day": 1})), "quarter"
    usual_first = sorted(COMPACT, key=lambda compact: compact.date_format != training_format)
    for regex, date_format, suffix, suffix_format in usual_first:
        if re.fullmatch(regex, text.iloc[0]) and text.str.fullmatch(regex).all():
            pattern = date_format.replace(CAPITAL_MONTH, "%b") + suffix_format
            return pd.to_datetime(text + suffix, format=pattern, errors="coerce"), date_format
    return None
