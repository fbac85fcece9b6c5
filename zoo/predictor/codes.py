"""Reading back the codes that `encode` gave."""

from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.matching import SET_ASIDE
from zoo.errors import ZooError, counted
from zoo.io.cells import describe_cell, find_column
from zoo.io.table import Table

ERROR = "reconstruction_error"


def code_table(codes: object) -> Table:
    """Open a file or a frame of codes, or an array of them, (rows, width)."""
    if isinstance(codes, Table):
        return codes
    if isinstance(codes, pd.DataFrame | str | Path):
        return Table(codes)
    if (array := np.asarray(codes)).ndim != 2:
        raise ZooError(f"Codes are a frame, a file or an array (rows, width); got the shape {array.shape}.")
    return Table(pd.DataFrame(array).add_prefix("code_"))


def read_codes(table: Table, width: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the table's codes (rows, width), and its other columns as they were before `zoo encode`."""
    names = _code_columns(table, width)
    codes = np.column_stack([table.numbers(name, ".")[0] for name in names])
    is_valid = np.abs(codes) < np.finfo(np.float32).max  # false for a blank too
    if not is_valid.all():
        row, unit = np.argwhere(~is_valid)[0]
        cell = describe_cell(table.frame[names[unit]], table.frame.index[row])
        raise ZooError(f"{cell} of {table.name}. A code needs a finite number in each of its cells.")
    answers = [*names, *filter(None, [find_column(ERROR, table.columns)])]
    others = table.frame.drop(columns=answers)
    return codes, others.rename(columns={name + SET_ASIDE: name for name in answers})


def _code_columns(table: Table, width: int) -> list[str]:
    """Return the table's names for `code_0`, `code_1`, ... Refuse the codes of a model of another width."""
    names: list[str] = []
    while name := find_column(f"code_{len(names)}", table.columns):
        # A user's own `code_7` stands before the codes, and so is not the eighth of them.
        if len(names) >= width and table.columns.index(name) < table.columns.index(names[-1]):
            break
        names.append(name)
    if not names:
        raise ZooError(f"There is no column 'code_0' in {table.name}. Give what zoo encode wrote.")
    if len(names) != width:
        raise ZooError(
            f"This model's code is {counted(width, 'number')} wide, but in {table.name} the columns run from "
            f"code_0 to code_{len(names) - 1}. Give all the columns, and the model that encoded them."
        )
    return names
