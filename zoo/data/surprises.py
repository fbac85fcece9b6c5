"""Notes on the cells of a new table that are unlike any that training saw."""

from collections import Counter

import numpy as np

from zoo.data.column import Column
from zoo.errors import counted
from zoo.io.cells import describe_cell
from zoo.io.table import Table

WILD = "To take such values as they are, train with data.wild_cells=keep."  # ends each note on wild cells


def surprises(column: Column, values: np.ndarray, table: Table, name: str) -> list[str]:
    """Return a note on the new categories, or on the far values, of a column."""
    is_surprising = column.is_surprising(values)
    if column.levels:
        codes, texts = table.coded_text(name, column.not_missing)
        unseen = Counter(codes[is_surprising].tolist())
        shown = ", ".join(f"{texts[code]!r} ({counted(n, 'row')})" for code, n in unseen.most_common(5))
        rest = f" and {len(unseen) - 5} more" if len(unseen) > 5 else ""
        return [f"Column {name!r} has categories not seen in training: {shown}{rest}."]
    notes = []
    if (is_held := column.is_beyond_limits(values)).any():
        notes.append(
            f"{far_cells(column, is_held, table, name)} Such a value is held at a limit, and those "
            "predictions are unreliable."
        )
    if (is_far := is_surprising & ~is_held).any():
        notes.append(f"{far_cells(column, is_far, table, name)} Those predictions are unreliable.")
    return notes


def far_cells(column: Column, is_far: np.ndarray, table: Table, name: str) -> str:
    """Return a sentence that names the first few of a column's far values."""
    first, *others = table.frame.index[is_far]
    shown = f"{column.spell(column.low)} to {column.spell(column.high)}"
    more = f"; also {', '.join(f'row {row}' for row in others[:5])}" if 0 < len(others) <= 5 else ""
    return (
        f"{describe_cell(table.frame[name], first)}, far outside the training range "
        f"of {shown} ({counted(1 + len(others), 'such row')}{more})."
    )
