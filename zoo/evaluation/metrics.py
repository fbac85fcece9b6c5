"""Metrics as functions of row weights, so that one pass gives them for many bootstrap samples.

Each takes `weights` (samples, rows) and gives arrays (samples,). A metric that is undefined is NaN.
"""

import numpy as np
from scipy import sparse

FOR_NUMBERS = ("rmse", "mae", "r2")
FOR_SERIES = ("rmse", "mae", "mase")
FOR_CLASSES = ("accuracy", "log_loss", "auc", "precision", "recall", "f1", "balanced_accuracy", "kappa")
FOR_TWO_CLASSES = ("sensitivity", "specificity", "ppv", "npv", "equal_error_rate", "detection_at_fpr")
LOWER_IS_BETTER = ("rmse", "mae", "mase", "log_loss", "equal_error_rate", "reconstruction_error")
SMALLEST_PROBABILITY = 1e-15


class MeanMetrics:
    """The means of what was measured on each row: `values` (rows, names)."""

    def __init__(self, values: np.ndarray, names: list[str]) -> None:
        self.values, self.names = values, names

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, (weights @ self.values).T / weights.sum(1), strict=True))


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


class ForecastMetrics(RegressionMetrics):
    """MASE in place of R², which a trend or a season makes flattering. A constant history has no MASE."""

    def __init__(
        self, observed: np.ndarray, predicted: np.ndarray, names: list[str], scales: np.ndarray
    ) -> None:
        super().__init__(observed, predicted, names)
        self.scaled, self.has_scale = np.nan_to_num(np.abs(self.errors) / scales), np.isfinite(scales)

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        totals, counts = weights @ self.scaled, weights @ self.has_scale
        mase = {"r2": totals.sum(1) / counts.sum(1)}
        mase |= {f"r2_{name}": totals[:, i] / counts[:, i] for i, name in enumerate(self.names)}
        return {
            "mase" + name[2:] if name in mase else name: mase.get(name, values)
            for name, values in super().__call__(weights).items()
        }


class ClassMetrics:
    """With two classes, precision, recall and F1 are the positive class's; with more, the classes' mean."""

    def __init__(
        self,
        observed: np.ndarray,
        probabilities: np.ndarray,
        positive: int,
        false_positive_rate: float = 0.05,
        ranks: bool = True,
    ) -> None:
        self.false_positive_rate = false_positive_rate
        n_rows, n_classes = probabilities.shape
        predicted = probabilities.argmax(1)
        self.observed, self.is_binary = observed, n_classes == 2
        self.classes = [positive] if self.is_binary else list(range(n_classes))
        self.surprise = -np.log(probabilities[np.arange(n_rows), observed].clip(SMALLEST_PROBABILITY))
        self.is_observed = _indicator(observed, n_classes)
        self.is_predicted = _indicator(predicted, n_classes)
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

        areas = []
        for i in range(len(self.classes)):
            false, true = self.roc(weights, i)
            areas.append(np.trapezoid(true, false))
        accuracy, by_chance = hits.sum(1) / total, (observed * predicted).sum(1) / total**2
        metrics = {
            "accuracy": accuracy,
            "log_loss": weights @ self.surprise / total,
            "auc": np.nansum(areas, 0) / np.isfinite(areas).sum(0),
            "precision": over_classes(hits / predicted),
            "recall": over_classes(hits / observed),
            "f1": over_classes(2 * hits / (observed + predicted)),
            "balanced_accuracy": np.nansum(hits / observed, 1) / is_present.sum(1),
            "kappa": (accuracy - by_chance) / (1 - by_chance),
        }
        if self.is_binary:
            metrics |= {
                name: part / whole for name, (part, whole) in self._rates(hits, observed, predicted).items()
            }
            metrics["equal_error_rate"] = _equal_error_rate(false, true)
            allowed = false <= self.false_positive_rate + 1e-12
            metrics["detection_at_fpr"] = np.where(np.isnan(false), np.nan, true * allowed).max(1)
        return metrics

    def roc(self, weights: np.ndarray, i: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """False- and true-positive rates of `classes[i]`, each (samples, thresholds), from 0 to 1."""
        is_positive = self.observed == self.classes[i]
        counts = [((weights * side) @ self.ties[i]).cumsum(1) for side in (~is_positive, is_positive)]
        false, true = (np.pad(count, ((0, 0), (1, 0))) / count[:, -1:] for count in counts)
        return false, true

    def proportions(self) -> dict[str, tuple[float, float]]:
        """(successes, trials) of each metric that is a plain proportion, and so has an exact interval."""
        hits, observed, predicted = (x.sum(0) for x in (self.is_hit, self.is_observed, self.is_predicted))
        rates = self._rates(hits, observed, predicted) if self.is_binary else {}
        return {"accuracy": (hits.sum(), observed.sum()), **rates}

    def _rates(self, hits: np.ndarray, observed: np.ndarray, predicted: np.ndarray) -> dict[str, tuple]:
        """With two classes, (part, whole) of each rate, from counts (..., classes)."""
        yes, no = (..., self.classes[0]), (..., 1 - self.classes[0])
        rates = {"sensitivity": (hits[yes], observed[yes]), "specificity": (hits[no], observed[no])}
        rates |= {"ppv": (hits[yes], predicted[yes]), "npv": (hits[no], predicted[no])}
        return rates | {"recall": rates["sensitivity"], "precision": rates["ppv"]}


def _equal_error_rate(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Where the ROC curve, drawn with straight lines, has as many misses as false alarms."""
    excess = false - (1 - true)  # rises from -1 to 1
    samples, after = np.arange(len(false)), (excess >= 0).argmax(1)
    left, right = (samples, after - 1), (samples, after)
    return false[left] + (false[right] - false[left]) * excess[left] / (excess[left] - excess[right])


def _indicator(codes: np.ndarray, width: int | None = None) -> sparse.csc_array:
    """(rows, width), with a 1 at each row's code."""
    entries = (np.ones(len(codes)), (np.arange(len(codes)), codes))
    return sparse.csc_array(entries, shape=(len(codes), width or codes.max() + 1))
