"""Tests for the kinds of history that mislead a fitted network. Each takes (steps,), with NaN for gaps."""

import numpy as np

from zoo.series.pretrained import MANY_ZEROS

BREAK = 0.75  # the share of all the squared changes that one must have, to be a break
STANDS_OUT, MOST_BREAKS, FEWEST_CHANGES = 4, 3, 12  # or so few are each so many times the next largest
SIGNIFICANT = 3  # standard errors
FEWEST_RECENT = 6


def has_break(values: np.ndarray) -> bool:
    """Tell if a few steps far outweigh all other changes. A decomposition takes them for trend and season."""
    changes = np.abs(np.diff(values[np.isfinite(values)]))
    if changes.max(initial=0) ** 2 > BREAK * np.sum(changes**2):
        return True
    order = np.argsort(-changes)
    return len(changes) >= FEWEST_CHANGES and any(
        changes[order[n - 1]] > STANDS_OUT * changes[order[n]] > 0
        and (np.diff(np.sort(order[:n])) > 1).all()  # two in a row are a peak
        for n in range(1, MOST_BREAKS + 1)
    )


def is_sparse_noise(values: np.ndarray, season: int) -> bool:
    """Tell if many values are zero, with no change of level and no echo after a step or a season."""
    known = np.isfinite(values)
    n = known.sum()
    if n < 2 * FEWEST_RECENT or not MANY_ZEROS <= (values == 0).sum() / n < 1:
        return False
    standard = np.where(known, values - values[known].mean(), 0) / values[known].std()
    recent = np.arange(FEWEST_RECENT, n - FEWEST_RECENT + 1)
    shifts = standard[known][::-1].cumsum()[recent - 1] / np.sqrt(recent * (1 - recent / n))
    echo = max(standard[lag:] @ standard[:-lag] for lag in (1, season)) / np.sqrt(n)
    return bool(max(np.abs(shifts).max(), echo) < SIGNIFICANT)
