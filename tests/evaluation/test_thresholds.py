import numpy as np
import pytest
from sklearn import metrics

from zoo.evaluation.decision import Costs, Decision
from zoo.evaluation.metrics import ClassMetrics
from zoo.evaluation.thresholds import BY_COUNTS, best_threshold, cheapest_threshold, ranks_above_chance
from zoo.settings import THRESHOLDS

PEERS = {
    "f1": metrics.f1_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "accuracy": metrics.accuracy_score,
    "kappa": metrics.cohen_kappa_score,
}


def calibrated(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    probabilities = rng.beta(0.4, 3, n_rows)
    return probabilities, rng.random(n_rows) < probabilities


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, 1)])
def test_average_precision_is_scikit_learns_with_ties_and_in_resamples(n_classes, positive):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.ones(n_classes), 30)[rng.integers(30, size=200)]
    classes = np.array([rng.choice(n_classes, p=row) for row in probabilities])
    weights = np.vstack([np.ones(200), rng.poisson(0.3, (3, 200))])
    ours = ClassMetrics(classes, probabilities, positive)(weights)["average_precision"]
    for value, sample in zip(ours, weights, strict=True):
        peers = [
            metrics.average_precision_score(classes == k, probabilities[:, k], sample_weight=sample)
            for k in ([positive] if n_classes == 2 else range(n_classes))
        ]
        assert value == pytest.approx(np.mean(peers))


@pytest.mark.parametrize("metric", THRESHOLDS[1:])
def test_no_threshold_beats_the_chosen_one(metric):
    assert set(BY_COUNTS) == set(THRESHOLDS[1:])
    probabilities, is_positive = calibrated(300)
    probabilities = probabilities.round(2)
    best = max(PEERS[metric](is_positive, probabilities >= cut) for cut in np.unique(probabilities))
    threshold = best_threshold(probabilities, is_positive, metric)
    assert PEERS[metric](is_positive, probabilities >= threshold) == pytest.approx(best)


def test_costs_set_the_threshold_unless_the_probabilities_are_clearly_off():
    costs = Costs(miss=9, false_alarm=1)
    chosen = [cheapest_threshold(*calibrated(500, seed), costs) for seed in range(40)]
    assert np.mean(np.isclose(chosen, 0.1)) >= 0.9
    probabilities, is_positive = calibrated(20_000)
    assert cheapest_threshold(probabilities / 10, is_positive, costs) == pytest.approx(0.01, rel=0.4)


def test_noise_seldom_ranks_above_chance():
    probabilities, is_positive = calibrated(400)
    assert ranks_above_chance(probabilities, is_positive)
    assert not ranks_above_chance(np.full(400, 0.1), is_positive)
    rng = np.random.default_rng(0)
    assert np.mean([ranks_above_chance(rng.random(400), is_positive) for _ in range(400)]) < 0.05


def test_a_decision_takes_the_class_with_the_largest_weighted_probability():
    rng = np.random.default_rng(0)
    for weights, positive in (([1, 7], 1), ([1, 7], 0), ([1, 7, 3], 1)):
        probabilities = rng.dirichlet(np.ones(len(weights)), 100)
        decided = Decision.weighted(weights, positive, "").decide(probabilities)
        assert decided.tolist() == (probabilities * weights).argmax(1).tolist()
    assert Decision(0.2, positive=0).decide(np.array([[1 - 0.8, 0.8]])).tolist() == [0]
