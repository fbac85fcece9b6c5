"""A series' seasons: as the user gives them, by its calendar, or from its own values."""

import numpy as np
from scipy.signal import correlate

from zoo.series.calendar import Calendar
from zoo.series.history import Series
from zoo.settings import Data

FEWEST_VALUES = 12


def seasons_of(data: Data, calendar: Calendar, series: Series) -> list[float]:
    if data.season is not None:
        return sorted({season for season in np.atleast_1d(data.season).tolist() if season > 1})
    if calendar.seasons is not None:
        return calendar.seasons
    # From the first half only, which a default backtest never scores.
    return _repeating_period(series.before(series.start + len(series) // 2).values(1)[:20_000, 0])


def _repeating_period(values: np.ndarray) -> list[float]:
    """The shortest lag at which the changes repeat about as well as at any, if they clearly do."""
    if len(values) < FEWEST_VALUES or not np.diff(values).std():
        return []
    changes = np.diff(values) - np.diff(values).mean()
    lags = np.arange(min(len(changes) // 2, 400) + 2)
    repeats = correlate(changes, changes)[len(changes) - 1 + lags] / (len(changes) - lags) / changes.var()
    inner = repeats[2:-1]
    is_peak = (inner > repeats[1:-2]) & (inner >= repeats[3:])
    is_clear = is_peak & (inner > max(0.3, 3 / len(changes) ** 0.5, 0.8 * inner[is_peak].max(initial=0)))
    return [int(2 + is_clear.argmax())] if is_clear.any() else []
