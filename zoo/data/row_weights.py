"""Reading the column that says how much each row of a table counts."""

from collections.abc import Sequence

import numpy as np

from zoo.data.schema import Schema
from zoo.errors import ZooError, counted
from zoo.io.cells import describe_cell, find_column, find_columns
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.settings import Data

EXPECTED = "A weight must be a finite number, 0 or more; 0 leaves the row out."


def weight_column(data: Data, table: Table, known: Schema | None) -> str | None:
    """Return the column that `data.weight` names, or else the one that weighed the source model's rows."""
    if not data.weight:
        return find_column(known.weight, table.columns) if known and known.weight else None
    name, *others = find_columns("data.weight", data.weight, table.columns)
    if others:
        raise ZooError(f"data.weight takes one column; got {data.weight!r}.")
    inputs = find_columns("data.features", data.features, table.columns)
    inputs += [find_column(column.name, table.columns) or "" for column in known.inputs] if known else []
    if name in inputs:
        raise ZooError(f"{name!r} is an input, so it cannot be data.weight too. Name a copy of the column.")
    return name


def read_weights(table: Table, name: str, targets: Sequence[str]) -> np.ndarray:
    """Return each row's weight, (rows,), or raise a `ZooError` that names the first cell that is none.

    A row that has no value in one of the columns `targets` needs no weight, and gets the median one.
    """
    cells = table.frame[name]

    def refuse(rows: Sequence[object], is_blank: bool = False) -> None:
        if len(rows):
            cell = f"Column {name!r} is blank in row {rows[0]}" if is_blank else describe_cell(cells, rows[0])
            more = f" ({counted(len(rows), 'such row')})" if len(rows) > 1 else ""
            raise ZooError(f"{cell} of {table.name}{more}. {EXPECTED}")

    if not is_numeric(cells):
        refuse(table.number_cells(name).non_numbers.index)
    weights = table.numbers(name)[0]
    refuse(cells.index[weights < 0])
    if (is_unread := np.isnan(weights)).any():
        is_needed = is_unread.copy()
        for target in targets:
            is_needed &= cells.index.isin(table.text(target).index)
        is_blank = cells.isna().to_numpy() | cells.astype(str).str.strip().eq("").to_numpy()
        refuse(cells.index[is_needed & ~is_blank])
        refuse(cells.index[is_needed], is_blank=True)
    if not (weights > 0).any():
        raise ZooError(f"Every weight in column {name!r} of {table.name} is zero, so no row counts.")
    return np.where(is_unread, np.median(weights[weights > 0]), weights)


def without_weightless(table: Table, weights: np.ndarray) -> tuple[Table, np.ndarray, list[str]]:
    """Return the table without its rows of weight 0, the positions of the others, and a note if any go."""
    kept = np.flatnonzero(weights)
    if len(kept) == len(table):
        return table, kept, []
    return table.take(kept), kept, [f"Dropped {counted(len(table) - len(kept), 'row')} with weight 0."]
