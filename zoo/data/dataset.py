"""A training table made ready for the pipeline: typed, checked, encoded and split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.cells import find_columns
from zoo.data.checks import refuse_totals_row, repeated_rows, shared_rows
from zoo.data.datasets import open_table
from zoo.data.inference import infer
from zoo.data.leaks import likely_leaks
from zoo.data.preprocessing import MOST_LEVELS
from zoo.data.schema import Rows, Schema
from zoo.data.splits import Protocol, make_protocol
from zoo.data.table import Table
from zoo.errors import ZooError, counted
from zoo.settings import Settings

FEWEST_ROWS = 4


@dataclass
class Dataset:
    name: str
    schema: Schema
    rows: Rows  # the training table's usable rows, then the test file's
    n_train: int
    positions: np.ndarray  # each row's 0-based place among the data rows of its file
    protocol: Protocol
    left_out: dict[str, str]  # the reason, by column
    notes: list[str]  # what was decided
    warnings: list[str]  # what casts doubt on the scores


def prepare(settings: Settings, frame: pd.DataFrame | None = None) -> Dataset:
    """Read the table that the settings name, or take `frame` in its place."""
    data, how = settings.data, settings.eval
    table = open_table(data) if frame is None else Table(frame, data)
    fold_column = how.fold_column and find_columns("eval.fold_column", how.fold_column, table.columns)[0]
    inference = infer(table, data, fold_column)
    schema, notes = inference.schema, inference.notes
    refuse_totals_row(table, schema)

    rows, positions, dropped = schema.labelled_rows(table, complete=data.missing == "drop")
    notes += dropped
    if len(rows) < FEWEST_ROWS:
        raise ZooError(f"{table.name} has {counted(len(rows), 'usable row')}; training needs {FEWEST_ROWS}.")
    classes = rows.targets[:, 0].numpy() if schema.labels else None
    folds = table.text(fold_column).reindex(table.frame.index).iloc[positions] if fold_column else None
    warnings = likely_leaks(rows, schema) + repeated_rows(rows) + _rare_classes(classes, schema)
    notes += [
        f"Column {column.name!r} has {len(column.levels):,} categories; the {MOST_LEVELS} commonest are used."
        for column in schema.categories
        if len(column.levels) > MOST_LEVELS
    ]

    n_train = len(rows)
    if data.test_path:
        test = Table(data.test_path, data)
        refuse_totals_row(test, schema)
        test_rows, test_positions, surprises = schema.labelled_rows(test, complete=data.missing == "drop")
        warnings += [f"{test.name}: {note}" for note in surprises] + shared_rows(
            rows.fingerprints(), test_rows
        )
        rows, positions = rows + test_rows, np.concatenate([positions, test_positions])
    protocol = make_protocol(how, n_train, classes, folds, len(rows) - n_train)
    if any(len(split.train) < 2 for split in protocol.splits):
        raise ZooError("Scoring this way leaves fewer than two rows to train on. Hold out fewer rows.")
    return Dataset(
        table.name, schema, rows, n_train, positions, protocol, inference.left_out, notes, warnings
    )


def _rare_classes(classes: np.ndarray | None, schema: Schema) -> list[str]:
    if classes is None:
        return []
    counts = np.bincount(classes.astype(int), minlength=len(schema.labels))
    if (counts > 0).sum() < 2:
        raise ZooError("The usable rows all have the same class, so there is nothing to learn.")
    rare = [
        f"{label!r} ({counted(n, 'row')})" for label, n in zip(schema.labels, counts, strict=True) if n < 5
    ]
    return [f"Some classes have too few rows to learn or score well: {', '.join(rare[:8])}."] if rare else []
