"""A training table made ready for the pipeline: typed, checked, encoded and split."""

from collections.abc import Mapping

import numpy as np

from zoo.data.checks import rare_classes, repeated_rows, shared_rows
from zoo.data.dataset import FEWEST_ROWS, ExampleDataset
from zoo.data.inference import Inference, infer_schema
from zoo.data.leaks import likely_leaks
from zoo.data.preprocessing import MOST_LEVELS
from zoo.data.rows import Examples, Rows
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol, make_protocol, ordered_protocol
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, counted
from zoo.io.cells import find_columns
from zoo.io.table import Table
from zoo.settings import Settings
from zoo.tables.reader import TableReader


def prepare_table(settings: Settings, table: Table, known: Schema | None) -> ExampleDataset:
    """Make each row an example. `known` is the schema of a model that is fine-tuned."""
    inference = infer_columns(settings, table, known, reserved={})
    dataset = split_examples(settings, table, inference, TableReader(inference.schema))
    dataset.warnings[:0] = likely_leaks(dataset.rows[: dataset.n_train], dataset.schema)
    if settings.data.target and not dataset.schema.targets:
        name = find_columns("data.target", settings.data.target, table.columns)[0]
        labels = table.text(name).reindex(table.frame.index).fillna("").to_numpy()
        dataset.map_labels = labels[dataset.positions[: dataset.n_train]]
    elif settings.pretrains:
        _add_unlabelled(dataset, table)
    return dataset


def infer_columns(
    settings: Settings, table: Table, known: Schema | None, reserved: Mapping[str | None, str]
) -> Inference:
    """Give each column its type and its part. `reserved` says why some of them are no input."""
    reserved = {_fold_column(settings, table): "holds the folds", **reserved}
    inference = infer_schema(table, settings.data, reserved, known, settings.last_stage.is_supervised)
    refuse_totals_row(table, inference.schema)
    return inference


def split_examples(
    settings: Settings, table: Table, inference: Inference, reader: TableReader
) -> ExampleDataset:
    """Read the examples of the table and of any test file, check them, and choose which are scored."""
    schema, complete = inference.schema, settings.data.missing == "drop"
    examples = reader.read(table, labelled=True, complete=complete)
    rows, positions = examples.rows, examples.positions
    if len(rows) < FEWEST_ROWS:
        usable = counted(len(rows), f"usable {schema.example}")
        raise ZooError(f"{table.name} has {usable}; training needs {FEWEST_ROWS}.")
    warnings = repeated_rows(rows) + rare_classes(_classes(rows, schema), schema)
    notes = inference.notes + examples.notes
    notes += [
        f"Column {column.name!r} has {len(column.levels):,} categories; the {MOST_LEVELS} commonest are used."
        for column in schema.categories
        if len(column.levels) > MOST_LEVELS
    ]

    if settings.data.test_path:
        test_table = Table(settings.data.test_path, settings.data)
        refuse_totals_row(test_table, schema)
        test = reader.read(test_table, labelled=True, complete=complete)
        warnings += [f"{test_table.name}: {note}" for note in test.notes]
        warnings += shared_rows(rows.fingerprints(), test.rows)
        rows, positions = rows + test.rows, np.concatenate([positions, test.positions])
    return ExampleDataset(
        name=table.name,
        schema=schema,
        protocol=_protocol(settings, table, schema, examples, len(rows) - len(examples.rows)),
        left_out=inference.left_out,
        notes=notes,
        warnings=warnings,
        rows=rows,
        n_train=len(examples.rows),
        positions=positions,
    )


def _protocol(
    settings: Settings, table: Table, schema: Schema, examples: Examples, n_test_rows: int
) -> EvaluationProtocol:
    folds = None
    if fold_column := _fold_column(settings, table):
        folds = table.text(fold_column).reindex(table.frame.index).iloc[examples.positions]
    is_drawn = folds is None and settings.eval.folds != 0 and not n_test_rows
    if is_drawn and examples.sequences is not None:
        protocol = ordered_protocol(settings.eval, examples.sequences)
    else:
        classes = _classes(examples.rows, schema)
        protocol = make_protocol(
            settings.eval, len(examples.rows), classes, folds, n_test_rows, schema.example
        )
    if any(len(split.train) < 2 for split in protocol.splits):
        raise ZooError("Scoring this way leaves fewer than two rows to train on. Hold out fewer rows.")
    return protocol


def _fold_column(settings: Settings, table: Table) -> str | None:
    name = settings.eval.fold_column
    return find_columns("eval.fold_column", name, table.columns)[0] if name else None


def _classes(rows: Rows, schema: Schema) -> np.ndarray | None:
    return rows.targets[:, 0].numpy() if schema.labels else None


def _add_unlabelled(dataset: ExampleDataset, table: Table) -> None:
    """Put the rows that have no target after all the others, for the stages that need no labels."""
    every_row = dataset.schema.encode(table, labelled=True)[0]
    unlabelled = every_row[every_row.targets.isnan().any(1)]
    if len(unlabelled):
        dataset.rows, dataset.n_unlabelled = dataset.rows + unlabelled, len(unlabelled)
        dataset.notes = [note for note in dataset.notes if not note.endswith("with no target.")]
        dataset.notes.append(f"{counted(len(unlabelled), 'row')} with no target: used in pretraining only.")
