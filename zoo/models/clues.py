"""The statistics of a history that the pretrained forecaster reads. Each is free of the series' units."""

from collections.abc import Sequence

import torch
from torch import Tensor

from zoo.models.past import Past, Profiles, average
from zoo.models.warp import Warp

RECENT = 48  # the latest values, which are all read
EARLIER = 32  # values before those, read at widening gaps
READ = RECENT + EARLIER
LEVEL_MEMORIES = (0.02, 0.4, 0.65, 0.8, 0.9, 0.96, 1.0)  # of the smoothed levels. The first is the anchor.
DRIFT_MEMORIES = (0.5, 0.85, 1.0)
USUAL_SEASONS = (4, 7, 12, 24, 52)
N_BLOCKS = 16  # of the latest cycles, whose means are read
N_TRAITS, N_FIT, N_HISTORY, N_LEVELS, N_STEP = 22, 4, 239, 16, 17  # the widths of what the functions give


def ages_to_read(seasons: Tensor) -> Tensor:
    """Return the ages (series, READ) that are read one by one. They reach back over the longest season."""
    span = torch.maximum(4 * seasons[:, :1], 1.2 * seasons[:, 1:]).clamp(min=3 * RECENT)
    earlier = RECENT + (span - RECENT) * (torch.arange(EARLIER).to(seasons) / EARLIER) ** 1.3
    return torch.cat([torch.arange(RECENT).to(seasons).expand(seasons.shape[0], -1), earlier], 1).long()


def traits(past: Past, is_zero: Past, warp: Warp, seasons: Tensor) -> Tensor:
    """Describe the kind of series: its seasons, its length and its zeros. Returns (series, N_TRAITS)."""
    count, first, has_season = past.known.sum(1, keepdim=True).clamp(min=1), seasons[:, :1], seasons >= 2
    clues: list[Tensor] = [
        seasons.log() / 3,
        has_season,
        4 / (first + 3),
        (-((first / first.new_tensor(USUAL_SEASONS)).log() / 0.3).square()).exp(),
        (count / seasons).clamp(max=8).log() / 2 * has_season,
        count.clamp(max=256).log() - 4,
        warp.in_logs,
        _smoothed(*is_zero.latest(RECENT), LEVEL_MEMORIES),
        average(is_zero.values, is_zero.known),
    ]
    return torch.cat([clue.to(first) for clue in clues], 1)


def fit_of(profiles: Profiles) -> Tensor:
    """Say how well each profile fits the past, and how well its changes do: (series, N_PROFILES, N_FIT)."""
    estimates, actual = profiles.estimates[..., :READ], profiles.deviation[:, None, :READ]
    known = (profiles.known * (profiles.n_cycles > 0))[:, None, :READ]
    changes = estimates[..., :RECENT].diff(), actual[..., :RECENT].diff(), _pairs(known[..., :RECENT])
    clues = []
    for x, y, weights in ((estimates, actual, known), changes):
        powers = average(x * x, weights) * average(y * y, weights)
        error, size = average((y - x).abs(), weights), average(y.abs(), weights)
        clues += [average(x * y, weights) / (powers + 1e-12).sqrt()]
        clues += [(0.01 + (error + 1e-6) / (size + 1e-6)).log()]
    return torch.cat(clues, -1)


class Adjusted:
    """A history less its season, measured from its latest level in units of its typical change.

    Args:
        past: The history.
        ages: Those from `ages_to_read`, and any others after them, (series, n).
        seasonal: The season at those ages.
        seasons: Their lengths, (series, 2).

    Attributes:
        anchor: The latest level, (series, 1).
        scale: The typical change from one step to the next, (series, 1).
        levels: Other estimates of the level, (series, N_LEVELS), which a forecast may move to or away from.
        drifts: Estimates of the change per step, one for each of DRIFT_MEMORIES.
    """

    def __init__(self, past: Past, ages: Tensor, seasonal: Tensor, seasons: Tensor) -> None:
        values, self.known = past.at(ages)
        values = values - seasonal
        smoothed = _smoothed(values[:, :RECENT], self.known[:, :RECENT], LEVEL_MEMORIES)
        self.paired = _pairs(self.known[:, :RECENT])
        changes = -values[:, :RECENT].diff() * self.paired
        weights = self.paired * 0.97 ** torch.arange(RECENT - 1).to(values)
        # A trace of the whole history's spread keeps it above zero.
        self.scale = ((changes.abs() * weights).sum(1, keepdim=True) + 0.05) / (
            weights.sum(1, keepdim=True) + 0.05
        )
        self.anchor = smoothed[:, :1]
        self.values, self.changes = self.measured(values) * self.known, changes / self.scale
        self.drifts = _smoothed(self.changes.clamp(-3, 3), self.paired, DRIFT_MEMORIES)  # a jump is no drift

        block = seasons[:, :1].clamp(min=4)
        means, counts = past.by_cycle(block, N_BLOCKS)
        self.has_block = (counts > block / 2).to(values)
        self.blocks = self.measured(means) * self.has_block
        everything = torch.full_like(block, 1e6)
        spans = torch.cat([block * block.new_tensor([1, 2, 4, 12]), seasons.amax(1, True), everything], 1)
        means, counts = past.between(torch.zeros_like(spans).long(), spans.round().long())
        quarters = (x[:, RECENT:READ].unflatten(1, (4, -1)) for x in (self.values, self.known))
        self.levels = torch.cat(
            [self.measured(smoothed[:, 1:]), average(*quarters)[..., 0], self.measured(means) * (counts > 0)],
            1,
        )

    def measured(self, values: Tensor) -> Tensor:
        return (values - self.anchor) / self.scale

    def clues(self, is_zero: Past, warp: Warp) -> Tensor:
        """Describe the history. Returns (series, N_HISTORY)."""
        recent, earlier = self.values[:, :RECENT], self.values[:, RECENT:READ]
        known, known_earlier, drift = self.known[:, :RECENT], self.known[:, RECENT:READ], self.drifts[:, -1:]
        sizes = [
            *_variogram(
                recent + drift * torch.arange(RECENT).to(drift), known, (1, 2, 3, 4, 6, 9, 13, 19, 28)
            ),
            *_variogram(self.changes, self.paired, (1, 2)),
            *_variogram(self.blocks, self.has_block, (1, 2, 4)),
            *_variogram(earlier, known_earlier, (1, 4)),
            1 / self.scale,
            (20 * self.scale * (warp.spread * warp.in_logs).to(drift)).clamp(max=10),  # the relative change
        ]
        wobble = (self.changes - drift) * self.paired
        power = wobble.square().sum(1, keepdim=True) / 2 + 1e-3
        clues = [
            0.7 * squash(recent),
            squash(self.changes),
            0.5 * squash(torch.cat([earlier, self.blocks], 1)),
            squash(self.levels),
            2 * self.drifts,
            (torch.cat(sizes, 1) + 0.02).log(),
            *((wobble[:, lag:] * wobble[:, :-lag]).sum(1, keepdim=True) / power for lag in (1, 2, 3, 4)),
            squash(self.measured(warp.floor.to(drift))) / 4,
            *(known[:, :8], known[:, 8::4], known_earlier[:, ::4], self.has_block, is_zero.latest(12)[0]),
        ]
        return torch.cat(clues, 1)

    def step_clues(
        self, steps: Tensor, seasons: Tensor, seasonal: Tensor, profiles: Sequence[Profiles], warp: Warp
    ) -> Tensor:
        """Describe the steps ahead, whose season is `seasonal` (series, steps): (series, steps, N_STEP)."""
        ahead, h = slice(-steps.shape[0], None), steps.to(seasonal).expand_as(seasonal)
        clues = [
            h.log() / 2,
            1 / h,
            *((-h / reach).exp() for reach in (3, 8, 24, 72, seasons[:, :1])),
            *((h / season).log() / 2 * (season >= 2) for season in seasons.split(1, 1)),
            squash(seasonal / self.scale),
            squash(self.measured(warp.floor.to(h) - seasonal)) / 4,
            squash(self.values[:, READ:]),
            self.known[:, READ:],
            *((of_season.scatter[:, ahead] / self.scale).log1p() for of_season in profiles),
            *(1 / (1 + of_season.n_cycles[:, ahead]) for of_season in profiles),
        ]
        return torch.stack(clues, -1)


def squash(x: Tensor) -> Tensor:
    """Keep small values as they are, and compress large ones to their logs."""
    return x.sign() * x.abs().log1p()


def _pairs(known: Tensor, lag: int = 1) -> Tensor:
    return known[..., lag:] * known[..., :-lag]


def _smoothed(values: Tensor, known: Tensor, memories: Sequence[float]) -> Tensor:
    """Return the exponentially weighted means of (series, ages), one for each memory."""
    weights = (values.new_tensor(memories) ** torch.arange(values.shape[1]).to(values)[:, None]).clamp(
        min=1e-12
    )
    return (values * known) @ weights / (known @ weights).clamp(min=1e-20)


def _variogram(values: Tensor, known: Tensor, lags: Sequence[int]) -> list[Tensor]:
    """Return the mean absolute change over each lag. It tells a series that wanders from one that returns."""
    return [average((values[:, lag:] - values[:, :-lag]).abs(), _pairs(known, lag)) for lag in lags]
