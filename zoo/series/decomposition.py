"""Splitting a series into a projection (seasons, trend, covariates' effects) and a remainder.

A short series cannot teach a network its season and trend, so those are estimated directly, and shrunk by
their own noise. The network then only has to learn how the remainder departs from its smoothed level.

A saved forecaster splits each history anew, so changing how that is done changes the saved format.
"""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np
import scipy

from zoo.data.column import FAR

MEMORIES = (1.0, 0.9, 0.8, 0.65, 0.5, 0.3)  # the weight of one cycle in the next one's seasonal pattern
SMOOTHINGS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.85, 1.0)
LONG_SEASON = 24  # a longer season has so many harmonics that each must exceed twice its noise
TRENDING = 1.5  # a series whose trend spans more standard deviations has no usual level to return to
DOUBT = 3  # how strongly the slope is shrunk by its own variance
WANDERING = 15  # the sum of squared steps over the variance, which a random walk seldom exceeds
PULL = 2  # scales the input that shows the distance from the usual level


@dataclass
class Components:
    """One target's history, split into components. `remainder` and `level` are in units of `scale`."""

    projection: np.ndarray  # (steps + horizon,): seasons, trend and covariates' effects
    remainder: np.ndarray  # (steps,): the history minus the projection
    level: np.ndarray  # (steps,): the remainder, exponentially smoothed
    scale: float  # the typical size of a one-step error
    pull: float  # level * pull says how far the series is from where it tends to return
    smoothing: float  # the weight of the newest value in the level
    log: bool  # whether the components are those of the target's logarithm

    def future(self) -> "Components":
        """Return a copy without the history, which keeps only what `restore` needs."""
        ahead = self.projection[len(self.remainder) :].copy()
        return replace(self, projection=ahead, remainder=np.empty(0), level=np.empty(0))

    def restore(self, future: np.ndarray) -> np.ndarray:
        """Convert a forecast of the remainder, (horizon,), to values in the user's units."""
        values = self.projection[len(self.remainder) :] + self.scale * future
        return np.exp(values.clip(max=700)) if self.log else values


@dataclass
class Decomposer:
    """Splits any history of one target into `Components`.

    Its fields are chosen on the training values, and the components are estimated anew from each history that
    it is called with. If `smoothing` is 0, it only standardises the history.
    """

    log: bool = False
    seasons: list[float] = field(default_factory=list)
    memories: list[float] = field(default_factory=list)  # one for each season
    smoothing: float = 0.0
    effects: list[float] = field(default_factory=list)  # one for each encoded covariate
    limits: list[list[float]] = field(default_factory=list)  # their lowest and highest values that count

    @classmethod
    def fit(
        cls, values: np.ndarray, covariates: np.ndarray, seasons: list[float], logs: bool | None
    ) -> "Decomposer":
        """Choose the decomposer for one target.

        Args:
            values: The training values, (steps,).
            covariates: The encoded covariates, (steps, width).
            seasons: The seasons' lengths in steps. One that the values do not cover twice is dropped.
            logs: Whether to take logs of a positive series. If None, they are taken if that makes the
                one-step errors likelier.
        """
        seasons = [season for season in seasons if len(values) >= 2 * season]
        margin = FAR * np.ptp(covariates, axis=0)
        limits = [(covariates.min(0) - margin).tolist(), (covariates.max(0) + margin).tolist()]
        plain = cls(False, seasons, limits=limits)._fit_effects(values, covariates)
        if logs is False or values.min() <= 0 or not np.ptp(values):
            return plain
        logged = cls(True, seasons, limits=limits)._fit_effects(np.log(values), covariates)
        plain_scale = plain(values, covariates).scale
        # Multiplying by the geometric mean brings an error in logs to the units of the values.
        logged_scale = logged(values, covariates).scale * np.exp(np.log(values[1:]).mean())
        return logged if logs or logged_scale < plain_scale else plain

    def __call__(self, values: np.ndarray, covariates: np.ndarray) -> Components:
        """Split `values` (steps,) into components.

        The length of `covariates` (steps + horizon, width) sets how far the projection goes.
        """
        history = to_logs(values) if self.log else values
        n = len(values)
        if not self.smoothing:
            scale = float(history.std(ddof=n > 1))
            remainder = (history - history.mean()) / (scale or 1)
            return Components(
                np.full(len(covariates), history.mean()), remainder, np.zeros(n), scale, 0, 0, self.log
            )

        projection = self.effect(covariates)
        for season, memory in zip(self.seasons, self.memories, strict=True):
            if n >= 2 * season:
                projection += _seasonal(history - projection[:n], season, memory, len(projection))
        adjusted = history - projection[:n]
        slope, trend = _trend(adjusted, self.smoothing, len(projection), self.log)
        projection += trend + (adjusted - trend[:n]).mean()

        remainder = history - projection[:n]
        level = _smooth(remainder, self.smoothing)
        scale = _rms(remainder[1:] - level[:-1])
        # A random walk also seems to return to its mean, but its steps are small beside its range.
        reverts_to_mean = np.sum(np.diff(level) ** 2) > WANDERING * level.var()
        has_usual_level = reverts_to_mean and abs(slope) * n < TRENDING * adjusted.std()
        pull = PULL * scale / remainder.std() if has_usual_level else 0.0
        return Components(
            projection, remainder / (scale or 1), level / (scale or 1), scale, pull, self.smoothing, self.log
        )

    def effect(self, covariates: np.ndarray) -> np.ndarray:
        """Return what the covariates (steps, width) add to each value, or to its log.

        The training values say nothing of a covariate far outside their range, so it is held at a limit.
        """
        if not self.effects:
            return np.zeros(len(covariates))
        return (covariates.clip(*np.array(self.limits)) if self.limits else covariates) @ self.effects

    def _fit_effects(self, values: np.ndarray, covariates: np.ndarray) -> "Decomposer":
        """Return a tuned copy with the covariates' effects. `values` are already logs, if those are taken."""
        tuned = self._tune(values)
        if not covariates.shape[1]:
            return tuned
        for _ in range(2):  # the tuning and the effects depend on each other
            # Regress the target's one-step errors on the covariates', so that a shared trend does not count.
            x = np.column_stack([tuned._one_step_errors(column) for column in covariates.T])
            y = tuned._one_step_errors(values)
            # The ridge shares an effect among one-hot columns, and mutes what the calendar implies.
            ridge = np.diag(0.01 * (x**2).sum(0) + 1e-3 * len(values) * covariates.var(0) + 1e-12)
            effects = np.linalg.solve(x.T @ x + ridge, x.T @ y)
            tuned = replace(self._tune(values - covariates @ effects), effects=effects.tolist())
        return tuned

    def _tune(self, values: np.ndarray) -> "Decomposer":
        """Return a copy with the memories and the smoothing that predict `values` best."""
        memories = []
        for season in self.seasons:
            memories.append(_best_memory(values, season))
            values = values - _seasonal(values, season, memories[-1], len(values))
        values = values - _slope(values) * np.arange(len(values))
        smoothing = min(SMOOTHINGS, key=lambda smoothing: _rms(values[1:] - _smooth(values, smoothing)[:-1]))
        return replace(self, memories=memories, smoothing=smoothing)

    def _one_step_errors(self, values: np.ndarray) -> np.ndarray:
        """Return the one-step errors, (steps - 1,).

        The filter is linear, so that it treats a target and its covariates alike.
        """
        for season, memory in zip(self.seasons, self.memories, strict=True):
            if season <= LONG_SEASON or len(values) > 4 * season:
                values = values - _seasonal(values, season, memory, len(values), shrink=False)
        values = values - _slope(values) * np.arange(len(values))
        return values[1:] - _smooth(values, self.smoothing)[:-1]


def to_logs(values: np.ndarray) -> np.ndarray:
    """Return the logarithms of the values.

    A zero that turns up after logs were chosen counts as half of the smallest positive value.
    """
    return np.log(values.clip(min=values[values > 0].min(initial=2) / 2))


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.vdot(errors, errors) / errors.size)) if len(errors) else 0.0


def _slope(values: np.ndarray) -> float:
    """Return the least-squares slope of the values per step."""
    time = np.arange(len(values)) - (len(values) - 1) / 2
    return float(time @ (values - values.mean()) / (time @ time or 1))


def _trend(values: np.ndarray, smoothing: float, steps: int, log: bool) -> tuple[float, np.ndarray]:
    """Return the slope, shrunk by its own variance, and the trend (steps,), which is 0 at the last value.

    Past the values, the trend continues at as little as half that slope if the last quarter of the series
    contradicts it. Growth in logs is exponential, so once it has slowed it continues at the last quarter's
    pace, and in a straight line.
    """
    n = len(values)
    slope = _slope(values)
    detrended = values - slope * np.arange(n)
    variance = _rms(detrended[1:] - _smooth(detrended, smoothing)[:-1]) ** 2 * (smoothing**2 / n + 12 / n**3)
    slope = slope**3 / (slope**2 + DOUBT * variance) if slope**2 else 0.0
    recent_slope = median([0.0, slope, _slope(values[-max(4, n // 4) :])])
    ahead = np.arange(1, steps - n + 1)
    has_slowed = log and 0 <= recent_slope < 0.9 * slope
    future = np.log1p(recent_slope * ahead) if has_slowed else (slope + recent_slope) / 2 * ahead
    return slope, np.concatenate([slope * np.arange(1 - n, 1), future])


def _smooth(values: np.ndarray, smoothing: float) -> np.ndarray:
    """Smooth exponentially: level[t] = smoothing * values[t] + (1 - smoothing) * level[t-1]."""
    weights = (1 - smoothing) ** np.arange(len(values[:30]))
    initial_level = values[:30] @ weights / weights.sum()
    return scipy.signal.lfilter(
        [smoothing], [1, smoothing - 1], values, zi=[(1 - smoothing) * initial_level]
    )[0]


def _cut_into_cycles(values: np.ndarray, season: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the deviations from a moving average over one season, and a mask of those that exist.

    Both are (cycles, steps in a cycle). The last cycle ends at the last value, so the first may be partial.
    """
    width = round(season)
    n_cycles = int(np.ceil(len(values) / season))
    sums = np.concatenate([[0], values - values[0]]).cumsum()
    mean = (sums[width:] - sums[:-width]) / width + values[0]
    mean = mean if width % 2 else (mean[1:] + mean[:-1]) / 2  # centred

    # The moving average lacks half a season at each end, so it is extended in a straight line.
    reach = min(len(mean) - 1, width)
    beyond = np.arange(1, width // 2 + 1)
    slope_before = (mean[0] - mean[reach]) / reach
    slope_after = (mean[-1] - mean[-1 - reach]) / reach
    before, after = mean[0] + slope_before * beyond[::-1], mean[-1] + slope_after * beyond
    deviations = values - np.concatenate([before, mean, after])

    cycle_starts = len(values) - np.round(np.arange(n_cycles, 0, -1) * season).astype(int)
    steps = cycle_starts[:, None] + np.arange(width)
    return np.where(steps >= 0, deviations[steps.clip(0)], 0), (steps >= 0).astype(float)


def _sum_earlier_cycles(cycles: np.ndarray, memory: float) -> np.ndarray:
    """Return, for each cycle and for one more, the sum of the cycles before it, each faded by its age."""
    return scipy.signal.lfilter([0, 1], [1, -memory], _with_empty_cycle(cycles), axis=0)


def _with_empty_cycle(cycles: np.ndarray) -> np.ndarray:
    """Append a cycle of zeros. With `np.pad`, a backtest of many series would spend much of its time here."""
    return np.concatenate([cycles, np.zeros((1, cycles.shape[1]))])


def _best_memory(values: np.ndarray, season: float) -> float:
    """Return the one of `MEMORIES` with which earlier cycles predict the next one best."""
    cycles, exists = _cut_into_cycles(values, season)

    def error(memory: float) -> float:
        return _rms(
            cycles[2:] - _sum_earlier_cycles(cycles, memory)[2:-1] / _sum_earlier_cycles(exists, memory)[2:-1]
        )

    return min(MEMORIES, key=error) if len(cycles) > 3 else 1.0


def _seasonal(
    values: np.ndarray, season: float, memory: float, steps: int, shrink: bool = True
) -> np.ndarray:
    """Return the seasonal part of the first `steps` steps, which may run past the values.

    Each cycle's pattern comes from the other cycles alone. Otherwise the network would learn from a remainder
    that is cleaner than any that it meets when it forecasts.
    """
    cycles, exists = _cut_into_cycles(values, season)

    def sum_other_cycles(by_cycle: np.ndarray) -> np.ndarray:
        return _sum_earlier_cycles(by_cycle, memory) + _with_empty_cycle(
            _sum_earlier_cycles(by_cycle[::-1], memory)[-2::-1]
        )

    patterns = sum_other_cycles(cycles) / sum_other_cycles(exists).clip(min=1e-300)
    harmonics = np.fft.rfft(patterns)
    if shrink:  # shrink each harmonic by its own noise, as James and Stein do
        weights = memory ** np.arange(len(cycles))[::-1] * exists.mean(1)
        variance_share = (weights**2).sum() / weights.sum() ** 2
        scatter = (np.abs(np.fft.rfft(exists * (cycles - patterns[:-1]))) ** 2).sum(0) / exists.mean(1).sum()
        noise = scatter * variance_share / (1 + variance_share) * (2 if season > LONG_SEASON else 1)
        power = np.abs(harmonics[-1]) ** 2
        harmonics *= np.divide(power - noise, power, out=np.zeros_like(power), where=power > noise)
    harmonics[:, 0] = 0
    patterns = np.fft.irfft(harmonics, cycles.shape[1])

    steps_past_end = np.arange(steps) - len(values)
    cycle = np.floor((steps_past_end + 0.5) / season).astype(int)
    phase = (steps_past_end - np.round(cycle * season).astype(int)).clip(0, cycles.shape[1] - 1)
    return patterns[(len(cycles) + cycle).clip(0, len(cycles)), phase]
