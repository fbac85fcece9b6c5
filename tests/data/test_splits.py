import numpy as np
import pandas as pd
import pytest

from zoo.data.grouping import Grouping, linked
from zoo.data.splits import hold_out, make_protocol
from zoo.errors import ZooError
from zoo.settings import Evaluation


def splits(n, classes=None, column=None, n_test=0, **how):
    return make_protocol(Evaluation(**how), Grouping.independent(n), classes, column, n_test).splits


@pytest.mark.parametrize("seed", range(10))
def test_folds_partition_the_rows_and_balance_the_classes(seed):
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(10, 200)), int(rng.integers(2, 10))
    classes = rng.choice(3, n, p=[0.05, 0.25, 0.7])
    folds = splits(n, classes, folds=k, seed=seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n))
    assert all(sorted([*fold.train, *fold.test]) == list(range(n)) for fold in folds)
    assert np.ptp([np.bincount(classes[fold.test], minlength=3) for fold in folds], axis=0).max() <= 1


def test_repeats_draw_new_folds():
    folds = splits(30, folds=3, repeats=2)
    assert [fold.repeat for fold in folds] == [0, 0, 0, 1, 1, 1]
    assert len({tuple(fold.test) for fold in folds}) == 6


def test_leave_one_out_and_hold_out():
    assert [fold.test.tolist() for fold in splits(4, folds="loo")] == [[0], [1], [2], [3]]
    classes = np.repeat([0, 1], [80, 20])
    (split,) = splits(100, classes, holdout=0.25)
    assert np.bincount(classes[split.test]).tolist() == [20, 5]


def test_a_fold_column():
    folds = splits(4, column=pd.Series(["10", "2", "10", "2"]), fold_column="f")
    assert [(fold.fold, fold.test.tolist()) for fold in folds] == [("2", [1, 3]), ("10", [0, 2])]
    (split,) = splits(3, column=pd.Series(["Train", "test", "train"]), fold_column="f")
    assert (split.train.tolist(), split.test.tolist()) == ([0, 2], [1])


def test_five_members_stop_on_five_different_fifths():
    held = [hold_out(Grouping.independent(50), np.arange(50), 0.2, turn).test for turn in range(5)]
    assert sorted(np.concatenate(held)) == list(range(50))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 30}, "needs 30 rows"),
        ({"holdout": 0.2, "n_test": 5}, "Give one"),
        ({"folds": "loo", "repeats": 2}, "fixes them"),
    ],
)
def test_impossible_protocols(how, message):
    with pytest.raises(ZooError, match=message):
        splits(20, **how)


@pytest.mark.parametrize("evaluation", [{}, {"folds": "loo"}, {"holdout": 0.3, "repeats": 2}])
@pytest.mark.parametrize("seed", range(5))
def test_no_group_is_on_both_sides(seed, evaluation):
    rng = np.random.default_rng(seed)
    groups = rng.integers(rng.integers(3, 30), size=120)
    protocol = make_protocol(Evaluation(**evaluation), Grouping(groups), rng.integers(2, size=120))
    assert "by group" in protocol.description
    for split in protocol.splits:
        assert sorted([*split.train, *split.test]) == list(range(120))
        assert not set(groups[split.train]) & set(groups[split.test])


@pytest.mark.parametrize("has_subjects", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_scored_rows_come_after_those_that_train(seed, has_subjects):
    rng = np.random.default_rng(seed)
    grouping = Grouping(rng.integers(150, size=200), rng.integers(40, size=200).astype(float), has_subjects)
    protocol = make_protocol(Evaluation(), grouping, None)
    assert len(protocol.splits) == 5
    for split in protocol.splits:
        assert grouping.times[split.train].max() < grouping.times[split.test].min()
        assert not set(grouping.groups[split.train]) & set(grouping.groups[split.test])


def test_examples_that_share_any_key_share_a_group():
    groups = linked(np.array([0, 0, 1, 2, 3]), np.array([5, 6, 6, 7, 8]))
    assert pd.factorize(groups)[0].tolist() == [0, 0, 0, 1, 2]
