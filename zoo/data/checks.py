"""Rows that would falsify a score: copies and rare classes."""

import numpy as np

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted


def repeated_rows(rows: Rows, noun: str = "row") -> list[str]:
    """A warning if whole rows repeat too often, and are too varied, for that to be chance."""
    repeats = len(rows) - len(np.unique(rows.fingerprints()))
    if repeats < len(rows) / 10 or not is_varied(rows):
        return []
    return [
        f"{counted(repeats, noun)} repeat an earlier {noun} exactly. If they are copies, remove them: "
        "one that is scored while its copy trains makes the scores too good."
    ]


def shared_rows(training_fingerprints: np.ndarray, scored: Rows, noun: str = "row") -> list[str]:
    """A warning if many of the scored rows were trained on."""
    shared = int(np.isin(scored.fingerprints(), training_fingerprints).sum())
    if shared < len(scored) / 10 or not is_varied(scored):
        return []
    return [
        f"{shared:,} of the {len(scored):,} scored {noun}s are also training {noun}s, "
        "so the scores are too good."
    ]


def is_varied(rows: Rows) -> bool:
    """Whether there are too many possible rows for equal ones to be common, as they are in a short survey."""
    values = rows.frame()
    surprise = sum(-np.log(values[i].value_counts(normalize=True, dropna=False).pow(2).sum()) for i in values)
    return surprise > np.log(100 * len(rows))


def rare_classes(classes: np.ndarray | None, schema: Schema) -> list[str]:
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
    return (
        [f"Some classes have too few examples to learn or score well: {', '.join(rare[:8])}."] if rare else []
    )
