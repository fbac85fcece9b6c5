"""The random numbers and processes that the simulators are built from."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

Number = float | np.ndarray  # one for all the series, or (series, 1)


class Draws:
    """Draws for a batch of series. Some are one number for each, (series, 1); the rest are (series, steps).

    Args:
        rng: The source of randomness.
        n_series: How many series there are.
        n_steps: Their length.
        now: The step near which their histories end and their futures begin.
    """

    def __init__(self, rng: np.random.Generator, n_series: int, n_steps: int, now: int) -> None:
        self.rng, self.n_series, self.n_steps, self.now = rng, n_series, n_steps, now
        self.time = np.arange(n_steps, dtype=np.float32)

    # One number for each series

    def uniform(self, low: Number = 0.0, high: Number = 1.0) -> np.ndarray:
        return (low + (high - low) * self.rng.random((self.n_series, 1))).astype(np.float32)

    def log_uniform(self, low: Number, high: Number) -> np.ndarray:
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def normal(self) -> np.ndarray:
        return self.rng.standard_normal((self.n_series, 1), np.float32)

    def chance(self, probability: float) -> np.ndarray:
        return self.uniform() < probability

    # One number for each step

    def white(self) -> np.ndarray:
        return self.rng.standard_normal((self.n_series, self.n_steps), np.float32)

    def events(self, rate: Number) -> np.ndarray:
        return self.rng.random((self.n_series, self.n_steps), np.float32) < rate

    def jumps(self, rate: Number) -> np.ndarray:
        """Return zeros, but for standard normal values at that share of the steps."""
        sizes = self.events(rate).astype(np.float32)
        sizes[sizes > 0] = self.rng.standard_normal(np.count_nonzero(sizes))
        return sizes

    def shocks(self, tails: Number) -> np.ndarray:
        """Return noise whose tails are heavier than normal ones, from 0 (not at all) to about 1."""
        return self.white() * np.exp(self.white() * tails)

    def curve(self, spacing: Number) -> np.ndarray:
        """Return a smooth curve through standard normal heights that are `spacing` steps apart."""
        share, place = np.modf(self.time / np.maximum(spacing, 1, dtype=np.float32) + self.uniform())
        n_heights = int(place[:, -1].max()) + 2
        heights = self.rng.standard_normal(self.n_series * n_heights, np.float32)
        before = place.astype(np.int32) + n_heights * np.arange(self.n_series, dtype=np.int32)[:, None]
        left, right = heights.take(before), heights.take(before + 1)
        return left + (right - left) * share * share * (3 - 2 * share)

    def lasting(self, shocks: np.ndarray, duration: Number) -> np.ndarray:
        """Let each shock fade over about `duration` steps. The variance stays, from the first step on."""
        memory = np.exp(-1 / np.maximum(duration, 0.1, dtype=np.float32))
        return autoregressed(np.hstack([self.normal(), shocks[:, 1:] * np.sqrt(1 - memory**2)]), memory)

    def cycle(self, period: Number, damping: Number) -> np.ndarray:
        """Return standardised waves that drift out of step, as business cycles do."""
        weights = 2 * damping * np.cos(math.tau / period), -(damping**2)
        return standardised(autoregressed(self.white(), *weights))

    def shape(self, season: float, smoothness: Number) -> np.ndarray:
        """Return a standardised pattern that repeats. Harmonic k has a size of about k ** -smoothness."""
        n_phases = math.ceil(season)
        harmonics = np.arange(n_phases // 2 + 1)
        highest = np.where(self.chance(0.5 * (season > 12)), self.log_uniform(3, 30), 10 * n_phases)
        sizes = (harmonics > 0) * harmonics.clip(1) ** -smoothness / (1 + (harmonics / highest) ** 3)
        spectrum = self.rng.standard_normal((self.n_series, len(harmonics), 2)) @ [1, 1j]
        return self.repeated(standardised(np.fft.irfft(sizes * spectrum, n_phases)), season)

    def repeated(self, cycle: np.ndarray, season: float) -> np.ndarray:
        """Repeat a cycle (series, phases) every `season` steps, which need not be a whole number."""
        phases = (self.time + 0.5) % season * (cycle.shape[1] / season)
        return cycle.astype(np.float32)[:, phases.astype(int)]

    def season(self, season: float, smoothness: Number, skew: Number, change: Number) -> np.ndarray:
        """Return a standardised shape, which changes by about `change` from one cycle to the next."""
        shape = self.shape(season, smoothness).clip(-4, 4)
        pattern = standardised(shape + skew * shape**2 / 2)
        for other in (pattern.copy(), self.shape(season, smoothness), self.shape(season, smoothness / 2)):
            pattern += 0.3 * other * self.lasting(self.white(), 0.54 * season / change**2)
        return pattern


def autoregressed(shocks: np.ndarray, *weights: ArrayLike) -> np.ndarray:
    """Return x, where x[t] = shocks[t] + weights[0] * x[t - 1] + ... Each weight is (series, 1)."""
    n_series, n_steps = shocks.shape
    taps = np.hstack([np.broadcast_to(weight, (n_series, 1)) for weight in weights])
    if n_steps > n_series:  # the loop in Python runs along the shorter axis
        rows = [lfilter([1.0], [1.0, *-tap], row) for tap, row in zip(taps, shocks, strict=True)]
        return np.array(rows, np.float32)
    x = shocks.T.astype(np.float32, order="C")
    for t in range(1, n_steps):
        for lag in range(min(t, len(weights))):
            x[t] += taps[:, lag] * x[t - 1 - lag]
    return x.T.copy()


def standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(1, keepdims=True)) / (x.std(1, keepdims=True) + 1e-6)
