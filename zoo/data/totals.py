"""A row that adds up others is no observation, and it would wreck every score."""

import numpy as np
import pandas as pd

from zoo.data.schema import Schema, match_columns
from zoo.errors import ZooError
from zoo.io.table import Table

SUMS = "(?:sub)?totals?|totale|totaal|sum|summe|gesamt|ergebnis"
LABEL = rf"(?i)\s*(?:(?:.* )?(?:{SUMS})|(?:{SUMS}) .*|(?:.* )?(?:average|mean|count)):?\s*"
FEWEST_PARTS, MOST_LOOKED_AT = 3, 200


def refuse_totals_row(table: Table, schema: Schema, id: str | None = None) -> None:
    """`id` is the column that tells series apart: one of those may well be the others' total."""
    columns = [column for column in [*schema.inputs, *schema.targets] if column.kind == "number"]
    if len(table) < 5 or not columns:
        return
    names = match_columns(columns, table)
    values = np.column_stack([column.read(table, names[column.name]) for column in columns])
    found = _unlabelled_totals(values)
    for name in table.frame.columns.difference([*names.values(), id or ""]):
        if not pd.api.types.is_numeric_dtype(cells := table.frame[name]):
            found = found or _labelled_totals(values, cells.astype("string"))
    if found:
        row, more = table.frame.index[found[0]], " and any others like it" * (len(found) > 1)
        raise ZooError(f"Row {row} of {table.name} sums up other rows. Remove it{more}.")


def _unlabelled_totals(values: np.ndarray) -> list[int]:
    """A first or last row that is the sum of all the others, in most of its cells."""
    ends = {0: values[1:], len(values) - 1: values[:-1]}
    return [row for row, others in ends.items() if _mostly(_sums(values[row], others, fewest=4), values[row])]


def _labelled_totals(values: np.ndarray, cells: pd.Series) -> list[int]:
    """Rows with a label such as "North total" that sum up the rows above them, those below, or all."""
    labelled = np.flatnonzero(cells.str.fullmatch(LABEL, na=False))
    if not len(labelled):
        return []
    edges, plain = [-1, *labelled, len(values)], np.delete(values, labelled, 0)
    counts, means, is_summary = cells.iloc[labelled].value_counts(), pd.DataFrame(plain).mean(), []
    for before, row, after in zip(edges, labelled[:MOST_LOOKED_AT], edges[2:], strict=False):
        own, groups = values[row], [values[before + 1 : row], values[row + 1 : after]]
        is_summary.append(any(_mostly(_sums(own, group), own) for group in groups))
        if len(labelled) <= MOST_LOOKED_AT and counts[cells.iloc[row]] == 1:  # "Average" is also a grade
            is_summary[-1] |= (_sums(own, plain) | np.isclose(own, means, rtol=1e-3)).any()
    # Where the label is an ordinary category, a few of its rows will add up by chance.
    is_common = 2 * sum(is_summary) >= len(is_summary) or len(is_summary) <= 4
    return labelled[:MOST_LOOKED_AT][is_summary].tolist() if is_common else []


def _sums(row: np.ndarray, group: np.ndarray, fewest: int = FEWEST_PARTS) -> np.ndarray:
    """Whether each of the row's cells is the sum of the group's."""
    return np.isclose(row, np.nansum(group, 0), rtol=1e-4) & ((np.abs(group) > 0).sum(0) >= fewest)


def _mostly(holds: np.ndarray, row: np.ndarray) -> bool:
    return bool(2 * holds.sum() > np.isfinite(row).sum())
