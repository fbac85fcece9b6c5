"""Series that follow a formula, with a little noise. They teach a network to trust a clear pattern."""

import math

import numpy as np
from scipy.special import expit

from zoo.simulation.draws import Draws, autoregressed


def textbook(draw: Draws, season: float) -> np.ndarray:
    """Return series (series, steps): a level, a line or a curve, and perhaps a season or a wave."""
    time = (draw.time - draw.now) / draw.now
    line, growth = time * draw.normal(), np.expm1((time * (0.5 + draw.normal())).clip(-5, 2.5))
    bend = line + (time + draw.uniform()) ** 2 * draw.normal() / 2
    saturation = expit((time + draw.uniform(-0.2, 0.9)) * draw.log_uniform(4, 20)) - 0.5
    kind = draw.uniform()
    trend = np.select([kind < 0.4, kind < 0.55, kind < 0.63, kind < 0.7], [line, growth, bend, saturation], 0)

    rest = autoregressed(draw.white(), draw.uniform(0, 0.8) * draw.chance(0.3)) * draw.log_uniform(
        0.001, 0.15
    )
    wave = np.sin(math.tau * (draw.time / draw.log_uniform(5, 80) + draw.uniform()))
    rest += wave * draw.log_uniform(0.05, 0.5) * draw.chance(0.25 if season == 1 else 0.05)
    if season > 1:
        rest += draw.shape(season, draw.uniform(0, 4)) * draw.log_uniform(0.02, 0.4) * draw.chance(0.7)
    amounts = 1 + trend * draw.log_uniform(0.2, 1)
    amounts += np.maximum(0.05 - amounts.min(1, keepdims=True), 0) * draw.chance(0.7)
    series = amounts + rest * np.where(draw.chance(0.4), amounts, 1)
    return series - draw.uniform(0.5, 3) * draw.chance(0.12)
