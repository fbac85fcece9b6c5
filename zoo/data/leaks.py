"""Finding the few inputs that give a target away, and so would make the scores meaningless."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from zoo.data.blocks import column_blocks
from zoo.data.column import Column
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import joined

# The share of the target's variation that must be explained. The more often honest inputs explain it in
# that way, the higher it is: a physical law is a smooth curve, and much made-up data is a weighted sum.
BY_BLANKS, BY_COPY, BY_CURVE, BY_PLAIN_SUM, BY_WEIGHTED_SUM = 0.75, 0.98, 0.998, 0.998, 0.9999
MOST_PARTS = 6  # of a sum
FEWEST_ROWS, MOST_ROWS = 10, 3000
FEWEST_OF_A_CLASS = 20  # below which some combination of inputs may part the classes by chance


@dataclass(frozen=True)
class Leak:
    """Inputs that together give a target away."""

    inputs: tuple[str, ...]
    target: str
    route: str = ""  # such as "by their sum"; empty for a copy

    def __str__(self) -> str:
        verb = "gives" if len(self.inputs) == 1 else "give"
        names = joined([repr(name) for name in self.inputs], " and ")
        return f"{names} {verb} the target {self.target!r} away {self.route}".rstrip()

    @property
    def warning(self) -> str:
        return (
            f"Likely leak: {self}. If that is not known at the time of prediction, the scores mean nothing: "
            f"set data.drop=[{','.join(self.inputs)}]."
        )


def find_leaks(rows: Rows, schema: Schema) -> list[Leak]:
    """Return the inputs that give a target away: alone, by which cells are blank, or by a sum or product."""
    if not schema.targets or not schema.inputs:
        return []
    rows = rows[np.random.default_rng(0).permutation(len(rows))[: 10 * MOST_ROWS]]
    numbers, levels, blanks = _cells(rows, schema)
    leaks = []
    for target, observed in zip(schema.targets, rows.targets.T, strict=True):
        y = pd.Series(observed.numpy()).dropna()
        if y.nunique() < 2 or len(y) < FEWEST_ROWS:
            continue
        # Each search goes on without the inputs that are named, since another leak may hide behind them.
        named = _copies(numbers, levels, y, target)
        leaks += [Leak((column.name,), target.name) for column in schema.inputs if column.name in named]
        while names := _telling_blanks(blanks.loc[y.index, ~blanks.columns.isin(named)], y, target):
            leaks.append(Leak(names, target.name, "by which cells are blank"))
            named.update(names)
        y = y.iloc[:MOST_ROWS]
        amounts = numbers.loc[y.index, [column.name for column in schema.inputs if column.holds_numbers]]
        while leak := _formula(amounts.loc[:, ~amounts.columns.isin(named)], y, target):
            leaks.append(leak)
            named.update(leak.inputs)
    return leaks


def leaking_inputs(leaks: Sequence[Leak]) -> list[str]:
    """Return the name of each input that has a part in a leak, once."""
    return list(dict.fromkeys(name for leak in leaks for name in leak.inputs))


def without_leaks(rows: Rows, schema: Schema, leaks: Sequence[Leak]) -> Rows:
    """Return the rows with one value throughout each leaking input, so that no model learns from it.

    The columns stay, because a network that is fine-tuned cannot lose an input.
    """
    names, numbers, categories = set(leaking_inputs(leaks)), rows.numbers.clone(), rows.categories.clone()
    for position, column in enumerate(schema.numeric):
        if column.name in names:
            numbers[..., position] = numbers[..., position].nanmedian()
    for column in schema.inputs:
        if column.name in names:
            categories[..., schema.places(column)] = 0
    return replace(rows, numbers=numbers, categories=categories)


def _cells(rows: Rows, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the inputs' numbers, the categories' level indices, and whether each input's cells are blank."""
    names = pd.Index([column.name for column in schema.inputs])
    # An input's first place holds its days if it is a date, and is zero if it is a blank text.
    numbers, indices = (
        pd.DataFrame(part.numpy(), columns=names[places]).loc[:, ~names[places].duplicated()]
        for part, places in zip((rows.numbers, rows.categories), schema.input_indices(), strict=True)
    )
    blank_indices = np.array([len(column.levels) for column in schema.categories + schema.texts])
    blanks = pd.concat([numbers.isna(), indices == blank_indices], axis=1)[names]
    return numbers, indices.iloc[:, : len(schema.categories)], blanks


def _copies(numbers: pd.DataFrame, levels: pd.DataFrame, y: pd.Series, target: Column) -> set[str]:
    """Return the inputs that, where they are not blank, all but copy the target."""
    names, observed = set(), y.to_numpy()
    for block in column_blocks(*levels.shape):
        x = levels.iloc[y.index, block].to_numpy()
        n_levels = 1 + np.count_nonzero(np.diff(np.sort(x, 0), axis=0), axis=0)
        is_telling = _shares_by_level(x, observed, bool(target.levels)) >= BY_COPY
        # Very many levels would explain noise too.
        names.update(levels.columns[block][is_telling & (n_levels <= len(y) / 4)])
    for block in column_blocks(*numbers.shape):
        part = numbers.iloc[y.index, block]
        part = part.loc[:, (part.count() >= max(FEWEST_ROWS, len(y) / 2)) & (part.max() > part.min())]
        search = _have_a_range_for_each_class if target.levels else _rise_or_fall_with
        names.update(part.columns[search(part.to_numpy(), observed)])
    return names


def _rise_or_fall_with(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Say whether `y` (rows,) is a rising or falling curve of each column of `x`, or nearly a line."""
    beside = np.where(np.isnan(x), np.nan, y[:, None])
    is_curve = _squared_correlations(*(pd.DataFrame(a).rank().to_numpy() for a in (x, beside))) >= BY_CURVE
    is_line = _squared_correlations(x, beside) >= BY_COPY
    for j in np.flatnonzero(is_line & ~is_curve):  # a giant row makes any two columns correlate
        known = pd.Series(beside[:, j]).dropna()
        usual = known.drop((known - known.median()).abs().nlargest(2).index)
        is_line[j] = usual.nunique() < 2 or pd.Series(x[:, j]).corr(usual) ** 2 >= 0.9
    return is_curve | is_line


@np.errstate(all="ignore")
def _squared_correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compare each column of `a` with that of `b`. Both are (rows, columns), and blank in the same cells."""
    a, b = a - np.nanmean(a, 0), b - np.nanmean(b, 0)
    a, b = a / np.sqrt(np.nansum(a * a, 0)), b / np.sqrt(np.nansum(b * b, 0))
    return np.nansum(a * b, 0) ** 2


def _shares_by_level(levels: np.ndarray, y: np.ndarray, is_classes: bool) -> np.ndarray:
    """Return how much of the target each column of `levels` (rows, columns) explains, from 0 to 1.

    For a numeric target this is a share of its variance. For classes it is the share of the mistakes of
    always guessing the commonest class that the levels avoid.
    """
    width = levels.shape[1]
    groups, keys = pd.factorize((levels * width + np.arange(width)).ravel())  # each level of each column
    if not is_classes:
        y = y - y.mean()
        between = np.bincount(groups, y.repeat(width)) ** 2 / np.bincount(groups)
        return np.bincount(keys % width, between) / (y @ y)
    sizes = np.bincount(y := y.astype(int))
    pairs, counts = np.unique(groups * len(sizes) + y.repeat(width), return_counts=True)
    n_correct = np.zeros(len(keys), int)
    np.maximum.at(n_correct, pairs // len(sizes), counts)
    return 1 - (len(y) - np.bincount(keys % width, n_correct)) / (len(y) - sizes.max())


def _have_a_range_for_each_class(x: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Say, of each column, whether one range for each class avoids nearly all mistakes of guessing."""
    is_known = ~np.isnan(x)
    sizes = pd.DataFrame(is_known).groupby(classes).sum().to_numpy()  # (classes, columns)
    n_classes, most_wrong = (sizes > 0).sum(0), (1 - BY_COPY) * (sizes.sum(0) - sizes.max(0))
    has_ranges = (n_classes > 1) & (_n_runs(x, classes) <= n_classes + 2 * most_wrong)
    for j in np.flatnonzero(has_ranges):  # counting runs is far quicker than a tree, and leaves few
        from sklearn.tree import DecisionTreeClassifier  # here, since predicting need not wait for it

        ranks, known = pd.DataFrame(x[is_known[:, j], j]).rank(), classes[is_known[:, j]].astype(int)
        tree = DecisionTreeClassifier(max_leaf_nodes=n_classes[j]).fit(ranks, known)
        has_ranges[j] = (tree.predict(ranks) != known).sum() <= most_wrong[j]
    return has_ranges


def _n_runs(x: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Count the stretches of one class, with the rows in the order of each column of `x`, without blanks."""
    order = np.argsort(x, 0)  # blanks come last
    is_known = ~np.isnan(np.take_along_axis(x, order, 0))
    return 1 + ((np.diff(classes[order], axis=0) != 0) & is_known[1:]).sum(0)


def _telling_blanks(blanks: pd.DataFrame, y: pd.Series, target: Column) -> tuple[str, ...]:
    """Return up to three inputs whose blanks tell the target, or whether an amount is zero; or none."""
    blanks = blanks.loc[:, blanks.sum().between(FEWEST_ROWS / 2, len(y) - FEWEST_ROWS / 2)]
    by_name = blanks.sort_index(axis=1)  # so that the order of the columns decides no tie
    is_blank = by_name.to_numpy()
    questions = [(y, bool(target.levels))] + ([] if target.levels else [(y == 0, True)])
    for answers, is_classes in questions:
        if len(y) - answers.value_counts().max() < FEWEST_ROWS:
            continue
        chosen: list[str] = []
        pattern, explained = np.zeros((len(y), 1), int), 0.0
        while len(chosen) < min(3, blanks.shape[1]):
            patterns = (2 * pattern + is_blank[:, block] for block in column_blocks(*blanks.shape))
            shares = np.concatenate([_shares_by_level(x, answers.to_numpy(), is_classes) for x in patterns])
            best = shares.argmax()
            if shares[best] < explained + 0.1:
                break
            chosen.append(by_name.columns[best])
            pattern, explained = 2 * pattern + is_blank[:, [best]], shares[best]
        if explained >= BY_BLANKS:
            return tuple(name for name in blanks.columns if name in chosen)
    return ()


def _formula(x: pd.DataFrame, y: pd.Series, target: Column) -> Leak | None:
    """Find a few inputs whose sum or product is the target, or whose sum or product decides its class."""
    for route, terms, total in _as_sums(x, y, target):
        terms = terms.loc[:, (terms.count() >= len(y) / 4) & (terms.std() > 0)]
        if terms.shape[1] < 2 or total.nunique() < 2:
            continue
        parts = _strongest(terms.loc[total.index], total)
        search = _parts_of_a_cut if target.levels else _parts_of_a_sum
        if names := search(terms.loc[total.index, parts], total):
            return Leak(tuple(name for name in x.columns if name in names), target.name, route)
    return None if target.levels else _sum_of_products(x, y, target)


def _sum_of_products(x: pd.DataFrame, y: pd.Series, target: Column) -> Leak | None:
    """Find a few inputs that give the target as a bill does: quantity times price, plus shipping."""
    x = x.loc[:, (x.count() >= len(y) / 4) & (x.std() > 0)]
    if x.shape[1] < 2:
        return None
    pairs = list(combinations(_strongest(x, y), 2))
    factors = [(name,) for name in x.columns] + pairs
    terms = pd.DataFrame(np.column_stack([x, *(x[a] * x[b] for a, b in pairs)]), x.index).rename(columns=str)
    terms = terms.loc[:, terms.std() > 0]
    used = {name for i in _parts_of_a_sum(terms[_strongest(terms, y)], y) for name in factors[int(i)]}
    inputs = tuple(name for name in x.columns if name in used)
    return Leak(inputs, target.name, "by a sum with products") if inputs else None


def _as_sums(x: pd.DataFrame, y: pd.Series, target: Column) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Yield the inputs and the target as they are, and as logs, in which a product is a sum."""
    yield "by a sum or difference", x, y
    logs = x.abs().where(x != 0).pipe(np.log)
    yield "by a product or ratio", logs, y if target.levels else y[y != 0].abs().pipe(np.log)


def _strongest(x: pd.DataFrame, y: pd.Series) -> list[str]:
    """Return the inputs with the largest weights in a linear fit, largest first.

    They are found by dropping the weaker half again and again. Adding the best one at a time would miss a
    difference, such as of two dates, whose parts say nothing alone.
    """
    names = x.columns
    z = np.nan_to_num(((x - x.mean()) / x.std()).to_numpy())
    centred, kept = (y - y.mean()).to_numpy(), np.arange(len(names))
    while True:
        kept = kept[np.argsort(-np.abs(_linear_weights(z[:, kept], centred)))]
        if len(kept) <= MOST_PARTS:
            return list(names[kept])
        kept = kept[: max(MOST_PARTS, len(kept) // 2)]


def _linear_weights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the weights of a barely penalised linear fit, solved over the columns or the fewer rows."""
    penalty = 1e-6 * np.eye(min(x.shape))
    if x.shape[1] <= len(x):
        return np.linalg.solve(x.T @ x + penalty, x.T @ y)
    return x.T @ np.linalg.solve(x @ x.T + penalty, y)


def _parts_of_a_sum(x: pd.DataFrame, y: pd.Series) -> list[str]:
    """Return the fewest leading columns that add up to `y` in nearly all rows, or none."""
    values, totals = x.to_numpy(float), y[x.index].to_numpy()
    for count in range(2, x.shape[1] + 1):
        is_whole = ~np.isnan(values[:, :count]).any(1)
        parts = values[is_whole, :count]
        if len(parts) < max(FEWEST_ROWS * count / 2, len(y) / 4):
            break
        design = np.column_stack([parts - parts.mean(0), np.ones(len(parts))])
        total, fits = totals[is_whole], np.ones(len(parts), bool)
        for _ in range(3):  # some rows may have been corrected by hand
            weights = np.linalg.lstsq(design[fits], total[fits], rcond=None)[0]
            errors = np.square(total - design @ weights)
            fits = errors <= np.quantile(errors, 0.95)
        is_plain = np.allclose(np.abs(weights[:-1]), 1, atol=0.01)
        unexplained = 1 - (BY_PLAIN_SUM if is_plain else BY_WEIGHTED_SUM)
        usual = np.sort(total[fits])[2:-2]  # beside a giant row, any error would look small
        if np.ptp(usual) and errors[fits].mean() < unexplained * usual.var():
            return list(x.columns[:count])
    return []


def _parts_of_a_cut(x: pd.DataFrame, classes: pd.Series) -> list[str]:
    """Return two or three columns whose plain sum or difference has a range for each class, or none."""
    for names in (list(names) for count in (2, 3) for names in combinations(x.columns[:4], count)):
        parts = x[names].dropna()
        known = classes[parts.index]
        if len(parts) < len(x) / 2 or len(known) - known.value_counts().max() < FEWEST_OF_A_CLASS:
            continue
        signs = np.array([(1, *others) for others in product((1, -1), repeat=len(names) - 1)])
        if (_n_runs(parts.to_numpy() @ signs.T, known.to_numpy()) == known.nunique()).any():
            return names
    return []
