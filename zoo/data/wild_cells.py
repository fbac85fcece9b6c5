"""Finding wild cells: the few numbers, such as a mistyped 9999, that lie far from all others of a column."""

import numpy as np

from zoo.data.schema import FAR, Column, Schema, match_columns
from zoo.io.table import Table

MOST_WILD = 0.02  # the share of a column, at either end; more are a part of the data
FEWEST_VARIED = 8  # values off the median, without which a column has no range to go by
NEAREST, FARTHEST = 3.0, 50.0  # how far the limits lie beyond the other values, in ranges of those
CHANCE = 0.001  # under which the targets of the far rows are too much alike for typos


def set_limits(schema: Schema, table: Table, setting: str) -> None:
    """Give each column of numbers or dates the `limits` beyond which a cell is wild, and its tame range.

    Far values that their rows bear out are not wild: one giant firm has both the most staff and the most
    sales. Limits that a column has from a source model only widen. `setting` is `data.wild_cells`.
    """
    every_column = [*schema.inputs, *schema.targets]
    if setting == "keep":
        for column in every_column:
            column.limits = None
        return
    names = match_columns(every_column, table)
    values = {
        c.name: c.read(table, names[c.name]) for c in every_column if c in schema.targets or not c.levels
    }
    inputs = [column for column in schema.inputs if not column.levels]
    for column in [] if schema.labels else schema.targets:
        _limit(column, values[column.name], [(other, values[other.name]) for other in inputs])
    for column in inputs:
        _limit(column, values[column.name], [(target, values[target.name]) for target in schema.targets])


def _limit(column: Column, values: np.ndarray, witnesses: list[tuple[Column, np.ndarray]]) -> None:
    """Set one column's limits. The `witnesses` are the columns, with their values, that may bear it out."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.log(values) if column.log else values
    ordered = np.sort(scaled[np.isfinite(scaled)])
    nearest = FARTHEST if column.kind in ("date", "time") else NEAREST  # later dates are to be expected
    limits = _limits(
        ordered, nearest, n_suspects=max(min(3, len(ordered) // 10), int(MOST_WILD * len(ordered)))
    )
    if limits is None:
        column.limits = None
        return
    is_wild = (scaled < limits[0]) | (scaled > limits[1])
    if is_wild.any() and any(_bears_out(*witness, is_wild) for witness in witnesses):
        limits, is_wild = _limits(ordered, nearest, n_suspects=0) or limits, np.zeros_like(is_wild)
    low, high = np.exp(np.minimum(limits, 700)) if column.log else limits
    if is_wild.any():
        column.low, column.high = float(np.nanmin(values[~is_wild])), float(np.nanmax(values[~is_wild]))
    known_low, known_high = column.limits or (low, high)
    column.limits = [float(min(low, known_low, column.low)), float(max(high, known_high, column.high))]


def _limits(ordered: np.ndarray, nearest: float, n_suspects: int) -> tuple[float, float] | None:
    """Return the limits of sorted values, or None if too few of them differ.

    It starts without the suspects at each end, and takes in all that lie within the limits until no more do.
    The longer the tails are beside the middle half, the wider the gap that an honest value may leave.
    """
    tame = ordered[n_suspects : len(ordered) - n_suspects]
    while len(tame):
        lower, median, upper = (float(tame[int(share * len(tame))]) for share in (0.25, 0.5, 0.75))
        extent = float(tame[-1]) - float(tame[0])
        reach = min(max(0.75 * extent / (upper - lower), nearest), FARTHEST) if upper > lower else FARTHEST
        reach *= 1 + 30 / len(tame)  # few values say little about their tails
        low, high = float(tame[0]) - reach * extent, float(tame[-1]) + reach * extent
        within = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
        if len(within) == len(tame):
            is_varied = np.count_nonzero(tame != median) >= FEWEST_VARIED
            return (low, high) if is_varied and np.isfinite(high - low) else None
        tame = within
    return None


def _bears_out(witness: Column, values: np.ndarray, is_wild: np.ndarray) -> bool:
    """Say whether the rows of the wild cells are unusual in another column too."""
    suspects, others = (values[mask & ~np.isnan(values)] for mask in (is_wild, ~is_wild))
    if not (len(suspects) and len(others)):
        return False
    if witness.levels:
        shares = [np.mean(others == suspects[0]) if np.ptp(suspects) == 0 else 1]
    else:
        margin = FAR * np.ptp(others)
        if np.mean((suspects < others.min() - margin) | (suspects > others.max() + margin)) > 0.5:
            return True
        shares = [np.mean(others <= suspects.max()), np.mean(others >= suspects.min())]
    return bool(max(min(shares), 0.01) ** len(suspects) < CHANCE)
