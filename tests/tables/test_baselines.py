from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from zoo.data.column import Column
from zoo.data.grouping import Grouping
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.tables import baselines, boosting
from zoo.tables.boosting import _coarsened
from zoo.tables.reader import TableReader

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 150, 3))
INPUTS = [Column(name, "number") for name in "abc"]


@pytest.fixture
def boosted(monkeypatch):
    """scikit-learn's own models, as each fit of the boosting baseline leaves them."""
    models, take_out = [], boosting._forests
    monkeypatch.setattr(boosting, "_forests", lambda model, n: models.append(model) or take_out(model, n))
    return models


def fit_baselines(schema, rows):
    return baselines.fit_baselines(TableReader(schema), rows)


def rows(x, y=None):
    targets = np.empty((len(x), 0)) if y is None else y.reshape(len(x), -1).astype(float)
    return Rows(torch.tensor(x), torch.empty(len(x), 0, dtype=torch.long), torch.tensor(targets))


def scaled(x):
    return (x - X.mean(0)) / X.std(0, ddof=1)


def test_regressors_predict_as_scikit_learns_do(boosted):
    y = np.column_stack([np.sin(3 * X[:, 0]), 100 + X @ [1, 2, 3]])
    models = fit_baselines(Schema(INPUTS, [Column("y", "number"), Column("z", "number")]), rows(X, y))
    expected = np.column_stack([model.predict(scaled(NEW)) for model in boosted]) * y.std(0, ddof=1) + y.mean(
        0
    )
    np.testing.assert_allclose(models["boosting"].predict(rows(NEW)), expected, atol=1e-5)
    np.testing.assert_allclose(models["linear"].predict(rows(NEW))[:, 1], 100 + NEW @ [1, 2, 3], atol=1e-3)
    np.testing.assert_allclose(models["constant"].predict(rows(NEW))[0], y.mean(0))


@pytest.mark.parametrize(("n_classes", "present"), [(2, [0, 1]), (3, [0, 1, 2]), (4, [0, 2, 3]), (3, [1, 2])])
def test_classifiers_predict_as_scikit_learns_do(n_classes, present, boosted):
    y = np.array(present)[(X[:, : len(present)] + 0.3 * np.sin(99 * X[:, :1])).argmax(1)]
    models = fit_baselines(
        Schema(INPUTS, [Column("y", "category", levels=list(range(n_classes)))]), rows(X, y)
    )
    for who, peer in {"linear": LogisticRegression().fit(scaled(X), y), "boosting": boosted[0]}.items():
        expected = peer.predict_proba(scaled(NEW))
        np.testing.assert_allclose(models[who].predict(rows(NEW))[:, present], expected, atol=1e-4)
    shares = np.bincount(y, minlength=n_classes) / len(y)
    np.testing.assert_allclose(models["constant"].predict(rows(NEW))[0], shares, atol=1e-6)


def test_training_rows_of_one_class():
    models = fit_baselines(
        Schema(INPUTS, [Column("y", "category", levels=["a", "b"])]), rows(X, np.ones(150))
    )
    assert all(model.predict(rows(NEW))[:, 1].min() > 0.999 for model in models.values())


@pytest.mark.parametrize("shares", [[0.95, 0.05], [1 / 40] * 40])
def test_boosting_on_noise_is_about_as_good_as_the_constant(shares):
    rng, classes = np.random.default_rng(0), list(range(len(shares)))
    x, y = rng.normal(size=(2400, 3)), rng.choice(classes, 2400, p=shares)
    models = fit_baselines(Schema(INPUTS, [Column("y", "category", levels=classes)]), rows(x[:400], y[:400]))
    losses = {name: log_loss(y[400:], model.predict(rows(x[400:]))) for name, model in models.items()}
    assert losses["boosting"] < 1.1 * losses["constant"]


def test_rounds_and_penalty_are_chosen_on_other_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 8)
    x, y = rng.normal(size=(40, 30))[groups], rng.normal(size=40)[groups]
    schema, new = (
        Schema([Column(str(i), "number") for i in range(30)], [Column("y", "number")]),
        rng.normal(size=(500, 30)),
    )
    by_row = fit_baselines(schema, rows(x, y))
    by_group = fit_baselines(schema, replace(rows(x, y), grouping=Grouping(groups)))
    for name in ("linear", "boosting"):  # there is nothing to learn, so all spread is error
        assert by_group[name].predict(rows(new)).var() < by_row[name].predict(rows(new)).var() / 2


@pytest.mark.parametrize("levels", [[], ["a", "b"]])
def test_the_constant_follows_a_level_that_has_moved(levels):
    times = np.random.default_rng(0).permutation(150)
    schema = Schema(INPUTS, [Column("y", "category" if levels else "number", levels=levels)])
    dated = replace(rows(X, times >= 90), grouping=Grouping(np.arange(150), times.astype(float)))
    assert fit_baselines(schema, dated)["constant"].predict(rows(NEW))[0, -1] > 0.65
    assert fit_baselines(schema, rows(X, times >= 90))["constant"].predict(rows(NEW))[0, -1] == pytest.approx(
        0.4
    )


def test_weighted_inputs_are_rounded_to_bins_of_equal_weight():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=20_000), rng.integers(200, size=20_000)])
    weights = np.where(x[:, 0] > 0, 1.8, 0.2)
    coarse = _coarsened(x, weights)
    kept, bins = np.unique(coarse[:, 0], return_inverse=True)
    assert np.array_equal(coarse[:, 1], x[:, 1])
    assert np.array_equal(bins, np.abs(x[:, :1] - kept).argmin(1))
    assert (len(kept), np.mean(kept > 0)) == (255, pytest.approx(0.9, abs=0.01))
