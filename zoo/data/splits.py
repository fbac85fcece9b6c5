"""Which rows train and which are scored."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from zoo.errors import ZooError, counted
from zoo.settings import Evaluation

MOST_LOO_ROWS = 2000


@dataclass
class Split:
    train: np.ndarray  # positions of rows
    test: np.ndarray
    fold: int | str = 0
    repeat: int = 0


@dataclass
class EvaluationProtocol:
    description: str
    splits: list[Split]


def shuffled(n_rows: int, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """The rows in random order, class by class, so that dealing them out in turn stratifies them."""
    order = rng.permutation(n_rows)
    return order if classes is None else order[np.argsort(classes[order], kind="stable")]


def take_share(order: np.ndarray, share: float, turn: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Split into (the rest, an evenly spaced share). Successive turns take other rows while there are any."""
    count = min(max(1, round(share * len(order))), len(order) - 1)
    positions = (np.arange(count) * len(order) // count + turn) % len(order)
    return np.sort(np.delete(order, positions)), np.sort(order[positions])


def make_protocol(
    how: Evaluation,
    n_rows: int,
    classes: np.ndarray | None,
    folds: pd.Series | None,
    n_test_rows: int,
    noun: str = "row",
) -> EvaluationProtocol:
    """`folds` is the fold column, if any. The rows of a test file follow the `n_rows` training rows."""
    given = {"data.test_path": n_test_rows, "eval.fold_column": how.fold_column, "eval.holdout": how.holdout}
    chosen = [key for key, value in given.items() if value] + ["eval.folds=loo"] * (how.folds == "loo")
    if len(chosen) > 1:
        raise ZooError(f"{' and '.join(chosen)} each say which rows to score. Give one of them.")
    if how.repeats > 1 and chosen and not how.holdout:
        raise ZooError(f"eval.repeats draws new folds, but {chosen[0]} fixes them. Give one of the two.")

    rows = np.arange(n_rows)
    if n_test_rows:
        test = np.arange(n_rows, n_rows + n_test_rows)
        return EvaluationProtocol(f"a test file of {counted(n_test_rows, noun)}", [Split(rows, test)])
    if how.folds == 0:
        return EvaluationProtocol("not scored", [])
    if folds is not None:
        return _from_column(folds)
    if how.folds == "loo":
        if n_rows > MOST_LOO_ROWS:
            raise ZooError(f"Leave-one-out is for up to {MOST_LOO_ROWS:,} rows; use eval.folds=10 instead.")
        splits = [Split(np.delete(rows, row), rows[[row]], int(row)) for row in rows]
        return EvaluationProtocol("leave-one-out cross-validation", splits)

    rng = np.random.default_rng(how.seed)
    orders = [shuffled(n_rows, classes, rng) for _ in range(how.repeats)]
    stratified = "" if classes is None else "stratified "
    repeated = f", repeated {how.repeats} times" if how.repeats > 1 else ""
    if how.holdout:
        if how.holdout >= n_rows:
            raise ZooError(f"eval.holdout={how.holdout:g} would leave none of the {n_rows} rows to train on.")
        share = how.holdout if how.holdout < 1 else how.holdout / n_rows
        splits = [Split(*take_share(order, share), 0, repeat) for repeat, order in enumerate(orders)]
        return EvaluationProtocol(
            f"a {stratified}hold-out of {counted(len(splits[0].test), noun)}{repeated}", splits
        )
    k = int(how.folds)
    if k == 1:
        raise ZooError("eval.folds must be 2 or more. For a single split, set eval.holdout=0.2.")
    if k > n_rows:
        raise ZooError(f"eval.folds={k} needs {k} rows, but there are {n_rows}. Try eval.folds=loo.")
    splits = [
        Split(np.setdiff1d(rows, order[fold::k]), np.sort(order[fold::k]), fold, repeat)
        for repeat, order in enumerate(orders)
        for fold in range(k)
    ]
    return EvaluationProtocol(f"{stratified}{k}-fold cross-validation{repeated}", splits)


def ordered_protocol(how: Evaluation, groups: np.ndarray) -> EvaluationProtocol:
    """For rows in order within their sequences. Neighbours are alike, so a random split would flatter.

    Whole sequences are held out if there are enough; otherwise each fold scores a later stretch of them all.
    """
    names, groups = np.unique(groups, return_inverse=True)
    if len(names) >= (how.folds if isinstance(how.folds, int) and not how.holdout else 5):
        by_group = make_protocol(how, len(names), None, None, 0, "sequence")
        for split in by_group.splits:
            split.train, split.test = (
                np.flatnonzero(np.isin(groups, own)) for own in (split.train, split.test)
            )
        return EvaluationProtocol(
            f"{by_group.description}, with each sequence kept together", by_group.splits
        )
    if how.folds == "loo" or how.repeats > 1:
        raise ZooError(
            "These rows are scored in time order, which allows neither eval.folds=loo nor eval.repeats."
        )
    age = (np.arange(len(groups)) - np.searchsorted(groups, groups) + 0.5) / np.bincount(groups)[groups]
    share = how.holdout and (how.holdout if how.holdout < 1 else how.holdout / len(groups))
    edges = [1 - share, 1] if share else np.linspace(0.5, 1, how.folds + 1).tolist()
    splits = [
        Split(np.flatnonzero(age < start), np.flatnonzero((age >= start) & (age < end)), fold)
        for fold, (start, end) in enumerate(pairwise(edges))
    ]
    splits = [split for split in splits if len(split.test)]
    scored = counted(sum(len(split.test) for split in splits), "row")
    return EvaluationProtocol(
        f"the last {scored}, with {counted(len(splits), 'fit')} on the rows before them", splits
    )


def _from_column(folds: pd.Series) -> EvaluationProtocol:
    if folds.isna().any():
        raise ZooError(f"The fold column {folds.name!r} is blank in row {folds.index[folds.isna()][0]}.")
    if folds.nunique() < 2:
        raise ZooError(f"The fold column {folds.name!r} needs at least two different values.")
    keys = folds.str.casefold().to_numpy()
    names = dict(sorted(zip(keys, folds, strict=True), key=lambda pair: (len(pair[0]), pair[0])))
    description = f"{len(names)} folds from the column {folds.name!r}"
    if set(names) == {"train", "test"}:
        del names["train"]
        description = f"the {counted(int((keys == 'test').sum()), 'row')} marked as test"
    splits = [Split(np.flatnonzero(keys != key), np.flatnonzero(keys == key), names[key]) for key in names]
    return EvaluationProtocol(description, splits)


def fewer_labels(rows: np.ndarray, classes: np.ndarray | None, size: int | None, seed: int) -> np.ndarray:
    """`size` of the rows. Each class gets one, and then its share."""
    if not size or size >= len(rows):
        return rows
    order = np.random.default_rng(seed).permutation(len(rows))
    groups = pd.Series(0 if classes is None else classes[order], range(len(rows)))
    turn = groups.groupby(groups).cumcount() / groups.map(groups.value_counts())
    return np.sort(rows[order[np.argsort(turn.to_numpy(), kind="stable")[:size]]])
