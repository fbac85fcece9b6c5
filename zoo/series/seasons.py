"""Finding the seasons of series: from the user's settings, their calendar, or their own values."""

import numpy as np

from zoo.series.calendar import Calendar
from zoo.series.history import Series
from zoo.settings import Data

FEWEST_VALUES, MOST_VALUES, MOST_SERIES, LONGEST = 12, 20_000, 50, 400


def stated_seasons(data: Data, calendar: Calendar) -> list[float] | None:
    """Return the length of each season in steps, shortest first, or None if only the values can tell."""
    if data.season is None:
        return calendar.seasons
    return sorted({season for season in np.atleast_1d(data.season).tolist() if season > 1})


def found_seasons(all_series: list[Series], share: float) -> list[float]:
    """Return the period that the longest series have in common as a list of one, or else an empty list.

    It is the shortest lag at which the autocorrelation of the changes has a peak about as high as any. Only
    the first `share` of each series is searched.
    """
    products, pairs = np.zeros((2, LONGEST + 2))
    lengths = []
    for series in sorted(all_series, key=len, reverse=True)[:MOST_SERIES]:
        length = min(int(share * len(series)), MOST_VALUES)
        if length < FEWEST_VALUES or pairs[0] >= 5 * MOST_VALUES:
            break
        changes = np.diff(series.before(series.start + length).values(season=1)[:, 0])
        if spread := changes.std():
            changes = (changes - changes.mean()) / spread
            products += np.correlate(np.r_[changes, np.zeros(LONGEST + 1)], changes)
            pairs += (len(changes) - np.arange(LONGEST + 2)).clip(0)
            lengths.append(len(changes))
    if not lengths:
        return []
    n_series, usual = len(lengths), lengths[len(lengths) // 2]
    # One series must hold two cycles. Many can show a season in one and a half each.
    n_lags = min(usual // 2 if n_series == 1 else 2 * usual // 3, LONGEST) + 2
    autocorrelation = products[:n_lags] / pairs[:n_lags]
    candidates = autocorrelation[2:-1]  # from lag 2 on, each with a neighbour on both sides
    is_peak = (candidates > autocorrelation[1:-2]) & (candidates >= autocorrelation[3:])
    noise = 3 / np.minimum(pairs[0], 2 * pairs[2 : n_lags - 1]) ** 0.5
    is_peak &= candidates > np.maximum(noise, 0.3 if n_series == 1 else 0.2)
    is_clear = is_peak & (candidates > 0.8 * candidates[is_peak].max(initial=0))
    return [int(2 + is_clear.argmax())] if is_clear.any() else []
