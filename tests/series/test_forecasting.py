import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from zoo.errors import ZooError, ZooWarning
from zoo.series.bands import Band, Spread
from zoo.series.decomposition import Decomposer
from zoo.series.fitting import _examples, _prepared

pytestmark = pytest.mark.filterwarnings("ignore:.*(not backtested|extrapolated)")
T = np.arange(120.0)


@pytest.mark.parametrize(
    "overrides",
    [
        ["data.features=price"],
        ["data.features=price", "model=jordan"],
        ["stages.train.validation=0.2", "model=elman"],
        ["source=forecaster", "eval.folds=3", "stages.train.epochs=1"],
    ],
)
def test_values_after_an_origin_do_not_move_its_forecasts(fit, sales, overrides):
    sales.loc[[30, 74], "units"] = np.nan
    changed = sales.assign(units=sales["units"].where(sales.index < 76, -7 * sales["units"][::-1].to_numpy()))
    before, after = (
        fit(frame, "eval.folds=4", *overrides, epochs=8).assessment for frame in (sales, changed)
    )
    early = before.origins <= 76
    assert len(set(before.held_out.index["fold"][early])) > 1
    for who, predicted in before.held_out.predicted.items():
        np.testing.assert_array_equal(predicted[early], after.held_out.predicted[who][early])
        assert not np.allclose(predicted[~early], after.held_out.predicted[who][~early])
    if isinstance(before.error_scale, Spread):  # the intervals that are scored, before their one factor
        np.testing.assert_array_equal(before.error_scale.above[early], after.error_scale.above[early])


def test_the_backtests_baselines_and_mase_by_hand(fit, sales):
    backtest, y = fit(sales, "eval.folds=1", "eval.horizon=14").assessment, sales["units"].to_numpy()
    frame, predicted = backtest.held_out.frame(), backtest.held_out.predicted
    assert frame["row"].tolist() == list(range(82, 96))
    assert (frame["origin"][0], frame["time"].tolist()) == ("2021-10", sales["month"][82:].tolist())
    assert predicted["naive"][:, 0].tolist() == [y[81]] * 14
    assert predicted["seasonal_naive"][:, 0].tolist() == [*y[70:82], *y[70:72]]
    mase = np.abs(frame["prediction"] - y[82:]).mean() / np.abs(y[12:82] - y[:70]).mean()
    assert backtest.scores.table["model"]["mase"].value == pytest.approx(mase)
    assert "too few" in backtest.verdict


@pytest.mark.parametrize(
    ("values", "tolerance"),
    [
        (3 + 2 * T, 0.001),
        (50 - 2 * T + 10 * np.sin(2 * np.pi * T / 12), 0.005),
        (np.exp(0.02 * T) * (10 + np.sin(2 * np.pi * T / 12)), 0.005),
        (np.full(120, 7.0), 1e-9),
        (np.zeros(120), 0),
        (np.where(T % 12 < 8, 0, 5.0), 0.005),
    ],
)
def test_clean_series_go_on_beyond_the_backtested_horizon(fit, values, tolerance):
    run = fit(pd.DataFrame({"units": values[:84]}), "data.season=12", "eval.horizon=6")
    future = run.predictor.forecast(horizon=36)
    assert future["time"].tolist() == list(range(84, 120))
    np.testing.assert_allclose(
        future["prediction"], values[84:], atol=tolerance * np.abs(values).max() + 1e-12
    )
    assert ((future["low"] <= future["prediction"]) & (future["prediction"] <= future["high"])).all()
    assert run.assessment.summary()["scores"]["model"]["rmse"]["value"] is not None


def test_logs_are_taken_where_they_suit():
    noise, none = np.random.default_rng(0).normal(0, 0.05, 120), np.empty((120, 0))
    assert Decomposer.fit(np.exp(0.03 * T + noise), none, [], None).log
    assert not Decomposer.fit(2 + T + 20 * noise, none, [], None).log


@pytest.mark.parametrize("model", ["elman", "jordan", "gru", "lstm"])
def test_the_network_learns_what_no_linear_model_can(fit, model):
    x = [0.3]
    for _ in range(400):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    overrides = [f"model={model}", "data.season=1", "eval.horizon=1", "eval.folds=1", "eval.holdout=60"]
    scores = fit(pd.DataFrame({"units": x}), *overrides, epochs=None).assessment.scores.table
    assert scores["model"]["rmse"].value < 0.6 * scores["linear"]["rmse"].value


def test_a_bidirectional_network_is_refused(fit, sales):
    with pytest.raises(ZooError, match="no later steps to read backwards"):
        fit(sales, "model=gru", "model.bidirectional=true")


@pytest.mark.parametrize("model", ["mlp", "linear", "knn", "polynomial", "cascade", "classic"])
def test_any_feed_forward_model_forecasts_from_lags(fit, sales, tmp_path, model):
    run = fit(sales, f"model={model}", *["model.max_hidden=1"] * (model == "cascade"), epochs=None)
    scores = run.assessment.scores.table
    assert scores["model"]["rmse"].value < scores["naive"]["rmse"].value
    run.predictor.save(tmp_path / "model")
    pd.testing.assert_frame_equal(zoo.load(tmp_path / "model").forecast(), run.predictor.forecast())


def test_training_and_forecasting_show_the_network_the_same_inputs(read, sales, float64):
    """Each step holds its lags and the next step's covariate; then the teacher, and the step's weight."""
    dataset = read(
        sales,
        "data.features=price",
        "data.lags=3",
        "data.window=2",
        "data.decompose=false",
        "data.auto_log=false",
    )
    model = _prepared(dataset, dataset.method, 96, "none")
    coder, data, _ = _examples(dataset, [model], [96])
    z, price = ((sales["units"] - sales["units"].mean()) / sales["units"].std()).tolist(), sales["price"]
    expected = [[*z[91:94], 0, price[94], z[94], 0], [*z[92:95], 0, price[95], 0, 1]]
    np.testing.assert_allclose(coder(data.numbers, data.categories)[-1], expected)
    assert data.targets[-1].item() == pytest.approx(z[95])

    class Price(torch.nn.Module):
        def forward(self, x):
            return x[:, -1, 4:5]

    history = dataset.series[0].before(90)
    forecast = model.with_networks([Price()]).forecast([history], 6)[0, :, 0]
    known = sales["units"][:90]
    np.testing.assert_allclose(forecast, known.mean() + known.std() * price[90:])


def test_covariates_are_used_and_their_future_is_required(fit, sales):
    run, blind = fit(sales[:90], "data.features=price"), fit(sales[:90])
    assert (
        run.assessment.scores.table["model"]["rmse"].value
        < 0.5 * blind.assessment.scores.table["model"]["rmse"].value
    )
    with pytest.raises(ZooError, match="needs 'price' for 2022-07 to 2022-12"):
        run.predictor.forecast(horizon=6)
    future = run.predictor.forecast(sales[["month", "price"]][90:], horizon=6)
    np.testing.assert_allclose(future["prediction"], sales["units"][90:], atol=12)
    ahead = sales.assign(units=sales["units"][:90])
    pd.testing.assert_frame_equal(run.predictor.forecast(ahead, horizon=6), future)
    pd.testing.assert_frame_equal(fit(ahead, "data.features=price").predictor.forecast(horizon=6), future)
    with pytest.raises(ZooError, match="2023-01 to 2023-01"):
        run.predictor.forecast(ahead, horizon=7)


def test_newer_values_may_come_whole_or_as_the_new_rows_alone(fit, sales):
    forecaster = fit(sales[:80]).predictor
    whole = forecaster.forecast(sales)
    assert whole["time"][0] == pd.Timestamp("2023-01")
    for part in (sales[80:], sales[70:], sales[::-1]):
        pd.testing.assert_frame_equal(forecaster.forecast(part), whole)
    other = forecaster.forecast(sales[40:].assign(units=10 * sales["units"]))
    np.testing.assert_allclose(other["prediction"], 10 * whole["prediction"], rtol=0.06)
    assert forecaster.forecast(sales[:60])["time"][0] == pd.Timestamp("2020-01")
    with pytest.warns(ZooWarning, match="2 steps with no row"):
        forecaster.forecast(sales[82:])
    with pytest.raises(ZooError, match="does not continue"):
        forecaster.forecast(sales[75:].assign(units=1.0))


def test_several_series_side_by_side_or_by_id(fit, sales, tmp_path):
    wide = sales.assign(returns=1000 * sales["units"][::-1].to_numpy())
    future = fit(wide, "data.target=[units,returns]").predictor.forecast()
    assert list(future) == [
        "time",
        *(f"{x}_{name}" for name in ("units", "returns") for x in ("prediction", "low", "high")),
    ]
    assert future["prediction_returns"].mean() == pytest.approx(190_000, rel=0.1)

    long = pd.concat(
        [
            sales.assign(shop="a"),
            sales[30:].assign(shop="b", units=wide["returns"]),
            sales[90:].assign(shop="c"),
        ]
    )
    run = fit(long.sample(frac=1, random_state=0), "data.id=shop")
    assert run.assessment.scores.metric == "mase"
    run.predictor.save(tmp_path / "model")
    by_shop = zoo.load(tmp_path / "model").forecast().groupby("series")["prediction"].mean()
    np.testing.assert_allclose(by_shop[["a", "b"]], future.filter(like="prediction").mean(), rtol=0.05)


@pytest.mark.parametrize("is_walk", [False, True])
def test_intervals_hold_what_they_claim_on_fresh_errors(is_walk):
    rng, steps = np.random.default_rng(0), np.arange(1, 11)

    def errors(n):
        shocks = rng.normal(size=(n, 10))
        return shocks.cumsum(1) if is_walk else shocks

    band = Band.fit(errors(200).ravel(), np.tile(steps, 200), span=2000, coverage=0.8)
    assert band.power == (0.5 if is_walk else 0)
    assert (np.abs(errors(2000)) <= band.half_width(steps)).mean() == pytest.approx(0.8, abs=0.03)
    assert band.half_width(np.array([20])) > band.half_width(np.array([10]))


def test_measured_coverage_follows_the_nominal_one(fit):
    frame = pd.DataFrame({"units": np.random.default_rng(0).normal(size=500)})
    assert fit(frame, "eval.coverage=0.6", "eval.horizon=2").assessment.measured_coverage == pytest.approx(
        0.6, abs=0.1
    )


def test_evaluation_counts_the_intervals_that_forecasts_would_have_given(fit):
    noise = np.random.default_rng(0).normal(size=80) * np.where(T[:80] < 60, 1, 6)
    frame = pd.DataFrame({"t": T[:80], "units": noise})
    model = fit(frame[:60], "data.time=t", "eval.horizon=1").predictor
    given = pd.concat([model.forecast(frame[:origin]) for origin in range(60, 80)])
    inside = (given["low"] <= noise[60:]) & (noise[60:] <= given["high"])
    assert 0 < model.evaluate(frame).measured_coverage == inside.mean() < 0.8


def test_a_model_that_was_not_backtested_claims_no_coverage(fit, sales):
    model = fit(sales[:80], "eval.folds=0", "model=elman").predictor
    assert np.isnan(model.evaluate(sales).measured_coverage)
