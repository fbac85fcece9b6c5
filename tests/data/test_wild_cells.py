import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import ZooWarning


def linear_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    return frame.assign(y=frame @ [2, -1.5, 1] + rng.normal(0, 0.4, n_rows))


@pytest.mark.parametrize(
    ("n_rows", "cells"),
    [
        (300, [(7, "a", 9999)]),
        (60, [(7, "a", -9999)]),
        (600, [(7, "a", 9999), (9, "a", -999), (20, "a", 1e12), (30, "b", 60)]),
        (300, [(7, "y", 9999), (90, "y", -500)]),
    ],
)
def test_wild_cells_are_named_and_ruin_no_model(train, n_rows, cells):
    frame = linear_table(n_rows)
    clean = train(frame, "y", eval={"folds": 3}).scores["r2"]
    for row, column, value in cells:
        frame.loc[row, column] = value
    run = train(frame, "y", eval={"folds": 3})
    assert (run.scores["r2"] > clean - 5 * len(cells) / n_rows).all()  # no more than those rows' share
    for row, column, _ in cells:
        assert any(f"{column!r}" in text and f"row {row}" in text for text in run.dataset.warnings)


def test_a_wild_cell_to_predict_counts_as_missing_unless_it_is_kept(train, tmp_path):
    frame, new = linear_table(200), pd.DataFrame({"a": [9999, np.nan, 6, 3], "b": 0, "c": 0})
    train(frame, "y").predictor.save(tmp_path / "model")
    with pytest.warns(ZooWarning) as caught:
        wild, missing, far, near = zoo.load(tmp_path / "model").predict(new)["prediction"]
    assert any("'9999.0' in row 0" in str(w.message) and "as missing" in str(w.message) for w in caught)
    assert wild == pytest.approx(missing)
    assert far > near
    kept = train(frame, "y", data={"wild_cells": "keep"})
    assert kept.predictor.transform(new)[0, 0] > 9000


def test_long_tails_sparse_columns_and_a_true_giant_are_not_wild(train):
    rng, frame = np.random.default_rng(0), linear_table(500)
    frame["income"], frame["claims"] = (
        rng.lognormal(0, 2, 500),
        rng.lognormal(5, 1.5, 500) * (frame["b"] > 1.5),
    )
    frame.loc[7, ["a", "y"]] = 400, 800
    assert train(frame, "y").dataset.warnings == []


def test_far_values_that_mark_a_class_are_kept(train):
    frame = linear_table(500).assign(y=lambda f: f["y"] > 4)
    frame.loc[frame.index[frame["y"]][:6], "c"] = 5000
    assert train(frame, "y").dataset.warnings == []


def test_fine_tuning_widens_the_limits(train, tmp_path):
    frame = linear_table(200)
    train(frame, "y").predictor.save(tmp_path / "source")
    shifted = frame.assign(a=frame["a"] + 100)
    run = train(shifted, "y", source=str(tmp_path / "source"))
    assert run.predictor.transform(shifted)[:, 0].std() == pytest.approx(1, abs=0.01)
