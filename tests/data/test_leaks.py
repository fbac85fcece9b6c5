import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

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
