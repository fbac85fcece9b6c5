"""The default for series. The bounds here are loose enough for any good pretrained weights."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from zoo.errors import ZooError, ZooWarning
from zoo.series.bands import Spread, Stretch
from zoo.series.decomposition import Decomposer
from zoo.series.finetuning import windows
from zoo.series.shapes import has_break, is_sparse_noise

T = np.arange(96)
WAVE = np.sin(2 * np.pi * T / 12)
UNSCORED = ("eval.folds=0", "data.season=12")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def panel(rows):
    return pd.concat(
        pd.DataFrame({"sku": f"s{i}", "t": np.arange(len(row)), "units": row}) for i, row in enumerate(rows)
    )


def test_the_blend_is_its_parts_by_their_shares_and_is_saved_whole(fit, sales, tmp_path, monkeypatch):
    blend, elman, alone = (
        fit(sales, "eval.folds=0", "model=elman", "blend=[forecaster]").predictor,
        fit(sales, "eval.folds=0", "model=elman").predictor,
        zoo.train(
            sales, "units", recipe="series", settings={"model": "forecaster", "eval.folds": 0}
        ).predictor,
    )
    pretrained = zoo.load("forecaster").forecast(sales, target="units", coverage=0.8)
    np.testing.assert_allclose(alone.forecast()["prediction"], pretrained["prediction"])
    fitted, future = elman.model.forecast(elman.series, 12)[0, :, 0], blend.forecast()
    inside = (pretrained["low"] < fitted) & (fitted < pretrained["high"])
    mixed = np.average([fitted, pretrained["prediction"]], 0, blend.model.shares)
    assert inside.sum() >= 6
    np.testing.assert_allclose(future["prediction"][inside], mixed[inside], rtol=1e-6)
    np.testing.assert_allclose(
        future["high"] - future["low"], np.ptp(alone.forecast()[["low", "high"]], axis=1)
    )

    blend.save(tmp_path / "model")
    assert (tmp_path / "model/model.safetensors").stat().st_size < 2.5 * sum(
        weights.numel() for weights in alone.module.parameters()
    )
    monkeypatch.setattr(zoo.pretrained, "FOLDER", tmp_path / "nowhere")
    pd.testing.assert_frame_equal(zoo.load(tmp_path / "model").forecast(), future)
    tuned = fit(sales, "eval.folds=0", f"source={tmp_path / 'model'}", epochs=1).predictor
    torch.testing.assert_close(tuned.model.pretrained.state_dict(), alone.module.state_dict())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"blend": ["rbf"]}, "blend=.forecaster. or"),
        ({"model": "forecaster", "blend": ["forecaster"]}, "with itself"),
        ({"model": "forecaster", "model.width": 8}, "no arguments"),
        ({"model": "forecaster", "stages.train.epochs": 3}, "zoo finetune forecaster"),
    ],
)
def test_what_the_pretrained_network_would_ignore_is_refused(sales, keys, message):
    with pytest.raises(ZooError, match=message):
        zoo.train(sales, "units", recipe="series", settings=keys)


def test_a_step_an_ended_product_and_huge_values(fit, rng):
    stepped = np.where(T[:60] < 48, 100, 200) + rng.normal(0, 2, 60)
    ended = np.where(T < 60, 100 + 50 * WAVE + rng.normal(0, 5, 96), 0)
    huge = 1e12 + 100 * WAVE + rng.normal(0, 5, 96)
    forecaster = fit(panel([stepped, ended, huge]), "data.id=sku", *UNSCORED).predictor
    future = forecaster.forecast()["prediction"].to_numpy().reshape(3, 12)
    np.testing.assert_allclose(future[0], 200, atol=20)
    np.testing.assert_allclose(future[1], 0, atol=5)
    np.testing.assert_allclose(future[2] - 1e12, 100 * WAVE[:12], atol=25)


def test_intermittent_demand_is_forecast_as_well_as_by_its_mean(fit, rng):
    demand = rng.poisson(3, (12, 96)) * (rng.random((12, 96)) < 0.25)
    run = fit(panel(demand), "data.id=sku", "data.season=12", "eval.folds=1", "eval.coverage=0.8")
    assert run.scores.loc["model", "rmse"] <= 1.01 * run.scores.loc["historical_mean", "rmse"]
    future = run.predictor.forecast()
    assert future["prediction"].mean() == pytest.approx(demand.mean(), rel=0.1)
    assert (future["low"] == 0).all()


def test_many_series_of_under_two_cycles_beat_the_last_season(fit, rng):
    sizes, phases = rng.lognormal(3, 0.7, (2, 60, 1))
    units = rng.poisson(sizes * (1 + 0.5 * np.sin(2 * np.pi * T[:24] / 12 + phases)))
    scores = fit(panel(units), "data.id=sku", "data.season=12", "eval.folds=1").scores
    assert scores.loc["model", "mase"] < scores.loc["seasonal_naive", "mase"]


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_the_effect_of_a_nearly_flat_covariate_is_not_extrapolated(fit, rng):
    """Another series' wide prices say nothing of this one's effect."""
    price = np.c_[[rng.choice([9.99, 10], 96), rng.uniform(8, 14, 96)], np.full((2, 12), 12)]
    units = np.c_[100 - 2 * (price[:, :96] == 10) + rng.normal(0, 3, (2, 96)), np.full((2, 12), np.nan)]
    frame = panel(units).assign(price=price.ravel())
    for data in (frame, frame[frame["sku"] == "s0"]):
        future = fit(data, "data.id=sku", "data.features=price", *UNSCORED).predictor.forecast()
        np.testing.assert_allclose(future["prediction"], 100, atol=15)


def test_an_effect_that_only_the_fitted_network_can_learn_is_kept(fit, rng):
    heat = rng.uniform(-2, 2, 1012)
    units = 100 + 20 * heat**2 + rng.normal(0, 1, 1012)
    frame = pd.DataFrame({"units": pd.Series(units[:1000]), "heat": pd.Series(heat)})
    keys = ["data.features=heat", "data.season=1", "eval.folds=0"]
    future = fit(frame, *keys, epochs=None).predictor.forecast()
    assert np.polyfit(units[1000:], future["prediction"], 1)[0] > 0.7


def test_the_shapes_that_mislead_a_decomposition(rng):
    noise, demand = rng.normal(size=96), rng.poisson(3, 96) * (rng.random(96) < 0.4) * 1.0
    assert has_break(np.where(T == 5, np.nan, noise + 40 * (T > 70)))
    long = rng.normal(size=600) + 25 * (np.arange(600) > 580)
    assert has_break(long) and has_break(noise + 25 * (T > 30) - 25 * (T > 70))
    assert not any(map(has_break, (noise, 40 * WAVE + noise, noise + 40 * (T == 70), 0 * noise)))
    assert is_sparse_noise(demand, 12)
    for values in (demand + 1, demand * (T < 50), 5.0 * (T % 12 < 5), 0 * demand):
        assert not is_sparse_noise(values, 12)


def test_a_stretch_follows_many_errors_and_hardly_a_few(rng):
    errors = 2 * rng.normal(size=4000) / 1.2816  # the 80% intervals are half as wide as they should be
    many, few = (Stretch.fit(errors[:n], np.ones(n, int), n, 0.8) for n in (4000, 2))
    assert many.factor == pytest.approx(2, rel=0.05)
    assert few.factor == pytest.approx(1, abs=0.3)
    exact = Spread(np.zeros(2), np.zeros(2)).errors(np.array([7.0, 8.0]), np.array([7.0, 7.0]))
    assert Stretch.fit(exact, np.ones(2, int), 2, 0.8).factor == 1
    near, far = Stretch(0.1, horizon=2).half_width(np.array([2, 200]))
    assert (near, far) == pytest.approx((0.1, 1), abs=0.03)


def test_an_interval_that_reaches_zero_still_does_when_it_is_narrowed():
    point, floor = np.array([4.0, 4.0]), np.zeros(2)
    spread = Spread.of(point, np.array([[0.0, 10.0], [2.0, 10.0]]), floor)
    low, high = spread.interval(point, np.array(0.5))
    assert (np.maximum(low, floor).tolist(), high.tolist()) == ([0, 3], [7, 7])
    assert spread.errors(np.array([0.0, 1.0]), point).tolist() == [0, -1.5]


def test_a_window_of_fine_tuning_goes_on_where_its_history_ends():
    history, future, seasons = next(windows([np.arange(20.0), 100 + np.arange(400.0)], [12], 6, [0], 64))
    expected = history[:, -1:] + torch.arange(1, 7)
    is_known = expected < torch.where(history[:, -1:] < 100, 20, 500)
    torch.testing.assert_close(future, expected.where(is_known, torch.nan), equal_nan=True)
    assert seasons.tolist() == [[12]] * 64


def test_a_category_that_no_training_value_met_is_named(fit, rng):
    frame = pd.DataFrame({"units": np.r_[rng.normal(100, 3, 48), [np.nan] * 12]})
    frame["sale"] = ["none", "small"] * 24 + ["none"] * 6 + ["big"] * 6
    predictor = fit(frame, "data.features=sale", *UNSCORED, epochs=1).predictor
    with warnings.catch_warnings(action="error", category=ZooWarning):
        predictor.forecast(horizon=6)
    for data in (None, frame):
        with pytest.warns(ZooWarning, match="'sale' is 'big' in the steps ahead, but never"):
            predictor.forecast(data, horizon=7)


def test_a_monthly_model_refuses_weeks_by_their_frequency(fit, sales):
    predictor = fit(sales, "eval.folds=0", epochs=1).predictor
    with pytest.raises(ZooError, match=r"steps are monthly, but .* several different times"):
        predictor.forecast(sales.assign(month=pd.date_range("2023-01-01", periods=96, freq="W")))
    with pytest.raises(ZooError, match="repeats"):
        predictor.forecast(pd.concat([sales, sales], ignore_index=True))


def test_the_linear_baseline_shares_the_models_decomposition(fit, sales, monkeypatch):
    lengths, original = [], Decomposer.fit
    monkeypatch.setattr(Decomposer, "fit", lambda x, *rest: lengths.append(len(x)) or original(x, *rest))
    predictor = fit(sales, "eval.folds=1", epochs=1).predictor
    assert sorted(lengths) == [84, 96]
    (whole,), (plain,) = predictor.model.decomposers[""], predictor.baselines["linear"].decomposers[""]
    assert (whole.seasons, plain.seasons, plain.log) == ([12], [], whole.log)
