"""Finding wild cells: the few numbers, such as a mistyped 9999, that lie far from all others of a column."""

import numpy as np
from scipy.special import bdtrc

from zoo.data.schema import FAR, Column, Schema, match_columns
from zoo.io.table import Table

MOST_WILD = 0.02  # the share of a column, at either end; more are a part of the data
FEWEST_VARIED = 8  # values off the median, without which a column has no range to go by
NEAREST, FARTHEST = 3.0, 50.0  # how far the limits lie beyond the other values, in ranges of those
CHANCE = 0.001  # under which the targets of the far rows are too much alike for typos
MOST_TYPOS = 2  # among a target's far values; more are real, as the largest insurance claims are
MOST_SENTINELS = 0.4  # the share of a column
# The numbers that people write for "unknown": -99, 999, 9998, 999.9 and the like. 99.99 is rather a price.
SENTINELS = [sign * (10**n - less) for sign in (1, -1) for n in range(2, 11) for less in (1, 2, 0.1)]
SENTINELS += [-99.99, -999.99, -9999.99]


def set_limits(schema: Schema, table: Table, setting: str, may_add_flags: bool) -> None:
    """Mark the wild cells of a training table, and give each column of numbers or dates its `limits`.

    Far values that their rows bear out are not wild: one giant firm has both the most staff and the most
    sales. Limits that a column has from a source model only widen. `setting` is `data.wild_cells`.
    With `may_add_flags`, an input that has sentinels tells the network where it is missing.
    """
    every_column, table.wild_cells = [*schema.inputs, *schema.targets], {}
    if setting == "keep":
        for column in every_column:
            column.limits, column.sentinels = None, []
        return
    names = match_columns(every_column, table)
    values = {
        c.name: c.read(table, names[c.name]) for c in every_column if c in schema.targets or c.holds_numbers
    }
    inputs = [column for column in schema.inputs if column.holds_numbers]
    for column in [*([] if schema.labels else schema.targets), *inputs]:
        cells, is_target = values[column.name], column in schema.targets
        witnesses = [(other, values[other.name]) for other in (inputs if is_target else schema.targets)]
        is_wild = _limit(column, cells, witnesses, is_target)
        table.wild_cells[names[column.name]], values[column.name] = is_wild, np.where(is_wild, np.nan, cells)
        if schema.targets and not is_target:  # to a model of outliers, a sentinel is one
            wild, counts = np.unique(cells[is_wild], return_counts=True)
            repeated = wild[(counts > 1) & np.isin(wild, SENTINELS)]
            column.sentinels = sorted({*column.sentinels, *repeated.tolist()})
            column.has_missing |= may_add_flags and bool(column.sentinels)


def _limit(
    column: Column, values: np.ndarray, witnesses: list[tuple[Column, np.ndarray]], is_target: bool
) -> np.ndarray:
    """Set one column's limits and its range without the wild cells, and return whether each cell is wild.

    The `witnesses` are the columns, with their values, that may bear its far values out.
    """
    may_be_sentinel = np.isin(values, SENTINELS) & (column.kind == "number")
    may_be_sentinel &= may_be_sentinel.mean() <= MOST_SENTINELS
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.log(values) if column.log else values
    ordered = np.sort(scaled[np.isfinite(scaled) & ~may_be_sentinel])
    nearest = FARTHEST if column.kind in ("date", "time") else NEAREST  # later dates are to be expected
    limits = _limits(
        ordered, nearest, n_suspects=max(min(3, len(ordered) // 10), int(MOST_WILD * len(ordered)))
    )
    if limits is None:
        column.limits = None
        return np.zeros(len(values), bool)
    is_far = ((scaled < limits[0]) | (scaled > limits[1])) & ~may_be_sentinel
    if is_far.any() and (
        (is_target and _are_real_targets(values, is_far))
        or any(_bears_out(*witness, values, is_far) for witness in witnesses)
    ):
        limits = _limits(ordered, nearest, n_suspects=0) or (ordered[0], ordered[-1])
    is_wild = (scaled < limits[0]) | (scaled > limits[1])
    # Among large amounts, only its sign gives -999 away.
    if (is_negative := values < 0).sum() > 1 and may_be_sentinel[is_negative].all():
        is_wild |= is_negative
    low, high = np.exp(np.minimum(limits, 700)) if column.log else limits
    if is_wild.any():
        column.low, column.high = float(np.nanmin(values[~is_wild])), float(np.nanmax(values[~is_wild]))
    known_low, known_high = column.limits or (low, high)
    column.limits = [float(min(low, known_low, column.low)), float(max(high, known_high, column.high))]
    return is_wild


def _are_real_targets(values: np.ndarray, is_far: np.ndarray) -> bool:
    """Say whether far targets are too many for typos, and are not one negative number that marks a gap."""
    far = values[is_far]
    return len(far) > MOST_TYPOS and not (np.ptp(far) == 0 and far[0] < 0 <= np.nanmin(values[~is_far]))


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


def _bears_out(witness: Column, evidence: np.ndarray, values: np.ndarray, is_far: np.ndarray) -> bool:
    """Say whether the rows of the far `values` are unusual in `evidence`, the witness's values, too."""
    is_known = ~np.isnan(evidence)
    if not witness.levels and np.mean(evidence == values) < 0.1:
        is_known &= ~is_far | (evidence != values)  # one number, typed across a row, proves nothing
    suspects, others = evidence[is_far & is_known], evidence[~is_far & is_known]
    if not (len(suspects) and len(others)):
        return False
    if witness.levels:
        classes, counts = np.unique(suspects, return_counts=True)
        prevalences = np.maximum([np.mean(others == index) for index in classes], 0.01)
        return bool(bdtrc(counts - 1, len(suspects), prevalences).min() < CHANCE)  # of so many in one class
    margin = FAR * np.ptp(others)
    if np.mean((suspects < others.min() - margin) | (suspects > others.max() + margin)) > 0.5:
        return True
    shares = [np.mean(others <= suspects.max()), np.mean(others >= suspects.min())]
    return bool(max(min(shares), 0.01) ** len(suspects) < CHANCE)
