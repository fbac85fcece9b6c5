"""Choosing a decision threshold from the probabilities of rows whose classes are known."""

from collections.abc import Callable

import numpy as np

from zoo.data.rows import effective_count
from zoo.evaluation.decision import Costs

SIGNIFICANT = 3.0  # standard errors; more than two, as the same rows may have picked a network's best epoch

# A metric from the counts of hits, false alarms, misses and correct rejections.
BY_COUNTS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "balanced_accuracy": lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "kappa": lambda tp, fp, fn, tn: 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
}


def best_threshold(
    probabilities: np.ndarray, is_positive: np.ndarray, metric: str, weights: np.ndarray | None = None
) -> float:
    """Return the threshold that gives the highest value of a metric in `BY_COUNTS`.

    Args:
        probabilities: Of the positive class, (rows,), from models that did not train on those rows.
        is_positive: Whether each row is of that class, (rows,). Both classes must occur.
        metric: The metric's name.
        weights: How much each row counts, (rows,). By default all count alike.
    """
    thresholds, hits, false_alarms = _operating_points(probabilities, is_positive, weights)
    values = BY_COUNTS[metric](hits, false_alarms, hits[-1] - hits, false_alarms[-1] - false_alarms)
    return float(thresholds[values.argmax()])


def cheapest_threshold(
    probabilities: np.ndarray, is_positive: np.ndarray, costs: Costs, weights: np.ndarray | None = None
) -> float:
    """Return the threshold at which the mistakes cost least.

    For calibrated probabilities it follows from the costs alone. The one that is cheapest on these rows has
    their luck in it, so it is taken only if it is clearly cheaper.
    """
    weights = np.ones(len(probabilities)) if weights is None else weights
    thresholds, hits, false_alarms = _operating_points(probabilities, is_positive, weights)
    observed_best = float(thresholds[(costs.false_alarm * false_alarms - costs.miss * hits).argmin()])
    by_costs, by_rows = probabilities >= costs.threshold, probabilities >= observed_best
    saving = weights @ (costs.of(by_costs, is_positive) - costs.of(by_rows, is_positive))
    variances = (weights**2 * probabilities * (1 - probabilities))[by_costs != by_rows]
    is_clear = saving > SIGNIFICANT * sum(costs) * np.sqrt(variances.sum())
    return observed_best if is_clear else costs.threshold


def ranks_above_chance(
    probabilities: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None
) -> bool:
    """Say whether positive rows clearly get the higher probabilities, by the Mann-Whitney test."""
    weights = np.ones(len(probabilities)) if weights is None else weights
    _, hits, false_alarms = _operating_points(probabilities, is_positive, weights)
    auc = np.trapezoid(hits, false_alarms) / (hits[-1] * false_alarms[-1])
    n_positive, n_negative = effective_count(weights[is_positive]), effective_count(weights[~is_positive])
    variance = (n_positive + n_negative + 1) / (12 * n_positive * n_negative)
    return bool(auc - 0.5 > SIGNIFICANT * np.sqrt(variance))


def _operating_points(
    probabilities: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return falling thresholds, each halfway between two probabilities, with their hits and false alarms."""
    negated, rank = np.unique(-probabilities.round(12), return_inverse=True)
    edges = np.r_[1, -negated, 0]
    hits, false_alarms = (
        np.r_[0, np.bincount(rank, rows if weights is None else rows * weights).cumsum()]
        for rows in (is_positive, ~is_positive)
    )
    return (edges[:-1] + edges[1:]) / 2, hits, false_alarms
