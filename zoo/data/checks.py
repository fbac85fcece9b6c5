"""Rows that would falsify a score: totals, copies and rare classes."""

import re

import numpy as np
import pandas as pd

from zoo.data.rows import Rows
from zoo.data.schema import Schema, match_columns
from zoo.data.table import Table
from zoo.errors import ZooError, counted

TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


def refuse_totals_row(table: Table, schema: Schema) -> None:
    """A row that adds up the others is no observation, and it would wreck every score."""
    columns = [column for column in [*schema.inputs, *schema.targets] if column.kind == "number"]
    if len(table) < 5 or not columns:
        return
    names = match_columns(columns, table)
    values = np.column_stack([column.read(table, names[column.name]) for column in columns])
    last, others = values[-1], values[:-1]
    is_sum = np.isclose(last, np.nansum(others, axis=0), rtol=1e-4) & ((np.abs(others) > 0).sum(0) > 3)
    is_summary = is_sum | np.isclose(last, pd.DataFrame(others).mean(), rtol=1e-3)
    # "Average" is also an ordinary grade, but then other rows have it too.
    is_named = any(
        TOTAL.fullmatch(str(value).strip()) and (table.frame[name] == value).sum() == 1
        for name, value in table.frame.iloc[-1].items()
    )
    if 2 * is_sum.sum() > np.isfinite(last).sum() or (is_named and is_summary.any()):
        raise ZooError(f"Row {table.frame.index[-1]} of {table.name} sums up the rows above it. Remove it.")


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
