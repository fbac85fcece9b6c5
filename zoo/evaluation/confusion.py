"""The statistics of a confusion table, as R's caret defines them."""

from typing import Any

import numpy as np
from scipy.special import betainc, chdtrc

from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.scores import exact_interval


def confusion_table(held_out: HeldOut) -> np.ndarray:
    """The model's counts, as (predicted, observed)."""
    table = np.zeros((len(held_out.schema.labels),) * 2)
    np.add.at(table, (held_out.predicted["model"].argmax(1), held_out.classes), 1)
    return table


@np.errstate(divide="ignore", invalid="ignore")
def confusion_statistics(table: np.ndarray, labels: list[Any], positive: int) -> dict[str, Any]:
    """`table` is (predicted, observed). Two classes are described by the positive one; more, each in turn."""
    total, hits, observed, predicted = table.sum(), np.diag(table), table.sum(0), table.sum(1)
    right, no_information = hits.sum(), observed.max() / total
    as_many_by_luck = betainc(right, total - right + 1, no_information) if right else 1  # a binomial tail
    by_chance = observed @ predicted / total**2
    true_negatives = total - observed - predicted + hits
    sensitivity, specificity = hits / observed, true_negatives / (total - observed)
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
        "accuracy": exact_interval(right, total)._asdict(),
        "no_information_rate": float(no_information),
        "p_accuracy_above_no_information": float(as_many_by_luck),
        "kappa": float((right / total - by_chance) / (1 - by_chance)),
        "mcnemar_p": _mcnemar(table),
        "by_class": {str(labels[k]): {name: float(x[k]) for name, x in by_class.items()} for k in classes},
    }


def _mcnemar(table: np.ndarray) -> float:
    """Whether the mistakes lean one way: continuity-corrected for two classes, Bowker's test for more."""
    pairs = np.triu_indices(len(table), 1)
    gap = np.abs(table - table.T)[pairs]
    gap = np.maximum(gap - 1, 0) if len(table) == 2 else gap
    return float(chdtrc(len(gap), (gap**2 / (table + table.T)[pairs]).sum()))
