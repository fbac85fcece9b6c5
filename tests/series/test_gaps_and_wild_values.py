import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import ZooError, ZooWarning
from zoo.series.history import Series

T = np.arange(96)


@pytest.fixture
def demand():
    """Weekly sales of three products. The last was discontinued."""
    rng, weeks = np.random.default_rng(0), pd.date_range("2023-01-02", periods=60, freq="7D")
    units = pd.DataFrame(rng.poisson(4, (60, 3)) * (rng.random((60, 3)) < 0.7), weeks, ["a", "b", "c"])
    units.iloc[0], units.iloc[-1], units.iloc[40:, 2], units.iloc[48:53, 0] = 1, 2, 0, 0
    return units.rename_axis(index="week", columns="sku")


def sold(demand):
    return demand.stack().rename("units").reset_index().query("units > 0")


def test_absent_steps_that_may_be_zeros_are_asked_about(read, demand):
    with pytest.raises(ZooError, match=r"data\.gaps=zero.*data\.gaps=missing"):
        read(sold(demand), "data.id=sku")
    zeros = read(sold(demand), "data.id=sku", "data.gaps=zero")
    np.testing.assert_array_equal(np.hstack([series.observed for series in zeros.series]), demand)
    missing = read(sold(demand), "data.id=sku", "data.gaps=missing")
    np.testing.assert_array_equal(missing.series[0].observed[:, 0], demand["a"].replace(0, np.nan))


def test_absent_steps_that_are_hardly_zeros_are_missing(read, sales, demand):
    lacking = sales.drop(range(5, 90, 10))
    for frame in (lacking, lacking.round(), sold(demand).query("sku == 'b'").replace({"units": {1: 0}})):
        assert np.isnan(read(frame).series[0].observed).any()


def test_zeros_may_be_most_of_a_series_but_do_not_hide_a_mistyped_year(read):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum([2, 3, 2, 1, 5, 2, 9, 3] * 4), unit="D")
    frame = pd.DataFrame({"day": days, "units": 3})
    with pytest.raises(ZooError, match=r"data\.gaps=zero"):
        read(frame)
    assert read(frame, "data.gaps=zero").series[0].observed.mean() == pytest.approx(3 * 32 / 107)
    frame.loc[5, "day"] += pd.DateOffset(years=18)
    with pytest.raises(ZooError, match="to 2042-"):
        read(frame, "data.gaps=zero")


def test_a_saved_model_takes_absent_steps_of_newer_files_as_zeros(fit, demand, tmp_path):
    fit(sold(demand[:50]), "data.id=sku", "data.gaps=zero", "eval.folds=0", epochs=1).predictor.save(tmp_path)
    a, b = zoo.load(tmp_path).histories(sold(demand[50:]))
    np.testing.assert_array_equal(np.hstack([a.observed, b.observed]), demand[["a", "b"]])


def series_of(values, seasons=(12,), covariates=None):
    covariates = np.empty((len(values), 0)) if covariates is None else covariates[:, None]
    return Series("", 0, np.array(values, float)[:, None], covariates, np.arange(len(values)), list(seasons))


def steady(seed=0):
    return 100 + 10 * np.sin(T * np.pi / 6) + np.random.default_rng(seed).normal(0, 3, 96)


@pytest.mark.parametrize(
    "typos", [{40: 10}, {40: 0.01}, {95: 10}, {94: 10}, {0: 100}, {30: -9}, {40: 10, 95: 10}]
)
def test_a_lone_far_value_is_missing_as_an_input(typos):
    values = steady()
    values[[*typos]] *= [*typos.values()]
    series = series_of(values)
    assert np.flatnonzero(np.isnan(series.screened)).tolist() == [*typos]
    np.testing.assert_allclose(series.values(12)[:, 0], steady(), atol=20)
    np.testing.assert_array_equal(series.observed[:, 0], values)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, base: base + 150 * (T >= 60),
        lambda rng, base: base * (T < 60),
        lambda rng, base: base * np.where(T % 12 == 11, 4, 1),
        lambda rng, base: base * 1.08**T,
        lambda rng, base: rng.poisson(20, 96) * (rng.random(96) < 0.15),
        lambda rng, base: rng.gamma(0.5, 10, 96) * (rng.random(96) < 0.4),
    ],
    ids=["a new level", "an end", "a yearly peak", "growth", "intermittent demand", "rainfall"],
)
def test_real_patterns_are_wild_at_no_origin(make):
    for seed in range(5):
        series = series_of(make(np.random.default_rng(seed), steady(seed)))
        assert [origin for origin in range(2, 97) if series.before(origin).wild] == []


def test_a_covariate_explains_a_peak():
    promotion = np.isin(T, [20, 70]).astype(float)
    values = steady() * (1 + 9 * promotion)
    assert series_of(values).wild == [(20, 0), (70, 0)]
    assert series_of(values, covariates=promotion).wild == []
    assert series_of(values, covariates=np.roll(promotion, 3)).wild == [(20, 0), (70, 0)]


def test_a_history_is_screened_without_what_followed():
    series = series_of(steady() * np.where(T >= 60, 10, 1))
    assert (series.wild, series.before(61).wild, series.before(62).wild) == ([], [(60, 0)], [])


def test_a_wild_value_is_named_and_scored_but_steers_nothing(fit, read, sales, tmp_path):
    def with_value(row, value):
        return sales.assign(units=sales["units"].mask(sales.index == row, value))

    assert "'units' is 3000 at 2021-09" in read(with_value(80, 3000)).notes[0]
    assert read(with_value(80, 3000), "data.wild_cells=keep").series[0].values(12).max() == 3000
    run, blank = (fit(with_value(80, value)[:90], epochs=2) for value in (3000, np.nan))
    assert run.assessment.held_out.observed.max() == 3000
    run.predictor.save(tmp_path)
    saved, expected = zoo.load(tmp_path), blank.predictor.forecast()
    np.testing.assert_allclose(saved.forecast()["prediction"], expected["prediction"], rtol=1e-4)
    np.testing.assert_allclose(saved.forecast()["high"], expected["high"], rtol=0.05)
    with pytest.warns(ZooWarning, match="'units' is 33000 at 2022-12"):
        future = saved.forecast(with_value(95, 33_000)[90:])
    np.testing.assert_allclose(future["prediction"], saved.forecast(sales[90:])["prediction"], rtol=0.1)


def test_a_future_covariate_far_from_the_training_range_is_named(fit, sales):
    sales.loc[90:, ["units", "price"]] = np.nan, 12
    run = fit(sales, "data.features=price", "eval.horizon=6", "eval.folds=1", epochs=1)
    with pytest.warns(
        ZooWarning, match="'price' is 12 in the steps ahead, far outside the training range of 4 to 6"
    ):
        run.predictor.forecast()
    with pytest.warns(
        ZooWarning, match="'price' has '12.0' in row 90, far outside the training range of 4 to 6"
    ):
        run.predictor.forecast(sales)
