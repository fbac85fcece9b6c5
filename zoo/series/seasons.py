"""Finding the seasons of a series: from the user's settings, its calendar, or its own values."""

import numpy as np

from zoo.series.calendar import Calendar
from zoo.series.history import Series
from zoo.settings import Data

FEWEST_VALUES = 12


def seasons_of(data: Data, calendar: Calendar, series: Series) -> list[float]:
    """Return the length of each season in steps, shortest first. The list is empty if there is none."""
    if data.season is not None:
        return sorted({season for season in np.atleast_1d(data.season).tolist() if season > 1})
    if calendar.seasons is not None:
        return calendar.seasons
    # Only the first half is searched, because a default backtest never scores it.
    first_half = series.before(series.start + len(series) // 2)
    return _repeating_period(first_half.values(season=1)[:20_000, 0])


def _repeating_period(values: np.ndarray) -> list[float]:
    """Return the period of the values as a list of one, or an empty list if they have no clear period.

    It is the shortest lag at which the autocorrelation of the changes has a peak about as high as any.
    """
    if len(values) < FEWEST_VALUES or not np.diff(values).std():
        return []
    changes = np.diff(values) - np.diff(values).mean()
    lags = np.arange(min(len(changes) // 2, 400) + 2)
    autocovariance = np.array([changes[lag:] @ changes[: len(changes) - lag] for lag in lags])
    autocovariance /= len(changes) - lags
    autocorrelation = autocovariance / changes.var()
    candidates = autocorrelation[2:-1]  # from lag 2 on, each with a neighbour on both sides
    is_peak = (candidates > autocorrelation[1:-2]) & (candidates >= autocorrelation[3:])
    is_clear = is_peak & (
        candidates > max(0.3, 3 / len(changes) ** 0.5, 0.8 * candidates[is_peak].max(initial=0))
    )
    return [int(2 + is_clear.argmax())] if is_clear.any() else []
