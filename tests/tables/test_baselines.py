import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema
from zoo.tables import baselines
from zoo.tables.reader import TableReader

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 150, 3))
INPUTS = [Column(name, "number") for name in "abc"]


def fit_baselines(schema, rows):
    return baselines.fit_baselines(TableReader(schema), rows)


def rows(x, y=None):
    targets = np.empty((len(x), 0)) if y is None else y.reshape(len(x), -1).astype(float)
    return Rows(torch.tensor(x), torch.empty(len(x), 0, dtype=torch.long), torch.tensor(targets))


def scaled(x):
    return (x - X.mean(0)) / X.std(0, ddof=1)


def test_regressors_predict_as_scikit_learns_do():
    y = np.column_stack([np.sin(3 * X[:, 0]), 100 + X @ [1, 2, 3]])
    models = fit_baselines(Schema(INPUTS, [Column("y", "number"), Column("z", "number")]), rows(X, y))
    boosted = [HistGradientBoostingRegressor().fit(X, column).predict(NEW) for column in y.T]
    np.testing.assert_allclose(models["boosting"].predict(rows(NEW)).T, boosted, atol=1e-5)
    np.testing.assert_allclose(models["linear"].predict(rows(NEW))[:, 1], 100 + NEW @ [1, 2, 3], atol=1e-3)
    np.testing.assert_allclose(models["constant"].predict(rows(NEW))[0], y.mean(0))


@pytest.mark.parametrize(("n_classes", "present"), [(2, [0, 1]), (3, [0, 1, 2]), (4, [0, 2, 3]), (3, [1, 2])])
def test_classifiers_predict_as_scikit_learns_do(n_classes, present):
    y = np.array(present)[(X[:, : len(present)] + 0.3 * np.sin(99 * X[:, :1])).argmax(1)]
    models = fit_baselines(
        Schema(INPUTS, [Column("y", "category", levels=list(range(n_classes)))]), rows(X, y)
    )
    for who, peer in {"linear": LogisticRegression(), "boosting": HistGradientBoostingClassifier()}.items():
        expected = peer.fit(scaled(X), y).predict_proba(scaled(NEW))
        np.testing.assert_allclose(models[who].predict(rows(NEW))[:, present], expected, atol=1e-4)
    shares = np.bincount(y, minlength=n_classes) / len(y)
    np.testing.assert_allclose(models["constant"].predict(rows(NEW))[0], shares, atol=1e-6)


def test_training_rows_of_one_class():
    models = fit_baselines(
        Schema(INPUTS, [Column("y", "category", levels=["a", "b"])]), rows(X, np.ones(150))
    )
    assert all(model.predict(rows(NEW))[:, 1].min() > 0.999 for model in models.values())
