"""The promises that other tests check on quick models, for the model that a table gets by default."""

import numpy as np
import pandas as pd
import pytest
from split_quality import SCENARIOS

import zoo
from zoo.models import Blend

pytestmark = [
    pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning"),
    pytest.mark.usefixtures("quick_baselines"),
]
SHORT = {"stages.train.epochs": 10, "members": 2}


def trained(frame, changes):
    run = zoo.train(frame, "y", settings=SHORT | changes)
    assert isinstance(run.predictor.module, Blend)
    return run


def normal_inputs(n_rows, rng):
    return pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))


@pytest.mark.parametrize("name", ["visits", "copies", "drift"])
def test_noise_in_rows_that_belong_together_scores_at_chance(name):
    frame, _ = SCENARIOS[name].make(np.random.default_rng(0), 0)
    run = trained(frame, {"eval.folds": 2})
    assert run.dataset.rows.grouping.method != "random"
    assert run.assessment.scores.table["model"]["r2"].low < 0


def test_a_folds_predictions_owe_nothing_to_its_other_rows(homes):
    frame = homes.rename(columns={"price": "y"}).assign(part=[0, 1] * 60)
    changed = frame.copy()
    changed.loc[frame["part"] == 0, "y"] *= -3
    changed.loc[(frame["part"] == 0) & (frame.index > 30), ["area", "age"]] *= 50
    before, after = (
        trained(rows, {"eval.fold_column": "part"}).assessment.held_out.predicted["model"]
        for rows in (frame, changed)
    )
    np.testing.assert_array_equal(before[:16], after[:16])
    assert not np.allclose(before[60:], after[60:])


def test_a_model_does_not_depend_on_the_folds_that_train_beside_it(homes):
    frame = homes.rename(columns={"price": "y"})
    alone, beside = (trained(frame, {"eval.folds": k}).predictor.predict(frame) for k in (0, 2))
    pd.testing.assert_frame_equal(alone, beside, rtol=0, atol=1e-3 * frame["y"].std())


def test_a_skewed_cost_with_one_typo_is_learnt_and_never_negative():
    rng = np.random.default_rng(0)
    frame = normal_inputs(1300, rng).eval("y = exp(a + 0.5 * b)")
    frame.loc[7, "a"] = 9999
    predicted = trained(frame[:300], {"eval.folds": 0}).predictor.predict(frame[300:])
    assert predicted[["prediction", "low"]].min(axis=None) >= 0
    assert (predicted["prediction"] - frame["y"][300:]).abs().median() < 0.1


@pytest.mark.parametrize("labels", [["ok", "ok"], ["ok", "fine"]], ids=["two", "three"])
def test_weighted_classes_keep_true_probabilities_also_in_onnx(tmp_path, labels):
    onnxruntime = pytest.importorskip("onnxruntime")
    frame = normal_inputs(360, np.random.default_rng(0))
    is_fraud = frame.index % 12 == 0
    frame.loc[is_fraud, ["a", "b"]] += 1.3
    frame["y"] = np.where(is_fraud, "fraud", np.where(frame["c"] > 0, *labels))
    predictor = trained(frame, {"eval.folds": 0, "stages.train.class_weight": "balanced"}).predictor
    expected = predictor.predict(frame)
    assert expected["p_fraud"].mean() == pytest.approx(1 / 12, rel=0.25)

    names = np.array(predictor.export(tmp_path / "model.onnx")["labels"])
    probabilities, indices = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        ["probabilities", "class_index"], {"numbers": frame[list("abc")].to_numpy()}
    )
    np.testing.assert_allclose(probabilities, expected.filter(like="p_"), atol=1e-4)
    assert names[indices].tolist() == expected["prediction"].tolist()
