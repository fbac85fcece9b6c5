"""A table in long format as sequences: rows that share an id, in time order."""

import numpy as np
import pandas as pd
import torch

from zoo.data.matching import needed_column, read_ids
from zoo.data.rows import Examples, Rows
from zoo.data.schema import Schema, SequenceForm
from zoo.errors import ZooError, counted
from zoo.io.cells import match_key
from zoo.io.table import Table
from zoo.io.times import read_times

WINDOW = 16
MOST_VALUES = 300_000_000  # in all the padded sequences


def read_sequences(table: Table, schema: Schema, form: SequenceForm, labelled: bool) -> Examples:
    """Cut the table into padded examples. With `labelled`, only those that have a target are kept."""
    rows, notes = schema.encode(table, labelled)
    sequence_of_row, ordered = arrange(table, form)
    sequences = sequence_of_row[ordered]
    # An example covers the ordered rows from its start to just before its end.
    starts = np.searchsorted(sequences, sequences)
    if form.is_whole:
        starts = np.unique(starts)
        ends = np.searchsorted(sequences, sequences[starts], "right")
        positions, answers = ordered[starts], sequence_of_row
        targets = (
            _one_target_each(table, rows, sequence_of_row, form) if labelled else rows.targets[positions]
        )
    else:
        ends = np.arange(1, len(ordered) + 1)
        starts = np.maximum(starts, ends - form.steps)
        positions, answers = ordered, np.argsort(ordered)
        targets = rows.targets[positions]

    kept = np.flatnonzero(~targets.isnan().any(1))
    if not len(kept):
        raise ZooError(f"{table.name} has no row with a target.")
    if n_unlabelled := len(starts) - len(kept):
        notes.append(f"{counted(n_unlabelled, schema.example)} with no target are not trained on or scored.")
    starts, ends = starts[kept], ends[kept]
    steps = int((ends - starts).max())
    if len(kept) * steps * (rows.numbers.shape[1] + rows.categories.shape[1] + 1) > MOST_VALUES:
        raise ZooError(
            f"{len(kept):,} sequences of up to {steps:,} steps are too large. Shorten or thin them."
        )

    places = starts[:, None] + np.arange(steps)
    is_real = torch.from_numpy(places < ends[:, None])[..., None]
    unmasked = rows[ordered[places.clip(max=len(ordered) - 1)]]
    padded = Rows(
        unmasked.numbers.where(is_real, 0),
        torch.cat([unmasked.categories * is_real, is_real], -1),
        targets[kept],
    )
    examples = Examples(padded, positions[kept], notes, answers)
    if not form.is_whole:
        ids = _numbered_ids(table, form.id)[1][sequence_of_row] if form.id else np.full(len(table), "")
        lengths = np.bincount(sequences)[sequences]
        progress = (np.arange(len(sequences)) - np.searchsorted(sequences, sequences) + 0.5) / lengths
        examples.subjects, examples.times = ids[examples.positions], progress[kept]
    return examples


def infer_form(
    table: Table, schema: Schema, id: str | None, time: str | None, window: int | None
) -> SequenceForm:
    """Decide how the sequences are read. They are read whole if none of them has two different targets."""
    date_format = read_times(table, time).date_format if time else None
    form = SequenceForm(id, time, date_format, is_whole=False, steps=window or WINDOW)
    sequence_of_row, _ = arrange(table, form)
    targets = pd.DataFrame(schema.encode(table, labelled=True)[0].targets.numpy())
    if id and (targets.groupby(sequence_of_row).nunique() <= 1).all(axis=None):
        if window:
            raise ZooError("Each sequence has one target, so it is read whole. Leave out data.window.")
        form.is_whole, form.steps = True, int(np.bincount(sequence_of_row).max())
    return form


def arrange(table: Table, form: SequenceForm) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's sequence, numbered from 0 by its id; and the rows ordered by sequence, then time."""
    sequence_of_row = np.zeros(len(table), int)
    if form.id:
        sequence_of_row = _numbered_ids(table, form.id)[0]
    if not form.time:
        return sequence_of_row, np.argsort(sequence_of_row, kind="stable")
    times = read_times(table, needed_column(table, form.time), form.date_format).at_offset(0)
    is_repeat = pd.DataFrame({"sequence": sequence_of_row, "time": times}).duplicated().to_numpy()
    if is_repeat.any():
        raise ZooError(
            f"Row {table.frame.index[is_repeat][0]} of {table.name} repeats an earlier {form.time!r}, so "
            "the rows' order is unknown. Name the column that tells the sequences apart with data.id."
        )
    return sequence_of_row, np.lexsort((times, sequence_of_row))


def _numbered_ids(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's place among the sorted ids, however they are spelled; and those ids."""
    places, spellings = pd.factorize(read_ids(table, name))
    ids, numbers = np.unique(np.array([*map(match_key, spellings)], object), return_inverse=True)
    return numbers[places], ids


def _one_target_each(
    table: Table, rows: Rows, sequence_of_row: np.ndarray, form: SequenceForm
) -> torch.Tensor:
    """Return each sequence's target, which may stand in any of its rows."""
    targets = pd.DataFrame(rows.targets.numpy()).groupby(sequence_of_row)
    is_mixed = (targets.nunique() > 1).any(axis=1).to_numpy()[sequence_of_row]
    if is_mixed.any():
        raise ZooError(
            f"The {form.id!r} in row {table.frame.index[is_mixed][0]} of {table.name} has several targets, "
            "but this model gives one for a whole sequence."
        )
    return torch.tensor(targets.first().to_numpy())
