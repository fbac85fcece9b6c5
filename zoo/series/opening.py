"""Finding opening hours: the steps of the week at which a series has rows at all."""

import numpy as np

RARE = 0.1  # a time that has a row on fewer of its days is closed
MOST_STRAYS = 0.02  # the share of the times that may lie outside the opening hours
CHANCE = 0.05  # that rows which are missing at random pass for closed times


def open_steps(steps: np.ndarray, per_day: int) -> list[int]:
    """Return the steps of the week that are open, or an empty list if all are.

    `steps` are those that have a row, in order, counted from a Monday's midnight.
    """
    week = 7 * per_day
    if steps[-1] - steps[0] + 1 == len(steps) or per_day > 24 * 60:
        return []
    days = np.unique(steps // per_day)
    # A day with no row at all, such as a holiday, says nothing about the hours.
    possible = np.add.outer(days * per_day, np.arange(per_day)).ravel()
    possible = possible[(possible >= steps[0]) & (possible <= steps[-1])]
    seen, chances = (np.bincount(x % week, minlength=week).reshape(7, per_day) for x in (steps, possible))
    days_seen, days_passed = (np.bincount(x % 7, minlength=7) for x in (days, np.r_[days[0] : days[-1] + 1]))
    for rare in (RARE, 0):
        closed_hours = _is_closed(seen.sum(0), chances.sum(0), rare, fewest=3)
        fewest_days = np.where((np.arange(7) >= 5) & closed_hours.any(), 1, 2)  # one weekend is enough
        closed_days = _is_closed(days_seen, days_passed, rare, fewest_days)
        is_closed = closed_hours | closed_days[:, None] | _is_closed(seen, chances, rare, fewest=3)
        if seen[is_closed].sum() <= MOST_STRAYS * len(steps):
            break
    return np.flatnonzero(~is_closed).tolist() if is_closed.any() else []


def _is_closed(seen: np.ndarray, chances: np.ndarray, rare: float, fewest: np.ndarray | int) -> np.ndarray:
    """Return which times were `seen` too seldom for chance, in at least `fewest` `chances`."""
    is_usual = seen > rare * chances
    # How often an open time has a row. Its first row does not count, since that is what makes it open.
    presence = (seen - 1)[is_usual].sum() / max(1, (chances - 1)[is_usual].sum())
    is_beyond_chance = (1 - presence) ** (chances - seen) * seen.size < CHANCE
    return (seen <= rare * presence * chances) & is_beyond_chance & (chances >= fewest)
