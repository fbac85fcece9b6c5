import numpy as np
import pandas as pd
import pytest

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import prepare


@pytest.fixture
def sales():
    """Eight years of monthly sales, with a trend, a season, and a price that cuts them."""
    rng, t = np.random.default_rng(0), np.arange(96)
    price = rng.choice([4.0, 5.0, 6.0], 96)
    units = 200 + 1.5 * t + 40 * np.sin(2 * np.pi * t / 12) - 12 * (price - 5) + rng.normal(0, 2, 96)
    months = pd.period_range("2015-01", periods=96, freq="M").astype(str)
    return pd.DataFrame({"month": months, "units": units.round(1), "price": price})


@pytest.fixture
def read():
    def read(frame, *overrides):
        return prepare(compose(["recipe=series", "data.target=units", *overrides]), frame)

    return read


@pytest.fixture
def fit():
    """Run the series recipe, briefly, and with two fits for a backtest."""

    def fit(frame, *overrides, epochs=30):
        quick = ["members=2", "eval.folds=2", *([f"stages.train.epochs={epochs}"] if epochs else [])]
        settings = compose(["recipe=series", "data.target=units", *quick, *overrides])
        return pipeline.run(settings, prepare(settings, frame))

    return fit
