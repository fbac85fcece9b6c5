"""Metrics as functions of row weights, so that one pass gives them for many bootstrap samples.

Each takes `weights` (samples, rows) and gives arrays (samples,). A metric that is undefined is NaN.
"""

import numpy as np
from scipy import sparse

HIGHER_IS_BETTER = ("r2", "accuracy", "balanced_accuracy", "auc", "precision", "recall", "f1")
LOWER_IS_BETTER = ("rmse", "mae", "log_loss")
SMALLEST_PROBABILITY = 1e-15


class RegressionMetrics:
    """With several targets, each has its own `rmse_NAME` and so on, and the plain names average them."""

    def __init__(self, observed: np.ndarray, predicted: np.ndarray, names: list[str]) -> None:
        self.errors, self.names = predicted - observed, names
        self.observed = observed - observed.mean(0)  # centred, or a large offset would swamp the variance

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        shares = weights / weights.sum(1, keepdims=True)
        mse, mae = shares @ self.errors**2, shares @ np.abs(self.errors)
        squares = shares @ self.observed**2
        variance = squares - (shares @ self.observed) ** 2
        r2 = 1 - mse / np.where(variance > 1e-12 * squares, variance, np.nan)
        metrics = {"rmse": np.sqrt(mse.mean(1)), "mae": mae.mean(1), "r2": r2.mean(1)}
        for i, name in enumerate(self.names if len(self.names) > 1 else []):
            metrics |= {f"rmse_{name}": np.sqrt(mse[:, i]), f"mae_{name}": mae[:, i], f"r2_{name}": r2[:, i]}
        return metrics


class ClassMetrics:
    """With two classes, precision, recall and F1 are the positive class's; with more, the classes' mean."""

    def __init__(
        self, observed: np.ndarray, probabilities: np.ndarray, positive: int, ranks: bool = True
    ) -> None:
        n_rows, n_classes = probabilities.shape
        predicted = probabilities.argmax(1)
        self.observed, self.is_binary = observed, n_classes == 2
        self.classes = [positive] if self.is_binary else list(range(n_classes))
        self.surprise = -np.log(probabilities[np.arange(n_rows), observed].clip(SMALLEST_PROBABILITY))
        self.is_observed, self.is_predicted = (
            _indicator(observed, n_classes),
            _indicator(predicted, n_classes),
        )
        self.is_hit = self.is_observed * self.is_predicted
        scores = probabilities if ranks else np.zeros_like(probabilities)
        self.ties = [_indicator(np.unique(-scores[:, k], return_inverse=True)[1]) for k in self.classes]

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        hits, observed, predicted = (weights @ x for x in (self.is_hit, self.is_observed, self.is_predicted))
        total, is_present = weights.sum(1), observed > 0

        def over_classes(values: np.ndarray) -> np.ndarray:
            if self.is_binary:
                return values[:, self.classes[0]]
            return np.where(is_present, np.nan_to_num(values), 0).sum(1) / is_present.sum(1)

        areas = np.stack([np.trapezoid(*self.roc(weights, i)[::-1]) for i in range(len(self.classes))], 1)
        return {
            "accuracy": hits.sum(1) / total,
            "log_loss": weights @ self.surprise / total,
            "auc": np.nansum(areas, 1) / np.isfinite(areas).sum(1),
            "precision": over_classes(hits / predicted),
            "recall": over_classes(hits / observed),
            "f1": over_classes(2 * hits / (observed + predicted)),
            "balanced_accuracy": np.nansum(hits / observed, 1) / is_present.sum(1),
        }

    def roc(self, weights: np.ndarray, i: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """False- and true-positive rates of `classes[i]`, each (samples, thresholds), from 0 to 1."""
        is_positive = self.observed == self.classes[i]
        counts = [((weights * side) @ self.ties[i]).cumsum(1) for side in (~is_positive, is_positive)]
        false, true = (np.pad(count, ((0, 0), (1, 0))) / count[:, -1:] for count in counts)
        return false, true

    def proportions(self) -> dict[str, tuple[float, float]]:
        """(successes, trials) of each metric that is a plain proportion, and so has an exact interval."""
        hits, observed, predicted = (x.sum(0) for x in (self.is_hit, self.is_observed, self.is_predicted))
        counts = {"accuracy": (hits.sum(), observed.sum())}
        if self.is_binary:
            k = self.classes[0]
            counts |= {"precision": (hits[k], predicted[k]), "recall": (hits[k], observed[k])}
        return counts


def _indicator(codes: np.ndarray, width: int | None = None) -> sparse.csc_array:
    """(rows, width), with a 1 at each row's code."""
    entries = (np.ones(len(codes)), (np.arange(len(codes)), codes))
    return sparse.csc_array(entries, shape=(len(codes), width or codes.max() + 1))
