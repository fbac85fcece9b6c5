import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

from zoo import load
from zoo.errors import ZooError
from zoo.estimators import ZooClassifier

QUICK = ["members=2", "stages.train.epochs=15", "model.hidden_sizes=[16]", "eval.folds=3"]


def payments(n_rows=1000, share=0.04, shift=1.3, seed=0, labels=("ok", "fraud")):
    rng = np.random.default_rng(seed)
    is_rare = rng.permutation(n_rows) < share * n_rows
    frame = pd.DataFrame(
        rng.normal(size=(n_rows, 3)) + shift * np.outer(is_rare, [1, 1, 0]), columns=[*"abc"]
    )
    return frame.assign(y=np.array(labels)[is_rare.astype(int)])


def test_a_rare_class_is_positive_caught_and_counted_with_no_option(zoo, tmp_path):
    payments().to_csv("payments.csv", index=False)
    payments(seed=1).to_csv("new.csv", index=False)
    printed = zoo("train", "data.path=payments.csv", "data.target=y", "out=run", *QUICK).out
    assert "positive class 'fraud'" in printed
    assert "Average precision" in printed
    assert "Accuracy" not in printed

    metrics, held_out = (
        json.loads((tmp_path / "run/metrics.json").read_text()),
        pd.read_csv("run/predictions.csv"),
    )
    is_alarm, is_fraud = held_out["prediction"] == "fraud", held_out["observed"] == "fraud"
    hits, false_alarms = (is_alarm & is_fraud).sum(), (is_alarm & ~is_fraud).sum()
    assert f"catches {hits} of 40 'fraud' rows; {false_alarms} of its {is_alarm.sum()} alarms" in printed
    assert is_alarm.equals(held_out["p_fraud"] >= np.array(metrics["fold_thresholds"])[held_out["fold"]])
    assert metrics["confusion"]["table"][0] == [hits, false_alarms]
    scores = metrics["scores"]["model"]
    assert scores["f1"]["value"] == pytest.approx(f1_score(is_fraud, is_alarm))
    assert scores["f1"]["value"] > f1_score(is_fraud, held_out["p_fraud"] > 0.5)
    precision = scores["average_precision"]
    assert precision["value"] == pytest.approx(average_precision_score(is_fraud, held_out["p_fraud"]))
    assert precision["low"] < precision["value"] < precision["high"]
    assert held_out["p_fraud"].mean() == pytest.approx(0.04, rel=0.25)
    assert "Precision and recall" in (tmp_path / "run/report.html").read_text()

    predictor = load("run")
    assert predictor.threshold == metrics["threshold"] < 0.5
    assert predictor.baselines["linear"].decision.threshold < 0.5
    assert zoo("predict", "run", "new.csv", "-o", "answers.csv").code == 0
    answers = pd.read_csv("answers.csv")
    assert (answers["prediction"] == "fraud").equals(answers["p_fraud"] >= predictor.threshold)
    hits = ((answers["prediction"] == "fraud") & (answers["y"] == "fraud")).sum()
    assert f"catches {hits} of 40" in zoo("evaluate", "run", "new.csv", "-o", "scores").out


@pytest.mark.parametrize(
    "settings",
    [{}, {"stage": {"validation": 0}}, {"model": {"name": "knn", "k": 15}, "stage": {"epochs": None}}],
    ids=["validation rows", "no validation rows", "closed form"],
)
def test_no_threshold_depends_on_the_scored_rows(train, settings):
    frame = payments(600, share=0.08).assign(part=np.repeat(["train", "test"], [400, 200]))
    other = pd.concat([frame[:400], payments(200, share=0.08, shift=4, seed=1).assign(part="test")])
    first, second = (
        {name: model.decision.threshold for name, model in run.assessment.models[0].items()}
        for run in (train(rows, "y", eval={"fold_column": "part"}, **settings) for rows in (frame, other))
    )
    assert first == second
    assert [name for name, threshold in first.items() if threshold] == ["model", "linear", "boosting"]


@pytest.mark.parametrize(
    ("frame", "evaluation"),
    [
        (payments(400, share=0.3), {}),
        (payments(400, share=0.1, shift=0), {}),
        (payments(400), {"threshold": 0.5}),
        (payments(400), {"metric": "accuracy"}),
    ],
    ids=["common classes", "noise", "given", "for accuracy"],
)
@pytest.mark.usefixtures("quick_baselines")
def test_the_likeliest_class_is_predicted_where_no_threshold_is_called_for(train, frame, evaluation):
    predictor = train(frame, "y", eval={"folds": 0, **evaluation}).predictor
    assert predictor.threshold == 0.5
    assert "decisions" not in predictor.state().description


@pytest.mark.usefixtures("quick_baselines")
def test_a_rare_negative_class_is_caught_too(train):
    run = train(payments(labels=("yes", "no")), "y", eval={"folds": 2})
    assert run.predictor.threshold > 0.5
    assert re.match(r"It catches [1-9]\d* of 40 'no' rows", run.assessment.remarks[0])


def test_costs_move_the_threshold_and_become_the_metric(train, tmp_path):
    run = train(payments(), "y", eval={"folds": 2, "miss_cost": 30, "false_alarm_cost": 2})
    held_out = run.assessment.held_out.frame()
    wrong = held_out["observed"][held_out["observed"] != held_out["prediction"]]
    assert run.scores.loc["model", "cost"] == pytest.approx(wrong.map({"fraud": 30, "ok": 2}).sum() / 1000)
    assert run.verdict.startswith("By mean cost, the model is better than a constant guess")
    assert run.predictor.threshold < 0.2
    run.predictor.save(tmp_path / "model")
    assert load(tmp_path / "model").evaluate(payments(seed=1)).verdict.startswith("By mean cost")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "stage",
    [{"class_weight": "balanced"}, {"class_weight": {"fraud": 20}}, {"balanced_sample": True}],
    ids=str,
)
@pytest.mark.usefixtures("quick_baselines")
def test_weights_move_the_decision_and_leave_the_probabilities_true(train, tmp_path, n_classes, stage):
    frame, new = payments(), payments(5000, seed=1)
    for rows in (frame, new) if n_classes == 3 else ():
        rows.loc[(rows["y"] == "ok") & (rows["c"] > 0), "y"] = "fine"
    train(frame, "y", stage=stage).predictor.save(tmp_path / "model")
    predictor = load(tmp_path / "model")
    held_out = predictor.evaluate(new).held_out
    fraud = predictor.schema.labels.index("fraud")
    for name in ("model", "linear"):
        assert held_out.predicted[name][:, fraud].mean() == pytest.approx(0.04, rel=0.25)
        is_alarm, is_likeliest = (
            held_out.predicted_classes(name) == fraud,
            held_out.predicted[name].argmax(1) == fraud,
        )
        is_fraud = held_out.classes == fraud
        assert is_alarm[is_fraud].mean() > is_likeliest[is_fraud].mean() + 0.3
        assert is_alarm[~is_fraud].mean() < 0.35


@pytest.mark.parametrize(
    ("labels", "stage"),
    [
        (("ok", "fraud"), {}),
        (("ok", "stolen"), {"balanced_sample": True}),
        (None, {"class_weight": "balanced"}),
    ],
)
@pytest.mark.usefixtures("quick_baselines")
def test_an_exported_model_decides_as_predict_does(train, tmp_path, labels, stage):
    onnxruntime = pytest.importorskip("onnxruntime")
    frame = payments(share=0.05, labels=labels or ("ok", "fraud"))
    if not labels:
        frame.loc[frame["c"] > 0.5, "y"] = "fine"
    predictor = train(frame, "y", stage=stage).predictor
    metadata = predictor.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    outputs = session.run(["probabilities", "class_index"], {"numbers": frame[[*"abc"]].to_numpy()})
    expected = predictor.predict(frame)
    np.testing.assert_allclose(outputs[0], expected.filter(like="p_"), atol=1e-5)
    assert np.array(metadata["labels"])[outputs[1]].tolist() == expected["prediction"].tolist()
    assert (outputs[1] != outputs[0].argmax(1)).any()


def test_the_classifier_keeps_its_columns_in_order_and_uses_its_threshold():
    frame = payments(labels=("Ok", "fraud"))
    x = frame.drop(columns="y")
    classifier = ZooClassifier(hidden_sizes=[16], epochs=15, members=2).fit(x, frame["y"])
    assert classifier.classes_.tolist() == ["Ok", "fraud"]
    probabilities = classifier.predict_proba(x)[:, 1]
    assert probabilities.mean() == pytest.approx(0.04, rel=0.25)
    assert classifier.predictor_.threshold < 0.5
    np.testing.assert_array_equal(
        classifier.predict(x) == "fraud", probabilities >= classifier.predictor_.threshold
    )


@pytest.mark.usefixtures("quick_baselines")
def test_a_rare_one_of_many_classes_is_counted(train):
    frame = payments()
    frame.loc[(frame["y"] == "ok") & (frame["c"] > 0), "y"] = "fine"
    page = train(frame, "y", eval={"folds": 2})._repr_html_()
    assert "Balanced accuracy" in page
    assert re.search(r"catches \d+ of 40 &#39;fraud&#39; rows", page)


@pytest.mark.usefixtures("blank_plots")
def test_rare_images_are_judged_by_what_is_caught(zoo, draw):
    draw(classes=["slash"], count=100)
    folder = draw(classes=["ring"], count=15)
    printed = zoo(
        "train",
        "recipe=images",
        f"data.path={folder}",
        "eval.split=random",
        "data.image_size=6",
        "model=linear",
        "stages.train.epochs=10",
    ).out
    assert "By average precision" in printed
    assert "of 3 'ring' images" in printed


@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_a_fine_tuned_model_chooses_its_own_threshold(zoo, train):
    train(payments(400, share=0.3), "y").predictor.save("source")
    payments(seed=1).to_csv("new.csv", index=False)
    keys = [
        "data.path=new.csv",
        "eval.folds=0",
        "stages.train.validation=0",
        "stages.train.epochs=10",
        "out=run",
    ]
    assert zoo("finetune", "source", *keys).code == 0
    assert load("run").threshold < load("source").threshold == 0.5


@pytest.mark.usefixtures("blank_plots")
def test_rare_sequences_are_counted_as_sequences(zoo):
    clips = payments(200, share=0.1, shift=3).rename_axis("clip").reset_index()
    steps = clips.loc[clips.index.repeat(3)]
    steps.assign(c=np.random.default_rng(0).normal(size=600)).to_csv("clips.csv", index=False)
    keys = ["data.path=clips.csv", "data.target=y", "data.id=clip", "stages.train.epochs=20", "eval.folds=2"]
    printed = zoo("train", "recipe=sequences", "members=2", *keys).out
    assert re.search(r"catches 1\d of 20 'fraud' sequences|catches 20 of 20 'fraud' sequences", printed)
    assert "chosen on training sequences" in printed


@pytest.mark.usefixtures("blank_plots")
def test_the_best_score_of_each_row_is_marked(train, tmp_path):
    run = train(
        payments(300, share=0.4), "y", eval={"folds": 2}, stage={"epochs": 1, "optimizer": {"lr": 1e-6}}
    )
    page = run.report(tmp_path / "report.html").read_text()
    for label, best in (("Log loss", run.scores["log_loss"].argmin()), ("AUC", run.scores["auc"].argmax())):
        cells = re.findall("<td([^>]*)>", re.search(rf"<tr><th>{label}\s*</th>.*?</tr>", page, re.DOTALL)[0])
        assert best > 0
        assert [i for i, attributes in enumerate(cells) if "best" in attributes] == [best]


@pytest.mark.parametrize(
    ("target", "evaluation", "stage", "message"),
    [
        ("y", {"threshold": 5}, {}, "between 0 and 1, or one of auto, f1"),
        ("y", {"miss_cost": 0}, {}, "eval.miss_cost must be positive"),
        ("y", {"metric": "cost"}, {}, "needs two classes, and eval.miss_cost"),
        ("y", {"threshold": "f1"}, {"class_weight": "balanced"}, "Give one of them"),
        ("y", {}, {"class_weight": {"frod": 2}}, "there is no class 'frod'"),
        ("a", {"threshold": 0.2}, {}, "for a target with two classes"),
        ("a", {}, {"class_weight": "balanced"}, "class_weight needs classes"),
    ],
)
def test_decisions_that_cannot_be_made_are_refused(train, target, evaluation, stage, message):
    with pytest.raises(ZooError, match=message):
        train(payments(100), target, eval=evaluation, stage=stage)
