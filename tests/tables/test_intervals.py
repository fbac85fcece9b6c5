"""Prediction intervals as a user meets them."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import zoo as library
from zoo.errors import ZooError, ZooWarning
from zoo.estimators import ZooRegressor

LINE = {"model": "polynomial", "model.degree": 1}
UNSCORED = {"eval.folds": 0}
QUICK = {"model": "mlp", "model.hidden_sizes": [8], "stages.train.epochs": 8, "members": 3}


def fan(n_rows, seed=0):
    """The noise grows with `b`."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0, 4, (2, n_rows))
    return pd.DataFrame({"a": a, "b": b, "y": a - 2 + rng.normal(0, 0.2 + b / 2)})


def is_inside(answers, observed, suffix=""):
    return observed.between(answers[f"low{suffix}"], answers[f"high{suffix}"])


@pytest.mark.parametrize(
    "model", [QUICK, LINE, {"model": "knn"}, {"model": "linear", "stages.train.epochs": 8}]
)
def test_every_way_of_leaving_rows_out_covers_new_rows(model):
    run = library.train(fan(1000), target="y", settings=model | UNSCORED | {"eval.coverage": 0.8})
    answers = run.predictor.predict(new := fan(3000, seed=1))
    assert list(answers) == ["prediction", "low", "high"] and run.predictor.coverage == 0.8
    assert is_inside(answers, answers["prediction"]).all()
    assert is_inside(answers, new["y"]).mean() == pytest.approx(0.8, abs=0.05)
    assert is_inside(answers, new["y"])[new["b"] > 3].mean() > 0.7


def test_the_commands_give_the_ends_and_their_measured_coverage(zoo):
    fan(300).to_csv("old.csv", index=False)
    fan(200, seed=1).to_csv("new.csv", index=False)
    trained = zoo(
        "train", "data.path=old.csv", "data.target=y", "model=polynomial", "eval.folds=2", "out=run"
    )
    evaluated = zoo("evaluate", "run", "new.csv", "-o", "scores")
    for folder, result in ((Path("run"), trained), (Path("scores"), evaluated)):
        rows = pd.read_csv(folder / "predictions.csv")
        share, width = is_inside(rows, rows["observed"]).mean(), (rows["high"] - rows["low"]).mean()
        expected = {"nominal_coverage": 0.95, "measured_coverage": share, "mean_width": width}
        assert json.loads((folder / "metrics.json").read_text())["intervals"] == pytest.approx(expected)
        for text in (result.out, (folder / "report.html").read_text("utf-8")):
            assert f"The 95% prediction intervals held {share:.1%}" in " ".join(text.split())
    assert zoo("predict", "run", "new.csv", "-o", "out.csv").code == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv").iloc[:, -3:], rows.iloc[:, -3:])


@pytest.mark.usefixtures("quick_baselines")
def test_several_targets_are_saved_and_exported_with_their_intervals(zoo, homes):
    frame = homes[["area", "age", "price"]].assign(rooms=fan(120)["y"].abs() * homes["area"])
    run = library.train(frame, target=["price", "rooms"], settings=LINE | UNSCORED | {"data.log": ["rooms"]})
    run.predictor.save("model")
    answers = library.load("model").predict(frame)
    assert list(answers) == [
        f"{x}_{name}" for name in ("price", "rooms") for x in ("prediction", "low", "high")
    ]
    pd.testing.assert_frame_equal(answers, run.predictor.predict(frame), check_exact=True)
    assert run.predictor.graph().output_names == ["prediction"]
    assert zoo("export", "model", "--intervals").code == 0
    session = onnxruntime.InferenceSession("model.onnx")
    outputs = session.run(["prediction", "low", "high"], {"numbers": frame[["area", "age"]].to_numpy()})
    np.testing.assert_allclose(np.stack(outputs, -1).reshape(120, 6), answers, rtol=1e-6)


def test_a_folds_intervals_owe_nothing_to_its_scored_rows():
    frame, settings = fan(200).assign(fold=np.arange(200) % 2), LINE | {"eval.fold_column": "fold"}
    changed = frame.assign(y=frame["y"] * (1 + frame["fold"]))
    before, after = (
        library.train(rows, target="y", settings=settings).assessment.held_out.frame()[["low", "high"]]
        for rows in (frame, changed)
    )
    assert before[1::2].equals(after[1::2]) and not before[::2].equals(after[::2])


def test_subjects_are_left_out_whole():
    def visits(seed):
        subjects = fan(150, seed).rename_axis("who").reset_index()
        frame = subjects.loc[subjects.index.repeat(6)].reset_index(drop=True)
        return frame + np.random.default_rng(seed).normal(0, 0.01, frame.shape) * [0, 1, 1, 1]

    run = library.train(visits(0), target="y", settings=UNSCORED | {"model": "knn", "data.id": "who"})
    new = fan(2000, seed=1)
    assert is_inside(run.predictor.predict(new), new["y"]).mean() > 0.9


@pytest.mark.filterwarnings("ignore:The prediction intervals may be too narrow")
def test_fine_tuning_sets_new_intervals_on_rows_that_the_source_never_saw(tmp_path):
    old, new = fan(600), fan(600, seed=1).eval("y = 3 * y - 2 * a + 4")
    library.train(old, target="y", settings=QUICK | UNSCORED).predictor.save(tmp_path / "source")
    settings = UNSCORED | {"source": str(tmp_path / "source"), "stages.train.epochs": 2}
    tuned = library.train(pd.concat([old, new[:300]]), target="y", settings=settings)
    assert not tuned.warnings and is_inside(tuned.predictor.predict(new), new["y"])[300:].mean() > 0.91
    assert "may be too narrow" in library.train(old, target="y", settings=settings).warnings[0]


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
def test_a_small_table_is_warned_of_and_never_costs_the_model():
    assert "these rest on 12." in library.train(fan(12), target="y", settings=LINE | UNSCORED).warnings[0]
    run = library.train(fan(12), target="y", settings=UNSCORED | {"model": "knn", "model.k": 11})
    assert "no prediction intervals" in run.warnings[0] and list(run.predictor.predict(fan(2))) == [
        "prediction"
    ]


@pytest.mark.usefixtures("quick_baselines")
def test_leave_one_out_without_validation_rows_gives_only_the_saved_model_intervals():
    frame = fan(20)
    run, unscored = (library.train(frame, target="y", settings=LINE | {"eval.folds": x}) for x in ("loo", 0))
    assert "not measured" in run.assessment.remarks[0] and "low" not in run.assessment.held_out.frame()
    pd.testing.assert_frame_equal(run.predictor.predict(frame), unscored.predictor.predict(frame))


def test_intervals_can_be_turned_off_and_are_refused_where_there_are_none(homes, tmp_path):
    predictor = library.train(
        homes, target="price", settings=LINE | UNSCORED | {"eval.coverage": 0}
    ).predictor
    assert list(predictor.predict(homes)) == ["prediction"] and predictor.coverage is None
    with pytest.raises(ZooError, match="no prediction intervals to export"):
        predictor.export(tmp_path / "model.onnx", intervals=True)
    with pytest.raises(ZooError, match="predicts no number"):
        library.train(homes, target="colour", settings={"eval.coverage": 0.8})
    with pytest.raises(ZooError, match="between 0 and 1"):
        library.train(homes, target="price", recipe="series", settings={"eval.coverage": 0})


def test_the_regressor_gives_intervals_in_the_shape_of_its_target():
    frame, model = fan(100), ZooRegressor("polynomial")
    x, y = frame[["a", "b"]].to_numpy(), frame["y"].to_numpy()
    ends = model.fit(x, y).predict_interval(x)
    assert ends.shape == (100, 2) and (np.diff([ends[:, 0], model.predict(x), ends[:, 1]], axis=0) > 0).all()
    both = model.fit(x, np.column_stack([y, 10 * y])).predict_interval(x)
    np.testing.assert_allclose(both, np.stack([ends, 10 * ends], 1), atol=1e-8)
    with pytest.warns(ZooWarning, match="need 19 left-out rows"):
        model.fit(x[:15], y[:15]).predict_interval(x)


def test_a_file_of_predictions_is_read_by_the_users_own_low_and_high(zoo):
    days = fan(100).rename(columns={"a": "low", "y": "high"})
    days.to_csv("days.csv", index=False)
    predictor = library.train(days, target="high", settings=LINE | UNSCORED).predictor
    predictor.save("model")
    assert zoo("predict", "model", "days.csv", "-o", "once.csv").code == 0
    assert zoo("predict", "model", "once.csv", "-o", "twice.csv").code == 0
    expected = predictor.predict(days)
    np.testing.assert_allclose(pd.read_csv("twice.csv")[list(expected)], expected)
    with pytest.warns(ZooWarning, match="also training rows"):
        rmse = predictor.evaluate("twice.csv").scores.table["model"]["rmse"].value
    assert rmse == pytest.approx(np.sqrt(((expected["prediction"] - days["high"]) ** 2).mean()))
    # Elsewhere such a name means nothing.
    np.testing.assert_allclose(predictor.predict(days.assign(low_input=0).iloc[:, ::-1]), expected)
