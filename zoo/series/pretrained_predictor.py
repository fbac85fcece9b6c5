"""The saved model that forecasts any table of series, with no training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from torch import Tensor

from zoo.errors import ZooError
from zoo.evaluation.assessment import Assessment
from zoo.predictor.base import Predictor, new_networks
from zoo.predictor.fitted_model import FittedModel
from zoo.predictor.onnx import Graph
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State


@dataclass(repr=False, kw_only=True)
class PretrainedForecaster(Predictor):
    """A `QuantileForecaster` that learnt from simulated series. It holds no series of its own."""

    saved_kind = "simulated"

    @property
    def transform(self) -> Callable[[Any], Tensor]:
        raise ZooError("This network takes histories as they are, (series, past steps), with NaN for gaps.")

    def forecast(self, data: UserData | None = None, horizon: int | None = None) -> pd.DataFrame:
        raise ZooError("Call this model's module on a tensor of histories.")

    def predict(self, data: UserData) -> pd.DataFrame:
        raise ZooError("This model forecasts a series. Use zoo forecast, or its forecast method.")

    def encode(self, data: UserData) -> pd.DataFrame:
        return self.predict(data)

    def sample(self, count: int = 64, seed: int = 0) -> pd.DataFrame:
        return self.predict([])

    def evaluate(self, data: UserData) -> Assessment:
        raise ZooError("To backtest on your series, use zoo train recipe=series.")

    def graph(self) -> Graph:
        raise ZooError("This model cannot be exported.")

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        return cls(
            reader=reader,
            architecture=state.description["architecture"],
            model=state.fill(FittedModel(new_networks(state, reader)), "model"),
            baselines={},
            metric=state.description["metric"],
        )
