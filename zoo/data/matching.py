"""Finding the columns that a model needs in a new table."""

import pandas as pd

from zoo.data.column import Column
from zoo.errors import ZooError, listed
from zoo.io.cells import are_abbreviations, column_hint, find_column
from zoo.io.table import Table

SET_ASIDE = "_input"  # is added to the name of a column of the user's that an answer of the model also has


def match_columns(columns: list[Column], table: Table) -> dict[str, str]:
    """Return the table's name for each column, or refuse a table that lacks one."""
    wanted, present = {column.name for column in columns}, set(table.columns)
    # A near spelling must not borrow a column that the model knows under its exact name.
    free = [name for name in table.columns if name not in wanted]
    names, absent = {}, []
    for column in columns:
        if name := column.name if column.name in present else find_column(column.name, free):
            names[column.name] = (
                _users_own(name, table.columns, wanted) if name + SET_ASIDE in present else name
            )
        else:
            absent.append(column.name)
    if absent:
        taken = set(names.values())
        spare = [name for name in table.columns if name not in taken]
        hint = f" For {absent[0]!r}: {column_hint(absent[0], spare)}" if spare else ""
        raise ZooError(f"The model needs {listed(absent)}, which {table.name} does not have.{hint}")
    return names


def _users_own(name: str, columns: list[str], wanted: set[str]) -> str:
    """In a file of predictions, `low` is an interval's end, and the user's `low` has become `low_input`."""
    own = name + SET_ASIDE
    if wanted & {own, "prediction"}:  # the model was trained on such a file
        return name
    between = columns[columns.index(own) : columns.index(name)]
    return own if any(other.partition("_")[0] == "prediction" for other in between[1:]) else name


def needed_column(table: Table, name: str) -> str:
    """Return the table's name for a column that orders the rows, or tells them apart."""
    if match := find_column(name, table.columns):
        return match
    raise ZooError(f"The model needs {name!r}, which {table.name} does not have.")


def read_ids(table: Table, name: str) -> pd.Series:
    """Return the text of a column that says whose row each is. None of its cells may be blank."""
    column = needed_column(table, name)
    ids = table.text(column)
    if len(ids) < len(table) and (ids.empty or are_abbreviations(ids.unique())):
        ids = table.text(column, not_missing=["NA"])
    ids = ids.reindex(table.frame.index)
    if ids.isna().any():
        raise ZooError(f"Row {ids.index[ids.isna()][0]} of {table.name} is blank in column {name!r}.")
    return ids
