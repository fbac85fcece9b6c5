"""The statistics of a confusion table, as R's caret defines them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.scores import exact_interval


def confusion_table(held_out: HeldOut) -> np.ndarray:
    """Count the model's predictions in a table (predicted class, observed class), each by its weight."""
    table = np.zeros((len(held_out.schema.labels),) * 2)
    np.add.at(table, (held_out.predicted_classes(), held_out.classes), held_out.weights_or_ones)
    return table


@np.errstate(divide="ignore", invalid="ignore")
def confusion_statistics(
    table: np.ndarray, labels: Sequence[object], positive: int, design_effect: float = 1.0
) -> dict[str, Any]:
    """Return the statistics of a confusion table, ready to be written as JSON.

    Args:
        table: The counts, (predicted class, observed class).
        labels: The name of each class.
        positive: With two classes, the index of the one that `by_class` describes. With more, it describes
            each class in turn.
        design_effect: How many rows are worth one independent row, for the interval and the tests.
    """
    total = table.sum()
    hits = np.diag(table)
    observed, predicted = table.sum(0), table.sum(1)
    n_correct = hits.sum()
    no_information_rate = observed.max() / total  # the accuracy of always guessing the commonest class
    # A binomial tail: the probability that guessing at that rate gets at least as many right.
    p_value = (
        scipy.special.betainc(
            n_correct / design_effect, max(0, total - n_correct) / design_effect + 1, no_information_rate
        )
        if n_correct
        else 1
    )
    chance_accuracy = observed @ predicted / total**2
    true_negatives = total - observed - predicted + hits
    sensitivity = hits / observed
    specificity = true_negatives / (total - observed)
    by_class = {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": hits / predicted,
        "npv": true_negatives / (total - predicted),
        "prevalence": observed / total,
        "detection_rate": hits / total,
        "detection_prevalence": predicted / total,
        "balanced_accuracy": (sensitivity + specificity) / 2,
    }
    classes = [positive] if len(labels) == 2 else range(len(labels))
    return {
        "labels": labels,
        "table": [[int(count) if count % 1 == 0 else count for count in row] for row in table.tolist()],
        "accuracy": exact_interval(n_correct / design_effect, total / design_effect)._asdict(),
        "no_information_rate": float(no_information_rate),
        "p_accuracy_above_no_information": float(p_value),
        "kappa": float((n_correct / total - chance_accuracy) / (1 - chance_accuracy)),
        "mcnemar_p": _mcnemar_p_value(table / design_effect),
        "by_class": {
            str(labels[k]): {name: float(values[k]) for name, values in by_class.items()} for k in classes
        },
    }


def _mcnemar_p_value(table: np.ndarray) -> float:
    """Return the p-value of the test that mistakes between two classes are as common one way as the other.

    This is McNemar's test with continuity correction for two classes, and Bowker's test for more.
    """
    pairs = np.triu_indices(len(table), 1)
    gap = np.abs(table - table.T)[pairs]
    gap = np.maximum(gap - 1, 0) if len(table) == 2 else gap
    return float(scipy.special.chdtrc(len(gap), (gap**2 / (table + table.T)[pairs]).sum()))
