"""Time zones: which one a column of times is in, and the hour that is repeated when its clocks go back."""

from datetime import timezone

import numpy as np
import pandas as pd

# One zone for each widespread rule by which clocks change.
ZONES = [
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax", "America/St_Johns"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "America/Santiago", "Asia/Jerusalem"),
    *("Africa/Cairo", "Atlantic/Azores", "America/Mexico_City", "America/Sao_Paulo"),
]


def to_dates(days: np.ndarray) -> pd.DatetimeIndex:
    """Convert days since 1970 to dates."""
    return pd.DatetimeIndex((days * 86_400_000).round().astype(np.int64).astype("M8[ms]"))


def to_days(dates: pd.DatetimeIndex) -> np.ndarray:
    """Convert dates to days since 1970, as their own clock shows them. A missing one is NaN."""
    return (dates.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def offsets_of(dates: pd.DatetimeIndex) -> np.ndarray:
    """Return how many minutes ahead of UTC each of these dates is, in their time zone."""
    return ((to_days(dates) - to_days(dates.tz_convert("UTC"))) * 24 * 60).round()


def zone_name(dates: pd.DatetimeIndex) -> str | None:
    """Return a name under which pandas finds the dates' time zone again, if it has one."""
    is_named = isinstance(dates.tz, timezone) or hasattr(dates.tz, "key") or hasattr(dates.tz, "zone")
    return str(dates.tz) if is_named else None


def zone_with(days: np.ndarray, offsets: np.ndarray) -> str | None:
    """Return a zone whose clocks change as the `offsets` of these local times do. None if they never do."""
    if not np.ptp(offsets) > 0:
        return None
    instants = to_dates(days - offsets / (24 * 60)).tz_localize("UTC")
    return next((zone for zone in ZONES if (offsets_of(instants.tz_convert(zone)) == offsets).all()), None)


def occur_twice(dates: pd.DatetimeIndex, zone: str | None) -> bool:
    """Return whether all these local times lie in an hour that the zone repeats, or that some zone does."""
    return any(
        dates.tz_localize(name, ambiguous="NaT", nonexistent="shift_forward").isna().all()
        for name in ([zone] if zone else ZONES)
    )
