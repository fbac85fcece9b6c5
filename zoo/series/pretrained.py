"""Forecasts of any number of series by a `QuantileForecaster`, in batches that bound the memory."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import torch

from zoo.models.forecaster import MEDIAN, QUANTILES, QuantileForecaster, context_length
from zoo.series.history import Series

FEWEST_VALUES = 3  # with fewer, a series keeps its last value and has no quantiles
MOST_SEASONS = 2  # the shortest are used
MOST_STEPS, BATCH_COST = 1024, 200_000  # in one call of the network; the cost is counted in past values
STEP_COST, FIXED_COST = 12, 1000
MANY_ZEROS = 0.25  # the share from which demand counts as intermittent (Syntetos, Boylan and Croston, 2005)


class QuantileForecast(NamedTuple):
    """A value for each step ahead, and the quantiles around it."""

    point: np.ndarray  # (series, steps, targets): the median or, for an intermittent series, the mean
    quantiles: np.ndarray  # (series, steps, targets, probabilities)


def central(coverage: float) -> tuple[float, float]:
    """Return the probabilities of the two ends of an interval that should hold this share of the values."""
    return (1 - coverage) / 2, (1 + coverage) / 2


@torch.inference_mode()
def forecast_quantiles(
    network: QuantileForecaster,
    histories: Sequence[Series],
    seasons: Sequence[float],
    horizon: int,
    probabilities: Sequence[float] = QUANTILES,
) -> QuantileForecast:
    """Forecast each target of each series from its own latest values, and from nothing else.

    Args:
        network: In eval mode.
        histories: Their missing and wild values are gaps to the network. Covariates are not read.
        seasons: Their lengths in steps, the shortest first.
        horizon: The number of steps ahead.
        probabilities: Any between 0 and 1.
    """
    periods, n_read = seasons_and_context(seasons)
    lag = round(periods[0, 0].item())
    columns = [column for history in histories for column in history.screened[-n_read:].T]
    point, quantiles = (
        np.empty((len(columns), horizon)),
        np.empty((len(columns), horizon, len(probabilities))),
    )
    interpolation = _interpolation(probabilities)
    for batch in _batches(np.array([len(column) for column in columns]), min(horizon, MOST_STEPS)):
        past = padded([columns[i] for i in batch])
        is_signed, wants_mean = (past < 0).any(1), is_intermittent(past, lag)
        floor = np.where(is_signed, -np.inf, 0)[:, None, None]
        for steps in torch.arange(1, horizon + 1).split(MOST_STEPS):
            own = network(torch.from_numpy(past), steps, periods).numpy()
            median, place = own[..., MEDIAN], (batch, slice(int(steps[0]) - 1, int(steps[-1])))
            around = own - median[..., None]  # so that equal quantiles stay exactly equal
            point[place] = median + _mean(around) * wants_mean[:, None]
            quantiles[place] = np.maximum(median[..., None] + around @ interpolation, floor)
        for i in batch[np.isfinite(past).sum(1) < FEWEST_VALUES]:
            point[i], quantiles[i] = [np.nan, *columns[i][np.isfinite(columns[i])]][-1], np.nan
    by_series = (x.reshape(len(histories), -1, *x.shape[1:]).swapaxes(1, 2) for x in (point, quantiles))
    return QuantileForecast(*by_series)


def seasons_and_context(seasons: Sequence[float]) -> tuple[torch.Tensor, int]:
    """Return the seasons as the network takes them, (1, 1 or 2), and how many past values it then reads."""
    periods = torch.tensor([[*seasons[:MOST_SEASONS]] or [1]], dtype=torch.float64)
    return periods, int(context_length(periods).ceil())


def is_intermittent(past: np.ndarray, lag: int) -> np.ndarray:
    """Tell which series (series, steps) have many zeros that come as by chance, and no negative value.

    Their median is often zero, so that its totals would be far too low. Zeros that repeat after the `lag`, as
    those of nights do, or that stand in one long run, do not count.
    """
    is_known, is_zero = np.isfinite(past), past == 0
    share = is_zero.sum(1) / is_known.sum(1).clip(1)
    is_pair = is_known[:, lag:] & is_known[:, :-lag]
    n_changes = ((is_zero[:, lag:] != is_zero[:, :-lag]) & is_pair).sum(1)
    by_chance = 2 * share * (1 - share) * is_pair.sum(1)
    return (share >= MANY_ZEROS) & (n_changes >= by_chance / 2) & ~(past < 0).any(1)


def _batches(lengths: np.ndarray, n_steps: int) -> Iterator[np.ndarray]:
    """Yield the positions of series that are about equally long, the longest first."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, BATCH_COST // (FIXED_COST + lengths[order[0]] + STEP_COST * n_steps))
        yield order[:size]
        order = order[size:]


def padded(columns: list[np.ndarray]) -> np.ndarray:
    """Return (series, steps), with NaN in front of the shorter ones."""
    past = np.full((len(columns), max(1, *map(len, columns))), np.nan)
    for row, column in zip(past, columns, strict=True):
        row[len(row) - len(column) :] = column
    return past


def _interpolation(probabilities: Sequence[float]) -> np.ndarray:
    """Return the matrix from the network's quantiles to others, along lines on the normal scale."""
    known, wanted = map(np.vectorize(NormalDist().inv_cdf, otypes=[float]), (QUANTILES, probabilities))
    left = (np.searchsorted(known, wanted) - 1).clip(0, len(known) - 2)
    share, identity = (wanted - known[left]) / np.diff(known)[left], np.eye(len(known))
    return identity[:, left] * (1 - share) + identity[:, left + 1] * share


def _mean(quantiles: np.ndarray) -> np.ndarray:
    """Return the area under the quantile function, which is taken as flat beyond the outer quantiles."""
    tails = QUANTILES[0] * quantiles[..., 0] + (1 - QUANTILES[-1]) * quantiles[..., -1]
    return np.trapezoid(quantiles, QUANTILES) + tails
