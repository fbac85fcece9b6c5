"""A time column as evenly spaced steps, which go on into the future."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.errors import ZooError, counted
from zoo.io.cells import cell
from zoo.io.times import Times

DAY, YEAR = 86_400, 365.25
LAST_DAY = 31
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
NAMES = {("month", 1): "monthly", ("month", 3): "quarterly", ("month", 12): "yearly"}
NAMES |= {("second", 3600): "hourly", ("second", DAY): "daily", ("second", 7 * DAY): "weekly"}


@dataclass
class Calendar:
    """Step k lies at `first` + k * `step`, counted in the unit."""

    unit: Literal["row", "number", "month", "weekday", "second"] = "row"
    first: float = 0
    step: float = 1
    day: int = 1  # of the month, or the month's last if it is shorter
    weekdays: list[int] = field(default_factory=list)  # those that count, from Monday as 0
    spelling: str = ""  # see `Times`
    offset: int | None = None  # from UTC, in minutes; None: clock times are taken as written

    @classmethod
    def of(cls, times: Times) -> "Calendar":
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
            dates, gap = _dates(values), np.median(np.diff(values))
            weekdays = sorted(set(dates.day_of_week))
            if gap >= 27.5 and _is_monthly(dates):
                days = np.where(dates.is_month_end, LAST_DAY, dates.day)
                calendar.unit, calendar.day = "month", int(np.bincount(days).argmax())
            elif np.ptp(values % 1) < 1e-6 and gap < 7 and 1 < len(weekdays) < 7 and np.ptp(values) >= 10:
                calendar.unit, calendar.weekdays = "weekday", weekdays
        places = np.unique(calendar._places(values))
        gaps = pd.Series(np.diff(places))
        usual = gaps.round(6).mode().min()
        # Fractions of a year are rounded, so the span is shared out evenly.
        calendar.step = np.ptp(places) / (gaps / usual).round().sum() if usual % 1 else usual
        calendar.first, calendar.step = float(places[0]), float(calendar.step)
        return calendar

    def steps(self, times: Times) -> np.ndarray:
        """The step of each time."""
        if bool(times.spelling) != bool(self.spelling):
            kind = "dates" if self.spelling else "plain numbers"
            raise ZooError(f"{cell(times.column, times.column.index[0])}, but the model's times are {kind}.")
        exact = (self._places(times.at_offset(self.offset)) - self.first) / self.step
        is_off = ~(np.abs(exact - exact.round()) < 0.1)
        if is_off.any():
            raise ZooError(
                f"{cell(times.column, times.column.index[is_off][0])}, which falls between the steps of a "
                f"series that is {self.frequency}. Correct the cell, or resample the series to even steps."
            )
        return exact.round().astype(int)

    def times(self, steps: ArrayLike) -> np.ndarray:
        """Numbers, or datetime64."""
        places = self.first + np.asarray(steps) * self.step
        if self.unit == "month":
            months = places.astype(int).astype("M8[M]")
            day, month = np.timedelta64(1, "D"), np.timedelta64(1, "M")
            return np.minimum(months + (self.day - 1) * day, months + month - day)
        if self.unit == "weekday":
            return np.busday_offset("1970-01-01", places.astype(int), "forward", self._weekmask)
        if self.unit == "second":
            return (1000 * places).round().astype(int).astype("M8[ms]")
        return places.astype(int) if self.first % 1 == self.step % 1 == 0 else places.round(6)

    def labels(self, steps: ArrayLike) -> list:
        """The times as the user would write them."""
        times = self.times(steps)
        if not self.spelling:
            return times.tolist()
        dates = pd.DatetimeIndex(times)
        if self.spelling == "quarter":
            return list(dates.to_period("Q").astype(str))
        if self.offset is None:
            return list(dates.strftime(self.spelling))
        hours, minutes = divmod(abs(self.offset), 60)
        return list(
            dates.strftime(f"{self.spelling}{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}")
        )

    @property
    def frequency(self) -> str:
        if self.unit == "weekday":
            return f"daily, on {', '.join(WEEKDAYS[day] for day in self.weekdays)}"
        if self.unit in ("row", "number"):
            return "one step a row" if self.unit == "row" else f"in steps of {self.step:.4g}"
        every = f"{self.step:g} months" if self.unit == "month" else str(pd.Timedelta(seconds=self.step))
        return NAMES.get(
            (self.unit, round(self.step)), "spaced by " + re.sub("^0 days | 00:00:00$", "", every)
        )

    @property
    def seasons(self) -> list[float] | None:
        """The steps in each cycle of the calendar, shortest first. None if the times say nothing of that."""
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

    def _places(self, values: np.ndarray) -> np.ndarray:
        """In the unit. NaN for a day of the week that does not count."""
        if self.unit == "month":
            return _dates(values).to_numpy().astype("M8[M]").astype(float)
        if self.unit == "weekday":
            days = np.floor(values).astype(int).astype("M8[D]")
            counts = np.busday_count("1970-01-01", days, self._weekmask)
            return np.where(np.is_busday(days, self._weekmask), counts, np.nan)
        return (values * DAY).round(3) if self.unit == "second" else values


def _dates(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex((days * DAY * 1000).round().astype(int).astype("M8[ms]"))


def _is_monthly(dates: pd.DatetimeIndex) -> bool:
    """Whether the dates keep to one part of the month, as steps of four weeks do not."""
    return dates.to_period("M").is_unique and np.subtract(*np.quantile(dates.day, [0.9, 0.1])) <= 7
