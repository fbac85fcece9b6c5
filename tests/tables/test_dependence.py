import numpy as np
import pandas as pd

from zoo.settings import Stage
from zoo.tables.dependence import effect_curves, partial_dependence


def test_an_additive_model_gives_back_its_terms(train):
    x = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (80, 3)), columns=list("abc"))
    frame = x.assign(y=x["a"] ** 2 + 3 * x["b"] - x["c"])
    run = train(frame, "y", model={"name": "polynomial"}, stages={"train": Stage()})
    schema, before = run.dataset.schema, run.dataset.rows.numbers.clone()
    found = partial_dependence(run.predictor.model, schema, run.dataset.rows, schema.inputs[:2])
    a, b = np.meshgrid(*found.grids, indexing="ij")
    rest = found.values[..., 0] - a**2 - 3 * b  # the mean of -c over a sample of the rows
    assert np.ptp(rest) < 1e-9
    assert abs(rest.mean()) < 0.5
    assert run.dataset.rows.numbers.equal(before)


def test_a_date_gets_a_curve_for_its_trend_and_for_each_cycle_that_matters(train):
    days = np.random.default_rng(0).integers(0, 3000, 300)
    dates = pd.Timestamp("2015-01-05") + pd.to_timedelta(days, "D")  # from a Monday
    weekly = np.cos(2 * np.pi * np.arange(7) / 7)
    frame = pd.DataFrame({"day": dates.astype(str), "y": days / 1000 + weekly[dates.day_of_week]})
    run = train(frame, "y", model={"name": "polynomial", "degree": 1}, stages={"train": Stage()})
    schema = run.dataset.schema
    trend, week = effect_curves(run.predictor.model, schema, run.dataset.rows, schema.inputs[0])
    assert (trend.cycle, week.cycle) == (None, "week")
    assert np.ptp(trend.values[:, 0] - trend.grids[0] / 1000) < 1e-6
    assert np.ptp(week.values[:, 0] - weekly) < 1e-6


def test_a_category_shows_its_blanks_and_a_number_stays_among_its_rows(train):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(["a", "b", None], 400), "x": rng.lognormal(size=400)})
    frame["y"] = frame["kind"].map({"a": 0, "b": 2}).fillna(7) + frame["x"]
    run = train(frame, "y", model={"name": "polynomial"}, stages={"train": Stage()})
    schema, model, rows = run.dataset.schema, run.predictor.model, run.dataset.rows
    (kind,), (x,) = (effect_curves(model, schema, rows, column) for column in schema.inputs)
    np.testing.assert_allclose(kind.values[:, 0] - kind.values[0, 0], [0, 2, 7], atol=1e-6)
    assert x.grids[0].max() < frame["x"].max() and (x.grids[0] < frame["x"].median()).sum() > 4
