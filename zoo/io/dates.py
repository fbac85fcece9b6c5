"""Dates as people write them. Day and month are never swapped on a guess."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from zoo.errors import ZooError
from zoo.io.cells import MISSING_NUMBER, as_text, cell
from zoo.settings import FileFormat

_TIME = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"[12]\d{3}"
_YEAR_FIRST = rf"{_YEAR}(?:[-/.]\d{{1,2}}[-/.]\d{{1,2}}|[-/](?:0[1-9]|1[0-2]))"
_YEAR_LAST = rf"(\d{{1,2}})[-/.] ?(\d{{1,2}})[-/.] ?(?:{_YEAR}|\d\d)"
_NAMED = rf"(?:[a-z]+,? )?(?:{_DAY}[-. ]*{_MONTH}|{_MONTH} {_DAY})[-, ]+(?:{_YEAR}|\d\d)|{_MONTH}[- ]{_YEAR}"
_SHORT_MONTH = rf"({_MONTH})-(\d\d)"  # a spreadsheet's usual way to show a month
DATE = rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_SHORT_MONTH}|(?:0[1-9]|1[0-2])/{_YEAR}){_TIME}"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|([-+])(\d\d):?(\d\d))$"
ORDERS = ("day_first", "month_first")
FIRST_YEAR, LAST_YEAR = 1970, 2039  # what a year of two digits is taken to lie between

# The cycles that a date is turned into, with their lengths in days.
CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}


def looks_like_dates(column: pd.Series, date_format: str | None) -> bool:
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    sample = as_text(column.dropna().head(2000))
    matches = sample.str.fullmatch(DATE, case=False)
    if date_format and date_format not in ORDERS:
        matches |= _parse(sample, format=date_format).notna()
    return bool(len(sample) and matches.mean() > 0.5)


def read_dates(
    column: pd.Series, form: FileFormat, usual: str | None = None
) -> tuple[np.ndarray, str | None]:
    """Days since 1970 (NaN where missing), and the format that they were read in, if it mattered.

    The form's `date_format` is the user's word: one of ORDERS or a strftime pattern. `usual` is the training
    file's format, which settles what the cells leave open.
    """
    text, date_format = as_text(column, form.missing_values), form.date_format
    text = text[~text.str.lower().isin(MISSING_NUMBER)]
    # A clock time is taken as written: people's days follow the local clock, not UTC.
    text = text.str.replace(OFFSET, r"\1", regex=True)
    known = date_format or usual
    pattern = None if known in ORDERS else known
    dates = _parse(text, format=pattern or "ISO8601")
    if not pattern:
        dates = dates.where(text.str.fullmatch(DATE, case=False))
    rest = text[dates.isna() & text.str.fullmatch(DATE, case=False)]

    year_last = rest[rest.str.match(_YEAR_LAST + r"(?!\d)")]
    order = _order(column, year_last, date_format, usual) if len(year_last) else None
    dates = dates.fillna(_parse(year_last, format="mixed", dayfirst=order == "day_first"))
    named = _with_days(column, rest.drop(year_last.index))
    dates = dates.fillna(_parse(named, format="mixed"))
    if dates.isna().any():
        raise ZooError(
            f"{cell(column, dates.index[dates.isna()][0])}, which is not a date. Correct the cell, "
            "give data.date_format, or leave the column out with data.drop."
        )
    short = text if "%y" in (pattern or "") else rest
    short = short.index[~short.str.contains(rf"^[^:]*\b{_YEAR}\b")]
    if len(short):
        dates[short] = _in_century(column, dates[short], form.first_year)
    return as_days(dates, column.index), pattern or order


def as_days(dates: pd.Series, rows: pd.Index) -> np.ndarray:
    """Since 1970, for each of the rows; NaN for one that has no date."""
    return ((dates - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)).reindex(rows).to_numpy(dtype=float)


def utc_offsets(text: pd.Series) -> np.ndarray | None:
    """Each cell's, in minutes, if they all have one."""
    if text.empty or not re.search(OFFSET, text.iloc[0]):
        return None
    clock, sign, hours, minutes = (part for _, part in text.str.extract(OFFSET).items())
    size = (60 * hours.astype(float) + minutes.astype(float)).fillna(0).to_numpy()
    return np.where(sign == "-", -size, size) if clock.notna().all() else None


def date_features(days: np.ndarray, cycles: Iterable[str]) -> list[np.ndarray]:
    """The time itself, then the sine and cosine of its place in each cycle."""
    angles = [2 * np.pi * (days / CYCLES[cycle] % 1) for cycle in cycles]
    return [days, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))]


def visible_cycles(days: np.ndarray) -> list[str]:
    """The cycles that the dates cover and are fine enough to show."""
    distinct = np.unique(days[~np.isnan(days)])
    span, step = np.ptp(distinct), np.diff(distinct).min()
    return [cycle for cycle, length in CYCLES.items() if span >= 0.9 * length and step < length / 2]


def _parse(text: pd.Series, **how: object) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(text, errors="coerce", utc=True, **how)
    return dates.dt.tz_localize(None).dt.as_unit("us")


def _with_days(column: pd.Series, text: pd.Series) -> pd.Series:
    """Dec-18 as 1 Dec 18, unless the rows count up within a month, as days would."""
    month, year = (part for _, part in text.str.extract(f"^{_SHORT_MONTH}$", flags=re.I).dropna().items())
    if len(month) > 2 and ((month == month.shift()) & (year != year.shift())).mean() > 0.5:
        raise ZooError(
            f"{cell(column, month.index[0])}, which may be a day with no year. Add the years or, if it is a "
            "month and its year, set data.date_format=%b-%y."
        )
    return ("1 " + month + " " + year).reindex(text.index).fillna(text)


def _in_century(column: pd.Series, dates: pd.Series, first_year: int | None) -> pd.Series:
    """Dates whose year had two digits, in the hundred years from `first_year`."""
    first = first_year or FIRST_YEAR
    years = first + (dates.dt.year - first) % 100
    if not first_year and (years > LAST_YEAR).any():
        year = years[row := years.index[years > LAST_YEAR][0]]
        raise ZooError(
            f"{cell(column, row)}, which may be in {year - 100} or {year}. Write the years in full, or give "
            "the earliest that can occur, as in data.first_year=1930."
        )
    shifts = years - dates.dt.year
    return pd.concat([own + pd.DateOffset(years=int(shift)) for shift, own in dates.groupby(shifts)])


def _order(column: pd.Series, text: pd.Series, given: str | None, usual: str | None) -> str:
    """Whether dates such as 01/02/2024 start with the day or the month."""
    first, second = (part.astype(int) for _, part in text.str.extract(_YEAR_LAST, flags=re.I).items())
    against = {"day_first": text.index[second > 12], "month_first": text.index[first > 12]}
    possible = [order for order in ([given] if given in ORDERS else ORDERS) if against[order].empty]
    if not possible:
        order = given if given in ORDERS else min(ORDERS, key=lambda order: len(against[order]))
        raise ZooError(f"{cell(column, against[order][0])}, but its dates are read as {order}.")
    if len(possible) == 1 or (first == second).all():
        return possible[0]
    if usual in possible:
        return usual
    raise ZooError(
        f"{cell(column, text.index[first != second][0])}, and all its dates can be read day first or "
        "month first. Set data.date_format=day_first or data.date_format=month_first."
    )
