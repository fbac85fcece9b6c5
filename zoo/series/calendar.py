"""Converting between the times in a column and evenly spaced steps, which continue into the future."""

import re
from dataclasses import dataclass, field
from datetime import timedelta, timezone
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.errors import ZooError, counted
from zoo.io.cells import describe_cell
from zoo.io.times import Times

DAY = 86_400  # in seconds
YEAR = 365.25  # in days
LAST_DAY = 31  # stands for the last day of any month
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
NAMES = {("month", 1): "monthly", ("month", 3): "quarterly", ("month", 12): "yearly"}
NAMES |= {("second", 3600): "hourly", ("second", DAY): "daily", ("second", 7 * DAY): "weekly"}


@dataclass
class Calendar:
    """The spacing of a series in time: step k lies at `first + k * step`, counted in `unit`.

    Months, weekdays and seconds are counted from 1970. The unit "number" is for a time column of plain
    numbers, and "row" for a table that has no time column.
    """

    unit: Literal["row", "number", "month", "weekday", "second"] = "row"
    first: float = 0
    step: float = 1
    day: int = 1  # of the month, or the month's last if it is shorter
    weekdays: list[int] = field(default_factory=list)  # those that count, from Monday as 0
    spelling: str = ""  # how dates are written: a strftime pattern or "quarter"; empty for numbers
    offset: int | None = None  # from UTC, in minutes; None: clock times are taken as written

    @classmethod
    def of(cls, times: Times) -> "Calendar":
        """Infer the calendar from a time column, which needs at least three different times."""
        # Hours run evenly through a change of the clocks. Days, all at one time of day, follow the clock.
        offset = None
        if times.offsets is not None and np.ptp(times.values % 1) > 1e-6:
            offset = int(times.offsets[times.at_offset(0).argmax()])
        values = np.unique(times.at_offset(offset))
        if len(values) < 3:
            raise ZooError(
                f"Column {times.column.name!r} has {counted(len(values), 'time')}: too few for a series."
            )
        calendar = cls("second" if times.spelling else "number", spelling=times.spelling, offset=offset)
        if times.spelling:
            dates = _to_dates(values)
            median_gap = np.median(np.diff(values))  # in days
            weekdays = sorted(set(dates.day_of_week))
            if median_gap >= 27.5 and _is_monthly(dates):
                days = np.where(dates.is_month_end, LAST_DAY, dates.day)
                calendar.unit = "month"
                calendar.day = int(np.bincount(days).argmax())
            elif (
                np.ptp(values % 1) < 1e-6
                and median_gap < 7
                and 1 < len(weekdays) < 7
                and np.ptp(values) >= 10
            ):
                # The dates share one time of day, and skip some days of every week.
                calendar.unit = "weekday"
                calendar.weekdays = weekdays
        positions = np.unique(calendar._positions(values))
        gaps = pd.Series(np.diff(positions))
        commonest_gap = gaps.round(6).mode().min()
        # Fractions of a year are rounded, so the span is shared out evenly.
        calendar.step = float(
            np.ptp(positions) / (gaps / commonest_gap).round().sum() if commonest_gap % 1 else commonest_gap
        )
        calendar.first = float(positions[0])
        return calendar

    def steps(self, times: Times) -> np.ndarray:
        """Return the step of each time, as integers. A time that falls between two steps is refused."""
        if bool(times.spelling) != bool(self.spelling):
            kind = "dates" if self.spelling else "plain numbers"
            raise ZooError(
                f"{describe_cell(times.column, times.column.index[0])}, but the model's times are {kind}."
            )
        fractional_steps = (self._positions(times.at_offset(self.offset)) - self.first) / self.step
        is_between_steps = ~(np.abs(fractional_steps - fractional_steps.round()) < 0.1)
        if is_between_steps.any():
            row = times.column.index[is_between_steps][0]
            raise ZooError(
                f"{describe_cell(times.column, row)}, which falls between the steps of a "
                f"series that is {self.frequency}. Correct the cell, or resample the series to even steps."
            )
        return fractional_steps.round().astype(int)

    def times(self, steps: ArrayLike) -> np.ndarray:
        """Return the time of each step, as numbers or as datetime64."""
        positions = self.first + np.asarray(steps) * self.step
        if self.unit == "month":
            months = positions.astype(int).astype("M8[M]")
            day, month = np.timedelta64(1, "D"), np.timedelta64(1, "M")
            return np.minimum(months + (self.day - 1) * day, months + month - day)
        if self.unit == "weekday":
            return np.busday_offset("1970-01-01", positions.astype(int), "forward", self._weekmask)
        if self.unit == "second":
            return (1000 * positions).round().astype(int).astype("M8[ms]")
        return positions.astype(int) if self.first % 1 == self.step % 1 == 0 else positions.round(6)

    def index(self, steps: ArrayLike) -> pd.Index:
        """Return the time of each step, as numbers or as dates. Those have a time zone if the user's had."""
        times = pd.Index(self.times(steps))
        return times if self.offset is None else times.tz_localize(timezone(timedelta(minutes=self.offset)))

    def labels(self, steps: ArrayLike) -> list[str] | list[float]:
        """Return the time of each step as the user would write it."""
        return self.spell(self.index(steps))

    def spell(self, times: pd.Index | pd.Series) -> list[str] | list[float]:
        """Write times that `index` gave as the user would."""
        if not self.spelling:
            return times.tolist()
        places, dates = pd.DatetimeIndex(times).factorize()  # many series share few times
        if self.spelling == "quarter":
            text = dates.to_period("Q").astype(str)
        elif self.offset is None:
            text = dates.strftime(self.spelling)
        else:
            text = dates.strftime(f"{self.spelling}%z").str.replace(r"(\d\d)$", r":\1", regex=True)
        return text[places].tolist()

    @property
    def frequency(self) -> str:
        """The spacing in words, such as "monthly" or "in steps of 5"."""
        if self.unit == "weekday":
            return f"daily, on {', '.join(WEEKDAYS[day] for day in self.weekdays)}"
        if self.unit in ("row", "number"):
            return "one step a row" if self.unit == "row" else f"in steps of {self.step:.4g}"
        spacing = f"{self.step:g} months" if self.unit == "month" else str(pd.Timedelta(seconds=self.step))
        return NAMES.get(
            (self.unit, round(self.step)), "spaced by " + re.sub("^0 days | 00:00:00$", "", spacing)
        )

    @property
    def seasons(self) -> list[float] | None:
        """The length in steps of each of the calendar's cycles, shortest first.

        It is None if the times say nothing about cycles, as with row numbers.
        """
        is_years = self.unit == "number" and 1000 <= self.first <= 2200
        if self.unit == "month":
            cycles = [12 / self.step]
        elif self.unit == "weekday":
            cycles = [len(self.weekdays), len(self.weekdays) * YEAR / 7]
        elif self.unit == "second":
            cycles = [days * DAY / self.step for days in ((1, 7) if self.step < DAY else (7, YEAR))]
        elif is_years:
            cycles = [round(1 / self.step)]
        else:
            return None
        return [round(cycle, 2) for cycle in cycles if cycle >= 2]

    @property
    def _weekmask(self) -> list[bool]:
        return [day in self.weekdays for day in range(7)]

    def _positions(self, values: np.ndarray) -> np.ndarray:
        """Convert the values of `Times` to `unit`. A day of the week that does not count gives NaN."""
        if self.unit == "month":
            return _to_dates(values).to_numpy().astype("M8[M]").astype(float)
        if self.unit == "weekday":
            days = np.floor(values).astype(int).astype("M8[D]")
            counts = np.busday_count("1970-01-01", days, self._weekmask)
            return np.where(np.is_busday(days, self._weekmask), counts, np.nan)
        return (values * DAY).round(3) if self.unit == "second" else values


def _to_dates(days: np.ndarray) -> pd.DatetimeIndex:
    """Convert days since 1970 to dates."""
    return pd.DatetimeIndex((days * DAY * 1000).round().astype(int).astype("M8[ms]"))


def _is_monthly(dates: pd.DatetimeIndex) -> bool:
    """Return whether the dates keep to one part of the month, which steps of four weeks do not."""
    return dates.to_period("M").is_unique and np.subtract(*np.quantile(dates.day, [0.9, 0.1])) <= 7
