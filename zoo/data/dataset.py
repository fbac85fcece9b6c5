"""A training table made ready for the pipeline: typed, checked, encoded and split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.checks import rare_classes, repeated_rows, shared_rows
from zoo.data.inference import infer
from zoo.data.leaks import likely_leaks
from zoo.data.preprocessing import MOST_LEVELS
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol, make_protocol, ordered_protocol
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, counted
from zoo.io.cells import find_columns
from zoo.io.table import Table
from zoo.io.times import time_column
from zoo.sequences.examples import infer_order, read_examples
from zoo.settings import Settings

FEWEST_ROWS = 4


@dataclass
class Dataset:
    name: str
    schema: Schema
    rows: Rows  # the training table's usable rows, then the test file's, then any that only pretrain
    n_train: int
    positions: np.ndarray  # each row's 0-based place among the data rows of its file
    protocol: EvaluationProtocol
    left_out: dict[str, str]  # the reason, by column
    notes: list[str]  # what was decided
    warnings: list[str]  # what casts doubt on the scores
    files: pd.Series | None = None  # of images, one for each row
    n_unlabelled: int = 0  # the last of the rows
    groups: np.ndarray | None = None  # of the first rows, for colouring a map of codes
    source: Any = None  # the saved model that is fine-tuned


def prepare_rows(settings: Settings, table: Table, known: Schema | None) -> Dataset:
    """`known` is the schema of a model that is fine-tuned."""
    data, how = settings.data, settings.eval
    fold_column = how.fold_column and find_columns("eval.fold_column", how.fold_column, table.columns)[0]
    id = data.id and find_columns("data.id", data.id, table.columns)[0]
    time = time_column(table, data) if data.kind == "sequences" else None
    reserved = {fold_column: "holds the folds", time: "orders the rows", id: "tells the sequences apart"}
    inference = infer(table, data, reserved, known, settings.last_stage.is_supervised)
    schema, notes = inference.schema, inference.notes
    refuse_totals_row(table, schema)
    if known and known.order:
        schema.order = replace(known.order, id=id, time=time)
    elif data.kind == "sequences":
        schema.order = infer_order(table, schema, id, time, data.window)

    examples = read_examples(table, schema, labelled=True, complete=data.missing == "drop")
    rows, positions, n_train = examples.rows, examples.positions, len(examples.rows)
    notes += examples.notes
    if n_train < FEWEST_ROWS:
        usable = counted(n_train, f"usable {schema.example}")
        raise ZooError(f"{table.name} has {usable}; training needs {FEWEST_ROWS}.")
    classes = rows.targets[:, 0].numpy() if schema.labels else None
    folds = table.text(fold_column).reindex(table.frame.index).iloc[positions] if fold_column else None
    warnings = likely_leaks(schema.encode(table, labelled=True)[0] if schema.order else rows, schema)
    warnings += repeated_rows(rows) + rare_classes(classes, schema)
    notes += [
        f"Column {column.name!r} has {len(column.levels):,} categories; the {MOST_LEVELS} commonest are used."
        for column in schema.categories
        if len(column.levels) > MOST_LEVELS
    ]

    if data.test_path:
        test_table = Table(data.test_path, data)
        refuse_totals_row(test_table, schema)
        test = read_examples(test_table, schema, labelled=True, complete=data.missing == "drop")
        warnings += [f"{test_table.name}: {note}" for note in test.notes]
        warnings += shared_rows(rows.fingerprints(), test.rows)
        rows, positions = rows + test.rows, np.concatenate([positions, test.positions])
    is_drawn = folds is None and how.folds != 0 and not data.test_path
    if schema.order and not schema.order.is_whole and is_drawn and examples.groups is not None:
        protocol = ordered_protocol(how, examples.groups)
    else:
        protocol = make_protocol(how, n_train, classes, folds, len(rows) - n_train, schema.example)
    if any(len(split.train) < 2 for split in protocol.splits):
        raise ZooError("Scoring this way leaves fewer than two rows to train on. Hold out fewer rows.")
    dataset = Dataset(
        table.name, schema, rows, n_train, positions, protocol, inference.left_out, notes, warnings
    )
    if data.target and not schema.targets:
        name = find_columns("data.target", data.target, table.columns)[0]
        dataset.groups = (
            table.text(name).reindex(table.frame.index).fillna("").to_numpy()[positions[:n_train]]
        )
    elif settings.pretrains and not schema.order:
        _add_unlabelled(dataset, table)
    return dataset


def _add_unlabelled(dataset: Dataset, table: Table) -> None:
    everything = dataset.schema.encode(table, labelled=True)[0]
    if count := len(unlabelled := everything[everything.targets.isnan().any(1)]):
        dataset.rows, dataset.n_unlabelled = dataset.rows + unlabelled, count
        dataset.notes = [note for note in dataset.notes if not note.endswith("with no target.")]
        dataset.notes.append(f"{counted(count, 'row')} with no target: used in pretraining only.")
