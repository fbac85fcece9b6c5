import numpy as np
import pandas as pd
import pytest

from zoo.data.splits import make_protocol, take_share
from zoo.errors import ZooError
from zoo.settings import Evaluation


def splits(n, classes=None, column=None, n_test=0, **how):
    return make_protocol(Evaluation(**how), n, classes, column, n_test).splits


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
    held = [take_share(np.arange(50), 0.2, turn)[1] for turn in range(5)]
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
