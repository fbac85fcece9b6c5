"""The schema of a training table: which columns are targets, which are inputs, and which are left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from zoo.data.column import UNSEEN, Column
from zoo.data.matching import match_columns
from zoo.data.schema import Schema
from zoo.data.target_types import TargetTyper
from zoo.errors import ZooError, listed
from zoo.io.cells import (
    find_column,
    find_columns,
)
from zoo.io.table import Table
from zoo.settings import Data


@dataclass
class Inference:
    """The inferred schema, with the columns that it leaves out and notes for the user on what was assumed."""

    schema: Schema
    left_out: dict[str, str]  # the reason, by column
    notes: list[str]
    reserved: set[str] = field(default_factory=set)  # the columns that have another part, such as the folds


def infer_schema(
    table: Table,
    data: Data,
    reserved: Mapping[str | None, str],
    known: Schema | None = None,
    supervised: bool = True,
    keeps_constants: bool = False,
    expects_classes: bool = False,
) -> Inference:
    """Infer the types of the table's columns, where the `data` settings do not give them.

    Args:
        table: The training table.
        data: The `data` settings, which name the targets and may select or type other columns.
        reserved: The columns that cannot be inputs, each with its reason, such as "holds the times".
        known: The schema of the source model when fine-tuning. Its inputs keep their types.
        supervised: Whether the model has targets.
        keeps_constants: Whether constant columns are inputs, so that a new row that differs is an anomaly.
        expects_classes: Whether other settings suit only classes, so that no target is taken for a count.
    """
    if known is None:
        typer = TargetTyper(table, data, keeps_constants)
        typer.expects_classes = expects_classes
        return _assign_columns(typer, reserved, supervised)
    targets = find_columns("data.target", data.target or [], table.columns)
    names = match_columns(known.inputs, table)
    inference = infer_targets(table, data, known) if supervised else Inference(Schema([], []), {}, [])
    if copied := [name for name in targets if name in names.values()]:
        raise ZooError(
            f"{listed(copied)} is an input of the source model, so it cannot be the target. Train the "
            "source with the same data.target, which keeps it out of the inputs."
        )
    inference.schema.inputs = [_widen_range(column, table, names[column.name]) for column in known.inputs]
    others = [name for name in table.columns if name not in [*targets, *names.values()]]
    inference.left_out = {name: reserved.get(name, "no input of the source model") for name in others}
    return inference


def infer_targets(table: Table, data: Data, known: Schema | None = None) -> Inference:
    """Infer the targets alone, and return a schema with no inputs.

    `known` is the schema of the source model when fine-tuning. Its targets are kept if the table's have the
    same names and kind, and bring no new class.
    """
    names = TargetTyper(table, data).target_names()
    known_targets = known.targets if known else []
    matched_names = {find_column(target.name, names) for target in known_targets}
    has_same_names = len(known_targets) == len(names) and matched_names == set(names)
    if has_same_names and not data.task:
        if known_targets[0].levels:
            data = replace(data, task="classification")
        elif TargetTyper(table, data).holds_numbers(names[0]):  # words under the same name are classes
            data = replace(data, task="regression")
    if has_same_names:
        data = replace(data, not_missing=[*data.not_missing, *known_targets[0].not_missing])
    typer = TargetTyper(table, data)
    if has_same_names:
        typer.logs += [str(find_column(target.name, names)) for target in known_targets if target.log]
    targets = [typer.infer_target(name, several=len(names) > 1) for name in names]

    is_same_task = has_same_names and bool(known_targets[0].levels) == bool(targets[0].levels)
    if is_same_task and UNSEEN not in known_targets[0].level_indices([*map(str, targets[0].levels)]):
        targets = [
            _widen_range(target, table, str(find_column(target.name, names))) for target in known_targets
        ]
    if known and is_same_task and targets[0].levels == known.labels and data.positive is None:
        positive = known.positive
    else:
        positive = typer.positive_class(targets[0])
    return Inference(Schema([], targets, positive), {}, typer.notes)


def _widen_range(column: Column, table: Table, name: str) -> Column:
    """Return `column` with its range extended to cover the values of the table's column `name`."""
    if not column.holds_numbers:
        return replace(column)
    values = np.r_[column.low, column.high, column.read(table, name)]
    return replace(column, low=float(np.nanmin(values)), high=float(np.nanmax(values)))


def _assign_columns(typer: TargetTyper, reserved: Mapping[str | None, str], supervised: bool) -> Inference:
    """Infer the targets, and then decide for every other column whether it is an input."""
    target_names = typer.target_names() if supervised else []
    if not supervised and typer.data.target:
        reserved = {
            **reserved,
            **dict.fromkeys(typer.columns_named_by("target"), "the target, which only colours the map"),
        }
    if copied := [name for name in target_names if name in typer.features]:
        raise ZooError(f"{listed(copied)} cannot be both in data.target and in data.features.")
    if copied := [name for name in target_names if name in typer.texts]:
        raise ZooError(f"{listed(copied)} cannot be both in data.target and in data.text.")
    if typer.texts and not supervised:
        raise ZooError("data.text needs a model with a target, since words are weighed by what they predict.")
    if taken := [name for name in target_names if name in reserved]:
        raise ZooError(f"{listed(taken)} cannot be the target, since it {reserved[taken[0]]}.")
    targets = [typer.infer_target(name, several=len(target_names) > 1) for name in target_names]

    candidates = [name for name in typer.table.columns if name not in target_names]
    inputs, left_out = [], {}
    for name in candidates:
        if name in reserved:
            left_out[name] = reserved[name]
        elif name in typer.dropped:
            left_out[name] = "in data.drop"
        elif typer.is_series and name not in typer.features:
            left_out[name] = "name it in data.features if its future values are known"
        elif typer.features and name not in typer.features:
            left_out[name] = "not in data.features"
        elif isinstance(column := typer.infer_input(name, len(candidates) == 1, supervised), str):
            left_out[name] = column
        else:
            inputs.append(column)
    if typer.keeps_constants and all(typer.table.text(column.name).nunique() < 2 for column in inputs):
        return _assign_columns(
            TargetTyper(typer.table, typer.data), reserved, supervised
        )  # which refuses them
    if not inputs and not typer.is_series:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in left_out.items())
        raise ZooError(f"{typer.table.name} has no column to predict from. {reasons}")
    for column in [*inputs, *targets]:
        if column.name in typer.logs and column.kind != "number":
            raise ZooError(f"data.log: column {column.name!r} does not hold numbers.")
    return Inference(
        Schema(inputs, targets, typer.positive_class(targets[0]) if targets else 1), left_out, typer.notes
    )
