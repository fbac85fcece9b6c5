"""Metrics as functions of row weights, so that one pass computes them for many bootstrap samples.

Each class here is built from the predictions, and is then called with `weights` (samples, rows), which say
how much each row counts in each sample. It returns an array (samples,) for each metric, with NaN where the
metric is undefined.
"""

import numpy as np
import pandas as pd
import scipy

from zoo.evaluation.decision import Costs

FOR_NUMBERS = ("rmse", "mae", "r2")
FOR_SERIES = ("rmse", "mae", "mase")
FOR_CLASSES = (
    *("accuracy", "log_loss", "auc", "average_precision"),
    *("precision", "recall", "f1", "balanced_accuracy", "kappa"),
)
FOR_TWO_CLASSES = ("sensitivity", "specificity", "ppv", "npv", "equal_error_rate", "detection_at_fpr")
LOWER_IS_BETTER = ("rmse", "mae", "mase", "log_loss", "equal_error_rate", "reconstruction_error", "cost")
SMALLEST_PROBABILITY = 1e-15


class MeanMetrics:
    """The means of quantities that were measured on each row, such as its reconstruction error.

    Args:
        values: The measurements, (rows, quantities).
        names: The name of each quantity.
    """

    def __init__(self, values: np.ndarray, names: list[str]) -> None:
        self.values, self.names = values, names

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, (weights @ self.values).T / weights.sum(1), strict=True))


class RegressionMetrics:
    """RMSE, MAE and R².

    With several targets, each also has its own `rmse_NAME` and so on, and the plain names average over them.

    Args:
        observed: The true values, (rows, targets).
        predicted: The predictions, (rows, targets).
        names: The name of each target.
        stretches: For rows in time, each one's stretch. R² then asks how much of the variation within a
            stretch is explained, as it would on later rows; that the level has moved is no merit.
        row_weights: How much each row counts in the level of its stretch, (rows,).
    """

    def __init__(
        self,
        observed: np.ndarray,
        predicted: np.ndarray,
        names: list[str],
        stretches: np.ndarray | None = None,
        row_weights: np.ndarray | None = None,
    ) -> None:
        self.names = names
        self.errors = predicted - observed
        self.observed = observed - observed.mean(0)  # centred, or a large offset would swamp the variance
        if stretches is not None:
            for stretch in pd.unique(stretches):
                rows = stretches == stretch
                shares = None if row_weights is None else row_weights[rows]
                self.observed[rows] -= np.average(self.observed[rows], 0, shares)

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        shares = weights / weights.sum(1, keepdims=True)
        mse = shares @ self.errors**2
        mae = shares @ np.abs(self.errors)
        mean_square = shares @ self.observed**2
        variance = mean_square - (shares @ self.observed) ** 2
        r2 = 1 - mse / np.where(variance > 1e-12 * mean_square, variance, np.nan)
        metrics = {"rmse": np.sqrt(mse.mean(1)), "mae": mae.mean(1), "r2": r2.mean(1)}
        if len(self.names) < 2:
            return metrics
        for i, name in enumerate(self.names):
            metrics |= {f"rmse_{name}": np.sqrt(mse[:, i]), f"mae_{name}": mae[:, i], f"r2_{name}": r2[:, i]}
        return metrics


class ForecastMetrics:
    """RMSE, MAE and the mean absolute scaled error (MASE).

    MASE takes the place of R², which a trend or a season makes flattering. `scales` (rows, targets) is what
    each error is divided by. It is not finite for a constant history, which therefore has no MASE.
    """

    def __init__(
        self, observed: np.ndarray, predicted: np.ndarray, names: list[str], scales: np.ndarray
    ) -> None:
        self.names, errors = names, np.abs(predicted - observed)
        # All that is summed stands side by side, since a backtest of many series has millions of rows.
        parts = [np.ones_like(errors), errors**2, errors, np.nan_to_num(errors / scales), np.isfinite(scales)]
        self.parts = np.hstack(parts)

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        counts, squares, errors, scaled, scaled_counts = np.hsplit(weights @ self.parts, 5)
        mse, mae = squares / counts, errors / counts
        metrics = {
            "rmse": np.sqrt(mse.mean(1)),
            "mae": mae.mean(1),
            "mase": scaled.sum(1) / scaled_counts.sum(1),
        }
        if len(self.names) < 2:
            return metrics
        mase = scaled / scaled_counts
        for i, name in enumerate(self.names):
            metrics |= {
                f"rmse_{name}": np.sqrt(mse[:, i]),
                f"mae_{name}": mae[:, i],
                f"mase_{name}": mase[:, i],
            }
        return metrics


class ClassMetrics:
    """The metrics in `FOR_CLASSES` and, with two classes, those in `FOR_TWO_CLASSES`.

    With two classes, precision, average precision, recall and F1 are those of the positive class. With more,
    they are the mean over the classes.

    Args:
        observed: Each row's true class index, (rows,).
        probabilities: The predicted probabilities, (rows, classes).
        positive: The index of the positive class, if there are two.
        false_positive_rate: The rate at which `detection_at_fpr` is read from the ROC curve.
        ranks: Whether the probabilities rank the rows. If not, all rows tie, and the AUC is 0.5.
        decided: Each row's predicted class index, (rows,). By default it is the likeliest.
        costs: Of the two mistakes. They add the metric `cost`, their mean over the rows.
    """

    def __init__(
        self,
        observed: np.ndarray,
        probabilities: np.ndarray,
        positive: int,
        false_positive_rate: float = 0.05,
        ranks: bool = True,
        decided: np.ndarray | None = None,
        costs: Costs | None = None,
    ) -> None:
        self.false_positive_rate = false_positive_rate
        n_rows, n_classes = probabilities.shape
        predicted = probabilities.argmax(1) if decided is None else decided
        self.costs = costs.of(predicted == positive, observed == positive) if costs else None
        self.is_binary = n_classes == 2
        self.classes = [positive] if self.is_binary else list(range(n_classes))
        self.log_losses = -np.log(probabilities[np.arange(n_rows), observed].clip(SMALLEST_PROBABILITY))
        self.is_observed = _indicator(observed, n_classes)
        self.is_predicted = _indicator(predicted, n_classes)
        self.is_hit = self.is_observed * self.is_predicted
        scores = probabilities if ranks else np.zeros_like(probabilities)
        self.bins = [_score_bins(scores[:, k], observed == k) for k in self.classes]

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        weights = np.asfortranarray(weights)  # or each product with a sparse matrix would make this copy
        hits = weights @ self.is_hit  # like the next two, a count (samples, classes)
        observed = weights @ self.is_observed
        predicted = weights @ self.is_predicted
        total = weights.sum(1)
        is_present = observed > 0

        def over_classes(values: np.ndarray) -> np.ndarray:
            if self.is_binary:
                return values[:, self.classes[0]]
            return np.where(is_present, np.nan_to_num(values), 0).sum(1) / is_present.sum(1)

        areas, average_precisions = [], []
        for i in range(len(self.classes)):
            counts = self._alarms(weights, i)
            (fpr, tpr), precision = _roc(*counts), _precision(*counts)
            areas.append(np.trapezoid(tpr, fpr))
            average_precisions.append((np.diff(tpr) * precision).sum(1))
        accuracy = hits.sum(1) / total
        chance_accuracy = (observed * predicted).sum(1) / total**2
        metrics = {
            "accuracy": accuracy,
            "log_loss": weights @ self.log_losses / total,
            "auc": np.nansum(areas, 0) / np.isfinite(areas).sum(0),
            "average_precision": np.nansum(average_precisions, 0) / np.isfinite(average_precisions).sum(0),
            "precision": over_classes(hits / predicted),
            "recall": over_classes(hits / observed),
            "f1": over_classes(2 * hits / (observed + predicted)),
            "balanced_accuracy": np.nansum(hits / observed, 1) / is_present.sum(1),
            "kappa": (accuracy - chance_accuracy) / (1 - chance_accuracy),
        }
        if self.is_binary:
            metrics |= {
                name: successes / trials
                for name, (successes, trials) in self._rates(hits, observed, predicted).items()
            }
            metrics["equal_error_rate"] = _equal_error_rate(fpr, tpr)
            is_allowed = fpr <= self.false_positive_rate + 1e-12
            metrics["detection_at_fpr"] = np.where(np.isnan(fpr), np.nan, tpr * is_allowed).max(1)
        if self.costs is not None:
            metrics["cost"] = weights @ self.costs / total
        return metrics

    def roc(self, weights: np.ndarray, i: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the ROC curve of `classes[i]` against the rest.

        It is the false-positive and the true-positive rates, each (samples, thresholds) and rising from 0 to
        1.
        """
        return _roc(*self._alarms(weights, i))

    def precision_recall(self, weights: np.ndarray, i: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return recall and precision for `classes[i]` at falling thresholds, (samples, thresholds)."""
        false_alarms, hits = self._alarms(weights, i)
        return hits / hits[:, -1:], _precision(false_alarms, hits)

    def _alarms(self, weights: np.ndarray, i: int) -> tuple[np.ndarray, np.ndarray]:
        """Count the false alarms and the hits for `classes[i]` at falling thresholds."""
        counts = weights @ self.bins[i]
        return counts[:, ::2].cumsum(1), counts[:, 1::2].cumsum(1)

    def proportions(self, weights: np.ndarray) -> dict[str, tuple[float, float]]:
        """Return (successes, trials) for each metric that is a proportion, and so has an exact interval.

        Under unequal `weights` (rows,), the trials are the rows of equal weight that would say as much.
        """
        counts, squares = self._counts(weights), self._counts(weights**2)
        proportions = {}
        for name, (successes, trials) in counts.items():
            scale = trials / squares[name][1] if squares[name][1] else 0
            proportions[name] = successes * scale, trials * scale
        return proportions

    def _counts(self, weights: np.ndarray) -> dict[str, tuple[float, float]]:
        """Sum the `weights` (rows,) over the successes and over the trials of each proportion."""
        hits, observed, predicted = (
            weights @ indicator for indicator in (self.is_hit, self.is_observed, self.is_predicted)
        )
        rates = self._rates(hits, observed, predicted) if self.is_binary else {}
        counts = {"accuracy": (hits.sum(), observed.sum()), **rates}
        return {name: (float(successes), float(trials)) for name, (successes, trials) in counts.items()}

    def _rates(
        self, hits: np.ndarray, observed: np.ndarray, predicted: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return (successes, trials) for each rate of a two-class problem, from counts (..., classes)."""
        positive, negative = (..., self.classes[0]), (..., 1 - self.classes[0])
        rates = {
            "sensitivity": (hits[positive], observed[positive]),
            "specificity": (hits[negative], observed[negative]),
        }
        rates |= {"ppv": (hits[positive], predicted[positive]), "npv": (hits[negative], predicted[negative])}
        return rates | {"recall": rates["sensitivity"], "precision": rates["ppv"]}


def _roc(false_alarms: np.ndarray, hits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fpr, tpr = (np.pad(count, ((0, 0), (1, 0))) / count[:, -1:] for count in (false_alarms, hits))
    return fpr, tpr


def _precision(false_alarms: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return hits / (hits + false_alarms).clip(1e-300)  # a sample may lack the rows with the highest scores


def _equal_error_rate(fpr: np.ndarray, tpr: np.ndarray) -> np.ndarray:
    """Return the rate at which misses equal false alarms, on the ROC curve drawn with straight lines."""
    excess = fpr - (1 - tpr)  # rises from -1 to 1
    samples = np.arange(len(fpr))
    crossing = (excess >= 0).argmax(1)
    left, right = (samples, crossing - 1), (samples, crossing)
    return fpr[left] + (fpr[right] - fpr[left]) * excess[left] / (excess[left] - excess[right])


def _score_bins(scores: np.ndarray, is_positive: np.ndarray) -> "scipy.sparse.csc_array":
    """Return (rows, 2 × thresholds): the negative and then the positive rows between falling thresholds.

    Each distinct score is a threshold, but for those within a run of negative rows: no curve bends there.
    """
    ranks = np.unique(-scores, return_inverse=True)[1]
    has_positives = np.bincount(ranks, is_positive) > 0
    bins = np.r_[0, np.cumsum(has_positives[1:] | has_positives[:-1])]
    return _indicator(2 * bins[ranks] + is_positive, 2 * bins[-1] + 2)


def _indicator(indices: np.ndarray, width: int | None = None) -> "scipy.sparse.csc_array":
    """Return a sparse one-hot matrix (rows, width), with a 1 in each row at that row's index."""
    entries = (np.ones(len(indices)), (np.arange(len(indices)), indices))
    return scipy.sparse.csc_array(entries, shape=(len(indices), width or indices.max() + 1))
