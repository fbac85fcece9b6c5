"""The contenders of the forecasting benchmarks.

Each takes cases that share a frequency and a horizon, and forecasts every origin of each. It returns
(forecasts, horizon, 5): the point, and the ends of the 80% and the 95% interval.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from series_sets import Case
from statsforecast.models import AutoETS, AutoTheta

import zoo

COVERAGES = (0.8, 0.95)
COLUMNS = {"time": "time", "target": "y", "id": "id"}


def histories(cases: Sequence[Case]) -> list[pd.Series]:
    return [case.series.iloc[:origin] for case in cases for origin in case.origins()]


def long_frame(all_series: Sequence[pd.Series]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"id": f"s{i:04}", "time": x.index, "y": x.to_numpy()}) for i, x in enumerate(all_series)
    ]
    return pd.concat(parts, ignore_index=True)


def _with_both_intervals(forecast: Callable[[float], pd.DataFrame], horizon: int) -> np.ndarray:
    narrow, wide = map(forecast, COVERAGES)
    return np.hstack([narrow[["prediction", "low", "high"]], wide[["low", "high"]]]).reshape(-1, horizon, 5)


def no_training(cases: Sequence[Case]) -> np.ndarray:
    forecaster: Any = zoo.load("forecaster")
    frame, horizon = long_frame(histories(cases)), cases[0].horizon
    return _with_both_intervals(lambda c: forecaster.forecast(frame, horizon, coverage=c, **COLUMNS), horizon)


def recipe(cases: Sequence[Case], **settings: object) -> np.ndarray:
    """Train one model on all the cases' values before their first origin, and give it newer ones later."""
    horizon, n_origins = cases[0].horizon, cases[0].n_origins
    frames = [long_frame(histories(cases)[origin::n_origins]) for origin in range(n_origins)]
    keys = {f"data.{key}": name for key, name in COLUMNS.items()} | {"eval.horizon": horizon} | settings

    def forecast(coverage: float) -> pd.DataFrame:
        predictor = zoo.train(
            frames[0], recipe="series", settings=keys | {"eval.coverage": coverage}
        ).predictor
        return pd.concat(predictor.forecast(frame) for frame in frames).sort_values("series", kind="stable")

    return _with_both_intervals(forecast, horizon)


def classic(model: type, cases: Sequence[Case], with_intervals: bool = True) -> np.ndarray:
    horizon, season, parts = cases[0].horizon, round(cases[0].seasons[0]), []
    for history in histories(cases):
        with warnings.catch_warnings(action="ignore"):
            levels = [80, 95] if with_intervals else None
            found = model(season_length=season).forecast(history.to_numpy(), horizon, level=levels)
        names = ["mean", "lo-80", "hi-80", "lo-95", "hi-95"] if with_intervals else ["mean"]
        parts.append(np.column_stack([found[name] for name in names]))
    return np.array(parts)


def chronos(cases: Sequence[Case]) -> np.ndarray:
    quantiles, _ = _chronos().predict_quantiles(
        [history.to_numpy() for history in histories(cases)],
        prediction_length=cases[0].horizon,
        quantile_levels=[0.5, 0.1, 0.9, 0.025, 0.975],
    )
    return np.concatenate([of_series.numpy() for of_series in quantiles])


@cache
def _chronos() -> Any:
    from chronos import BaseChronosPipeline

    return BaseChronosPipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


CONTENDERS: dict[str, Callable[[Sequence[Case]], np.ndarray]] = {
    "no training": no_training,
    "default": recipe,
    "AutoETS": partial(classic, AutoETS),
    "AutoTheta": partial(classic, AutoTheta),
    "Chronos-2": chronos,
}
