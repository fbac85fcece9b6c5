"""Finding rows of totals. Such a row is not an observation, and it would wreck every score."""

import numpy as np
import pandas as pd

from zoo.data.blocks import column_blocks
from zoo.data.column import read_columns
from zoo.data.matching import match_columns
from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.io.cells import printable
from zoo.io.table import Table

SUMS = "(?:sub)?totals?|totale|totaal|sum|summe|gesamt|ergebnis"
LABEL = rf"(?i)\s*(?:(?:.* )?(?:{SUMS})|(?:{SUMS}) .*|(?:.* )?(?:average|mean|count)):?\s*"
FEWEST_PARTS = 3  # how many non-zero values a sum must add up
MOST_LOOKED_AT = 200  # how many labelled rows are examined


def refuse_totals_row(table: Table, schema: Schema, id: str | None = None) -> None:
    """Raise a `ZooError` if a row of the table sums up other rows.

    `id` is the column that tells series apart. Its labels are ignored, since one series may well be the total
    of the others.
    """
    columns = [column for column in [*schema.inputs, *schema.targets] if column.kind == "number"]
    if len(table) < 5 or not columns:
        return
    names = match_columns(columns, table)
    values = read_columns(columns, table, names).T
    totals = _unlabelled_totals(values)
    others = table.frame[table.frame.columns.difference([*names.values(), id or ""])]
    others = others.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    for block in column_blocks(*others.shape):
        texts = [printable(cells).astype("string") for _, cells in others.iloc[:, block].items()]
        stacked = pd.concat(texts, ignore_index=True)
        labels = stacked.drop_duplicates()
        is_label = stacked.isin(labels[labels.str.fullmatch(LABEL, na=False)]).to_numpy()
        for cells, is_labelled in zip(texts, is_label.reshape(len(texts), -1), strict=True):
            totals = totals or _labelled_totals(values, cells, np.flatnonzero(is_labelled))
    if totals:
        row = table.frame.index[totals[0]]
        more = " and any others like it" if len(totals) > 1 else ""
        raise ZooError(f"Row {row} of {table.name} sums up other rows. Remove it{more}.")


def _unlabelled_totals(values: np.ndarray) -> list[int]:
    """Return the position of the first or last row if most of its cells are the sum of all other rows.

    A zero does not count: a wave that starts at zero adds up to it.
    """
    others_by_row = {0: values[1:], len(values) - 1: values[:-1]}
    return [
        row
        for row, others in others_by_row.items()
        if _in_most_cells(_is_sum_of(values[row], others, fewest=4) & (values[row] != 0), values[row])
    ]


def _labelled_totals(values: np.ndarray, cells: pd.Series, labelled: np.ndarray) -> list[int]:
    """Return the positions of the rows that have a label such as "North total" and sum up other rows.

    Such a row may sum up the group above it, the group below it, or all the unlabelled rows. `values` is
    (rows, numeric columns), and `labelled` holds the positions of such labels among a column's `cells`.
    """
    if not len(labelled):
        return []
    edges = [-1, *labelled, len(values)]
    unlabelled = np.delete(values, labelled, 0)
    means = pd.DataFrame(unlabelled).mean()
    label_counts = cells.iloc[labelled].value_counts()
    is_summary = []
    for before, row, after in zip(edges, labelled[:MOST_LOOKED_AT], edges[2:], strict=False):
        candidate = values[row]
        groups = [values[before + 1 : row], values[row + 1 : after]]
        is_summary.append(any(_in_most_cells(_is_sum_of(candidate, group), candidate) for group in groups))
        # A summary of all rows has a label that occurs once: "Average" is also a grade.
        if len(labelled) <= MOST_LOOKED_AT and label_counts[cells.iloc[row]] == 1:
            is_summary[-1] |= (
                _is_sum_of(candidate, unlabelled) | np.isclose(candidate, means, rtol=1e-3)
            ).any()
    # Where the label is an ordinary category, a few of its rows will add up by chance.
    is_beyond_chance = 2 * sum(is_summary) >= len(is_summary) or len(is_summary) <= 4
    return labelled[:MOST_LOOKED_AT][is_summary].tolist() if is_beyond_chance else []


def _is_sum_of(row: np.ndarray, group: np.ndarray, fewest: int = FEWEST_PARTS) -> np.ndarray:
    """Return whether each cell of `row` is the sum of at least `fewest` non-zero values in `group`."""
    rounding = 1e-12 * np.nansum(np.abs(group), 0)
    return np.isclose(row, np.nansum(group, 0), rtol=1e-4, atol=rounding) & (
        (np.abs(group) > 0).sum(0) >= fewest
    )


def _in_most_cells(holds: np.ndarray, row: np.ndarray) -> bool:
    """Return whether the mask `holds` is true for more than half of the row's cells that have a value."""
    return bool(2 * holds.sum() > np.isfinite(row).sum())
