import json
from pathlib import Path

import pandas as pd
import pytest

from zoo import load

TRAIN = ["train", "recipe=series", "data.path=sales.csv", "data.time=month", "data.target=units"]
QUICK = ["stages.train.epochs=10", "eval.folds=2", "out=run"]


@pytest.fixture(autouse=True)
def files(sales, tmp_path):
    sales[:80].to_csv(tmp_path / "sales.csv", index=False)
    sales.to_csv(tmp_path / "newer.csv", index=False)


def test_the_series_job(zoo):
    trained = zoo(*TRAIN, "eval.horizon=6", *QUICK)
    assert (trained.code, trained.err) == (0, "")
    assert all(
        words in trained.out
        for words in ("2015-01 to 2021-08, monthly", "12 steps", "intervals held", "blended with forecaster")
    )
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert list(metrics["scores"]) == [
        "model",
        "naive",
        "seasonal_naive",
        "historical_mean",
        "theta",
        "linear",
    ]
    assert list(metrics["scores"]["model"]) == ["rmse", "mae", "mase"]
    assert 0.5 < metrics["intervals"]["measured_coverage"] <= 1
    page = Path("run/report.html").read_text()
    assert all(
        title in page
        for title in ("History and forecast", "Backtests", "Error by horizon", "% elman", "% forecaster")
    )

    assert zoo("forecast", "run", "--horizon", 12, "-o", "future.csv").code == 0
    future = pd.read_csv("future.csv")
    assert (list(future), len(future), future["time"][0]) == (
        ["time", "prediction", "low", "high"],
        12,
        "2021-09",
    )
    for arguments in (["newer.csv", "--horizon", 3], ["--horizon", 3, "newer.csv"]):
        assert zoo("forecast", "run", *arguments).code == 0
        assert pd.read_csv("forecast.csv")["time"].tolist() == ["2023-01", "2023-02", "2023-03"]

    assert zoo("evaluate", "run", "newer.csv", "-o", "scores").code == 0
    scored = pd.read_csv("scores/predictions.csv")
    assert scored["row"][0] == 80
    pd.testing.assert_series_equal(scored["prediction"][:6], future["prediction"][:6], rtol=1e-6)
    assert "nothing to score" in zoo("evaluate", "run", "sales.csv").err
    assert "zoo forecast" in zoo("predict", "run", "newer.csv").err
    assert "horizon must be" in zoo("forecast", "run", "--horizon", 0).err


def test_the_forecaster_is_fine_tuned_twice_and_then_serves_like_any_run(zoo):
    quick = ["eval.horizon=6", "eval.folds=1", "stages.train.epochs=2"]
    assert zoo("finetune", "forecaster", *TRAIN[2:], "data.features=price", *quick, "out=run").code == 0
    assert zoo("finetune", "run", "data.path=newer.csv", *quick, "out=again").code == 0
    for run in ("run", "again"):
        scores = json.loads(Path(run, "metrics.json").read_text())["scores"]
        assert list(scores)[:3] == ["model", "source", "naive"]
        assert scores["model"]["mae"]["value"] != scores["source"]["mae"]["value"]
        assert scores["model"]["mae"]["value"] < 1.1 * scores["source"]["mae"]["value"]
    assert zoo("evaluate", "run", "newer.csv").code == 0
    assert "covariates" in load("again").graph().metadata["outside_the_graph"]
    assert "needs 'price'" in zoo("forecast", "again").err


def test_a_table_model_does_not_forecast_and_says_which_recipe_does(zoo):
    assert "recipe=series" in zoo("train", *TRAIN[2:], "data.features=[month]", *QUICK).err
    assert zoo("train", "data.path=sales.csv", "data.target=units", *QUICK).code == 0
    assert "recipe=series" in zoo("forecast", "run").err


def test_a_sweep_ranks_forecasters(zoo):
    assert zoo(*TRAIN, "-m", "model=elman,jordan", *QUICK).code == 0
    assert set(pd.read_csv("run/sweep.csv")["model"]) == {"elman", "jordan"}
