"""Warnings about what would falsify a score: scored rows that were trained on, and rare classes."""

import numpy as np

from zoo.data.copies import is_varied
from zoo.data.grouping import Grouping
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol
from zoo.errors import ZooError, counted


def shared_rows(training_fingerprints: np.ndarray, scored: Rows, noun: str = "row") -> list[str]:
    """Return a warning if a tenth or more of the `scored` rows are also among the training rows."""
    n_shared = int(np.isin(scored.fingerprints(), training_fingerprints).sum())
    if n_shared < len(scored) / 10 or not is_varied(scored):
        return []
    return [
        f"{n_shared:,} of the {len(scored):,} scored {noun}s are also training {noun}s, "
        "so the scores are too good."
    ]


def shared_subjects(protocol: EvaluationProtocol, grouping: Grouping, schema: Schema) -> list[str]:
    """Return a warning if the user's own folds or test file score subjects that also train."""
    if not (schema.subject and grouping.has_subjects and protocol.splits):
        return []
    is_shared = np.concatenate(
        [np.isin(grouping.groups[s.test], grouping.groups[s.train]) for s in protocol.splits]
    )
    if is_shared.mean() < 0.1:
        return []
    return [
        f"In the split that you gave, {is_shared.mean():.0%} of the scored {schema.example}s have a "
        f"{schema.subject!r} that also trains. The scores hold for known subjects, and not for new ones."
    ]


def rare_classes(classes: np.ndarray | None, schema: Schema) -> list[str]:
    """Return a warning if some classes have fewer than five examples. Refuse rows that all have one class.

    `classes` holds each row's class index, or is None for regression.
    """
    if classes is None:
        return []
    counts = np.bincount(classes.astype(int), minlength=len(schema.labels))
    if (counts > 0).sum() < 2:
        raise ZooError("The usable rows all have the same class, so there is nothing to learn.")
    rare = [
        f"{label!r} ({counted(n, schema.example)})"
        for label, n in zip(schema.labels, counts, strict=True)
        if 0 < n < 5
    ]
    if not rare:
        return []
    return [f"Some classes have too few examples to learn or score well: {', '.join(rare[:8])}."]
