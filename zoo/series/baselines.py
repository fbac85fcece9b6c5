"""The classic forecasts that a model must beat. They store nothing, and read each history anew."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy
from torch import nn

from zoo.series.calendar import DAY, Calendar
from zoo.series.history import Series

MOST_STEPS, MOST_CYCLES = 1000, 4  # Theta reads the latest steps or cycles, whichever is longer
SMOOTHINGS = np.linspace(0.02, 1, 50)
CRITICAL_VALUE = 1.645**2  # of the test for a season, at the 10% level


class Baseline(nn.Module):
    """A rule that forecasts each target from its own history."""

    def forecast(self, histories: Sequence[Series], horizon: int) -> np.ndarray:
        """Return the next values of each history: (histories, horizon, targets)."""
        raise NotImplementedError


class Naive(Baseline):
    """Forecasts the last value, or repeats the last cycle of the longest season that the history holds."""

    def __init__(self, seasons: Sequence[int] = ()) -> None:
        super().__init__()
        self.seasons = list(seasons)

    def forecast(self, histories: Sequence[Series], horizon: int) -> np.ndarray:
        forecasts = []
        for history in histories:
            season = max((season for season in self.seasons if season <= len(history)), default=1)
            forecasts.append(history.values(season)[np.arange(horizon) % season - season])
        return np.array(forecasts)


class HistoricalMean(Baseline):
    """Forecasts the mean of all the known values."""

    def forecast(self, histories: Sequence[Series], horizon: int) -> np.ndarray:
        return np.array([np.nanmean(history.screened, 0) for history in histories])[:, None].repeat(
            horizon, 1
        )


class Theta(Baseline):
    """The Theta method (Assimakopoulos and Nikolopoulos, 2000), which won the M3 competition.

    It follows statsmodels' `ThetaModel`. That fits one history at a time, which is too slow for a backtest of
    many series, so here all the histories of one length are fitted together.
    """

    def __init__(self, season: int) -> None:
        super().__init__()
        self.season = season

    def forecast(self, histories: Sequence[Series], horizon: int) -> np.ndarray:
        most = max(MOST_STEPS, MOST_CYCLES * self.season)
        by_length = defaultdict(list)
        for i, history in enumerate(histories):
            by_length[min(len(history), most)].append(i)
        forecasts = np.empty((len(histories), histories[0].observed.shape[1], horizon))
        for places in by_length.values():
            values = np.concatenate([histories[i].values(self.season)[-most:].T.copy() for i in places])
            forecasts[places] = _theta(values, self.season, horizon).reshape(len(places), -1, horizon)
        return np.maximum(forecasts.swapaxes(1, 2), np.array([h.floor for h in histories])[:, None])


def classic_baselines(season: int, naive_seasons: Sequence[int]) -> dict[str, Baseline]:
    """Return the baselines by name. `season` is the main one, in steps, or 1."""
    return {
        "naive": Naive(),
        "seasonal_naive": Naive(naive_seasons),
        "historical_mean": HistoricalMean(),
        "theta": Theta(season),
    }


def naive_seasons(season: int, calendar: Calendar) -> list[int]:
    """Return what the seasonal naive forecast may repeat: the season and, if that is a day, the week."""
    if calendar.opening:
        cycles = [round(cycle) for cycle in calendar.seasons or []]
        return cycles if cycles[:1] == [season] else [season]
    is_day = calendar.unit == "second" and season > 1 and season == round(DAY / calendar.step)
    return [season, round(7 * DAY / calendar.step)] if is_day else [season]


def _theta(values: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Continue each row of `values` (rows, steps) by smoothing, plus half its slope: (rows, horizon)."""
    n = values.shape[1]
    factors, terms = (part[:, np.arange(n + horizon) % part.shape[1]] for part in _season(values, season))
    adjusted = (values - terms[:, :n]) / factors[:, :n]
    changes = adjusted - adjusted[:, :1]  # the level starts at the first value

    errors, last_levels = [], []
    for alpha in SMOOTHINGS:
        levels = scipy.signal.lfilter([alpha], [1, alpha - 1], changes)
        errors.append(np.square(changes[:, 1:] - levels[:, :-1]).sum(1))
        last_levels.append(levels[:, -1].copy())
    best = np.argmin(errors, 0)
    alphas = SMOOTHINGS[best, None]
    level = adjusted[:, :1] + np.array(last_levels).T[np.arange(len(best)), best, None]

    times = np.arange(n) - (n - 1) / 2
    slope = changes @ times[:, None] / (times @ times or 1)
    # The level lags behind a trend, and the drift makes up for that (Hyndman and Billah, 2003).
    drift = slope / 2 * (np.arange(horizon) + (1 - (1 - alphas) ** n) / alphas)
    return (level + drift) * factors[:, n:] + terms[:, n:]


def _season(values: np.ndarray, season: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the classical decomposition's seasonal factors and terms, each (rows, season).

    A positive row gets factors and any other gets terms, if its autocorrelation shows the season.
    """
    n_rows, n = values.shape
    if not 1 < season <= n / 2:
        return np.ones((n_rows, 1)), np.zeros((n_rows, 1))
    mean = values.mean(1, keepdims=True)
    centred = values - mean
    covariances = scipy.signal.fftconvolve(centred, centred[:, ::-1], axes=1)[:, n - 1 : n + season]
    is_seasonal = (
        n * covariances[:, -1:] ** 2 > CRITICAL_VALUE * np.square(covariances[:, :-1]).sum(1)[:, None]
    )
    is_positive = values.min(1, keepdims=True) > 1e-9 * mean.clip(0)  # beyond the rounding of the average

    # The moving average is centred, so an even season needs half a step at each end.
    kernel = np.ones(season) if season % 2 else np.r_[0.5, np.ones(season - 1), 0.5]
    trend = mean + scipy.signal.fftconvolve(centred, kernel[None] / season, "valid", axes=1)
    half = season // 2
    deviations = (values[:, half : n - half] - trend) / np.where(is_positive, trend, 1)
    cycles = np.pad(deviations, ((0, 0), (half, half + -n % season)), constant_values=np.nan)
    pattern = np.nanmean(cycles.reshape(n_rows, -1, season), 1)
    average = pattern.mean(1, keepdims=True)
    factors = np.divide(1 + pattern, 1 + average, np.ones_like(pattern), where=is_seasonal & is_positive)
    return factors, np.where(is_seasonal & ~is_positive, pattern - average, 0)
