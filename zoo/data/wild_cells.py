"""Finding wild cells: the few numbers, such as a mistyped 9999, that lie far from all others of a column."""

import numpy as np
from scipy.special import bdtrc

from zoo.data.blocks import column_blocks
from zoo.data.column import FAR, Column, read_columns
from zoo.data.matching import match_columns
from zoo.data.schema import Schema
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
    inputs = [column for column in schema.inputs if column.holds_numbers]
    read = [*inputs, *schema.targets]
    values = dict(zip((column.name for column in read), read_columns(read, table, names), strict=True))

    def mark(columns: list[Column], others: list[Column], are_targets: bool) -> None:
        witnesses = [(other, values[other.name]) for other in others]
        for block in column_blocks(len(table), len(columns)):
            cells = np.stack([values[column.name] for column in columns[block]])
            is_wild = _limit(columns[block], cells, witnesses, are_targets)
            table.wild_cells.update(zip((names[c.name] for c in columns[block]), is_wild, strict=True))
            for i in np.flatnonzero(is_wild.any(1)):
                column = columns[block][i]
                values[column.name] = np.where(is_wild[i], np.nan, cells[i])
                if schema.targets and not are_targets:  # to a model of outliers, a sentinel is one
                    wild, counts = np.unique(cells[i, is_wild[i]], return_counts=True)
                    repeated = wild[(counts > 1) & np.isin(wild, SENTINELS)]
                    column.sentinels = sorted({*column.sentinels, *repeated.tolist()})

    mark([] if schema.labels else schema.targets, inputs, are_targets=True)
    mark(inputs, schema.targets, are_targets=False)
    for column in inputs if may_add_flags else []:
        column.has_missing |= bool(column.sentinels)


@np.errstate(all="ignore")
def _limit(
    columns: list[Column], values: np.ndarray, witnesses: list[tuple[Column, np.ndarray]], are_targets: bool
) -> np.ndarray:
    """Set the columns' limits and their ranges without the wild cells, and return whether each cell is wild.

    `values` is (columns, rows). The `witnesses` are the columns, with their values, that may bear far values
    out.
    """
    kinds, is_log = np.array([[column.kind] for column in columns]), [column.log for column in columns]
    may_be_sentinel = np.isin(values, SENTINELS) & (kinds == "number")
    may_be_sentinel &= may_be_sentinel.mean(1, keepdims=True) <= MOST_SENTINELS
    scaled = values.copy()
    scaled[is_log] = np.log(values[is_log])
    ordered = np.sort(np.where(np.isfinite(scaled) & ~may_be_sentinel, scaled, np.nan))
    nearest = np.where(np.isin(kinds, ("date", "time")), FARTHEST, NEAREST)  # later dates are to be expected
    limits = _limits(ordered, nearest, has_suspects=True)

    is_far = ((scaled < limits[:, :1]) | (scaled > limits[:, 1:])) & ~may_be_sentinel
    for i in np.flatnonzero(is_far.any(1)):
        if (are_targets and _are_real_targets(values[i], is_far[i])) or any(
            _bears_out(*witness, values[i], is_far[i]) for witness in witnesses
        ):
            (wider,) = _limits(ordered[[i]], nearest[[i]], has_suspects=False)
            limits[i] = (ordered[i, 0], np.nanmax(ordered[i])) if np.isnan(wider).any() else wider
    is_wild = (scaled < limits[:, :1]) | (scaled > limits[:, 1:])
    # Among large amounts, only its sign gives -999 away.
    is_negative, has_limits = values < 0, ~np.isnan(limits[:, 0])
    marks_gaps = has_limits & (is_negative.sum(1) > 1) & ~(is_negative & ~may_be_sentinel).any(1)
    is_wild[marks_gaps] |= is_negative[marks_gaps]

    for i in np.flatnonzero(is_wild.any(1)):
        tame = values[i, ~is_wild[i]]
        columns[i].low, columns[i].high = float(np.nanmin(tame)), float(np.nanmax(tame))
    limits[is_log] = np.exp(np.minimum(limits[is_log], 700))
    for column, (low, high), is_limited in zip(columns, limits.tolist(), has_limits, strict=True):
        ends = [low, high, column.low, column.high, *(column.limits or [])]
        column.limits = [min(ends), max(ends)] if is_limited else None
    return is_wild


def _are_real_targets(values: np.ndarray, is_far: np.ndarray) -> bool:
    """Say whether far targets are too many for typos, and are not one negative number that marks a gap."""
    far = values[is_far]
    return len(far) > MOST_TYPOS and not (np.ptp(far) == 0 and far[0] < 0 <= np.nanmin(values[~is_far]))


def _limits(ordered: np.ndarray, nearest: np.ndarray, has_suspects: bool) -> np.ndarray:
    """Return the limits (columns, 2) of sorted values (columns, rows), or NaN where too few of them differ.

    It starts without the suspects at each end, and takes in all that lie within the limits until no more do.
    The longer the tails are beside the middle half, the wider the gap that an honest value may leave.
    """

    def at(places: np.ndarray) -> np.ndarray:
        return np.take_along_axis(ordered, places.astype(int), 1)

    counts = (~np.isnan(ordered)).sum(1, keepdims=True)  # the blanks come last
    start = has_suspects * np.maximum(np.minimum(3, counts // 10), (MOST_WILD * counts).astype(int))
    stop = counts - start
    while True:
        n_tame = stop - start
        lower, median, upper = (at(start + share * n_tame) for share in (0.25, 0.5, 0.75))
        extent = at(stop - 1) - at(start)
        reach = np.where(upper > lower, np.clip(0.75 * extent / (upper - lower), nearest, FARTHEST), FARTHEST)
        reach *= 1 + 30 / n_tame  # few values say little about their tails
        low, high = at(start) - reach * extent, at(stop - 1) + reach * extent
        is_within = (ordered >= low) & (ordered <= high)
        is_growing = is_within.sum(1, keepdims=True) > n_tame
        if not is_growing.any():
            is_varied = (is_within & (ordered != median)).sum(1, keepdims=True) >= FEWEST_VARIED
            return np.where(is_varied & np.isfinite(high - low), np.hstack([low, high]), np.nan)
        start = np.where(is_growing, is_within.argmax(1, keepdims=True), start)
        stop = np.where(is_growing, start + is_within.sum(1, keepdims=True), stop)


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
