import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import ZooWarning
from zoo.prepare import prepare
from zoo.settings import Data, Settings

CLEAN_SCORES = {}  # by the number of rows, since several cases spoil the same table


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
        (300, [(7, "a", 9999), (7, "y", 9999)]),
        (300, [(7, "a", 5555), (7, "y", 5555)]),
        (300, [(row, "y", 9999) for row in range(4)]),
    ],
)
def test_wild_cells_are_named_and_ruin_no_model(train, n_rows, cells):
    frame = linear_table(n_rows)
    if n_rows not in CLEAN_SCORES:
        CLEAN_SCORES[n_rows] = train(frame, "y", eval={"folds": 3}).scores["r2"]
    for row, column, value in cells:
        frame.loc[row, column] = value
    run = train(frame, "y", eval={"folds": 3})
    assert (
        run.scores["r2"] > CLEAN_SCORES[n_rows] - 5 * len(cells) / n_rows
    ).all()  # no more than those rows' share
    for row, column, _ in cells:
        assert any(f"{column!r}" in text and f"row {row}" in text for text in run.dataset.warnings)


@pytest.mark.usefixtures("quick_baselines")
def test_a_far_input_to_predict_is_held_at_a_limit_unless_it_is_kept(train, tmp_path):
    frame, new = linear_table(200), pd.DataFrame({"a": [9999, 500, 6, 3, np.nan], "b": 0, "c": 0})
    frame.loc[7, "a"] = 9999
    train(frame, "y").predictor.save(tmp_path / "model")
    with pytest.warns(ZooWarning) as caught:
        farthest, farther, far, near, missing = zoo.load(tmp_path / "model").predict(new)["prediction"]
    assert any("'9999.0' in row 0" in str(w.message) and "held" in str(w.message) for w in caught)
    assert farthest == pytest.approx(farther)
    assert farther > far > near > missing
    frame.loc[7, "a"] = 0
    kept = train(frame, "y", data={"wild_cells": "keep"})
    assert kept.predictor.transform(new)[0, 0] > 9000


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
@pytest.mark.parametrize("shift", [0, 1e4])
def test_a_frequent_sentinel_is_missing_in_training_predicting_and_onnx(train, tmp_path, shift):
    frame = linear_table(400).assign(a=lambda f: f["a"] * (1 + shift / 5) + shift)
    blank = train(frame.assign(a=frame["a"].mask(frame.index < 30)), "y", eval={"folds": 3})
    run = train(frame.assign(a=frame["a"].mask(frame.index < 30, -999)), "y", eval={"folds": 3})
    assert run.scores["r2"].to_numpy() == pytest.approx(blank.scores["r2"].to_numpy())
    assert any("30 such rows" in text for text in run.dataset.warnings)
    new = pd.DataFrame({"a": [-999, np.nan, 1e9, -1e9], "b": 0.0, "c": 0.0})
    predicted = run.predictor.predict(new)["prediction"].to_numpy()
    assert predicted[0] == pytest.approx(predicted[1])
    run.predictor.export(tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    assert session.run(None, {"numbers": new.to_numpy()})[0].ravel() == pytest.approx(predicted, abs=1e-3)


@pytest.mark.parametrize("claims", [[900, 1200, 1500, 2000], [1000] * 4])
@pytest.mark.usefixtures("quick_baselines")
def test_several_large_targets_are_trained_on(train, claims):
    frame = linear_table(400)
    frame.loc[:3, "y"] = claims
    assert train(frame, "y").dataset.n_train == 400


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
def test_new_rows_are_scored_whatever_their_target(train, tmp_path):
    new = linear_table(200, seed=1)
    new.loc[7, "y"] = 9999
    new.to_csv(tmp_path / "new.csv", index=False)
    run = train(linear_table(200), "y", data={"test_path": str(tmp_path / "new.csv")})
    rmse = np.sqrt(np.mean((run.predictor.predict(new)["prediction"] - new["y"]) ** 2))
    assert run.scores.loc["model", "rmse"] == pytest.approx(rmse)
    assert run.predictor.evaluate(new).scores.table["model"]["rmse"].value == pytest.approx(rmse)
    assert any("9999" in text for text in run.dataset.warnings)


@pytest.mark.usefixtures("quick_baselines")
def test_long_tails_sparse_columns_and_a_true_giant_are_not_wild(train):
    rng, frame = np.random.default_rng(0), linear_table(500)
    frame["income"], frame["claims"] = (
        rng.lognormal(0, 2, 500),
        rng.lognormal(5, 1.5, 500) * (frame["b"] > 1.5),
    )
    frame.loc[7, ["a", "y"]] = 400, 800
    assert train(frame, "y").dataset.warnings == []


@pytest.mark.usefixtures("quick_baselines")
def test_far_values_that_mark_a_class_are_kept(train):
    frame = linear_table(500).assign(y=lambda f: f["y"] > 4)
    frame.loc[frame.index[frame["y"]][:5], "c"] = 5000
    frame.loc[frame.index[~frame["y"]][0], "c"] = 7000
    assert train(frame, "y").dataset.warnings == []


@pytest.mark.usefixtures("quick_baselines")
def test_fine_tuning_widens_the_limits(train, tmp_path):
    frame = linear_table(200)
    train(frame, "y").predictor.save(tmp_path / "source")
    shifted = frame.assign(a=frame["a"] + 100)
    run = train(shifted, "y", source=str(tmp_path / "source"))
    assert run.predictor.transform(shifted)[:, 0].std() == pytest.approx(1, abs=0.01)


def test_columns_get_the_same_limits_together_as_one_at_a_time(monkeypatch):
    rng = np.random.default_rng(0)
    tails = [rng.standard_t(freedom, 200) for freedom in (0.5, 1, 2, 30)]
    frame = pd.DataFrame(np.column_stack([*tails, rng.lognormal(9, 1, 200), rng.random(200) < 0.02]))
    frame = frame.mask(rng.random(frame.shape) < [0, 0.6, 0.1, 0, 0.3, 0]).set_axis(list("abcdef"), axis=1)
    frame.loc[[3, 4], "e"], frame.loc[9, "d"], frame["y"] = -999, 5555, rng.normal(size=200)

    together = prepare(Settings(data=Data(target="y")), frame).schema.inputs
    assert (together[3].high < 10, together[4].sentinels, together[5].limits) == (True, [-999], None)
    monkeypatch.setattr("zoo.data.blocks.CELLS_AT_ONCE", 1)
    assert prepare(Settings(data=Data(target="y")), frame).schema.inputs == together
