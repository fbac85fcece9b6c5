"""Reading times of day, such as 14:16 or 2:16 PM, and durations, such as 26:10:00 or 1h 30min."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from zoo.errors import ZooError
from zoo.io.cells import MISSING_NUMBER, as_text, describe_cell
from zoo.io.dates import OFFSET, minutes_to_offset

DAY = 86_400  # in seconds
MINUTES_FIRST = "minutes_first"  # the format of a column in which 59:10 is minutes and seconds, not hours

_CLOCK = (
    r"(?P<sign>-)?(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_HOUR = r"^(\d\d?) ?([ap]\.?m\.?)$"  # 2 PM
_TIME_OF_DAY = r"(?:(?:[01]?\d|2[0-3]):\d\d(?::\d\d(?:[.,]\d+)?)?|24:00(?::00)?)(?: ?[ap]\.?m\.?)?"
_AMOUNT = r"\d+(?:\.\d+)? ?"
_UNIT = r"(?:days?|hours?|hrs?|h|minutes?|mins?|seconds?|secs?)"
# One letter alone is no proof: 5m may be metres, and 1990s a decade.
_WITH_UNITS = rf"-?{_AMOUNT}{_UNIT}|(?:{_AMOUNT}(?:{_UNIT}|[dms]),? ?){{2,}}"
_WITH_DAYS = r"-?\d+ days?,? \+?\d+:\d\d:\d\d(?:\.\d+)?"  # as Python and pandas print them
_ISO = r"-?p(?:\d+d|(?:\d+d)?t(?:[\d.]+[hms])+)"
_DURATION = f"{_WITH_UNITS}|{_WITH_DAYS}|{_ISO}"


def clock_kind(column: pd.Series, text: pd.Series, few: int) -> Literal["time", "duration"] | None:
    """Return whether the column, whose cells are this `text`, holds times of day, durations or neither.

    A few cells of another kind are let through, so that reading can name them. In a column with no more than
    `few` different values they are taken as proof of a category, as in "08:00", "12:00", "closed".
    """
    if pd.api.types.is_timedelta64_dtype(column):
        return "duration"
    if not text.head(2000).str.contains(r"\d ?[:dhmsapDHMSAP]").any():
        return None
    sample = _cells(text.head(2000), ())
    fits = sample.str.fullmatch(f"{_CLOCK}|{_DURATION}")
    if fits.mean() < (0.8 if sample.nunique() > few else 1):
        return None
    text = _cells(text, ())
    is_duration = text.str.fullmatch(f"{_CLOCK}|{_DURATION}") & ~text.str.fullmatch(_TIME_OF_DAY)
    if not is_duration.any():
        return "time"
    are_ratios = text.nunique() <= few and text.str.fullmatch(r"\d+:\d\d").all()  # 50:50, 70:30
    return None if are_ratios else "duration"


def read_times_of_day(column: pd.Series, missing: Iterable[str], offset: int | None) -> np.ndarray:
    """Return each time as a share of the day, and NaN where it is missing.

    Times that state their offset from UTC are moved to a clock that is `offset` minutes ahead of UTC.
    """
    days = _seconds(column, _cells(column, missing), minutes_first=False, noun="time of day") / DAY
    shift = minutes_to_offset(column, offset) / (24 * 60)
    return np.where(shift == 0, days, (days + shift) % 1)


def read_durations(
    column: pd.Series, missing: Iterable[str], training_format: str | None
) -> tuple[np.ndarray, str | None]:
    """Return each duration in seconds (NaN where it is missing), and `MINUTES_FIRST` if that applies.

    59:10 is hours and minutes, as in a spreadsheet, unless it stands beside 1:02:03 or 59:10.5, as the
    results of a race do, or did so in the training file.
    """
    if pd.api.types.is_timedelta64_dtype(column):
        return column.dt.total_seconds().to_numpy(dtype=float), None
    text = _cells(column, missing)
    has_seconds = text.str.fullmatch(r"-?\d+:\d\d(?::\d\d|[.,]\d+).*")
    minutes_first = training_format == MINUTES_FIRST or bool(
        has_seconds.any() and text.str.fullmatch(r"-?\d+:\d\d(?:[.,]\d+)?").any()
    )
    return _seconds(column, text, minutes_first, "duration"), MINUTES_FIRST if minutes_first else None


def clock_text(seconds: float) -> str:
    """Write a time of day or a duration as hours, minutes and seconds, as in 26:10:00."""
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' * int(seconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def _cells(column: pd.Series, missing: Iterable[str]) -> pd.Series:
    """Return the cells that are not missing, in lower case and without offsets from UTC."""
    text = as_text(column, missing).str.replace(OFFSET, r"\1", regex=True).str.lower()
    return text[~text.isin(MISSING_NUMBER)].str.replace(_HOUR, r"\1:00 \2", regex=True)


def _seconds(column: pd.Series, text: pd.Series, minutes_first: bool, noun: str) -> np.ndarray:
    """Return the seconds of each row of `column`, given the `text` of its cells that are not missing."""
    seconds = text.map({cell: _parse(cell, minutes_first) for cell in text.unique()}).astype(float)
    if seconds.isna().any():
        raise ZooError(
            f"{describe_cell(column, seconds.index[seconds.isna()][0])}, which is not a {noun}. Correct the "
            "cell, list its text in data.missing_values, or leave the column out with data.drop."
        )
    return seconds.reindex(column.index).to_numpy(dtype=float)


def _parse(cell: str, minutes_first: bool) -> float:
    """Return the seconds that one cell stands for, or NaN if it is neither a time nor a duration."""
    if clock := re.fullmatch(_CLOCK, cell):
        first, second = int(clock["first"]), int(clock["second"])
        if clock["half"]:
            first = first % 12 + 12 * (clock["half"] == "p")
        seconds = float((clock["fraction"] or "0").replace(",", "."))
        if not clock["third"] and (minutes_first or clock["fraction"]):
            seconds += 60 * first + second
        else:
            seconds += 3600 * first + 60 * second + int(clock["third"] or 0)
        return -seconds if clock["sign"] else seconds
    if not re.fullmatch(rf"{_DURATION}|{_AMOUNT}[dms]", cell):
        return np.nan
    # pandas wants ISO 8601 in capitals, and knows neither "mins" nor a small "d".
    cell = re.sub(r"(?<![a-z])d(?![a-z])", "D", re.sub(r"(hr|min|sec)s", r"\1", cell))
    duration = pd.to_timedelta(cell.upper() if "p" in cell else cell, errors="coerce")
    return np.nan if pd.isna(duration) else duration.total_seconds()
