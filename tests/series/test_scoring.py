import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.scores import score
from zoo.series.baselines import HistoricalMean, Theta, classic_baselines
from zoo.series.history import Series


def history(values):
    observed = np.array(values, float).reshape(len(values), -1)
    return Series("", 0, observed, observed[:, :0], np.arange(len(values)))


@pytest.mark.parametrize(("season", "swing"), [(12, 9), (7, 9), (1, 0), (30, 0)])
def test_theta_agrees_with_statsmodels(season, swing):
    theta = pytest.importorskip("statsmodels.tsa.forecasting.theta")
    rng, t = np.random.default_rng(0), np.arange(75)
    y = 0.1 * t + swing * np.sin(2 * np.pi * t / season) + rng.normal(size=75).cumsum() + rng.normal(size=75)
    both = np.column_stack([y + 50, y - 50])  # a season multiplies the first, and adds to the second
    lengths = [75, 62, 75]
    forecasts = Theta(season).forecast([history(both[:n]) for n in lengths], 15)
    for forecast, n in zip(forecasts, lengths, strict=True):
        for ours, values in zip(forecast.T, both[:n].T, strict=True):
            model = theta.ThetaModel(values, period=season, deseasonalize=season > 1)
            np.testing.assert_allclose(ours, model.fit().forecast(15), atol=0.05)


@pytest.mark.parametrize("value", [0, 0.1, -3, 1e12])
@pytest.mark.parametrize("length", [1, 2, 8, 30])
def test_every_baseline_continues_a_constant(value, length):
    values = np.full(length, value, float)
    values[1:-1:3] = np.nan
    for baseline in classic_baselines(4, [4]).values():
        with warnings.catch_warnings(action="error"):
            np.testing.assert_allclose(baseline.forecast([history(values)], 5), np.full((1, 5, 1), value))


def test_the_historical_mean_skips_gaps():
    assert HistoricalMean().forecast([history([1, np.nan, np.nan, 5])], 2).tolist() == [[[3], [3]]]


def test_hourly_data_repeats_the_week_once_it_has_one_also_after_loading(fit, tmp_path):
    y = np.random.default_rng(0).normal(size=250)
    frame = pd.DataFrame({"hour": pd.date_range("2024-01-01", periods=250, freq="h"), "units": y})
    fit(frame, "data.time=hour", "eval.folds=0", epochs=1).predictor.save(tmp_path / "model")
    baselines = zoo.load(tmp_path / "model").baselines
    assert list(baselines) == ["naive", "seasonal_naive", "historical_mean", "theta", "linear"]
    week, day = baselines["seasonal_naive"].forecast([history(y), history(y[:100])], 3)[..., 0]
    assert (week.tolist(), day.tolist()) == (y[82:85].tolist(), y[76:79].tolist())


def test_a_model_of_format_1_keeps_its_baselines():
    model = zoo.load(Path(__file__).parents[1] / "formats/1/elman_series")
    assert list(model.baselines) == ["naive", "seasonal_naive", "linear"]
    assert model.baselines["seasonal_naive"].seasons == [model.model.method.season]


def test_many_series_are_scored_one_by_one_and_get_a_verdict_from_one_origin(fit, tmp_path):
    y = np.random.default_rng(0).normal(size=(12, 24)) + 2 * np.arange(24) + 20
    y[7] += 500
    y[9, -3:] += 40
    frame = pd.DataFrame({"shop": np.repeat(list("abcdefghijkl"), 24), "t": np.tile(range(24), 12)})
    settings = ["data.id=shop", "data.time=t", "eval.folds=1", "eval.horizon=3"]
    run = fit(frame.assign(units=y.ravel()), *settings, epochs=2)
    summary = run.assessment.summary()
    assert summary["comparisons"]["historical_mean"]["outcome"] == "better"
    assert "better than" in summary["verdict"]
    errors = y[2, -3:] - y[2, -4]
    mae = np.abs(errors).mean()
    expected = {
        "rmse": np.mean(errors**2) ** 0.5,
        "mae": mae,
        "mase": mae / np.abs(np.diff(y[2, :-3])).mean(),
    }
    assert summary["by_series"]["c"]["naive"] == pytest.approx(expected)
    run.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    titles = ("Total of 12 series", "units h, the largest", "units j, the worst by MASE", "only series are")
    assert all(title in page for title in titles)


@pytest.mark.parametrize(("of_series", "of_times"), [(0, 0), (1, 0), (0, 1), (0.3, 0.3)])
def test_the_interval_is_as_wide_as_series_times_and_noise_make_it(read, sales, of_series, of_times):
    rng, n = np.random.default_rng(0), 40
    series, time = np.divmod(np.arange(n * n), n)
    errors = 10 + of_series * rng.normal(size=n)[series] + of_times * rng.normal(size=n)[time]
    errors = (errors + rng.normal(size=n * n))[:, None]
    held_out = HeldOut(
        read(sales).schema,
        pd.DataFrame({"row": np.arange(n * n)}),
        np.zeros_like(errors),
        {"model": errors},
        scales=np.ones_like(errors),
        clusters=time,
        crossed=series,
    )
    _, low, high = score(held_out, "mae").table["model"]["mae"]
    deviation = np.sqrt((of_series**2 + of_times**2) / n + 1 / n**2)
    assert (high - low) / 2 == pytest.approx(1.96 * deviation, rel=0.3)
