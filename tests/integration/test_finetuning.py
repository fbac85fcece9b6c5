import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zoo as library

pytestmark = pytest.mark.usefixtures("blank_plots")
STILL = ["stages.train.epochs=1", "stages.train.optimizer.lr=1e-12", "eval.folds=0"]
QUICK = ["stages.train.epochs=15", "eval.folds=2"]


def scores(run):
    return json.loads(Path(run, "metrics.json").read_text())["scores"]


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def source(zoo, homes, train, save_once):
    """A model of last year's homes. This year's are dearer, and their file is arranged otherwise."""
    save_once(lambda: train(homes[:80], "price", stage={"epochs": 150}).predictor, "source")
    new = homes.assign(price=homes["price"] + 30_000 * (homes.index >= 80), note="x")
    new[80:].iloc[:, ::-1].rename(columns=str.upper).to_csv("new.csv", index=False)
    new.to_csv("both.csv", index=False)
    return library.load("source")


def test_a_table_model_is_scored_beside_its_source_and_scratch(zoo, source):
    before = contents("source")
    result = zoo("finetune", "source", "data.path=new.csv", *QUICK, "out=run")
    assert result.code == 0, result.err
    assert contents("source") == before
    rmse = {who: row["rmse"]["value"] for who, row in scores("run").items()}
    assert list(rmse) == ["model", "source", "scratch", "constant", "linear", "boosting"]
    assert rmse["model"] < 0.7 * rmse["source"]
    assert rmse["source"] == pytest.approx(source.evaluate("new.csv").scores.table["model"]["rmse"].value)
    assert "zoo finetune source data.path=new.csv" in Path("run/report.html").read_text()

    tuned = library.load("run")
    torch.testing.assert_close(tuned.model.inputs.state_dict(), source.model.inputs.state_dict())
    assert zoo("finetune", "run", "data.path=new.csv", *STILL, "out=again").code == 0
    np.testing.assert_allclose(library.load("again").predict("new.csv"), tuned.predict("new.csv"), rtol=1e-6)


@pytest.mark.usefixtures("quick_baselines")
def test_rows_that_the_source_has_learnt_are_not_scored(zoo, source, homes):
    assert "Not scored: 80 rows" in zoo("finetune", "source", "data.path=both.csv", *QUICK, "out=run").out
    assert pd.read_csv("run/predictions.csv")["row"].tolist() == list(range(80, 120))
    homes[:80].to_csv("old.csv", index=False)
    assert "trained on every row" in zoo("finetune", "source", "data.path=old.csv", *QUICK).err


@pytest.mark.usefixtures("quick_baselines")
def test_a_new_class_does_not_hide_the_sources_rows(zoo, train, homes):
    train(homes[:80], "colour", stage={"epochs": 1}).predictor.save("source")
    homes.assign(colour=homes["colour"].mask(homes.index >= 100, "amber")).to_csv("new.csv", index=False)
    assert "Not scored: 80 rows" in zoo("finetune", "source", "data.path=new.csv", *STILL, "eval.folds=2").out

    pd.read_csv("new.csv")[80:].to_csv("later.csv", index=False)
    assert zoo("finetune", "source", "data.path=later.csv", *STILL, "out=second").code == 0
    assert "trained on every row" in zoo("finetune", "second", "data.path=new.csv", *QUICK).err


def test_a_log_target_must_still_be_positive(zoo, train, homes):
    train(homes, "area", data={"log": ["area"]}, stage={"epochs": 1}).predictor.save("source")
    homes.assign(area=homes["area"].mask(homes.index == 4, 0)).to_csv("new.csv", index=False)
    assert "needs positive numbers" in zoo("finetune", "source", "data.path=new.csv", *STILL).err


def test_the_model_survives_when_only_the_comparison_diverges(zoo, source):
    wild = [
        "optimizer=sgd",
        "stages.train.optimizer.lr=50",
        "stages.train.body_rate=1e-5",
        "stages.train.validation=0",
    ]
    result = zoo(
        "finetune", "source", "data.path=new.csv", *wild, "stages.train.freeze=[head,skip]", *QUICK, "out=run"
    )
    assert "that comparison is missing" in result.err
    assert list(scores("run"))[:3] == ["model", "source", "constant"]


@pytest.mark.usefixtures("quick_baselines")
def test_frozen_layers_stay_and_the_body_moves_at_its_own_rate(zoo, source):
    def moves(out, *settings):
        step = ["optimizer=sgd", "stages.train.batch_size=full", "stages.train.epochs=1", "eval.folds=0"]
        assert zoo("finetune", "source", "data.path=new.csv", *step, *settings, f"out={out}").code == 0
        old, new = (model.module.members[1].state_dict() for model in (source, library.load(out)))
        return [(new[key] - old[key]).norm().item() for key in ("hidden.0.weight", "head.weight")]

    body, head = moves("a", "stages.train.body_rate=1")
    assert body > 0
    assert moves("b", "stages.train.body_rate=0.25") == pytest.approx([body / 4, head], rel=1e-3)
    assert moves("c", "stages.train.freeze=body") == pytest.approx([0, head], rel=1e-3)
    assert moves("d", "stages.train.freeze=[head]", "stages.train.body_rate=1") == pytest.approx(
        [body, 0], rel=1e-3
    )


@pytest.mark.usefixtures("quick_baselines")
def test_anchored_decay_holds_the_weights_near_the_sources(zoo, source):
    settings = [
        "data.path=new.csv",
        "stages.train.weight_decay=1e5",
        "stages.train.validation=0",
        "eval.folds=0",
    ]
    assert zoo("finetune", "source", *settings, "stages.train.epochs=60", "out=run").code == 0
    old, new = (model.module.members[0].hidden[0].weight for model in (source, library.load("run")))
    torch.testing.assert_close(new, old, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [("abc", "ca", "abc"), ("abc", "bcd", "bcd"), ("bc", "abc", "abc"), ("ab", "xy", "xy")],
)
@pytest.mark.usefixtures("quick_baselines")
def test_classes_are_matched_by_name(zoo, train, homes, old, new, labels):
    def graded(names):
        return homes.assign(grade=pd.qcut(homes["area"], len(names), list(names)).astype(str))

    source = train(graded(old), "grade", members=1).predictor
    source.save("source")
    graded(new).to_csv("new.csv", index=False)
    assert zoo("finetune", "source", "data.path=new.csv", *STILL, "out=run").code == 0
    before, after = source.predict(homes), library.load("run").predict(homes)
    assert list(after)[1:] == [f"p_{label}" for label in labels]
    if old == "ab":
        np.testing.assert_allclose(after["p_x"], 0.5)
    else:
        np.testing.assert_allclose(after["p_b"] / after["p_c"], before["p_b"] / before["p_c"], rtol=1e-4)


@pytest.mark.parametrize("model", ["cascade", "elman", "jordan", "lstm", "linear", "perceptron"])
@pytest.mark.usefixtures("quick_baselines")
def test_any_network_takes_a_new_target(zoo, homes, model):
    homes.assign(band=homes["area"] // 60).to_csv("homes.csv", index=False)
    short = ["model.max_hidden=2"] if model == "cascade" else ["stages.train.epochs=2"]
    first = ["data.path=homes.csv", "data.target=colour", "data.drop=band", "eval.folds=0", "members=2"]
    assert zoo("train", *first, f"model={model}", *short, "out=source").code == 0
    second = ["data.path=homes.csv", "data.target=band", "eval.folds=2", *short[model == "cascade" :]]
    result = zoo("finetune", "source", *second, "out=run")
    assert "under a new head" in result.out
    assert "source" not in scores("run")
    assert library.load("run").predict(homes).shape == (120, 5)


def test_a_forecaster_is_scored_on_what_came_after_its_training(zoo):
    months = pd.period_range("2015-01", periods=96, freq="M").astype(str)
    sales = pd.DataFrame({"month": months, "units": 50 + np.random.default_rng(0).normal(size=96).cumsum()})
    for name, part in {
        "old": sales[:72],
        "new": sales[72:],
        "other": sales.assign(units=sales["units"] * 9),
    }.items():
        part.to_csv(f"{name}.csv", index=False)
    assert (
        zoo("train", "recipe=series", "data.path=old.csv", "data.target=units", *QUICK, "out=source").code
        == 0
    )
    assert zoo("finetune", "source", "data.path=new.csv", *QUICK, "out=run").code == 0
    assert pd.read_csv("run/predictions.csv")["time"].min() == "2021-01"
    assert list(scores("run"))[:3] == ["model", "source", "scratch"]
    assert library.load("run").forecast()["time"][0] == pd.Timestamp("2023-01")
    assert "not trained on" in zoo("finetune", "source", "data.path=old.csv", *QUICK).err

    assert zoo("finetune", "source", "data.path=other.csv", *STILL, "eval.folds=2", "out=other").code == 0
    assert pd.read_csv("other/predictions.csv")["time"].min() == "2021-01"  # the same series, in other units
    torch.testing.assert_close(
        library.load("other").module.state_dict(), library.load("source").module.state_dict()
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model.hidden_sizes=[3]"], "Leave out model.hidden_sizes"),
        (["data.drop=age"], "Leave out data.drop"),
        (["data.log=area"], "Leave out data.log"),
        (["data.target=area"], "an input of the source"),
        (["stages.train.freeze=hiden"], "'hidden'"),
        (["stages.train.freeze=[body,head,skip]"], "nothing would train"),
        (["data.path=."], "is a folder"),
    ],
)
def test_bad_settings(zoo, source, settings, message):
    assert message in zoo("finetune", "source", "data.path=new.csv", *settings).err
