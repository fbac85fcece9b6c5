from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from zoo.data.leaks import _n_runs, _shares_by_level, _squared_correlations
from zoo.prepare import prepare
from zoo.settings import Data, Settings

RNG = np.random.default_rng(0)
N = 300
BASE = pd.DataFrame(RNG.uniform(10, 90, (N, 12)).round(1), columns=list("abcdefghijkl"))
COIN, NOISE = RNG.random(N) < 0.3, RNG.normal(size=N)


def leaks(frame, target="y"):
    return [leak.inputs for leak in prepare(Settings(data=Data(target=target)), frame).leaks]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"y": BASE.a + BASE.b}, ["ab"]),
        ({"y": (BASE.a + BASE.b - BASE.c + BASE.k).round()}, ["abck"]),
        ({"y": (BASE.a + BASE.b).mask(BASE.c > 88, 20)}, ["ab"]),
        ({"y": 0.3 * BASE.a + 0.7 * BASE.b}, ["ab"]),
        ({"y": BASE.a * BASE.b}, ["ab"]),
        ({"y": BASE.a * BASE.b + 9 * BASE.c}, ["abc"]),
        ({"y": BASE.a * BASE.b - BASE.c * BASE.d}, ["abcd"]),
        ({"y": BASE.a / BASE.b**2}, ["ab"]),
        ({"y": NOISE + BASE.c / 10, "a": 99 * BASE.b + NOISE + BASE.c / 10, "b": 99 * BASE.b}, ["ab"]),
        ({"y": BASE.a + BASE.b, "d": BASE.a + BASE.b - BASE.c}, ["ab", "cd"]),
        ({"y": BASE.a + BASE.b > 100}, ["ab"]),
        ({"y": COIN, "a": BASE.a.where(COIN)}, ["a"]),
        ({"y": COIN, "a": BASE.a.where(COIN & (BASE.c < 80))}, ["a"]),
        ({"y": COIN, "a": BASE.a.where(COIN & (NOISE > 0)), "b": BASE.b.where(COIN & (NOISE < 0))}, ["ab"]),
        ({"y": COIN * np.exp(2 * NOISE), "a": BASE.a.where(COIN)}, ["a"]),
    ],
)
def test_the_inputs_that_give_the_target_away_are_named(columns, expected):
    assert sorted(leaks(BASE.assign(**columns))) == [tuple(names) for names in expected]


@pytest.mark.parametrize(
    "columns",
    [
        {"y": 2 * BASE.a - BASE.b + NOISE},
        {"y": BASE.a + BASE.b + 3 * NOISE},
        {"y": BASE.a * BASE.b + 9 * BASE.c + 150 * NOISE},
        {"y": np.exp(BASE.a / 10 + 0.2 * NOISE)},
        {"y": BASE.a + BASE.b + 5 * NOISE > 100},
        {"y": COIN, "a": BASE.a.where(~COIN | (NOISE > 0))},
    ],
)
def test_strong_predictors_are_no_leak(columns):
    assert leaks(BASE.assign(**columns)) == []


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_easy_classic_tables_have_no_leak(load):
    assert leaks(load(as_frame=True).frame, "target") == []


def test_the_verdict_gives_the_score_without_the_leak(train):
    frame = BASE[["a", "b", "c"]].assign(c=BASE.a + 20 * NOISE, y=BASE.a + BASE.b)
    run = train(frame, "y", eval={"folds": 3})
    dropped = train(frame, "y", eval={"folds": 3}, data={"drop": ["a", "b"]})
    refit = run.assessment.summary()["without_leaks"]
    assert refit["r2"]["value"] == pytest.approx(dropped.scores.loc["model", "r2"], abs=0.04)
    assert "'a' and 'b' give the target 'y' away" in run.verdict
    assert f"RMSE is {refit['rmse']['value']:.3g}" in run.verdict
    assert "away" not in dropped.verdict


def test_a_sum_is_found_among_more_columns_than_rows():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(100, 150))).add_prefix("x")
    assert leaks(frame.assign(y=frame.x7 - frame.x120)) == [("x7", "x120")]


def test_statistics_of_many_columns_at_once_are_those_of_each_column():
    rng = np.random.default_rng(2)
    x = pd.DataFrame(rng.normal(size=(60, 8))).mask(rng.random((60, 8)) < 0.2)
    levels, y, classes = rng.integers(0, range(2, 10), (60, 8)), rng.normal(size=60), rng.integers(3, size=60)

    beside = np.where(x.isna(), np.nan, y[:, None])
    assert _squared_correlations(x.to_numpy(), beside) == pytest.approx(x.corrwith(pd.Series(y)) ** 2)
    runs = [len(list(groupby(classes[x[name].dropna().sort_values().index]))) for name in x]
    assert _n_runs(x.to_numpy(), classes).tolist() == runs
    shares = [pd.Series(y).groupby(column).transform("mean").var() / y.var(ddof=1) for column in levels.T]
    assert _shares_by_level(levels, y, is_classes=False) == pytest.approx(shares)
    wrong = np.array([60 - pd.crosstab(column, classes).max(axis=1).sum() for column in levels.T])
    shares = 1 - wrong / (60 - np.bincount(classes).max())
    assert _shares_by_level(levels, classes, is_classes=True) == pytest.approx(shares)


def test_the_leaks_do_not_depend_on_how_many_columns_are_checked_at_once(monkeypatch):
    frame = BASE.assign(y=COIN, c=BASE.c.where(COIN), k=COIN + BASE.k / 100, m=np.where(COIN, "u", "v"))
    assert leaks(frame) == [("k",), ("m",), ("c",)]
    monkeypatch.setattr("zoo.data.blocks.CELLS_AT_ONCE", 1)
    assert leaks(frame) == [("k",), ("m",), ("c",)]
