"""A training table made ready for the pipeline: typed, checked, encoded and split."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from zoo.data.checks import rare_classes, shared_rows, shared_subjects
from zoo.data.dataset import FEWEST_ROWS, ExampleDataset, use_of_unlabelled
from zoo.data.floors import set_floors
from zoo.data.inference import Inference, infer_schema
from zoo.data.leaks import find_leaks
from zoo.data.row_weights import read_weights, weight_column, without_weightless
from zoo.data.rows import Examples, Rows
from zoo.data.schema import Schema
from zoo.data.split_reason import explain_split
from zoo.data.splits import make_protocol
from zoo.data.surprises import WILD
from zoo.data.totals import refuse_totals_row
from zoo.data.wild_cells import set_limits
from zoo.errors import ZooError, counted
from zoo.evaluation.metrics import FOR_CLASSES
from zoo.io.cells import find_columns
from zoo.io.table import Table
from zoo.losses import LOSSES
from zoo.models.registry import model_spec
from zoo.settings import Settings
from zoo.tables.many_levels import give_scores, notes_on_many_levels
from zoo.tables.reader import TableReader
from zoo.tables.together import choose_subject, choose_time


def prepare_table(settings: Settings, table: Table, known: Schema | None) -> ExampleDataset:
    """Make each row an example. `known` is the schema of a model that is fine-tuned."""
    data = settings.data
    subject = find_columns("data.id", data.id, table.columns)[0] if data.id else None
    weight, kept = weight_column(data, table, known), np.arange(len(table))
    weight_notes: list[str] = []
    if weight:  # rows of weight 0 go first, so that they decide no column's type, levels or limits
        targets = find_columns("data.target", data.target or [], table.columns)
        table, kept, weight_notes = without_weightless(table, read_weights(table, weight, targets))
    elif known and known.weight:
        weight_notes = [
            f"The source model had the weights in column {known.weight!r}. These rows have no such column, "
            "so all count alike."
        ]
    reserved = {subject: "says whose row it is", weight: "holds the rows' weights"}
    inference = infer_columns(settings, table, known, reserved)
    inference.schema.subject, inference.schema.weight = subject, weight
    inference.notes += weight_notes
    why = (
        "data.id names it" if subject else choose_subject(settings, table, inference, may_drop=known is None)
    )
    dataset = split_examples(settings, table, inference, TableReader(inference.schema), why)
    dataset.name_leaks(find_leaks(dataset.rows[: dataset.n_train], dataset.schema))
    if data.target and not dataset.schema.targets:
        name = find_columns("data.target", data.target, table.columns)[0]
        labels = table.text(name).reindex(table.frame.index).fillna("").to_numpy()
        dataset.map_labels = labels[dataset.positions[: dataset.n_train]]
    for part in (slice(dataset.n_train), slice(len(dataset.rows) - dataset.n_unlabelled, None)):
        dataset.positions[part] = kept[dataset.positions[part]]  # a test file's rows lie between these
    return dataset


def infer_columns(
    settings: Settings, table: Table, known: Schema | None, reserved: Mapping[str | None, str]
) -> Inference:
    """Give each column its type and its part. `reserved` says why some of them are no input."""
    reserved = {_fold_column(settings, table): "holds the folds", **reserved}
    stage = settings.last_stage
    inference = infer_schema(
        table,
        settings.data,
        reserved,
        known,
        stage.is_supervised,
        keeps_constants=stage.task == "reconstruction",
        expects_classes=_expects_classes(settings),
    )
    inference.reserved = set(filter(None, reserved))
    refuse_totals_row(table, inference.schema)
    if settings.data.kind == "table":  # in a sequence, a spike may well be the signal
        set_limits(inference.schema, table, settings.data.wild_cells, may_add_flags=known is None)
    set_floors(inference.schema, table, settings.data.non_negative)
    return inference


def split_examples(
    settings: Settings, table: Table, inference: Inference, reader: TableReader, why_subject: str | None
) -> ExampleDataset:
    """Read the examples of the table and of any test file, check them, and choose which are scored."""
    schema, split, complete = inference.schema, settings.eval.split, settings.data.missing == "drop"
    train = reader.read(table, labelled=True, complete=complete)
    n_train, classes = len(train.rows), _classes(train.rows, schema)
    if n_train < FEWEST_ROWS:
        usable = counted(n_train, f"usable {schema.example}")
        raise ZooError(f"{table.name} has {usable}; training needs {FEWEST_ROWS}.")
    train.rows.grouping = reader.grouping(train, split)
    why_time = None if reader.has_steps else choose_time(settings, table, schema, train.rows, train.positions)
    if why_time:
        train.rows.grouping = replace(train.rows.grouping, times=reader.placed(table, train).times)
    parts, warnings = [train], rare_classes(classes, schema)
    warnings += [note for note in train.notes if note.endswith(WILD)]
    notes = inference.notes + [note for note in train.notes if not note.endswith(WILD)]
    if settings.data.kind == "table" and schema.targets and not settings.source:
        give_scores(schema, train.rows)
    notes += notes_on_many_levels(schema)

    if settings.data.test_path:
        test_table = Table(settings.data.test_path, settings.data)
        reader.refuse_totals(test_table)
        parts.append(test := reader.read(test_table, labelled=True, complete=complete))
        warnings += [f"{test_table.name}: {note}" for note in test.notes]
        warnings += shared_rows(train.rows.fingerprints(), test.rows)
    n_test = sum(len(part.rows) for part in parts[1:])
    if (
        settings.uses_unlabelled
        and schema.targets
        and not reader.has_steps
        and (unlabelled := _unlabelled(table, reader))
    ):
        parts.append(unlabelled)
        notes = [note for note in notes if not note.endswith("with no target.")]
        notes.append(f"{counted(len(unlabelled.rows), 'row')} with no target: {use_of_unlabelled(settings)}.")

    examples = Examples.joined(parts)
    if len(parts) > 1:
        examples.rows.grouping = reader.grouping(examples, split)
    grouping = examples.rows.grouping[:n_train]
    folds = None
    if fold_column := _fold_column(settings, table):
        folds = table.text(fold_column).reindex(table.frame.index).iloc[train.positions]
    protocol = make_protocol(settings.eval, grouping, classes, folds, n_test, schema.example)
    return ExampleDataset(
        name=table.name,
        schema=schema,
        protocol=protocol,
        left_out=inference.left_out,
        notes=notes,
        warnings=warnings + shared_subjects(protocol, examples.rows.grouping, schema),
        rows=examples.rows,
        n_train=n_train,
        n_unlabelled=len(examples.rows) - n_train - n_test,
        positions=examples.positions,
        split_reason=explain_split(split, grouping, schema, why_subject, why_time),
    )


def _expects_classes(settings: Settings) -> bool:
    """Say whether the model, its last stage or the verdict's metric has a meaning only for classes."""
    stage = settings.last_stage
    loss = LOSSES.get(stage.loss or model_spec(settings.model).loss or "")
    by_stage = stage.class_weight or stage.balanced_sample or (loss and loss().takes_logits)
    return bool(by_stage) or stage.is_semi_supervised or str(settings.eval.metric).lower() in FOR_CLASSES


def _fold_column(settings: Settings, table: Table) -> str | None:
    name = settings.eval.fold_column
    return find_columns("eval.fold_column", name, table.columns)[0] if name else None


def _classes(rows: Rows, schema: Schema) -> np.ndarray | None:
    return rows.targets[:, 0].numpy() if schema.labels else None


def _unlabelled(table: Table, reader: TableReader) -> Examples | None:
    """Return the rows that have no target, for the stages that need no labels."""
    rows = reader.schema.encode(table, labelled=True)[0]
    if (weights := reader.weights(table)) is not None:
        rows.weights = torch.from_numpy(weights)
    positions = np.flatnonzero(rows.targets.isnan().any(1))
    return (
        reader.placed(table, Examples(rows[positions], positions, [], positions)) if len(positions) else None
    )
