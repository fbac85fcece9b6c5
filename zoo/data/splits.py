"""Splitting the rows into those that train a model and those that score it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from zoo.errors import ZooError, counted
from zoo.settings import Evaluation

MOST_LOO_ROWS = 2000


@dataclass
class Split:
    """The rows that train one model, and the rows on which it is scored."""

    train: np.ndarray  # positions of rows
    test: np.ndarray
    fold: int | str = 0
    repeat: int = 0


@dataclass
class EvaluationProtocol:
    """All the splits of a run, with a phrase that describes them, such as "5-fold cross-validation"."""

    description: str
    splits: list[Split]


def shuffled(n_rows: int, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Return the rows' positions in random order, grouped by class if there are `classes`.

    Dealing the positions out in turn then gives stratified parts.
    """
    order = rng.permutation(n_rows)
    return order if classes is None else order[np.argsort(classes[order], kind="stable")]


def take_share(order: np.ndarray, share: float, turn: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Split the rows in `order` into the rest and an evenly spaced `share`, and return both, sorted.

    Neither part is empty. Each further `turn` takes other rows for the share, as long as there are any.
    """
    count = min(max(1, round(share * len(order))), len(order) - 1)
    positions = (np.arange(count) * len(order) // count + turn) % len(order)
    return np.sort(np.delete(order, positions)), np.sort(order[positions])


def make_protocol(
    evaluation: Evaluation,
    n_rows: int,
    classes: np.ndarray | None,
    folds: pd.Series | None,
    n_test_rows: int,
    noun: str = "row",
) -> EvaluationProtocol:
    """Return the splits that the `eval` settings ask for, for rows that are independent of each other.

    Args:
        evaluation: The `eval` settings.
        n_rows: The number of rows, not counting those of a test file.
        classes: Each row's class index, (n_rows,), by which splits are stratified; None for regression.
        folds: The column that gives each row's fold, if the user named one.
        n_test_rows: The number of rows in the test file, or 0. Their positions follow the first `n_rows`.
        noun: What the description calls a row, such as "image".
    """
    given = {
        "data.test_path": n_test_rows,
        "eval.fold_column": evaluation.fold_column,
        "eval.holdout": evaluation.holdout,
    }
    chosen = [key for key, value in given.items() if value]
    if evaluation.folds == "loo":
        chosen.append("eval.folds=loo")
    if len(chosen) > 1:
        raise ZooError(f"{' and '.join(chosen)} each say which rows to score. Give one of them.")
    if evaluation.repeats > 1 and chosen and not evaluation.holdout:
        raise ZooError(f"eval.repeats draws new folds, but {chosen[0]} fixes them. Give one of the two.")

    rows = np.arange(n_rows)
    if n_test_rows:
        test = np.arange(n_rows, n_rows + n_test_rows)
        return EvaluationProtocol(f"a test file of {counted(n_test_rows, noun)}", [Split(rows, test)])
    if evaluation.folds == 0:
        return EvaluationProtocol("not scored", [])
    if folds is not None:
        return _protocol_from_column(folds)
    if evaluation.folds == "loo":
        if n_rows > MOST_LOO_ROWS:
            raise ZooError(f"Leave-one-out is for up to {MOST_LOO_ROWS:,} rows; use eval.folds=10 instead.")
        splits = [Split(np.delete(rows, row), rows[[row]], int(row)) for row in rows]
        return EvaluationProtocol("leave-one-out cross-validation", splits)

    rng = np.random.default_rng(evaluation.seed)
    orders = [shuffled(n_rows, classes, rng) for _ in range(evaluation.repeats)]
    stratified = "" if classes is None else "stratified "
    repeated = f", repeated {evaluation.repeats} times" if evaluation.repeats > 1 else ""
    if evaluation.holdout:
        if evaluation.holdout >= n_rows:
            raise ZooError(
                f"eval.holdout={evaluation.holdout:g} would leave none of the {n_rows} rows to train on."
            )
        share = evaluation.holdout if evaluation.holdout < 1 else evaluation.holdout / n_rows
        splits = [Split(*take_share(order, share), 0, repeat) for repeat, order in enumerate(orders)]
        return EvaluationProtocol(
            f"a {stratified}hold-out of {counted(len(splits[0].test), noun)}{repeated}", splits
        )
    k = int(evaluation.folds)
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


def ordered_protocol(evaluation: Evaluation, groups: np.ndarray) -> EvaluationProtocol:
    """Return splits for rows that lie in order, one sequence after another.

    `groups` (rows,) gives each row's sequence. Neighbouring rows are alike, so a random split would flatter
    the model. Whole sequences are held out if there are enough of them; otherwise each fold scores a later
    stretch of every sequence.
    """
    names, groups = np.unique(groups, return_inverse=True)
    fewest_sequences = evaluation.folds if isinstance(evaluation.folds, int) and not evaluation.holdout else 5
    if len(names) >= fewest_sequences:
        by_sequence = make_protocol(evaluation, len(names), None, None, 0, "sequence")
        for split in by_sequence.splits:
            split.train = np.flatnonzero(np.isin(groups, split.train))
            split.test = np.flatnonzero(np.isin(groups, split.test))
        return EvaluationProtocol(
            f"{by_sequence.description}, with each sequence kept together", by_sequence.splits
        )
    if evaluation.folds == "loo" or evaluation.repeats > 1:
        raise ZooError(
            "These rows are scored in time order, which allows neither eval.folds=loo nor eval.repeats."
        )
    step_in_sequence = np.arange(len(groups)) - np.searchsorted(groups, groups)
    progress = (step_in_sequence + 0.5) / np.bincount(groups)[groups]  # from 0 to 1 along each sequence
    share = evaluation.holdout and (
        evaluation.holdout if evaluation.holdout < 1 else evaluation.holdout / len(groups)
    )
    edges = [1 - share, 1] if share else np.linspace(0.5, 1, evaluation.folds + 1).tolist()
    splits = [
        Split(np.flatnonzero(progress < start), np.flatnonzero((progress >= start) & (progress < end)), fold)
        for fold, (start, end) in enumerate(pairwise(edges))
    ]
    splits = [split for split in splits if len(split.test)]
    scored = counted(sum(len(split.test) for split in splits), "row")
    return EvaluationProtocol(
        f"the last {scored}, with {counted(len(splits), 'fit')} on the rows before them", splits
    )


def _protocol_from_column(folds: pd.Series) -> EvaluationProtocol:
    """Return a split for each value of the fold column, or only one if its values are "train" and "test"."""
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


def subsample_rows(rows: np.ndarray, classes: np.ndarray | None, size: int | None, seed: int) -> np.ndarray:
    """Return a random subset of `size` of the `rows`, or all of them if there is no `size`.

    Each class gets one row first, and then rows in proportion to how common it is.
    """
    if not size or size >= len(rows):
        return rows
    order = np.random.default_rng(seed).permutation(len(rows))
    shuffled_classes = pd.Series(0 if classes is None else classes[order], range(len(rows)))
    # A row's rank within its class, as a share of the class. The first of each class has 0.
    relative_rank = shuffled_classes.groupby(shuffled_classes).cumcount() / shuffled_classes.map(
        shuffled_classes.value_counts()
    )
    return np.sort(rows[order[np.argsort(relative_rank.to_numpy(), kind="stable")[:size]]])
