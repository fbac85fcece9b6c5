"""Series like those of businesses and economies: growth that comes and goes, cycles, and a season."""

import json
from pathlib import Path

import numpy as np
from scipy.special import expit

from zoo.simulation.draws import Draws, autoregressed

# For yearly, quarterly and monthly series, each trait has a mean, a spread of its own, and one that it shares
# with the other traits. scripts/benchmarks/fit_simulator.py chooses them.
PRIORS_FILE = Path(__file__).with_name("economic.json")
PRIORS: dict[str, dict[str, list[float]]] = json.loads(PRIORS_FILE.read_text("utf-8"))

Traits = dict[str, np.ndarray]


def draw_traits(draw: Draws, season: float) -> Traits:
    """Draw each series' traits, (series, 1), from the priors of the nearest frequency."""
    priors = PRIORS["yearly" if season < 2 else "quarterly" if season < 7 else "monthly"]
    shared, widening = draw.normal(), np.where(draw.chance(0.15), 1.6, 1)  # some series are unlike those
    return {
        name: (mean + widening * (own * draw.normal() + common * shared)).astype(np.float32)
        for name, (mean, own, common) in priors.items()
    }


def economic(draw: Draws, season: float, traits: Traits) -> np.ndarray:
    """Return positive series (series, steps), near 1 at `draw.now`. A year has `season` steps."""
    size = {name: np.exp(trait.clip(max=5)) for name, trait in traits.items()}  # most traits are logs
    tails, now = expit(traits["tails"]), slice(draw.now, draw.now + 1)
    turbulence = np.exp(draw.curve(season * draw.log_uniform(2, 12)) * 0.7 * expit(traits["turbulence"]))

    def shocks() -> np.ndarray:
        return draw.shocks(tails) * turbulence

    turns = draw.jumps(0.06 / season).cumsum(1)
    growth = 0.05 * traits["growth"] + size["turns"] * (turns - turns[:, now])
    growth += size["swings"] * draw.lasting(shocks(), season * size["swing_years"])
    walk = autoregressed(shocks(), np.exp(-1 / (season * size["walk_years"]))) * size["walk"] / season**0.5
    waves = draw.cycle(season * draw.uniform(3, 12), draw.uniform(0.7, 0.97) ** season**-0.5) * size["cycle"]
    level = (growth / season + draw.jumps(0.04 / season**0.5) * size["steps"]).cumsum(1) + walk + waves
    level = _grown((level - level[:, now]).clip(-8, 3), power=expit(traits["linearity"]).clip(0.02))

    rest = autoregressed(shocks(), 0.8 * np.tanh(traits["noise_memory"])) * size["noise"]
    rest += draw.jumps(0.02) * size["outliers"]
    if season > 1:
        smoothness, skew = traits["smoothness"].clip(-1, 4), traits["skew"].clip(-1, 1)
        pattern = draw.season(season, smoothness, skew, size["season_change"])
        rest += pattern * size["season"] * (traits["has_season"] > 0)
    # The season and the noise may grow with the level, or less than it does.
    return level * np.exp((rest * level.clip(0.2, 5) ** -expit(traits["additivity"])).clip(-4, 4))


def _grown(logs: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Undo a Box-Cox transform, and stay above zero. Power 1 keeps a line; near 0 it grows exponentially."""
    return (np.logaddexp(0, 4 * (1 + power * logs)) / np.logaddexp(0, 4)) ** (1 / power) + 0.02 * power
