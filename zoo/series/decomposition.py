"""A series as what can be projected (season, trend, covariates' effects) plus a remainder for the network.

A short series cannot teach a network its season and trend, so those are estimated directly, and shrunk by
their own noise. What the network then has to learn is how the remainder departs from its smoothed level.

A saved forecaster splits each history anew, so changing how that is done changes the saved format.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.signal import lfilter

MEMORIES = (1.0, 0.9, 0.8, 0.65, 0.5, 0.3)  # the weight of one cycle in the next one's seasonal pattern
SMOOTHINGS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.85, 1.0)
LONG_SEASON = 24  # beyond it there are so many harmonics that each must prove itself twice as well
TRENDING = 1.5  # a trend that spans more standard deviations of the series is no level to return to
DOUBT = 3  # how much its own variance shrinks the slope
WANDERING = 15  # squared steps over variance: a random walk seldom reaches it
PULL = 2  # scales the input that shows the distance from the usual level


@dataclass
class Components:
    """One target's history, split up. `remainder` and `level` are in units of `scale`."""

    projection: np.ndarray  # (steps + horizon,)
    remainder: np.ndarray  # (steps,)
    level: np.ndarray  # (steps,)
    scale: float  # of the one-step errors
    pull: float  # level * pull says how far the series is from where it tends to return
    smoothing: float
    log: bool

    def future(self) -> "Components":
        """Without the history: all that `restore` needs."""
        ahead = self.projection[len(self.remainder) :].copy()
        return replace(self, projection=ahead, remainder=np.empty(0), level=np.empty(0))

    def restore(self, future: np.ndarray) -> np.ndarray:
        """Values in the user's units, from a forecast of the remainder."""
        values = self.projection[len(self.remainder) :] + self.scale * future
        return np.exp(values.clip(max=700)) if self.log else values


@dataclass
class Decomposer:
    """The choices for one target, made on training values. The parts follow from the history it is given.

    With no `smoothing`, it only standardises.
    """

    log: bool = False
    seasons: list[float] = field(default_factory=list)
    memories: list[float] = field(default_factory=list)  # one for each season
    smoothing: float = 0.0
    effects: list[float] = field(default_factory=list)  # one for each coded covariate

    @classmethod
    def fit(
        cls, values: np.ndarray, covariates: np.ndarray, seasons: list[float], logs: bool | None
    ) -> "Decomposer":
        """Logs are taken, unless the user has said, if they make the one-step errors likelier."""
        seasons = [season for season in seasons if len(values) >= 2 * season]
        plain = cls(False, seasons)._fitted(values, covariates)
        if logs is False or values.min() <= 0 or not np.ptp(values):
            return plain
        logged = cls(True, seasons)._fitted(np.log(values), covariates)
        scales = [own(values, covariates).scale for own in (plain, logged)]
        return logged if logs or scales[1] * np.exp(np.log(values[1:]).mean()) < scales[0] else plain

    def __call__(self, values: np.ndarray, covariates: np.ndarray) -> Components:
        """`covariates` (steps + horizon, width) set how far the projection goes."""
        z, n = to_logs(values) if self.log else values, len(values)
        if not self.smoothing:
            scale = float(z.std(ddof=n > 1))
            remainder = (z - z.mean()) / (scale or 1)
            return Components(
                np.full(len(covariates), z.mean()), remainder, np.zeros(n), scale, 0, 0, self.log
            )

        projection = covariates @ self.effects if self.effects else np.zeros(len(covariates))
        for season, memory in zip(self.seasons, self.memories, strict=True):
            if n >= 2 * season:
                projection += _seasonal(z - projection[:n], season, memory, len(projection))
        adjusted = z - projection[:n]
        slope, trend = _trend(adjusted, self.smoothing, len(projection), self.log)
        projection += trend + (adjusted - trend[:n]).mean()

        remainder = z - projection[:n]
        level = _smoothed(remainder, self.smoothing)
        scale = _rms(remainder[1:] - level[:-1])
        # A random walk also seems to return to its mean, but its steps are small beside its range.
        returns = np.sum(np.diff(level) ** 2) > WANDERING * level.var()
        pull = (
            PULL * scale / remainder.std() if returns and abs(slope) * n < TRENDING * adjusted.std() else 0.0
        )
        return Components(
            projection, remainder / (scale or 1), level / (scale or 1), scale, pull, self.smoothing, self.log
        )

    def _fitted(self, z: np.ndarray, covariates: np.ndarray) -> "Decomposer":
        """`z` holds logs already, if they are taken."""
        own = self._tuned(z)
        for _ in range(2 if covariates.shape[1] else 0):
            # An effect is that of a covariate's surprises on the target's, so a shared trend does not count.
            x, y = np.column_stack([own._errors(column) for column in covariates.T]), own._errors(z)
            # The ridge shares an effect among one-hot columns, and mutes what the calendar implies.
            ridge = np.diag(0.01 * (x**2).sum(0) + 1e-3 * len(z) * covariates.var(0) + 1e-12)
            effects = np.linalg.solve(x.T @ x + ridge, x.T @ y)
            own = replace(self._tuned(z - covariates @ effects), effects=effects.tolist())
        return own

    def _tuned(self, z: np.ndarray) -> "Decomposer":
        memories = []
        for season in self.seasons:
            memories.append(_best_memory(z, season))
            z = z - _seasonal(z, season, memories[-1], len(z))
        z = z - _slope(z) * np.arange(len(z))
        smoothing = min(SMOOTHINGS, key=lambda smoothing: _rms(z[1:] - _smoothed(z, smoothing)[:-1]))
        return replace(self, memories=memories, smoothing=smoothing)

    def _errors(self, z: np.ndarray) -> np.ndarray:
        """One-step errors, by a filter that is linear, and so the same for a target and its covariates."""
        for season, memory in zip(self.seasons, self.memories, strict=True):
            if season <= LONG_SEASON or len(z) > 4 * season:
                z = z - _seasonal(z, season, memory, len(z), shrink=False)
        z = z - _slope(z) * np.arange(len(z))
        return z[1:] - _smoothed(z, self.smoothing)[:-1]


def to_logs(values: np.ndarray) -> np.ndarray:
    """A zero that turns up after logs were chosen counts as half of the smallest positive value."""
    return np.log(values.clip(min=values[values > 0].min(initial=2) / 2))


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0


def _slope(z: np.ndarray) -> float:
    time = np.arange(len(z)) - (len(z) - 1) / 2
    return float(time @ (z - z.mean()) / (time @ time or 1))


def _trend(z: np.ndarray, smoothing: float, steps: int, log: bool) -> tuple[float, np.ndarray]:
    """The slope, shrunk by its own variance, and the trend over the first `steps` steps: 0 at the last value.

    It goes on at as little as half that slope if the last quarter of the series belies it. Growth in logs is
    exponential, so once that has slowed it goes on at the last quarter's pace, and in a straight line.
    """
    n, slope = len(z), _slope(z)
    flat = z - slope * np.arange(n)
    variance = _rms(flat[1:] - _smoothed(flat, smoothing)[:-1]) ** 2 * (smoothing**2 / n + 12 / n**3)
    slope = slope**3 / (slope**2 + DOUBT * variance) if slope**2 else 0.0
    lately = float(np.median([0, slope, _slope(z[-max(4, n // 4) :])]))
    ahead = np.arange(1, steps - n + 1)
    has_slowed = log and 0 <= lately < 0.9 * slope
    future = np.log1p(lately * ahead) if has_slowed else (slope + lately) / 2 * ahead
    return slope, np.r_[slope * np.arange(1 - n, 1), future]


def _smoothed(z: np.ndarray, smoothing: float) -> np.ndarray:
    """Exponential smoothing: level[t] = smoothing * z[t] + (1 - smoothing) * level[t-1]."""
    first = np.average(z[:30], weights=(1 - smoothing) ** np.arange(len(z[:30])))
    return lfilter([smoothing], [1, smoothing - 1], z, zi=[(1 - smoothing) * first])[0]


def _cycles(z: np.ndarray, season: float) -> tuple[np.ndarray, np.ndarray]:
    """Deviations from a moving average as (cycles, steps in one), and where they exist: the last is whole."""
    width, count = round(season), int(np.ceil(len(z) / season))
    sums = np.cumsum(np.r_[0, z - z[0]])
    mean = (sums[width:] - sums[:-width]) / width + z[0]
    mean = mean if width % 2 else (mean[1:] + mean[:-1]) / 2  # centred
    reach, beyond = min(len(mean) - 1, width), np.arange(1, width // 2 + 1)
    before, after = (mean[0] - mean[reach]) / reach, (mean[-1] - mean[-1 - reach]) / reach
    deviations = z - np.r_[mean[0] + before * beyond[::-1], mean, mean[-1] + after * beyond]
    places = (len(z) - np.round(np.arange(count, 0, -1) * season).astype(int))[:, None] + np.arange(width)
    return np.where(places >= 0, deviations[places.clip(0)], 0), (places >= 0).astype(float)


def _earlier(cycles: np.ndarray, memory: float) -> np.ndarray:
    """For each cycle and for one more, the sum of those before it, each faded by its age."""
    return lfilter([0, 1], [1, -memory], np.pad(cycles, ((0, 1), (0, 0))), axis=0)


def _best_memory(z: np.ndarray, season: float) -> float:
    cycles, exists = _cycles(z, season)

    def error(memory: float) -> float:
        return _rms(cycles[2:] - _earlier(cycles, memory)[2:-1] / _earlier(exists, memory)[2:-1])

    return min(MEMORIES, key=error) if len(cycles) > 3 else 1.0


def _seasonal(z: np.ndarray, season: float, memory: float, steps: int, shrink: bool = True) -> np.ndarray:
    """The seasonal part of the first `steps` steps, which may run past the values.

    A cycle's pattern comes from the other cycles alone. Otherwise the network would learn from a remainder
    that is cleaner than any it will meet.
    """
    cycles, exists = _cycles(z, season)

    def others(x: np.ndarray) -> np.ndarray:
        return _earlier(x, memory) + np.pad(_earlier(x[::-1], memory)[-2::-1], ((0, 1), (0, 0)))

    patterns = others(cycles) / others(exists).clip(min=1e-300)
    harmonics = np.fft.rfft(patterns)
    if shrink:  # each harmonic by its own noise, as James and Stein do
        weights = memory ** np.arange(len(cycles))[::-1] * exists.mean(1)
        share = (weights**2).sum() / weights.sum() ** 2
        scatter = (np.abs(np.fft.rfft(exists * (cycles - patterns[:-1]))) ** 2).sum(0) / exists.mean(1).sum()
        noise = scatter * share / (1 + share) * (2 if season > LONG_SEASON else 1)
        power = np.abs(harmonics[-1]) ** 2
        harmonics *= np.divide(power - noise, power, out=np.zeros_like(power), where=power > noise)
    harmonics[:, 0] = 0
    patterns = np.fft.irfft(harmonics, cycles.shape[1])

    since = np.arange(steps) - len(z)
    cycle = np.floor((since + 0.5) / season).astype(int)
    place = (since - np.round(cycle * season).astype(int)).clip(0, cycles.shape[1] - 1)
    return patterns[(len(cycles) + cycle).clip(0, len(cycles)), place]
