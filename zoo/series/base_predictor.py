"""What a trained and a pretrained forecaster share: both refuse all but forecasts."""

import pandas as pd

from zoo.errors import ZooError
from zoo.predictor.base import Predictor
from zoo.predictor.reader import UserData


class SeriesPredictor(Predictor):
    """A saved model whose only answers are forecasts."""

    def predict(self, data: UserData) -> pd.DataFrame:
        raise ZooError("This model forecasts a series. Use zoo forecast, or its forecast method.")

    def encode(self, data: UserData) -> pd.DataFrame:
        self.require("encode")
        return self.predict(data)

    def sample(self, count: int = 64, seed: int = 0) -> pd.DataFrame:
        self.require("sample")
        raise ZooError(
            "This model's layers learnt lags, not a series, so it cannot sample one. Use zoo forecast."
        )
