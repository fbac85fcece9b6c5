"""Reading dates as people write them. The order of day and month is never guessed."""

import datetime
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from zoo.errors import ZooError
from zoo.io.cells import MISSING_NUMBER, arrow_text, as_text, describe_cell, typed_cells
from zoo.settings import FileFormat

_TIME = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"[12]\d{3}"
_YEAR_FIRST = rf"{_YEAR}(?:[-/.]\d{{1,2}}[-/.]\d{{1,2}}|[-/](?:0[1-9]|1[0-2]))"
_DAY_AND_MONTH = r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?"  # in either order
_YEAR_LAST = rf"{_DAY_AND_MONTH}(?:{_YEAR}|\d\d)"
_NAMED = rf"(?:[a-z]+,? )?(?:{_DAY}[-. ]*{_MONTH}|{_MONTH} {_DAY})[-, ]+(?:{_YEAR}|\d\d)|{_MONTH}[- ]{_YEAR}"
_SHORT_MONTH = rf"({_MONTH})-(\d\d)"  # a spreadsheet's usual way to show a month
DATE = rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_SHORT_MONTH}|(?:0[1-9]|1[0-2])/{_YEAR}){_TIME}"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|([-+])(\d\d):?(\d\d))$"
_OTHER_OFFSET = r":\d\d(?:\.\d+)?(?: ?[AP]M)? ?(?:[-+]\d\d(?::?\d\d)?|Z|UTC|GMT)$"  # `_parse` gives UTC
_PLAIN = rf"^{_YEAR}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?$"
_PLAIN_YEAR_LAST = rf"^(\d\d)[-/.](\d\d)[-/.]({_YEAR})"
_COMPACT_MONTH = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])"
_COMPACT = rf"{_COMPACT_MONTH}(?:0[1-9]|[12]\d|3[01])(?:[T ]?(?:[01]\d|2[0-3])(?:[0-5]\d){{1,2}}Z?)?"
# "mixed" reads nearly anything, but takes a hundred times as long as the others.
YEAR_FIRST_FORMATS = ("ISO8601", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "mixed")
ORDERS = ("day_first", "month_first")
FIRST_YEAR, LAST_YEAR = 1970, 2039  # what a year of two digits is taken to lie between

# The cycles that a date is turned into, with their lengths in days.
CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}


def looks_like_dates(column: pd.Series, date_format: str | None) -> bool:
    """Return whether most of the column's first values are dates, in a common format or in `date_format`."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    has_pattern = date_format and date_format not in ORDERS
    if column.dtype.kind in "iuf" and not has_pattern:
        return False
    sample = as_text(column.dropna().head(2000))
    matches = sample.str.fullmatch(DATE, case=False)
    if has_pattern:
        matches |= _parse(sample, format=date_format).notna()
    return bool(len(sample) and matches.mean() > 0.5)


def compact_format(text: pd.Series) -> str | None:
    """Return the strftime pattern of cells that are dates without separators, such as 20230812 or 202308.

    Few numbers of that length are valid dates, so several different ones do not all fit by chance.
    """
    sample = text.head(2000)
    for regex, pattern, fewest in ((_COMPACT, "%Y%m%d", 3), (_COMPACT_MONTH, "%Y%m", 6)):
        fits = sample.str.fullmatch(regex)
        if fits.mean() > 0.9 and text.nunique() >= fewest:
            return pattern
    return None


def order_of_months(text: pd.Series) -> str | None:
    """Return the one of `ORDERS` in which dates such as 01/02/2020 are one day of each month, for years.

    In the other order they would be the first days of one month in each year, which no series is.
    """
    parts = text.str.extract(r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d+)").dropna().astype(int)
    first, second, years = parts.nunique() > 1
    return ORDERS[int(first)] if years and first != second else None


def read_dates(
    column: pd.Series, file_format: FileFormat, training_format: str | None = None
) -> tuple[np.ndarray, str | None]:
    """Parse a column of dates.

    Args:
        column: The cells, as text or as datetimes.
        file_format: Its `date_format` is the user's choice: one of `ORDERS`, or a strftime pattern.
        training_format: The date format of the training file, which settles what the cells leave open.

    Returns:
        The days since 1970 for each row, NaN where the cell is missing; and the pattern or the order of day
            and month that was used, or None if none was needed.
    """
    date_format = file_format.date_format
    known_format = date_format or training_format
    pattern = None if known_format in ORDERS else known_format
    if not (pattern or file_format.missing_values) and (plain := _plain_dates(column, known_format)):
        return plain
    text = as_text(column, file_format.missing_values)
    text = text[~text.str.lower().isin(MISSING_NUMBER)]
    # A clock time is taken as written. `minutes_to_offset` brings the times of several zones to one clock.
    text = text.str.replace(OFFSET, r"\1", regex=True)
    typed_rows = (
        text.index if column.dtype.kind == "M" else typed_cells(column, text.index, datetime.date).index
    )
    is_typed = text.index.isin(typed_rows)
    typed, text = _parse(text[is_typed], format="ISO8601"), text[~is_typed]
    dates = _parse(text, format=pattern or "ISO8601")
    if not pattern:
        dates = dates.where(text.str.fullmatch(DATE, case=False))
    elif pattern == "%Y%m%d":
        dates = dates.where(text.str.len() == 8)  # or 202311 would be the first of January
    if dates.notna().all() and "%y" not in (pattern or ""):  # the rest is slow
        return as_days(pd.concat([typed, dates]), column.index), pattern
    if len(compact := text[dates.isna() & text.str.fullmatch(_COMPACT)]):
        digits = compact.str.replace(r"\D", "", regex=True).str.ljust(14, "0")
        dates = dates.fillna(_parse(digits, format="%Y%m%d%H%M%S"))
    unparsed = text[dates.isna() & text.str.fullmatch(DATE, case=False)]

    year_last = unparsed[unparsed.str.match(_YEAR_LAST + r"(?:\D|$)")]
    order = _day_month_order(column, year_last, date_format, training_format) if len(year_last) else None
    dates = dates.fillna(_parse_any(_year_first(year_last, order)))
    if len(year_last) < len(unparsed):
        with_month_names = _add_day_to_months(column, unparsed.drop(year_last.index))
        dates = dates.fillna(_parse_any(with_month_names, ["mixed"]))
    if dates.isna().any():
        raise ZooError(
            f"{describe_cell(column, dates.index[dates.isna()][0])}, which is not a date. Correct the cell, "
            "give data.date_format, or leave the column out with data.drop."
        )

    may_lack_century = text if "%y" in (pattern or "") else unparsed
    short_year_rows = may_lack_century.index[~may_lack_century.str.contains(rf"^[^:]*\b{_YEAR}\b")]
    if len(short_year_rows):
        dates.update(_resolve_century(column, dates.loc[short_year_rows], file_format.first_year))
    return as_days(pd.concat([typed, dates]), column.index), pattern or order


def _plain_dates(column: pd.Series, order: str | None) -> tuple[np.ndarray, str | None] | None:
    """Return what `read_dates` does for a column with no time zone that is typed or like 2024-12-31 23:59.

    If the `order` of day and month is known, the year may also come last. Any other column gives None.
    """
    if pd.api.types.is_datetime64_dtype(column.dtype):
        return _days(column.to_numpy()), None
    if isinstance(column.dtype, pd.StringDtype):
        written = arrow_text(column)
        cells = written = pc.if_else(pc.equal(written, ""), None, written)
        if order:
            cells = pc.replace_substring_regex(written, _PLAIN_YEAR_LAST, _to_year_first(order))
        if not pc.match_substring_regex(cells, _PLAIN).false_count:
            with suppress(pa.ArrowInvalid):  # such as 30 February, whose row is named later
                dates = cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
                return _days(dates), None if cells.equals(written) else order
    return None


def as_days(dates: pd.Series, rows: pd.Index) -> np.ndarray:
    """Return the days since 1970 for each of `rows`, with NaN for a row that has no date."""
    return _days(dates.reindex(rows).to_numpy())


def _days(dates: np.ndarray) -> np.ndarray:
    return (dates.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def utc_offsets(column: pd.Series) -> np.ndarray:
    """Return how many minutes ahead of UTC each cell is as `read_dates` gives it; NaN if it does not say."""
    text = as_text(column)
    text = text[text.str.contains(_OTHER_OFFSET)]
    if text.empty:
        return np.full(len(column), np.nan)
    _, sign, hours, minutes = (part for _, part in text.str.extract(OFFSET).items())
    magnitude = (60 * hours.astype(float) + minutes.astype(float)).fillna(0)
    return magnitude.mask(sign == "-", -magnitude).reindex(column.index).to_numpy(dtype=float)


def usual_offset(column: pd.Series) -> int | None:
    """Return the commonest offset from UTC among the cells, in minutes, or None if none states one."""
    commonest = pd.Series(utc_offsets(column)).mode()
    return int(commonest[0]) if len(commonest) else None


def minutes_to_offset(column: pd.Series, offset: int | None) -> np.ndarray:
    """Return the minutes to add to each cell's time, to get that of a clock `offset` minutes ahead of UTC.

    A cell that states no offset is taken to be on that clock already. With no `offset`, nothing is moved.
    """
    return np.zeros(len(column)) if offset is None else np.nan_to_num(offset - utc_offsets(column))


def date_features(days: np.ndarray, cycles: Iterable[str]) -> list[np.ndarray]:
    """Return the features of dates: the days, then the sine and cosine of their phase in each cycle."""
    angles = [2 * np.pi * (days / CYCLES[cycle] % 1) for cycle in cycles]
    return [days, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))]


def visible_cycles(days: np.ndarray) -> list[str]:
    """Return the names of the `CYCLES` that the dates span and are spaced finely enough to show."""
    distinct = np.unique(days[~np.isnan(days)])
    span = np.ptp(distinct)
    step = np.diff(distinct).min()
    return [cycle for cycle, length in CYCLES.items() if span >= 0.9 * length and step < length / 2]


def _parse(text: pd.Series, **options: object) -> pd.Series:
    """Call `pd.to_datetime` quietly. The result has no time zone, and is NaT where the text is no date."""
    if text.empty:
        return pd.Series(np.empty(0, "M8[us]"), text.index)
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(text.to_numpy(), errors="coerce", utc=True, **options)
    return pd.Series(dates.tz_localize(None).as_unit("us"), text.index)


def _parse_any(text: pd.Series, formats: Iterable[str] = YEAR_FIRST_FORMATS) -> pd.Series:
    """Parse each different cell once, by the first of the formats that fits it."""
    places, cells = pd.factorize(text)
    dates = np.full(len(cells), "NaT", "M8[us]")
    for date_format in formats:
        if (is_left := np.isnat(dates)).any():
            dates[is_left] = _parse(cells[is_left].to_series(), format=date_format).to_numpy()
    return pd.Series(dates[places], text.index)


def _year_first(text: pd.Series, order: str | None) -> pd.Series:
    """Rewrite 31/12/24 as 2024-12-31. `_resolve_century` later corrects a century that is added here."""
    text = text.str.replace(rf"^{_DAY_AND_MONTH}(\d+)", _to_year_first(order), regex=True)
    return text.str.replace(r"^(\d\d-)", r"20\1", regex=True)


def _to_year_first(order: str | None) -> str:
    """Return the replacement that puts the three groups of a date in that order as year, month and day."""
    return r"\3-\2-\1" if order == "day_first" else r"\3-\1-\2"


def _add_day_to_months(column: pd.Series, text: pd.Series) -> pd.Series:
    """Rewrite months such as "Dec-18" as "1 Dec 18", and leave other text as it is.

    If the numbers mostly change within one month, they may be days and not years, so the column is refused.
    """
    month, year = (part for _, part in text.str.extract(f"^{_SHORT_MONTH}$", flags=re.I).dropna().items())
    if len(month) > 2 and ((month == month.shift()) & (year != year.shift())).mean() > 0.5:
        raise ZooError(
            f"{describe_cell(column, month.index[0])}, which may be a day with no year. Add the years or, if "
            "it is a month and its year, set data.date_format=%b-%y."
        )
    return ("1 " + month + " " + year).reindex(text.index).fillna(text)


def _resolve_century(column: pd.Series, dates: pd.Series, first_year: int | None) -> pd.Series:
    """Move dates whose year had two digits into the hundred years that start at `first_year`.

    Without a `first_year`, a date that does not fit between `FIRST_YEAR` and `LAST_YEAR` is refused.
    """
    earliest = first_year or FIRST_YEAR
    years = earliest + (dates.dt.year - earliest) % 100
    if not first_year and (years > LAST_YEAR).any():
        row = years.index[years > LAST_YEAR][0]
        year = years[row]
        raise ZooError(
            f"{describe_cell(column, row)}, which may be in {year - 100} or {year}. Write the years in full, "
            "or give the earliest that can occur, as in data.first_year=1930."
        )
    shifts = years - dates.dt.year
    return pd.concat([group + pd.DateOffset(years=int(shift)) for shift, group in dates.groupby(shifts)])


def _day_month_order(
    column: pd.Series, text: pd.Series, given: str | None, training_format: str | None
) -> str:
    """Return which of `ORDERS` dates such as 01/02/2024 are in.

    The user's `given` order is checked against the cells. Otherwise the cells decide, and then the training
    file's `training_format` order. Dates that are still ambiguous are refused.
    """
    first, second = (
        text.str.replace(f"^{_DAY_AND_MONTH}.*", x, regex=True).astype(int) for x in (r"\1", r"\2")
    )
    rows_against = {"day_first": text.index[second > 12], "month_first": text.index[first > 12]}
    possible = [order for order in ([given] if given in ORDERS else ORDERS) if rows_against[order].empty]
    if not possible:
        order = given if given in ORDERS else min(ORDERS, key=lambda order: len(rows_against[order]))
        raise ZooError(f"{describe_cell(column, rows_against[order][0])}, but its dates are read as {order}.")
    if len(possible) == 1 or (first == second).all():
        return possible[0]
    if training_format in possible:
        return training_format
    raise ZooError(
        f"{describe_cell(column, text.index[first != second][0])}, and all its dates can be read day first "
        "or month first. Set data.date_format=day_first or data.date_format=month_first."
    )
