"""Splitting the examples into those that train a model and those that score it, with no group in both."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from zoo.data.grouping import Grouping
from zoo.errors import ZooError, counted
from zoo.settings import Evaluation

MOST_LOO_ROWS = 2000
LATEST_FOR_NEW_SUBJECTS = 0.3  # the share of the rows that is scored, where both subjects and time matter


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
    obstacle: str = ""  # why there are no splits, if the settings asked for some


def group_order(grouping: Grouping, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Return the groups' numbers in random order, class by class, so that dealing them out stratifies them.

    A group counts under the rarest class that it holds, so that every part gets its share of that class.
    """
    order = rng.permutation(grouping.n_groups)
    if classes is None:
        return order
    classes = classes.astype(int)
    commonest_first = np.argsort(-np.bincount(classes)[classes], kind="stable")
    group_classes = pd.Series(classes[commonest_first]).groupby(grouping.numbers[commonest_first]).last()
    return order[np.argsort(group_classes.to_numpy()[order], kind="stable")]


def hold_out(grouping: Grouping, order: np.ndarray, share: float, turn: int = 0) -> Split:
    """Hold out about `share` of the examples: whole groups from `group_order`, or one stretch of time.

    Neither side is empty. Each further `turn` holds out others, as long as there are any: in time, the first
    turn takes the latest stretch and the next the one before it.
    """
    examples = np.arange(len(grouping))
    if grouping.method == "time" or grouping.n_groups == 1:  # one group's rows can only be taken in order
        progress = (examples + 0.5) / len(examples) if grouping.times is None else grouping.progress()
        n_stretches = max(1, int(1 / share + 1e-9))
        end = 1 - share * (turn % n_stretches)
        is_held = (end - share <= progress) & (progress < end)
        if is_held.all() or not is_held.any():  # too few different times
            is_held = examples >= len(examples) - _count(share, len(examples))
        return Split(examples[~is_held], examples[is_held])
    count = _count(share, len(order))
    return _without(grouping, order[(np.arange(count) * len(order) // count + turn) % len(order)])


def _without(grouping: Grouping, groups: np.ndarray, fold: int = 0, repeat: int = 0) -> Split:
    held = grouping.members_of(groups)
    return Split(np.delete(np.arange(len(grouping)), held), held, fold, repeat)


def inner_folds(grouping: Grouping, classes: np.ndarray | None, count: int = 5) -> list[Split]:
    """Return seeded folds of a training set, for a choice that is made on training rows alone."""
    order = group_order(grouping, classes, np.random.default_rng(0))
    return [hold_out(grouping, order, 1 / count, turn) for turn in range(count)]


def make_protocol(
    evaluation: Evaluation,
    grouping: Grouping,
    classes: np.ndarray | None,
    folds: pd.Series | None = None,
    n_test_rows: int = 0,
    noun: str = "row",
) -> EvaluationProtocol:
    """Return the splits that the `eval` settings ask for.

    Args:
        evaluation: The `eval` settings.
        grouping: Of the training rows. A test file's are not among them.
        classes: Each row's class index, by which splits are stratified; None for regression.
        folds: The column that gives each row's fold, if the user named one.
        n_test_rows: The number of rows in the test file, or 0. Their positions follow the training rows'.
        noun: What the description calls a row, such as "image".
    """
    _refuse_clashes(evaluation, n_test_rows)
    if n_test_rows:
        split = Split(np.arange(len(grouping)), len(grouping) + np.arange(n_test_rows))
        return EvaluationProtocol(f"a test file of {counted(n_test_rows, noun)}", [split])
    if evaluation.folds == 0:
        return EvaluationProtocol("not scored", [])
    if folds is not None:
        return _from_column(folds)
    if evaluation.folds == 1 and not evaluation.holdout:
        raise ZooError("eval.folds must be 2 or more. For a single split, set eval.holdout=0.2.")
    if evaluation.holdout and evaluation.holdout >= len(grouping):
        raise ZooError(
            f"eval.holdout={evaluation.holdout:g} would leave none of the {len(grouping)} rows to train on."
        )
    if grouping.method == "time":
        protocol = _forward_in_time(evaluation, grouping, noun)
    else:
        protocol = _by_group(evaluation, grouping, classes, noun)
    if grouping.method == "random":
        if any(len(split.train) < 2 for split in protocol.splits):
            raise ZooError("Scoring this way leaves fewer than two rows to train on. Hold out fewer rows.")
        return protocol
    protocol.splits = [split for split in protocol.splits if len(split.train) >= 2 and len(split.test)]
    if not protocol.splits:
        too_few = "different times" if grouping.method == "time" else f"groups of {noun}s"
        return EvaluationProtocol("not scored", [], f"there are too few {too_few} to hold any out")
    return protocol


def _refuse_clashes(evaluation: Evaluation, n_test_rows: int) -> None:
    given = {
        "data.test_path": n_test_rows,
        "eval.fold_column": evaluation.fold_column,
        "eval.holdout": evaluation.holdout,
        "eval.folds=loo": evaluation.folds == "loo",
    }
    chosen = [key for key, value in given.items() if value]
    if len(chosen) > 1:
        raise ZooError(f"{' and '.join(chosen)} each say which rows to score. Give one of them.")
    if evaluation.repeats > 1 and chosen and not evaluation.holdout:
        raise ZooError(f"eval.repeats draws new folds, but {chosen[0]} fixes them. Give one of the two.")


def _by_group(
    evaluation: Evaluation, grouping: Grouping, classes: np.ndarray | None, noun: str
) -> EvaluationProtocol:
    """Deal the groups out at random. Where each example is a group of its own, those are ordinary folds."""
    rows, n_groups = np.arange(len(grouping)), grouping.n_groups
    rng = np.random.default_rng(evaluation.seed)
    orders = [group_order(grouping, classes, rng) for _ in range(evaluation.repeats)]
    stratified = "" if classes is None else "stratified "

    if n_groups == 1:
        return EvaluationProtocol("not scored", [])
    if evaluation.folds == "loo":
        if n_groups > MOST_LOO_ROWS:
            raise ZooError(f"Leave-one-out is for up to {MOST_LOO_ROWS:,} rows; use eval.folds=10 instead.")
        splits = [_without(grouping, np.array([group]), group) for group in range(n_groups)]
        description = "leave-one-out cross-validation"
    elif evaluation.holdout:
        share = _held_share(evaluation.holdout, len(rows))
        splits = [replace(hold_out(grouping, order, share), repeat=i) for i, order in enumerate(orders)]
        description = f"a {stratified}hold-out of {counted(len(splits[0].test), noun)}"
    else:
        if evaluation.folds > len(rows):
            raise ZooError(
                f"eval.folds={evaluation.folds} needs {evaluation.folds} rows, but there are {len(rows)}. "
                "Try eval.folds=loo."
            )
        k = min(int(evaluation.folds), n_groups)
        splits = [
            _without(grouping, order[fold::k], fold, i) for i, order in enumerate(orders) for fold in range(k)
        ]
        description = f"{stratified}{k}-fold cross-validation"
    if grouping.method == "group":
        description += " by group"
    if grouping.times is not None:
        is_late = grouping.progress() >= 1 - LATEST_FOR_NEW_SUBJECTS
        splits = [
            replace(split, train=split.train[~is_late[split.train]], test=split.test[is_late[split.test]])
            for split in splits
        ]
        description += f", of the last {counted(int(is_late.sum()), noun)}"
    if evaluation.repeats > 1:
        description += f", repeated {evaluation.repeats} times"
    return EvaluationProtocol(description, splits)


def _forward_in_time(evaluation: Evaluation, grouping: Grouping, noun: str) -> EvaluationProtocol:
    """Cut the later half into a stretch for each fold, which is scored after training on all before it."""
    if evaluation.folds == "loo" or evaluation.repeats > 1:
        raise ZooError(
            "These rows are scored in time order, which allows neither eval.folds=loo nor eval.repeats. "
            "If their order does not matter, set eval.split=random."
        )
    if evaluation.holdout:
        edges = [1 - _held_share(evaluation.holdout, len(grouping)), 1]
    else:
        edges = np.linspace(0.5, 1, evaluation.folds + 1).tolist()
    progress, splits = grouping.progress(), []
    for fold, (start, end) in enumerate(pairwise(edges)):
        test = np.flatnonzero((start <= progress) & (progress < end))
        is_copy = np.isin(grouping.groups, grouping.groups[test])
        if len(test):
            splits.append(Split(np.flatnonzero((progress < start) & ~is_copy), test, fold))
    scored = counted(sum(len(split.test) for split in splits), noun)
    return EvaluationProtocol(
        f"the last {scored}, with {counted(len(splits), 'fit')} on the {noun}s before them", splits
    )


def _held_share(holdout: float, n_rows: int) -> float:
    """`eval.holdout` is a share or, from 1, a number of rows."""
    return holdout if holdout < 1 else holdout / n_rows


def _count(share: float, total: int) -> int:
    """Round a share of the total so that at least one is taken and one is left."""
    return min(max(1, round(share * total)), total - 1)


def _from_column(folds: pd.Series) -> EvaluationProtocol:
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
