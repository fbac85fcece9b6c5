"""Converting between the times in a column and evenly spaced steps, which continue into the future."""

import re
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.errors import ZooError, counted
from zoo.io.cells import describe_cell
from zoo.io.times import CAPITAL_MONTH, Times
from zoo.io.zones import occur_twice, offsets_of, to_dates, to_days
from zoo.series.opening import open_steps

DAY = 86_400  # in seconds
MONDAY = 4 * DAY  # the first of 1970
YEAR = 365.25  # in days
LAST_DAY = 31  # stands for the last day of any month
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
NAMES = {("month", 1): "monthly", ("month", 3): "quarterly", ("month", 12): "yearly"}
NAMES |= {("second", 3600): "hourly", ("second", DAY): "daily", ("second", 7 * DAY): "weekly"}


@dataclass
class Calendar:
    """The spacing of a series in time: step k lies at `first + k * step`, counted in `unit`.

    Months, weekdays and seconds are counted from 1970. The unit "number" is for a time column of plain
    numbers, and "row" for a table that has no time column. With opening hours, only the open steps are
    counted, from the week in which `first` lies.
    """

    unit: Literal["row", "number", "month", "weekday", "second"] = "row"
    first: float = 0
    step: float = 1
    day: int = 1  # of the month, or the month's last if it is shorter
    weekdays: list[int] = field(default_factory=list)  # those that count, from Monday as 0
    spelling: str = ""  # how dates are written: a strftime pattern or "quarter"; empty for numbers
    offset: int | None = None  # from UTC, in minutes; None: clock times are taken as written
    zone: str | None = None  # the time zone, if it is known
    is_local: bool = False  # whether the steps keep to the zone's clock when it changes, and not to `offset`
    opening: list[int] = field(default_factory=list)  # the week's open steps, from Monday; empty if all are

    @classmethod
    def of(cls, times: Times, is_local: bool = False) -> "Calendar":
        """Infer the calendar from a time column, which needs at least three different times."""
        # Days, all at one time of day, follow the clock in any case.
        offset = None
        if times.offsets is not None and np.ptp(times.values % 1) > 1e-6:
            offset = int(times.offsets[times.at_offset(0).argmax()])
        is_local = times.offsets is not None and (is_local or offset is None)
        values = np.unique(times.at_offset(None if is_local else offset))
        if len(values) < 3:
            raise ZooError(
                f"Column {times.column.name!r} has {counted(len(values), 'time')}: too few for a series."
            )
        calendar = cls("second" if times.spelling else "number", spelling=times.spelling, offset=offset)
        calendar.is_local = is_local
        calendar.zone = times.zone if offset is not None or times.column.dtype.kind == "M" else None
        if times.spelling:
            dates = to_dates(values)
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
        calendar.first, calendar.step = float(positions[0]), _spacing(positions)
        if calendar.unit == "second" and calendar.step < DAY and DAY % calendar.step == 0:
            monday = positions[0] - (positions[0] - MONDAY) % (7 * DAY) + positions[0] % calendar.step
            steps = np.unique(((positions - monday) / calendar.step).round().astype(int))
            if opening := open_steps(steps, round(DAY / calendar.step)):
                calendar.first, calendar.opening = float(monday), opening
        return calendar

    def in_zone_of(self, times: Times) -> "Calendar":
        """Return the calendar with the zone of newer times, if it had none and they go on from its clock."""
        if self.zone or not (self.is_local and times.zone):
            return self
        agrees = offsets_of(self.index([0]).tz_convert(times.zone))[0] == self.offset
        return replace(self, zone=times.zone) if agrees else self

    def is_closed(self, times: Times) -> np.ndarray:
        """Return whether each time is outside the opening hours."""
        if not self.opening or not times.spelling:
            return np.zeros(len(times.values), bool)
        return ~np.isin(self._fractional_steps(times).round() % self._week, self.opening)

    def steps(self, times: Times) -> np.ndarray:
        """Return the step of each time, as integers. A time that falls between two steps is refused."""
        if bool(times.spelling) != bool(self.spelling):
            kind = "dates" if self.spelling else "plain numbers"
            raise ZooError(
                f"{describe_cell(times.column, times.column.index[0])}, but the model's times are {kind}."
            )
        fractional_steps = self._fractional_steps(times)
        is_between_steps = ~(np.abs(fractional_steps - fractional_steps.round()) < 0.1) | self.is_closed(
            times
        )
        if is_between_steps.any():
            row = times.column.index[is_between_steps][0]
            raise ZooError(
                f"{describe_cell(times.column, row)}, which falls between the steps of a "
                f"series that is {self.frequency}. Correct the cell, or resample the series to even steps."
            )
        steps = fractional_steps.round().astype(int)
        if not self.opening:
            return steps
        return steps // self._week * len(self.opening) + np.searchsorted(self.opening, steps % self._week)

    def times(self, steps: ArrayLike) -> np.ndarray:
        """Return the time of each step, as numbers or as datetime64."""
        steps = np.asarray(steps)
        if self.opening:
            weeks, places = np.divmod(steps.astype(int), len(self.opening))
            steps = weeks * self._week + np.take(self.opening, places)
        positions = self.first + steps * self.step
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
        if not self.spelling:
            return pd.Index(self.times(steps))
        dates = pd.DatetimeIndex(self.times(steps).astype("M8[us]"))
        if self.is_local and self.zone:
            return dates.tz_localize(self.zone, np.ones(len(dates), bool), pd.Timedelta(hours=1))
        if self.offset is None:
            return dates
        dates = dates.tz_localize(timezone(timedelta(minutes=self.offset)))
        return dates.tz_convert(self.zone) if self.zone else dates

    def occur_twice(self, steps: np.ndarray) -> bool:
        """Return whether all these steps lie in an hour that a local clock repeats."""
        may_repeat = self.is_within_hours and (self.offset is None or bool(self.is_local and self.zone))
        return may_repeat and occur_twice(pd.DatetimeIndex(self.times(steps)), self.zone)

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
        elif CAPITAL_MONTH in self.spelling:
            text = dates.strftime(self.spelling.replace(CAPITAL_MONTH, "%b")).str.upper()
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
            step = f"{self.step:.4g}" if self.step % 1 else f"{self.step:.0f}"
            return "one step a row" if self.unit == "row" else f"in steps of {step}"
        spacing = f"{self.step:g} months" if self.unit == "month" else str(pd.Timedelta(seconds=self.step))
        words = NAMES.get(
            (self.unit, round(self.step)), "spaced by " + re.sub("^0 days | 00:00:00$", "", spacing)
        )
        if self.opening:
            dates = pd.DatetimeIndex(self.times(np.arange(len(self.opening))))
            days = ", ".join(WEEKDAYS[day] for day in dates.day_of_week.unique())
            words += f", open {min(dates.time):%H:%M} to {max(dates.time):%H:%M}"
            words += f" on {days}" if dates.day_of_week.nunique() < 7 else ""
        return words + (" on the local clock" if self.is_local and self.zone and self.offset else "")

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
        elif self.opening:
            # A short Saturday puts the days out of step, which leaves only the week.
            _, hours = np.unique(np.array(self.opening) // (self._week // 7), return_counts=True)
            cycles = sorted({len(self.opening) if np.ptp(hours) else int(hours[0]), len(self.opening)})
        elif self.unit == "second":
            cycles = [days * DAY / self.step for days in ((1, 7) if self.step < DAY else (7, YEAR))]
        elif is_years:
            cycles = [round(1 / self.step)]
        else:
            return None
        return [round(cycle, 2) for cycle in cycles if cycle >= 2]

    @property
    def is_within_hours(self) -> bool:
        """Whether a step is an hour or less, so that a change of the clocks skips or repeats whole steps."""
        return self.unit == "second" and self.step <= 3600

    @property
    def _weekmask(self) -> list[bool]:
        return [day in self.weekdays for day in range(7)]

    @property
    def _week(self) -> int:
        """The number of steps in a week, open or not."""
        return round(7 * DAY / self.step)

    def _fractional_steps(self, times: Times) -> np.ndarray:
        """Return how many steps after `first` each time is, counting closed ones too."""
        if self.is_local and self.zone and times.offsets is not None:
            values = to_days(to_dates(times.at_offset(0)).tz_localize("UTC").tz_convert(self.zone))
        else:
            values = times.at_offset(self.offset)
        return (self._positions(values) - self.first) / self.step

    def _positions(self, values: np.ndarray) -> np.ndarray:
        """Convert the values of `Times` to `unit`. A day of the week that does not count gives NaN."""
        if self.unit == "month":
            return to_dates(values).to_numpy().astype("M8[M]").astype(float)
        if self.unit == "weekday":
            days = np.floor(values).astype(int).astype("M8[D]")
            counts = np.busday_count("1970-01-01", days, self._weekmask)
            return np.where(np.is_busday(days, self._weekmask), counts, np.nan)
        return (values * DAY).round(3) if self.unit == "second" else values


def _spacing(positions: np.ndarray) -> float:
    """Return the step between distinct positions in order, of which some may be absent."""
    gaps = np.diff(positions)
    sizes, counts = np.unique(gaps.round(6), return_counts=True)
    commonest = sizes[counts.argmax()]
    if commonest % 1:  # fractions of a year are rounded, so the span is shared out evenly
        return float(np.ptp(positions) / (gaps / commonest).round().sum())
    # Where most steps are absent, the commonest gap may be several of them.
    is_sparse = (
        np.mean(gaps % commonest != 0) > 0.25 and commonest <= 4 * sizes[0] and not (sizes % sizes[0]).any()
    )
    return float(sizes[0] if is_sparse else commonest)


def _is_monthly(dates: pd.DatetimeIndex) -> bool:
    """Return whether the dates keep to one part of the month, which steps of four weeks do not."""
    return dates.to_period("M").is_unique and np.subtract(*np.quantile(dates.day, [0.9, 0.1])) <= 7
