"""Times that are spread over several columns, such as a year and a month, or a date and an hour."""

import calendar
import re

import numpy as np
import pandas as pd

from zoo.errors import ZooError
from zoo.io.cells import describe_cell, match_key
from zoo.io.table import Table
from zoo.io.times import Times
from zoo.io.zones import to_dates, to_days

PARTS = {  # the names of each part's column, and its highest value
    "month": ("month|mon|mo|monat|mois|mes|mese|maand", 12),
    "quarter": ("quarter|qtr|quartal|trimestre", 4),
    "week": ("(iso[ _]?)?week|wk|kw|woche|semaine|semana", 53),
    "day": ("day|tag|jour|d[ií]a|giorno|dag", 31),
    "hour": ("hour|hr|stunde|heure|hora|ora|uur", 24),
    "minute": ("minute", 59),
}
# The parts that may follow a year, or a date. Each needs those before it.
AFTER_YEAR, AFTER_DATE = [["month", "day", "hour", "minute"], ["week"], ["quarter"]], [["hour", "minute"]]
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


def find_parts(times: Times, columns: list[str]) -> dict[str, str]:
    """Return those of the `columns` that divide whole years or dates further, each under its part's name."""
    is_years = not times.spelling and times.values.min() >= 1000 and times.values.max() <= 2200
    if (times.values % 1).any() or not (is_years or times.spelling == "%Y-%m-%d"):
        return {}
    for chain in AFTER_YEAR if is_years else AFTER_DATE:
        found = {}
        for part in chain:
            names = [name for name in columns if re.fullmatch(PARTS[part][0], match_key(name))]
            if len(names) != 1:
                break
            found[part] = names[0]
        if found:
            return found
    return {}


def with_parts(times: Times, table: Table, parts: dict[str, str]) -> Times:
    """Return the years or dates in `times`, completed by the columns that `find_parts` gave."""
    numbers = {part: _read_part(table, name, part) for part, name in parts.items()}
    if times.spelling:
        days, spelling = times.values, times.spelling
    elif "week" in numbers:
        fourth = _first_of_month(times.values, 1) + 3  # of January, which is always in week 1
        days, spelling = fourth - to_dates(fourth).day_of_week.to_numpy() + 7 * numbers["week"] - 7, "%G-W%V"
    elif "quarter" in numbers:
        days, spelling = _first_of_month(times.values, 3 * numbers["quarter"] - 2), "quarter"
    else:
        days = _first_of_month(times.values, numbers["month"]) + numbers.get("day", 1) - 1
        spelling = "%Y-%m-%d" if "day" in numbers else "%Y-%m"
        if "day" in numbers:
            _require(to_dates(days).month == numbers["month"], table, parts["day"], "day of its month")
    if "hour" in numbers:
        days, spelling = days + (numbers["hour"] + numbers.get("minute", 0) / 60) / 24, "%Y-%m-%d %H:%M:%S"
    return Times(times.column, days, spelling, times.date_format)


def _first_of_month(years: np.ndarray, months: np.ndarray | int) -> np.ndarray:
    """Return the days since 1970."""
    return to_days(pd.DatetimeIndex((12 * (years - 1970) + months - 1).astype(int).astype("M8[M]")))


def _read_part(table: Table, name: str, part: str) -> np.ndarray:
    """Return each row's number in the column `name`. It may be written as in 3, 03, Q3, M03 or March."""
    distinct, places = table.distinct(name)
    text = distinct.text(name).reindex(distinct.frame.index).str.lower()
    numbers = text.str.extract(r"^[a-z]{0,2} ?(\d\d?)(?:\.0|:00)?$")[0].astype(float)
    if part == "month":
        numbers = numbers.fillna(text.str[:3].map(MONTHS).astype(float))
    _require(numbers.between(part not in ("hour", "minute"), PARTS[part][1]), distinct, name, part)
    return numbers.to_numpy()[places]


def _require(is_valid: np.ndarray | pd.Series, table: Table, name: str, noun: str) -> None:
    if not is_valid.all():
        raise ZooError(
            f"{describe_cell(table.frame[name], table.frame.index[~is_valid][0])}, which is no {noun}. "
            f"Correct the cell or, if the column is no part of the time, set data.drop={name}."
        )
