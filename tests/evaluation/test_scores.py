import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

from zoo.data.column import Column
from zoo.data.schema import Schema
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.metrics import ClassMetrics, RegressionMetrics
from zoo.evaluation.scores import exact_interval, score


def held_out(observed, labels=(), rows=None, **predicted):
    schema = Schema([], [Column("y", "category" if labels else "number", levels=list(labels))])
    index = pd.DataFrame({"row": np.arange(len(observed)) if rows is None else rows, "fold": 0})
    columns = {who: values.reshape(len(observed), -1) for who, values in predicted.items()}
    return HeldOut(schema, index, observed[:, None], columns)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_class_metrics_equal_scikit_learns(n_classes, seed):
    rng = np.random.default_rng(seed)
    y, weights = rng.integers(n_classes, size=80), rng.integers(0, 4, size=80).astype(float)
    p = rng.integers(1, 5, size=(80, n_classes)) + 2 * np.eye(n_classes)[y]  # whole numbers make ties
    p /= p.sum(1, keepdims=True)
    how = {"sample_weight": weights}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        y, p.argmax(1), average="binary" if n_classes == 2 else "macro", **how
    )
    expected = {
        "accuracy": sk.accuracy_score(y, p.argmax(1), **how),
        "balanced_accuracy": sk.balanced_accuracy_score(y, p.argmax(1), **how),
        "log_loss": sk.log_loss(y, p, **how),
        "auc": sk.roc_auc_score(y, p[:, 1] if n_classes == 2 else p, multi_class="ovr", **how),
        "precision": precision,
        "recall": recall,
        "f1": f1,
    }
    ours = ClassMetrics(y, p, positive=1)(weights[None])
    assert {name: ours[name][0] for name in expected} == pytest.approx(expected)


def test_regression_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, p, weights = rng.normal(size=(50, 2)), rng.normal(size=(50, 2)), rng.integers(0, 4, 50).astype(float)
    ours = RegressionMetrics(y, p, ["a", "b"])(weights[None])
    assert ours["rmse"][0] ** 2 == pytest.approx(sk.mean_squared_error(y, p, sample_weight=weights))
    assert ours["mae_b"][0] == pytest.approx(sk.mean_absolute_error(y[:, 1], p[:, 1], sample_weight=weights))
    assert ours["r2"][0] == pytest.approx(sk.r2_score(y, p, sample_weight=weights))


@pytest.mark.parametrize("y", [np.array([0.001, 0.002, 0.003]), 1e9 + np.arange(3.0)])
def test_r2_at_awkward_scales(y):
    assert score(held_out(y, model=y[::-1]), "rmse").table["model"]["r2"].value == pytest.approx(-3)


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (7, 20), (30, 30)])
def test_exact_interval(successes, trials):
    assert exact_interval(successes, trials)[1:] == pytest.approx(
        stats.binomtest(successes, trials).proportion_ci()
    )


def test_intervals_cover_the_truth_and_equal_models_rarely_differ():
    rng, covered, called = np.random.default_rng(0), 0, 0
    for _ in range(150):
        scores = score(
            held_out(np.zeros(150), model=rng.normal(size=150), linear=rng.normal(size=150)), "rmse"
        )
        _, low, high = scores.table["model"]["rmse"]
        covered += low <= 1 <= high
        called += scores.comparisons["linear"].outcome != "too close to call"
    assert 135 <= covered <= 148
    assert 2 <= called <= 15


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_pairing_sees_a_small_steady_difference(metric):
    y, errors = np.random.default_rng(0).normal(size=(2, 100))
    scores = score(
        held_out(y, model=y + errors, linear=y + 1.02 * errors, boosting=y + 0.98 * errors), metric
    )
    assert [comparison.outcome for comparison in scores.comparisons.values()] == ["better", "worse"]


def test_repeats_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    y, p = rng.integers(2, size=60), rng.dirichlet([1, 1], size=60)
    once = score(held_out(y, "ab", model=p), "log_loss").table["model"]
    rows = np.tile(np.arange(60), 3)
    thrice = score(held_out(y[rows], "ab", rows, model=p[rows]), "log_loss").table["model"]
    for metric in ("accuracy", "log_loss"):
        assert thrice[metric] == pytest.approx(once[metric])


def test_auc_of_one_class_is_undefined_not_zero():
    scores = score(held_out(np.zeros(12), "ab", model=np.tile([0.8, 0.2], (12, 1))), "log_loss").table[
        "model"
    ]
    assert np.isnan(scores["auc"].value)
    assert scores["accuracy"].value == 1
