import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression

from zoo.settings import Stage

EXACT = {
    "optimizer": {"name": "LBFGS", "line_search_fn": "strong_wolfe"},
    "schedule": {"name": "constant"},
    "epochs": 5,
    "validation": 0,
    "weight_decay": 0,
    "label_smoothing": 0,
}


def test_a_regression_is_learnt_in_the_users_units(homes, train):
    homes["price"] = 2 * homes["price"] - 40_000
    run = train(homes, "price", eval={"folds": 3}, stage={"epochs": 80})
    scores, frame = run.assessment.scores, run.assessment.held_out.frame()
    assert scores.table["model"]["r2"].value > 0.9
    assert scores.comparisons["constant"].outcome == "better"
    assert frame["observed"].tolist() == homes["price"].tolist()
    rmse = np.sqrt(((frame["observed"] - frame["prediction"]) ** 2).mean())
    assert scores.table["model"]["rmse"].value == pytest.approx(rmse)
    most, *_, least = run.assessment.importance
    assert (most, least) == ("area", "sold")


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.usefixtures("quick_baselines")
def test_linear_reaches_scikit_learns_solution(train, float64, n_classes, class_weight):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"])
    y = x["a"] - x["b"] + rng.normal(size=150)
    y = np.digitize(y, [1, 2][: n_classes - 1]) if n_classes else y
    stage = EXACT | {"class_weight": class_weight if n_classes else None}
    run = train(x.assign(y=y), "y", model={"name": "linear"}, members=1, stage=stage)
    ours = run.predictor.predict(x)
    if n_classes:
        peer = LogisticRegression(C=1e12, tol=1e-10).fit(x, y).predict_proba(x)
        np.testing.assert_allclose(ours.filter(like="p_"), peer, atol=1e-3)
        if class_weight:
            assert ours["prediction"].tolist() == (peer / np.bincount(y)).argmax(1).tolist()
    else:
        np.testing.assert_allclose(ours["prediction"], LinearRegression().fit(x, y).predict(x), atol=1e-4)


@pytest.mark.parametrize(
    "labels", [[4, 9], [-1, 1], [15, 25, 35], ["green", "ripe"], [False, True], [0.5, 1.5]]
)
def test_labels_come_back_as_they_went_in(homes, train, labels):
    homes["y"] = np.array(labels)[pd.qcut(homes["area"], len(labels), labels=False)]
    predictions = train(homes[["area", "y"]], "y", stage={"epochs": 80}).predictor.predict(homes)
    assert list(predictions) == ["prediction", *(f"p_{label}" for label in labels)]
    assert (predictions["prediction"] == homes["y"]).mean() > 0.9
    np.testing.assert_allclose(predictions.iloc[:, 1:].sum(axis=1), 1)


def test_several_targets(homes, train):
    run = train(homes, ["price", "area"], eval={"holdout": 0.3})
    names = ["observed_price", "observed_area"]
    names += [f"{answer}_{name}" for name in ("price", "area") for answer in ("prediction", "low", "high")]
    assert list(run.assessment.held_out.frame()) == ["row", "fold", *names]
    assert run.assessment.scores.metric == "r2"
    assert run.assessment.scores.table["model"]["rmse_area"].value < 100


@pytest.mark.parametrize("is_classes", [False, True])
def test_noise_scores_at_chance(train, is_classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x")
    frame["y"] = rng.choice(["a", "b"], 200) if is_classes else rng.normal(size=200)
    # Wide enough to learn its training rows by heart, so any leak between folds would show.
    model, stage = {"name": "mlp", "hidden_sizes": [64]}, {"validation": 0, "epochs": 60}
    run = train(frame, "y", eval={"folds": 5}, model=model, stage=stage)
    assert run.curves["train"][0].train[-1] < 0.1
    scores = run.assessment.scores.table["model"]
    assert scores["auc"].low < 0.5 < scores["auc"].high if is_classes else scores["r2"].value < 0


def test_a_folds_predictions_owe_nothing_to_its_other_rows(homes, train):
    homes["part"] = [0, 1, 2] * 40
    changed = homes.copy()
    others = (homes["part"] == 0) & (homes.index > 30)
    changed.loc[homes["part"] == 0, "price"] *= -3
    changed.loc[others, ["area", "age"]] *= 50
    before, after = (train(frame, "price", eval={"fold_column": "part"}) for frame in (homes, changed))
    assert "part" in before.dataset.left_out
    for who, predicted in before.assessment.held_out.predicted.items():
        np.testing.assert_array_equal(predicted[:11], after.assessment.held_out.predicted[who][:11])
        assert not np.allclose(predicted[40:], after.assessment.held_out.predicted[who][40:])


def test_a_test_file_scores_the_saved_model_and_does_not_shape_it(homes, train, tmp_path):
    test = homes[90:].assign(colour=["teal", "red"] * 15)
    test.to_csv(tmp_path / "test.csv", index=False)
    run = train(homes[:90], "price", data={"test_path": str(tmp_path / "test.csv")}, eval={})
    assert "'teal' (15 rows)" in run.dataset.warnings[0]
    with pytest.warns(UserWarning, match="teal"):
        unscored = train(homes[:90], "price").predictor.predict(test)
    np.testing.assert_allclose(run.assessment.held_out.frame()["prediction"], unscored["prediction"])


@pytest.mark.parametrize("columns", [["colour", "kind"], ["area", "price"]])
def test_only_one_kind_of_column(homes, train, columns):
    homes["kind"] = homes["colour"].map({"red": "brick", "blue": "wood"})
    run = train(homes[columns], columns[1], eval={"folds": 2, "repeats": 2})
    assert run.assessment.scores.comparisons["constant"].outcome == "better"
    assert run.assessment.held_out.frame()["repeat"].tolist() == [0] * 120 + [1] * 120


def test_leave_one_out_with_a_class_of_one_row(homes, train):
    frame = homes[["area"]][:12].assign(y=["a"] * 6 + ["b"] * 5 + ["c"])
    run = train(frame, "y", eval={"folds": "loo"}, stage={"epochs": 5})
    assert run.assessment.held_out.frame()["fold"].tolist() == list(range(12))
    assert run.assessment.scores.table["constant"]["auc"].value == 0.5
    assert "'c' (1 row)" in run.dataset.warnings[-1]


def test_the_seed_decides_the_result_and_the_callers_stream_is_left_alone(homes, train):
    model, state = {"name": "mlp", "dropout": 0.2}, torch.get_rng_state()
    first, again, other = (
        train(homes, "price", seed=s, model=model).predictor.predict(homes) for s in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert torch.equal(state, torch.get_rng_state())


def test_a_stage_starts_where_the_last_one_ended(homes, train):
    stages = {
        "first": Stage(epochs=60, validation=0),
        "second": Stage(epochs=2, batch_size="full", validation=0),
    }
    curves = train(homes, "price", stages=stages).curves
    assert curves["second"][0].train[0] == pytest.approx(curves["first"][0].train[-1], rel=0.1)
    assert curves["second"][0].train[0] < curves["first"][0].train[0] / 5


@pytest.mark.parametrize("schedule", ["OneCycleLR", "CosineAnnealingLR", "torch.optim.lr_scheduler.LinearLR"])
@pytest.mark.usefixtures("quick_baselines")
def test_torchs_schedules_need_no_length(homes, train, schedule):
    curve = train(homes, "price", stage={"schedule": {"name": schedule}}).curves["train"][0]
    assert curve.train[-1] < curve.train[0] / 3


def test_a_log_target_is_predicted_in_its_own_units(train):
    x = np.linspace(1, 50, 60)
    frame = pd.DataFrame({"x": x, "y": 3 * x**2})
    data = {"log": ["x", "y"]}
    predictor = train(frame, "y", model={"name": "linear"}, members=1, data=data, stage=EXACT).predictor
    np.testing.assert_allclose(predictor.predict(frame)["prediction"], frame["y"], rtol=1e-3)
