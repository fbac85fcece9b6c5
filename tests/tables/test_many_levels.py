import numpy as np
import pandas as pd
import pytest

from zoo.prepare import prepare
from zoo.settings import Data, Settings, Stage

HOLD_OUT = {"holdout": 0.25}


def sales(n_levels=600, n_rows=2400, column="zip"):
    """Make rows whose `y` is mostly their level's effect."""
    rng = np.random.default_rng(0)
    levels, x = rng.integers(n_levels, size=n_rows), rng.normal(size=n_rows)
    y = 3 * rng.normal(size=n_levels)[levels] + x + 0.5 * rng.normal(size=n_rows)
    return pd.DataFrame({"x": x, column: [f"Z{level}" for level in levels], "y": y})


def test_the_model_and_the_baselines_keep_the_signal_and_new_levels_are_scored_too(train):
    assessment = train(sales(), "y", eval=HOLD_OUT).assessment
    assert all(assessment.scores.table[name]["r2"].value > 0.85 for name in ("model", "linear", "boosting"))
    (levels,) = assessment.summary()["levels"]
    assert levels["known"]["r2"] > 0.9
    assert levels["new"]["r2"] == pytest.approx(1 / 10.25, abs=0.07)  # what x explains
    assert levels["known_share"] == pytest.approx(1 - np.exp(-3), abs=0.03)
    assert assessment.remarks[0].startswith("'zip' is taken as a category.")


def test_each_of_several_targets_has_its_own_effects(train):
    frame = sales()
    frame["z"] = 1000 * (frame["zip"].str[1:].astype(int) % 7)
    scores = train(frame, ["y", "z"], eval=HOLD_OUT).assessment.scores.table["model"]
    assert min(scores["r2_y"].value, scores["r2_z"].value) > 0.85


@pytest.mark.parametrize(("n_classes", "most_scores"), [(2, 200), (8, 200), (8, 5)])
def test_classes_follow_the_levels(train, monkeypatch, n_classes, most_scores):
    monkeypatch.setattr("zoo.tables.many_levels.MOST_SCORES", most_scores)
    frame = sales()
    frame["y"] = "c" + (frame["zip"].str[1:].astype(int) % n_classes).astype(str)
    frame.loc[::10, "y"] = "c0"
    scores = train(frame, "y", eval=HOLD_OUT).assessment.scores.table
    assert min(scores[name]["accuracy"].value for name in ("model", "linear")) > 0.75


def test_levels_that_are_noise_do_no_harm(train):
    frame = sales()
    frame["y"] = frame["x"] + np.random.default_rng(1).normal(size=len(frame))
    scores, without = (
        train(f, "y", eval=HOLD_OUT).assessment.scores.table for f in (frame, frame[["x", "y"]])
    )
    for name in ("model", "linear"):
        assert scores[name]["rmse"].value == pytest.approx(without[name]["rmse"].value, rel=0.015)


def test_a_guessed_subject_is_also_scored_as_though_it_were_known(train):
    assessment = train(sales(column="seller_id"), "y", eval=HOLD_OUT).assessment
    (levels,) = assessment.level_scores
    assert (levels.taken_as, levels.new["r2"]) == ("subject", assessment.scores.table["model"]["r2"].value)
    assert levels.new["r2"] < 0.2
    assert levels.known["r2"] == pytest.approx(0.94, abs=0.04)
    assert "data.categorical=seller_id" in assessment.remarks[0]


def test_labels_that_are_withheld_have_no_part_in_the_effects(train):
    model = {"name": "dbn", "hidden_sizes": [4]}
    stages = {"pretrain": Stage(layerwise=True, epochs=1), "train": Stage(epochs=1)}
    run = train(sales(), "y", data={"train_size": 300}, model=model, stages=stages)
    assert run.predictor.model.inputs.effects.columns[0].counts.sum() == 300


@pytest.mark.parametrize(
    ("name", "kind"), [("zip", "category"), ("area_code", "category"), ("area", "number")]
)
def test_many_whole_numbers_are_levels_if_their_name_says_so(name, kind):
    frame = sales(n_rows=700, column=name)
    frame[name] = 10_000 + 7 * frame[name].str[1:].astype(int)
    settings = Settings(data=Data(target="y"), model={"name": "linear"})
    settings.eval.split = "random"
    assert prepare(settings, frame).schema.inputs[1].kind == kind
