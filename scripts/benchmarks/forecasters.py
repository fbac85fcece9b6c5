"""One fit and one forecast, by our defaults and by statsforecast's."""

import warnings

import numpy as np
import pandas as pd
from statsforecast.models import ARIMA, AutoARIMA, AutoETS

from recipes.config import compose
from zoo.data.named_tables import open_table
from zoo.prepare import pose
from zoo.training.context import RunContext

PEERS = {
    "AutoETS": lambda season: AutoETS(season),
    "AutoARIMA": lambda season: AutoARIMA(season_length=season),
    "airline ARIMA": lambda season: ARIMA((0, 1, 1), season, (0, 1, 1)),
}


def ours(history: pd.Series, horizon: int, seeds: int = 1) -> np.ndarray:
    """(seeds, horizon). The index of `history` is its time column, from which the season is inferred."""
    settings = compose(["recipe=series", "data.time=time", "data.target=y", "eval.folds=0"])
    problem = pose(settings, pd.DataFrame({"time": history.index, "y": history.to_numpy()}))
    fits = problem.fit([problem.final_training_set], RunContext(), range(seeds))
    return np.stack([fit.model.forecast(problem.dataset.series, horizon)[0, :, 0] for fit in fits])


def peer(name: str, history: pd.Series, horizon: int, season: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return PEERS[name](season).forecast(history.to_numpy(dtype=float), horizon)["mean"]


def shipped(recipe: str) -> pd.Series:
    data = compose([f"recipe={recipe}"]).data
    return open_table(data).frame.set_index(data.time)[data.target]
