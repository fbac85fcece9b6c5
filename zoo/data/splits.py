"""Which rows train and which are scored."""

from dataclasses import dataclass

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
class Protocol:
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
    how: Evaluation, n_rows: int, classes: np.ndarray | None, folds: pd.Series | None, n_test_rows: int
) -> Protocol:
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
        return Protocol(f"a test file of {counted(n_test_rows, 'row')}", [Split(rows, test)])
    if how.folds == 0:
        return Protocol("not scored", [])
    if folds is not None:
        return _from_column(folds)
    if how.folds == "loo":
        if n_rows > MOST_LOO_ROWS:
            raise ZooError(f"Leave-one-out is for up to {MOST_LOO_ROWS:,} rows; use eval.folds=10 instead.")
        splits = [Split(np.delete(rows, row), rows[[row]], int(row)) for row in rows]
        return Protocol("leave-one-out cross-validation", splits)

    rng = np.random.default_rng(how.seed)
    orders = [shuffled(n_rows, classes, rng) for _ in range(how.repeats)]
    stratified = "" if classes is None else "stratified "
    repeated = f", repeated {how.repeats} times" if how.repeats > 1 else ""
    if how.holdout:
        splits = [Split(*take_share(order, how.holdout), 0, repeat) for repeat, order in enumerate(orders)]
        return Protocol(f"a {stratified}hold-out of {counted(len(splits[0].test), 'row')}{repeated}", splits)
    k = int(how.folds)
    if k > n_rows:
        raise ZooError(f"eval.folds={k} needs {k} rows, but there are {n_rows}. Try eval.folds=loo.")
    splits = [
        Split(np.setdiff1d(rows, order[fold::k]), np.sort(order[fold::k]), fold, repeat)
        for repeat, order in enumerate(orders)
        for fold in range(k)
    ]
    return Protocol(f"{stratified}{k}-fold cross-validation{repeated}", splits)


def _from_column(folds: pd.Series) -> Protocol:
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
    return Protocol(description, splits)
