"""Telling whether a series keeps to the local clock when that changes, as traffic does, or to the sun."""

import numpy as np
import pandas as pd

from zoo.io.times import Times
from zoo.io.zones import to_dates

NEAR = 14  # how many days on each side of a change are compared
MOST_SERIES = 50


def follows_local_clock(times: Times, values: np.ndarray, series: np.ndarray) -> bool:
    """Return whether the local clock gives the sharper daily pattern. It does if it never changes.

    `values` holds each row's target, and `series` the number of its series.
    """
    if times.offsets is None or not np.ptp(times.offsets):
        return True
    if not times.zone:
        return False
    instants = times.at_offset(0)
    local, even = ((86_400 * days).round() % 86_400 for days in (times.values, instants))
    if more_times := len(np.unique(even)) - len(np.unique(local)):  # as with opening hours
        return more_times > 0

    order = np.argsort(instants)
    changes = instants[order][1:][np.diff(times.offsets[order]) != 0]
    change = np.searchsorted(changes, instants + NEAR) - 1
    is_near = (change >= 0) & (instants < changes[change] + NEAR) & (series < MOST_SERIES)
    rows = pd.DataFrame({"value": values, "local": local, "even": even}, to_dates(instants))
    errors = np.zeros(2)
    for _, near in rows[is_near].groupby([series[is_near], change[is_near]]):
        near = near.sort_index()
        level = near["value"].rolling("24h", center=True, closed="both")
        pattern = (near["value"] - level.mean()).where(level.count() == level.count().max()).round(9)
        errors += [
            ((pattern - pattern.groupby(near[clock].to_numpy()).transform("mean")) ** 2).sum()
            for clock in ("local", "even")
        ]
    return bool(errors[0] < errors[1])
