"""Warnings about rows that would falsify a score: copies, and classes with too few examples."""

import numpy as np

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted


def repeated_rows(rows: Rows, noun: str = "row") -> list[str]:
    """Return a warning if whole rows repeat too often, and are too varied, for that to be chance."""
    n_repeats = len(rows) - len(np.unique(rows.fingerprints()))
    if n_repeats < len(rows) / 10 or not is_varied(rows):
        return []
    return [
        f"{counted(n_repeats, noun)} repeat an earlier {noun} exactly. If they are copies, remove them: "
        "one that is scored while its copy trains makes the scores too good."
    ]


def shared_rows(training_fingerprints: np.ndarray, scored: Rows, noun: str = "row") -> list[str]:
    """Return a warning if a tenth or more of the `scored` rows are also among the training rows."""
    n_shared = int(np.isin(scored.fingerprints(), training_fingerprints).sum())
    if n_shared < len(scored) / 10 or not is_varied(scored):
        return []
    return [
        f"{n_shared:,} of the {len(scored):,} scored {noun}s are also training {noun}s, "
        "so the scores are too good."
    ]


def is_varied(rows: Rows) -> bool:
    """Return whether so many different rows are possible that equal ones would seldom occur by chance.

    This is false for a short survey, for example, in which many people give the same answers.
    """
    frame = rows.frame()
    # For each column, the probability that two rows drawn at random agree in it.
    agreement = [frame[column].value_counts(normalize=True, dropna=False).pow(2).sum() for column in frame]
    entropy = sum(-np.log(probability) for probability in agreement)
    return entropy > np.log(100 * len(rows))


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
