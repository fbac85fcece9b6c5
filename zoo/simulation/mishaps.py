"""What befalls real series: steps, spikes, launches and deaths; small counts, idle steps and gaps."""

import numpy as np

from zoo.simulation.draws import Draws


def with_mishaps(draw: Draws, series: np.ndarray, rate: float) -> np.ndarray:
    """Return the series (series, steps) with NaN for gaps. `rate`, up to 1, scales each mishap's chance."""
    y = series / (np.abs(series[:, : draw.now]).mean(1, keepdims=True) + 1e-6)
    is_amount = y.min(1, keepdims=True) >= 0
    effects = _steps(draw) * draw.chance(0.3 * rate) + _spikes(draw) * draw.chance(0.3 * rate)
    y = np.where(is_amount, y * np.exp(effects.clip(-5, 5)), y + 2 * effects)
    y *= np.where(draw.chance(0.1 * rate), _death(draw), 1)
    y *= np.where(draw.chance(0.08 * rate), _launch(draw), 1)

    counted = (draw.chance(0.5 * rate) & is_amount)[:, 0]
    means, evenness = (y * draw.log_uniform(0.1, 100))[counted], draw.log_uniform(0.5, 300)[counted]
    y[counted] = draw.rng.poisson(means.clip(max=1e9) * draw.rng.gamma(evenness, 1 / evenness, means.shape))
    y *= draw.events(draw.uniform(0.05, 0.95)) | ~draw.chance(0.1 * rate)
    return np.where(_gaps(draw) & draw.chance(0.25 * rate), np.nan, y).astype(np.float32)


def _since_lately(draw: Draws) -> np.ndarray:
    """Count the steps since a moment that is more likely the nearer it is before `draw.now`."""
    return np.maximum(draw.time - draw.now + draw.log_uniform(2, max(0.8 * draw.now, 3)), 0)


def _steps(draw: Draws) -> np.ndarray:
    """Return a level that jumps now and then. Jumps just before the forecast are the ones to learn from."""
    steps = draw.jumps(draw.uniform(0, 1.5) / min(draw.n_steps, 300)).cumsum(1)
    steps += (_since_lately(draw) > 0) * draw.normal() * draw.chance(0.6)
    return steps * draw.log_uniform(0.1, 1)


def _spikes(draw: Draws) -> np.ndarray:
    sizes = np.abs(draw.jumps(draw.log_uniform(0.003, 0.05))) * draw.log_uniform(0.2, 2)
    return np.where(draw.chance(0.75), sizes, -sizes)


def _death(draw: Draws) -> np.ndarray:
    """Return a factor that falls from 1 to 0, at once or slowly."""
    life = np.exp(-_since_lately(draw) / draw.log_uniform(0.03, max(draw.n_steps / 15, 1)))
    return life * (life > 0.01)


def _launch(draw: Draws) -> np.ndarray:
    return ((draw.time - draw.uniform(0, 0.9 * draw.now)) / draw.log_uniform(1, draw.n_steps / 3)).clip(0, 1)


def _gaps(draw: Draws) -> np.ndarray:
    """Flag scattered steps, or one long outage, or both."""
    since = draw.time - draw.uniform(0, draw.n_steps)
    outage = (since > 0) & (since < draw.log_uniform(2, draw.n_steps / 6))
    return (draw.events(draw.log_uniform(0.005, 0.3)) & draw.chance(0.6)) | (outage & draw.chance(0.6))
