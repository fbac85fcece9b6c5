"""Series like those of sensors, tills and web sites: days and weeks that repeat, under changing weather."""

import math
from collections.abc import Sequence

import numpy as np

from zoo.simulation.draws import Draws, autoregressed, standardised

WEEKS = (5, 6, 7)  # the days in one


def operational(draw: Draws, seasons: Sequence[float]) -> np.ndarray:
    """Return series (series, steps). Two seasons are a day and a week, or a week and a year."""
    first = seasons[0]
    x = _weather(draw, first)
    if first > 1:
        smoothness = draw.uniform(0, 1.5) if first < 10 else draw.uniform(0.8, 3)
        pattern = _pattern(draw, first, smoothness)
        if len(seasons) == 2 and seasons[1] / first in WEEKS:
            pattern = pattern + _weekends(draw, seasons, pattern, smoothness) * draw.chance(0.7)
        elif len(seasons) == 2:
            x += _year(draw, seasons[1])
        strength = np.where(draw.chance(0.75), 1, draw.log_uniform(0.02, 1))
        x += pattern * strength * draw.chance(0.7 if first < 10 else 0.93)
    return _measured(draw, standardised(x))


def _weather(draw: Draws, season: float) -> np.ndarray:
    """Return all that does not repeat: fluctuations on every time scale, against a season of size 1."""
    pace = season if season > 8 else draw.log_uniform(1, 10)
    tails, turbulence = (
        draw.uniform(0, 0.6),
        np.exp(draw.curve(draw.log_uniform(10, 300)) * draw.uniform(0, 0.5)),
    )
    noise = draw.shocks(tails) * draw.log_uniform(0.03, 1) * draw.chance(0.75)
    fast = draw.lasting(draw.shocks(tails), pace * draw.log_uniform(0.08, 3))
    fast = standardised(draw.lasting(fast, pace * draw.log_uniform(0.02, 0.3) * draw.chance(0.5)))
    slow = draw.lasting(draw.white(), pace * draw.log_uniform(2, 200))
    x = (noise + fast * draw.log_uniform(0.15, 2) * draw.chance(0.85)) * turbulence
    x += slow * draw.log_uniform(0.1, 2) * draw.chance(0.6)
    x += draw.curve(pace * draw.log_uniform(10, 300)) * draw.log_uniform(0.2, 6) * draw.chance(0.5)
    x += draw.time / draw.n_steps * draw.normal() * draw.log_uniform(0.3, 10) * draw.chance(0.3)
    waves = draw.cycle(pace * draw.log_uniform(2, 15), 1 - draw.log_uniform(0.01, 0.2) / pace)
    x += waves * draw.log_uniform(0.5, 10) * draw.chance(0.3 if season == 1 else 0.08)
    return x * draw.log_uniform(0.02, 2)


def _pattern(draw: Draws, season: float, smoothness: np.ndarray) -> np.ndarray:
    """Return the shorter season. Its strength may vary, as the sun's does. A week may have days off."""
    skew = draw.uniform(-0.4, 0.8) * draw.chance(0.4)
    pattern = draw.season(season, smoothness, skew, change=draw.log_uniform(0.003, 0.2))
    pattern *= np.exp(draw.curve(season * draw.log_uniform(0.5, 8)) * draw.uniform(0, 0.5) * draw.chance(0.4))
    if season not in WEEKS:
        return pattern
    time_off = _days_off(draw, 1, season) * np.where(draw.chance(0.75), -2, 2)
    return np.where(draw.chance(0.5), pattern * draw.uniform(0.1, 0.6) + time_off, pattern)


def _days_off(draw: Draws, day: float, week: float) -> np.ndarray:
    """Flag the steps of weekends and holidays, given the steps in a day and in a week."""
    days = ((draw.time + draw.uniform(0, week) + 0.5) // day).astype(int)
    is_holiday = draw.rng.random((draw.n_series, days.max() + 1)) < 0.025 * draw.chance(0.6)
    is_weekend = days % round(week / day) < 1 + draw.chance(0.75)
    return (is_weekend | np.take_along_axis(is_holiday, days, 1)).astype(np.float32)


def _weekends(
    draw: Draws, seasons: Sequence[float], pattern: np.ndarray, smoothness: np.ndarray
) -> np.ndarray:
    """Return what the week adds to the daily `pattern`: days off have another shape and level."""
    day, week = seasons
    memory = np.exp(-1 / (day * draw.log_uniform(0.005, 0.15)))
    is_off = autoregressed(_days_off(draw, day, week) * (1 - memory), memory)
    other = pattern * draw.uniform(-1, 0.2) + draw.shape(day, smoothness) * draw.uniform(0, 0.7)
    ripple = draw.shape(week, draw.uniform(0.3, 1.5)) * draw.log_uniform(0.02, 0.4)
    return is_off * (other + draw.uniform(-1.5, 0.4)) * draw.log_uniform(0.15, 1.3) + ripple


def _year(draw: Draws, year: float) -> np.ndarray:
    """Return a long season, perhaps with dates that stand out every year."""
    pattern = draw.season(year, draw.uniform(0.8, 3.5), 0, change=draw.log_uniform(0.02, 0.2))
    dates = draw.rng.normal(-0.7, 1, (draw.n_series, math.ceil(year)))
    dates *= (draw.rng.random(dates.shape) < 0.02) * draw.log_uniform(0.5, 4) * draw.chance(0.35)
    return (pattern + draw.repeated(dates, year)) * draw.log_uniform(0.1, 3) * draw.chance(0.75)


def _measured(draw: Draws, x: np.ndarray) -> np.ndarray:
    """Give standardised series their units: of either sign, multiplied, shifted, or cut off at zero."""
    signed, multiplied = x + draw.normal(), np.exp((x * draw.log_uniform(0.03, 1)).clip(-6, 6))
    shifted, cut = np.abs(x + draw.log_uniform(2, 20)), np.maximum(x + draw.uniform(-0.5, 1.5), 0)
    kind = draw.uniform()
    return np.select([kind < 0.12, kind < 0.5, kind < 0.87], [signed, multiplied, shifted], cut)
