"""A table in long format as sequences: rows that share an id, in time order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from zoo.data.rows import Rows
from zoo.data.schema import Schema, SequenceForm
from zoo.errors import ZooError, counted
from zoo.io.cells import find_column, spelling
from zoo.io.table import Table
from zoo.io.times import read_times

WINDOW = 16
MOST_VALUES = 300_000_000  # in all the padded sequences


@dataclass
class Examples:
    """What a model answers once each: rows, or whole sequences."""

    rows: Rows
    positions: np.ndarray  # each one's 0-based data row; for a whole sequence, its first in time
    notes: list[str]
    answers: np.ndarray  # for each data row, the example that answers for it (if none was dropped)
    groups: np.ndarray | None = None  # each one's sequence, from 0
    files: pd.Series | None = None  # of images


def read_examples(table: Table, schema: Schema, labelled: bool, complete: bool = False) -> Examples:
    """With `labelled`, only those that have a target and, if `complete`, every input."""
    order = schema.order
    if order is None:
        if labelled:
            rows, positions, notes = schema.labelled_rows(table, complete)
        else:
            (rows, notes), positions = schema.encode(table), np.arange(len(table))
        return Examples(rows, positions, notes, np.arange(len(table)))

    rows, notes = schema.encode(table, labelled)
    sequence, ranked = arrange(table, order)
    group = sequence[ranked]
    starts = np.searchsorted(group, group)  # of each row's sequence
    ends = np.searchsorted(group, group, "right")
    if order.is_whole:
        firsts = np.unique(starts)
        lasts, positions, answers = ends[firsts], ranked[firsts], sequence
        targets = _one_target_each(table, rows, sequence, order) if labelled else rows.targets[positions]
    else:
        lasts = np.arange(1, len(ranked) + 1)
        firsts, positions, answers = np.maximum(starts, lasts - order.steps), ranked, np.argsort(ranked)
        targets = rows.targets[positions]

    known = np.flatnonzero(~targets.isnan().any(1))
    if not len(known):
        raise ZooError(f"{table.name} has no row with a target.")
    if len(known) < len(firsts):
        kind = "sequence" if order.is_whole else "row"
        notes.append(
            f"{counted(len(firsts) - len(known), kind)} with no target are not trained on or scored."
        )
    firsts, lasts, steps = firsts[known], lasts[known], int((lasts - firsts)[known].max())
    if len(known) * steps * (rows.numbers.shape[1] + rows.categories.shape[1] + 1) > MOST_VALUES:
        raise ZooError(
            f"{len(known):,} sequences of up to {steps:,} steps are too large. Shorten or thin them."
        )
    places = firsts[:, None] + np.arange(steps)
    is_real = torch.from_numpy(places < lasts[:, None])[..., None]
    own = rows[ranked[places.clip(max=len(ranked) - 1)]]
    sequences = Rows(
        own.numbers.where(is_real, 0), torch.cat([own.categories * is_real, is_real], -1), targets[known]
    )
    return Examples(sequences, positions[known], notes, answers, group[firsts])


def infer_order(
    table: Table, schema: Schema, id: str | None, time: str | None, window: int | None
) -> SequenceForm:
    """Sequences are whole if none of them has two different targets."""
    order = SequenceForm(
        id, time, read_times(table, time).date_format if time else None, False, window or WINDOW
    )
    sequence, _ = arrange(table, order)
    targets = pd.DataFrame(schema.encode(table, labelled=True)[0].targets.numpy())
    if id and (targets.groupby(sequence).nunique() <= 1).all(axis=None):
        if window:
            raise ZooError("Each sequence has one target, so it is read whole. Leave out data.window.")
        order.is_whole, order.steps = True, int(np.bincount(sequence).max())
    return order


def arrange(table: Table, order: SequenceForm) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sequence, numbered from 0 in the order of the ids; and the rows by sequence, then time."""
    sequence = np.zeros(len(table), int)
    if order.id:
        sequence = pd.factorize(read_ids(table, order.id).map(spelling), sort=True)[0]
    if not order.time:
        return sequence, np.argsort(sequence, kind="stable")
    times = read_times(table, needed_column(table, order.time), order.date_format).at_offset(0)
    repeats = pd.DataFrame({"sequence": sequence, "time": times}).duplicated().to_numpy()
    if repeats.any():
        raise ZooError(
            f"Row {table.frame.index[repeats][0]} of {table.name} repeats an earlier {order.time!r}, so "
            "the rows' order is unknown. Name the column that tells the sequences apart with data.id."
        )
    return sequence, np.lexsort((times, sequence))


def read_ids(table: Table, name: str) -> pd.Series:
    ids = table.text(needed_column(table, name)).reindex(table.frame.index)
    if ids.isna().any():
        raise ZooError(f"Row {ids.index[ids.isna()][0]} of {table.name} is blank in column {name!r}.")
    return ids


def needed_column(table: Table, name: str) -> str:
    if found := find_column(name, table.columns):
        return found
    raise ZooError(f"The model needs {name!r}, which {table.name} does not have.")


def _one_target_each(table: Table, rows: Rows, sequence: np.ndarray, order: SequenceForm) -> torch.Tensor:
    """It may stand in any of a sequence's rows."""
    targets = pd.DataFrame(rows.targets.numpy()).groupby(sequence)
    if (is_mixed := (targets.nunique() > 1).any(axis=1).to_numpy()[sequence]).any():
        raise ZooError(
            f"The {order.id!r} in row {table.frame.index[is_mixed][0]} of {table.name} has several targets, "
            "but this model gives one for a whole sequence."
        )
    return torch.tensor(targets.first().to_numpy())
