"""Finding the few inputs that give a target away, and so would make the scores meaningless."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema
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
    cells, blanks = _cells(rows, schema)
    leaks = []
    for target, observed in zip(schema.targets, rows.targets.T, strict=True):
        y = pd.Series(observed.numpy()).dropna()
        if y.nunique() < 2 or len(y) < FEWEST_ROWS:
            continue
        # Each search goes on without the inputs that are named, since another leak may hide behind them.
        copies = [c.name for c in schema.inputs if _is_copy(cells[c.name], y, c, target)]
        leaks += [Leak((name,), target.name) for name in copies]
        others = [column.name for column in schema.inputs if column.name not in copies]
        while names := _telling_blanks(blanks.loc[y.index, others], y, target):
            leaks.append(Leak(names, target.name, "by which cells are blank"))
            others = [name for name in others if name not in names]
        amounts = [c.name for c in schema.inputs if c.name in others and c.holds_numbers]
        while leak := _formula(cells.loc[y.index[:MOST_ROWS], amounts], y.iloc[:MOST_ROWS], target):
            leaks.append(leak)
            amounts = [name for name in amounts if name not in leak.inputs]
    return leaks


def leaking_inputs(leaks: Sequence[Leak]) -> list[str]:
    """Return the name of each input that has a part in a leak, once."""
    return list(dict.fromkeys(name for leak in leaks for name in leak.inputs))


def without_leaks(rows: Rows, schema: Schema, leaks: Sequence[Leak]) -> Rows:
    """Return the rows with one value throughout each leaking input, so that no model learns from it.

    The columns stay, because a network that is fine-tuned cannot lose an input.
    """
    names, numbers, categories = leaking_inputs(leaks), rows.numbers.clone(), rows.categories.clone()
    for position, column in enumerate(schema.numeric):
        if column.name in names:
            numbers[..., position] = numbers[..., position].nanmedian()
    for column in schema.inputs:
        if column.name in names:
            categories[..., schema.places(column)] = 0
    return replace(rows, numbers=numbers, categories=categories)


def _cells(rows: Rows, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each input's numbers or level indices, and whether each is blank."""
    cells, blanks = {}, {}
    numeric, categories = [c.name for c in schema.numeric], [c.name for c in schema.categories]
    for column in schema.inputs:
        if column.kind == "category":
            values = rows.categories[:, categories.index(column.name)].numpy()
            cells[column.name], blanks[column.name] = values, values == len(column.levels)
        elif column.kind == "text":  # only its blanks are looked at
            cells[column.name] = np.zeros(len(rows))
            blanks[column.name] = rows.categories[:, schema.places(column).start].numpy() == 0
        else:
            values = rows.numbers[:, numeric.index(column.name)].numpy()
            cells[column.name], blanks[column.name] = values, np.isnan(values)
    return pd.DataFrame(cells), pd.DataFrame(blanks)


def _is_copy(x: pd.Series, y: pd.Series, column: Column, target: Column) -> bool:
    """Say whether one input, where it is not blank, all but copies the target."""
    x = x[y.index].dropna()
    if len(x) < max(FEWEST_ROWS, len(y) / 2) or min(x.nunique(), (y := y[x.index]).nunique()) < 2:
        return False
    if column.kind == "category":  # very many levels would explain noise too
        return x.nunique() <= len(x) / 4 and _share_by_level(x, y, bool(target.levels)) >= BY_COPY
    if target.levels:
        return _has_a_range_for_each_class(x, y)
    if x.rank().corr(y.rank()) ** 2 >= BY_CURVE:
        return True
    if x.corr(y) ** 2 < BY_COPY:
        return False
    usual = y.drop((y - y.median()).abs().nlargest(2).index)  # a giant row makes any two columns correlate
    return usual.nunique() < 2 or x[usual.index].corr(usual) ** 2 >= 0.9


def _share_by_level(levels: pd.Series, y: pd.Series, is_classes: bool) -> float:
    """Return how much of the target the levels explain, from 0 to 1.

    For a numeric target this is a share of its variance. For classes it is the share of the mistakes of
    always guessing the commonest class that the levels avoid.
    """
    if not is_classes:
        return 1 - (y - y.groupby(levels).transform("mean")).var() / y.var()
    n_correct = y.groupby([levels, y]).size().groupby(level=0).max().sum()
    return 1 - (len(y) - n_correct) / (len(y) - y.value_counts().max())


def _has_a_range_for_each_class(x: pd.Series, classes: pd.Series) -> bool:
    """Say whether one range of `x` for each class avoids nearly all mistakes of guessing the commonest."""
    from sklearn.tree import DecisionTreeClassifier  # here, since predicting need not wait for it

    most_wrong = (1 - BY_COPY) * (len(classes) - classes.value_counts().max())
    if _n_runs(x.to_numpy(), classes) > classes.nunique() + 2 * most_wrong:  # far quicker than the tree
        return False
    ranks = x.rank().to_numpy()[:, None]
    tree = DecisionTreeClassifier(max_leaf_nodes=classes.nunique()).fit(ranks, classes.astype(int))
    return bool((tree.predict(ranks) != classes).sum() <= most_wrong)


def _n_runs(x: np.ndarray, classes: pd.Series) -> int:
    """Count the stretches of one class, with the rows in the order of `x`."""
    return 1 + int(np.count_nonzero(np.diff(classes.to_numpy()[np.argsort(x)])))


def _telling_blanks(blanks: pd.DataFrame, y: pd.Series, target: Column) -> tuple[str, ...]:
    """Return up to three inputs whose blanks tell the target, or whether an amount is zero; or none."""
    blanks = blanks.loc[:, blanks.sum().between(FEWEST_ROWS / 2, len(y) - FEWEST_ROWS / 2)]
    questions = [(y, bool(target.levels))] + ([] if target.levels else [(y == 0, True)])
    for answers, is_classes in questions:
        if len(y) - answers.value_counts().max() < FEWEST_ROWS:
            continue
        chosen: list[str] = []
        pattern, explained = pd.Series(0, y.index), 0.0
        while len(chosen) < min(3, blanks.shape[1]):
            shares = {
                name: _share_by_level(2 * pattern + blanks[name], answers, is_classes)
                for name in blanks.columns.difference(chosen)
            }
            best = max(shares, key=shares.__getitem__)
            if shares[best] < explained + 0.1:
                break
            chosen, pattern, explained = [*chosen, best], 2 * pattern + blanks[best], shares[best]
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
    strongest = _strongest(x, y)
    factors = [(name,) for name in x.columns] + list(combinations(strongest, 2))
    columns = dict(zip(x.columns, x.to_numpy(float).T, strict=True))
    products = [np.prod([columns[name] for name in names], 0) for names in factors]
    terms = pd.DataFrame(np.transpose(products), x.index).rename(columns=str)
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
    gram, moments = z.T @ z + 1e-6 * np.eye(len(names)), z.T @ (y - y.mean()).to_numpy()
    kept = np.arange(len(names))
    while True:
        kept = kept[np.argsort(-np.abs(np.linalg.solve(gram[np.ix_(kept, kept)], moments[kept])))]
        if len(kept) <= MOST_PARTS:
            return list(names[kept])
        kept = kept[: max(MOST_PARTS, len(kept) // 2)]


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
        for signs in product((1, -1), repeat=len(names) - 1):
            if _n_runs(parts.to_numpy() @ [1, *signs], known) == known.nunique():
                return names
    return []
