"""Histories with gaps, and the seasonal profiles that a forecaster reads from them.

Time runs backwards here. The latest value has age 0, and the step h ahead has age -h.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

CYCLES = 28  # of a season, the latest so many make its profiles
MEMORIES = (0.1, 0.55, 0.85, 1.0)  # the weight of a cycle, as a share of the next one's
SMOOTHINGS = (52, 7)  # besides the plain profile, there is one averaged over each such part of the cycle
N_PROFILES = len(MEMORIES) * (1 + len(SMOOTHINGS))
STEP = 6.0  # times the typical change. For normal noise, that is four standard deviations.
WHOLE = 0.7  # the share of a cycle that must be known, for its mean to be its level


def average(values: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean over the last axis, which it keeps. With no weight it is 0."""
    weights = weights.to(values.dtype)  # a mask's sum would become torch's default type
    return (values * weights).sum(-1, keepdim=True) / weights.sum(-1, keepdim=True).clamp(min=1e-20)


def take(values: Tensor, ages: Tensor) -> Tensor:
    """Pick from (series, channels, ages) at (series, n). An age beyond the oldest gives the oldest."""
    ages = ages.clamp(min=0).clamp(max=values.shape[-1] - 1)
    return values.gather(-1, ages[:, None].expand(-1, values.shape[1], -1))


class Past:
    """Values by age, and flags for those that are known: both (series, ages). The oldest is never known."""

    def __init__(self, values: Tensor, known: Tensor) -> None:
        self.values, self.known = values * known, known
        self.both = torch.stack([self.values, known], 1)
        self.sums = F.pad(self.both.cumsum(-1), (1, 0))
        self.ages = torch.arange(values.shape[1], device=values.device)[None]

    def at(self, ages: Tensor) -> tuple[Tensor, Tensor]:
        """Return the values and the flags at ages (series, n)."""
        values, known = take(self.both, ages).unbind(1)
        return values, known

    def latest(self, count: int) -> tuple[Tensor, Tensor]:
        """Return the latest so many values and their flags."""
        return self.at(torch.arange(count, device=self.ages.device).expand(self.values.shape[0], -1))

    def between(self, start: Tensor, stop: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and the number of the known values in each range of ages, (series, n)."""
        total, count = (take(self.sums, stop) - take(self.sums, start)).unbind(1)
        return total / count.clamp(min=1), count

    def by_cycle(self, season: Tensor, n_cycles: int) -> tuple[Tensor, Tensor]:
        """Return what `between` does for each of the latest cycles of a season (series, 1)."""
        edges = (torch.arange(n_cycles + 1, device=season.device) * season).round().long()
        return self.between(edges[:, :-1], edges[:, 1:])

    def without_steps(self, season: Tensor) -> "Past":
        """Take out the sudden and lasting changes of level, which would pass for part of a season."""
        lag = season.round().long()
        earlier, has_earlier = self.at(self.ages + lag)
        growth = Past(
            self.values - earlier, self.known * has_earlier
        )  # over one cycle, so free of the season
        paired = F.pad(growth.known[:, :-1] * growth.known[:, 1:], (0, 1))
        sudden = F.pad(-growth.values.diff(), (0, 1)) * paired
        after, before = (growth.between(self.ages + 1 - k, self.ages + 1 - k + lag)[0] for k in (lag, 0))
        is_large = sudden.abs() > STEP * average(sudden.abs().sqrt(), paired).square()
        # A cycle after a step, the growth falls back just as suddenly, but the values do not.
        own = F.pad(-self.values.diff(), (0, 1))
        agrees = torch.minimum(own * sudden, (after - before) * sudden) > 0.6 * sudden.square()
        steps = sudden * (is_large & agrees)
        return Past(self.values + steps.cumsum(1) - steps, self.known)

    def detrended(self, season: Tensor) -> "Past":
        """Return the deviations from a line through the cycles' means. With no season, none is known."""
        levels, counts = self.by_cycle(season, CYCLES + 1)
        is_whole = torch.cat([counts[:, :1] > 0, counts[:, 1:] >= WHOLE * season], 1)
        slope = average(levels.diff(), is_whole[:, 1:] & is_whole[:, :-1])
        for _ in range(2):  # the mean of part of a cycle holds some season, so the trend is continued instead
            levels = levels.where(is_whole, F.pad(levels[:, :-1] + slope, (1, 0)))
        is_usable = (is_whole | F.pad(is_whole[:, :-1], (1, 0))) & (season >= 2)
        levels = torch.cat([2 * levels[:, :1] - levels[:, 1:2], levels], 1)  # one more, for the cycle ahead
        cycles = (self.ages.to(season) + 0.5) / season
        ends = torch.stack([levels[:, :-1], levels.diff()], 1)
        level, change = take(ends, (cycles + 0.5).long()).unbind(1)
        usable = take(F.pad(is_usable[:, None, :CYCLES].to(level), (0, 1)), cycles.long())[:, 0]
        return Past(self.values - level - change * ((cycles + 0.5) % 1), self.known * usable)


class Profiles(NamedTuple):
    """What the other cycles of one season say about some ages. Each field is (series, ..., ages)."""

    estimates: Tensor  # of the deviation from the trend, N_PROFILES of them
    scatter: Tensor  # of the cycles about their mean
    n_cycles: Tensor  # that are known at that phase
    deviation: Tensor  # the age's own, where it is known
    known: Tensor


def seasonal_profiles(past: Past, season: Tensor, ages: Tensor) -> Profiles:
    """Estimate a season (series, 1) at ages (series, n), with several memories and degrees of smoothing.

    An age's own cycle is left out. So the estimates fit the past no better than they will fit the future.
    """
    n_cycles = _cycles_to_read(past, season)
    if not n_cycles:
        nothing = torch.zeros_like(ages).to(season)
        return Profiles(nothing[:, None].expand(-1, N_PROFILES, -1), nothing, nothing, nothing, nothing)
    deviations = past.detrended(season)
    radii = [((season / parts - 1) / 2).round().clamp(min=1).long() for parts in SMOOTHINGS]
    smoothed = [deviations.between(past.ages - radius, past.ages + radius + 1)[0] for radius in radii]
    channels = torch.stack([deviations.known, deviations.values.square(), deviations.values, *smoothed], 1)

    cycles = torch.arange(n_cycles, device=ages.device)
    back = cycles - ((ages.to(season) + 0.5) / season).floor()[..., None]  # (series, n, cycles)
    same_phase = ages[..., None] + (back * season[..., None]).round().long()
    lags = take(channels * deviations.known[:, None], same_phase.flatten(1)).unflatten(-1, back.shape[1:])
    lags = lags * (back != 0)[:, None]
    sums = lags @ (season.new_tensor(MEMORIES) ** cycles[:, None]).clamp(min=1e-12)
    means = sums[:, 1:] / sums[:, :1].clamp(min=1e-20)  # (series, channels, n, memories)
    scatter = (means[:, 0, :, -2] - means[:, 1, :, -2].square()).clamp(min=0).sqrt()
    return Profiles(means[:, 1:].mT.flatten(1, 2), scatter, sums[:, 0, :, -1], *deviations.at(ages))


def _cycles_to_read(past: Past, season: Tensor) -> int:
    """Skip the cycles that no series reaches. That saves time, and changes no result."""
    if torch.compiler.is_exporting():
        return CYCLES
    return int(((past.values.shape[1] / season).ceil() * (season >= 2)).max().clamp(max=CYCLES))
