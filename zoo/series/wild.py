"""Finding wild values in a series: lone ones, such as a mistyped 950 among 95s, that nothing explains."""

from collections.abc import Sequence

import numpy as np

FEWEST_CHANGES = 8  # of the other values, without which there is nothing to go by
NEAREST, FARTHEST = 4.0, 50.0  # how far a wild value stands out, in the largest change of the others
TYPO = 5.0  # how many times too large or too small a misplaced digit makes a value, at the least
RARE = 0.05  # the share of the steps under which a covariate's value marks an event


def wild_steps(values: np.ndarray, covariates: np.ndarray, seasons: Sequence[float]) -> list[int]:
    """Return the steps of the wild values.

    A wild value leaves both its neighbours by far more than the series ever moves otherwise. So a change of
    level is not wild, and neither are peaks that are common, come back each season, or meet an event.

    Args:
        values: One target, (steps,), NaN where missing.
        covariates: Those of the same steps, (steps, columns).
        seasons: The lengths of the cycles in which a peak may come back.
    """
    steps = np.flatnonzero(values == values)
    known, most = values[steps], 2 + len(steps) // 1000
    if len(known) <= FEWEST_CHANGES + 1:
        return []
    changes = np.sort(np.abs(known[1:] - known[:-1]))
    if changes[-1] <= NEAREST * changes[-1 - 2 * most]:  # most series leave here
        return []

    # The first and the last value are compared with the two nearest.
    left, right = np.r_[known[2], known[:-1]], np.r_[known[1:], known[-3]]
    usual = known.clip(np.minimum(left, right), np.maximum(left, right))
    excess = np.zeros(len(values))
    excess[steps] = known - usual
    suspects = []
    for i in np.argsort(-np.abs(known - usual))[:most]:
        echoes = _echoes(excess, steps[i], seasons)
        # A last value may begin a new level, and a peak in the only cycle may be the season's.
        is_in_doubt = i in (0, len(known) - 1) or (len(seasons) > 0 and not len(echoes))
        small, large = sorted([abs(known[i]), abs(usual[i])])
        is_real = is_in_doubt and (known[i] == 0 or large < TYPO * small)
        if excess[steps[i]] and not is_real and not (echoes / excess[steps[i]] > 1 / 3).any():
            suspects.append(i)
    suspects = [i for i in suspects if not _meets_event(covariates, steps[i], steps[suspects])]
    while suspects and abs(excess[steps[suspects[-1]]]) <= _reach(np.delete(known, suspects)):
        suspects.pop()
    return sorted(steps[suspects].tolist())


def _echoes(excess: np.ndarray, step: int, seasons: Sequence[float]) -> np.ndarray:
    """Return how far the values stand out one season before and after `step`. Feasts move a little."""
    near = [
        step + side * lag
        for season in seasons
        for lag in range(round(0.96 * season), min(round(1.04 * season) + 1, len(excess)))
        for side in (-1, 1)
    ]
    return excess[[other for other in near if 0 <= other < len(excess)]]


def _meets_event(covariates: np.ndarray, step: int, suspects: np.ndarray) -> bool:
    """Return whether a covariate is unusual at `step`: a rare level, or beyond the other steps' range."""
    for value, others in zip(covariates[step], np.delete(covariates, suspects, 0).T, strict=True):
        others = others[~np.isnan(others)]
        if np.isnan(value) or not len(others):
            continue
        has_levels = len(np.unique(others)) <= max(2, len(others) / 10)
        if (has_levels and np.mean(others == value) <= RARE) or not others.min() <= value <= others.max():
            return True
    return False


def _reach(values: np.ndarray) -> float:
    """Return how far an honest value may stand out among these: farther if they are few or heavy-tailed."""
    changes = np.abs(np.diff(values))
    if np.count_nonzero(changes) < FEWEST_CHANGES:
        return np.inf
    largest = changes.max()
    tail = largest / max(np.median(changes), largest / FARTHEST)
    return largest * max(tail, NEAREST) * (1 + 30 / len(values))
