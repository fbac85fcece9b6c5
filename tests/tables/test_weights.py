"""`data.weight`: in reading, fitting, the baselines and the scores."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from zoo.data.column import Column
from zoo.data.preprocessing import Scaler
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError, ZooWarning
from zoo.evaluation.confusion import confusion_table
from zoo.evaluation.decision import Costs
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.scores import exact_interval, score
from zoo.evaluation.thresholds import best_threshold, cheapest_threshold
from zoo.prepare import pose, prepare
from zoo.settings import Data, Settings, Stage
from zoo.training.row_weights import weighted_draws

WEIGHTED = {"weight": "w"}
LEAST_SQUARES = {"model": {"name": "polynomial", "degree": 1}, "stages": {"train": Stage()}}


@pytest.fixture
def two_slopes():
    """Heavy rows rise with `a`, and three times as many light ones fall with it and follow `b`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(320, 2)), columns=["a", "b"])
    is_heavy = rng.random(len(frame)) < 0.25
    y = np.where(is_heavy, 2 * frame["a"] + 1, 3 * frame["b"] - frame["a"] - 1)
    return frame.assign(w=np.where(is_heavy, 200.0, 1.0), y=y + rng.normal(0, 0.1, len(frame)))


def held_out(observed, predicted, weights, n_classes=0):
    target = Column("y", "category", levels=list(range(n_classes))) if n_classes else Column("y", "number")
    index = pd.DataFrame({"row": range(len(observed)), "fold": 0})
    schema = Schema([], [target], weight="w")
    return HeldOut(schema, index, observed[:, None], {"model": predicted}, weights=weights / weights.mean())


def test_weights_follow_indexing_and_joining():
    plain = Rows(torch.zeros(3, 1), torch.zeros(3, 0), torch.zeros(3, 1))
    rows = replace(plain, weights=torch.tensor([2.0, 6.0, 2.0]).double())
    assert (rows[1:] + plain[:1]).weights.tolist() == [6, 2, 1]
    assert rows[:2].relative_weights.tolist() == pytest.approx([0.5, 1.5])
    assert rows[np.array([0, 2])].relative_weights is None
    assert (plain + plain).weights is None


def test_a_heavy_row_is_drawn_in_parts_that_add_up_to_its_weight():
    weights, rows = torch.tensor([1.0] * 30 + [70.0, 500.0]).double(), np.arange(31)
    (draws,), (draw_weights,) = weighted_draws(weights, [rows], splits_heavy_rows=True)
    shares = np.bincount(draws, draw_weights[draws]) / len(draws)
    np.testing.assert_allclose(shares, weights[rows] / 100)
    assert draw_weights.max() < 4


@pytest.mark.parametrize("scaling", ["standard", "robust"])
def test_scaling_is_that_of_repeated_rows(scaling):
    rng = np.random.default_rng(0)
    x, counts = torch.tensor(rng.normal(size=(2000, 2))), rng.integers(1, 4, 2000)
    counts[x[:, 0] > 0] *= 5
    x[::7, 0] = torch.nan
    weighted = Scaler([False] * 2).fit(x, scaling, counts / counts.mean())
    repeated = Scaler([False] * 2).fit(x.repeat_interleave(torch.tensor(counts), 0), scaling)
    np.testing.assert_allclose(weighted(x), repeated(x), atol=0.01)


def test_scores_of_numbers_are_scikit_learns():
    rng = np.random.default_rng(0)
    y, noise, weights = rng.normal(size=60), rng.normal(size=60), rng.lognormal(size=60)
    scores = score(held_out(y, (y + noise)[:, None], weights), "rmse").table["model"]
    functions = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    for name, function in (functions | {"r2": metrics.r2_score}).items():
        assert scores[name].value == pytest.approx(function(y, y + noise, sample_weight=weights))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_of_classes_are_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    p, weights = rng.dirichlet(np.ones(n_classes), 90), rng.lognormal(size=90)
    y = (rng.random((90, 1)) > p.cumsum(1)).sum(1)
    predictions, picked, by_weight = (
        held_out(y, p, weights, n_classes),
        p.argmax(1),
        {"sample_weight": weights},
    )
    average = {"average": "binary" if n_classes == 2 else "macro", **by_weight}
    columns = slice(1 if n_classes == 2 else 0, None)
    ranking = np.eye(n_classes)[y][:, columns], p[:, columns]
    expected = {
        "accuracy": metrics.accuracy_score(y, picked, **by_weight),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, picked, **by_weight),
        "kappa": metrics.cohen_kappa_score(y, picked, **by_weight),
        "log_loss": metrics.log_loss(y, p, **by_weight),
        "auc": metrics.roc_auc_score(*ranking, **by_weight),
        "average_precision": metrics.average_precision_score(*ranking, **by_weight),
        "precision": metrics.precision_score(y, picked, **average),
        "recall": metrics.recall_score(y, picked, **average),
        "f1": metrics.f1_score(y, picked, **average),
    }
    scores = score(predictions, "log_loss").table["model"]
    assert {name: scores[name].value for name in expected} == pytest.approx(expected)
    table = metrics.confusion_matrix(y, picked, sample_weight=weights / weights.mean())
    np.testing.assert_allclose(confusion_table(predictions).T, table)


def test_rows_of_almost_no_weight_do_not_narrow_an_interval():
    y = np.arange(400) % 2
    is_right = np.arange(400) % 4 > 0
    weights = np.where(np.arange(400) < 40, 1, 1e-9)
    p = np.eye(2)[np.where(is_right, y, 1 - y)] * 0.8 + 0.1
    accuracy = score(held_out(y, p, weights, 2), "accuracy").table["model"]["accuracy"]
    assert accuracy == pytest.approx(exact_interval(30, 40), abs=0.02)


def test_thresholds_are_those_of_repeated_rows():
    rng = np.random.default_rng(0)
    p = rng.random(2000)
    is_positive = rng.random(2000) < p
    counts = np.where(is_positive, 1, 5)
    repeated = p.repeat(counts), is_positive.repeat(counts)
    assert best_threshold(p, is_positive, "f1", counts) == best_threshold(*repeated, "f1")
    assert cheapest_threshold(p, is_positive, Costs(1, 1), counts) == pytest.approx(5 / 6, abs=0.07)


def test_a_network_and_the_baselines_follow_the_heavy_rows(two_slopes, train):
    run = train(two_slopes, "y", data=WEIGHTED, eval={"holdout": 0.3})
    assert [column.name for column in run.dataset.schema.inputs] == ["a", "b"]
    heavy = two_slopes[two_slopes["w"] > 1]
    rows = run.predictor.reader.examples(heavy, labelled=True).rows
    for name, model in {"model": run.predictor.model, **run.predictor.baselines}.items():
        if name == "constant":
            assert model.predict(rows)[0, 0] == pytest.approx(np.average(two_slopes["y"], 0, two_slopes["w"]))
        else:
            assert metrics.r2_score(heavy["y"], model.predict(rows)) > 0.85, name
    assert run.assessment.importance["a"] > 10 * run.assessment.importance["b"]


def test_a_classifiers_shares_are_those_of_the_weights(two_slopes, train):
    frame = two_slopes.assign(y=np.arange(320) % 2, w=np.tile([9, 1], 160))
    run = train(frame, "y", data=WEIGHTED)
    assert run.dataset.rare_classes == [1]
    for name, model in {"model": run.predictor.model, **run.predictor.baselines}.items():
        assert model.predict(run.dataset.rows)[:, 1].mean() == pytest.approx(0.1, abs=0.03), name


@pytest.mark.usefixtures("quick_baselines")
def test_a_closed_form_is_weighted_least_squares_also_with_each_row_left_out(two_slopes, train):
    frame = two_slopes[:12]
    run = train(frame, "y", data=WEIGHTED, eval={"folds": "loo"}, **LEAST_SQUARES)
    for row, prediction in enumerate(run.assessment.held_out.frame()["prediction"]):
        rest = frame.drop(row)
        line = LinearRegression().fit(rest[["a", "b"]], rest["y"], rest["w"])
        assert prediction == pytest.approx(line.predict(frame[["a", "b"]])[row])


def test_the_pca_baseline_is_that_of_repeated_rows(two_slopes, train):
    model = {"name": "autoencoder", "hidden_sizes": [1]}
    run = train(two_slopes, None, data=WEIGHTED, model=model, stage={"epochs": 1})
    pca = run.predictor.baselines["pca"]
    x = torch.cat(list(pca.batches(run.dataset.rows))).numpy()
    (axis,) = PCA(1).fit(x.repeat(two_slopes["w"].astype(int), 0).astype(float)).components_
    weight = pca.network.get_parameter("layers.0.weight").detach().numpy()
    assert abs(weight[0] @ axis) == pytest.approx(1, abs=1e-5)


def test_neither_the_scale_nor_rows_of_weight_zero_matter(two_slopes, train):
    junk = pd.DataFrame({"a": "broken", "b": [1e9, np.nan], "w": 0, "y": -1e9})
    padded = pd.concat([junk, two_slopes.assign(w=two_slopes["w"] * 1e-7)], ignore_index=True)
    plain, other = (
        train(frame, "y", data=WEIGHTED, eval={"holdout": 0.3}, stage={"epochs": 5})
        for frame in (two_slopes, padded)
    )
    expected = plain.assessment.held_out.frame()
    pd.testing.assert_frame_equal(other.assessment.held_out.frame(), expected.assign(row=expected["row"] + 2))
    np.testing.assert_allclose(other.scores, plain.scores, rtol=1e-5)
    assert "Dropped 2 rows with weight 0." in other.dataset.notes
    with pytest.warns(ZooWarning, match="Dropped 2 rows with weight 0"):
        assert other.predictor.evaluate(padded[:40].assign(y=padded["y"] + 1)).held_out.n_rows == 38


@pytest.mark.parametrize(
    ("cell", "shown"),
    [(-2.0, "has '-2.0'"), (np.inf, "has 'inf'"), (np.nan, "is blank"), ("heavy", "has 'heavy'")],
)
def test_a_bad_weight_is_named(two_slopes, cell, shown):
    frame = two_slopes.assign(w=[cell if row == 7 else 1.0 for row in two_slopes.index])
    with pytest.raises(ZooError, match=f"Column 'w' {shown} in row 7 .* 0 or more"):
        prepare(Settings(data=Data(target="y", weight="w")), frame)


def test_what_cannot_be_a_weight_is_refused(two_slopes):
    for data, message in [
        ({"weight": "y"}, "cannot be the target|0 or more"),
        ({"weight": "w", "features": ["a", "w"]}, "is an input"),
        ({"weight": "nil"}, "Every weight in column 'nil' .* is zero"),
        ({"weight": "ww"}, "data.weight: there is no column"),
        ({"weight": "w", "kind": "series"}, "no meaning for recipe=series"),
    ]:
        with pytest.raises(ZooError, match=message):
            prepare(Settings(data=Data(target="y", **data)), two_slopes.assign(nil=0))


def test_a_row_with_no_target_needs_no_weight(two_slopes):
    two_slopes.loc[5, ["w", "y"]] = np.nan
    assert prepare(Settings(data=Data(target="y", weight="w")), two_slopes).n_train == 319


def test_other_weights_are_other_data_to_resuming_and_to_the_baselines(two_slopes):
    settings = Settings(data=Data(target="y", weight="w"))
    first, second = (pose(settings, two_slopes.assign(w=two_slopes["w"] + more)) for more in (0, 1))
    assert first.digest() != second.digest()
    assert first.baseline_key() != second.baseline_key()


def test_the_rows_of_one_cell_of_a_table_of_counts_stay_together():
    cells = pd.MultiIndex.from_product([[*"abcd"], [*"pqr"], ["no", "yes"]], names=["a", "b", "y"])
    dataset = prepare(Settings(data=Data(target="y", weight="w")), cells.to_frame().assign(w=range(1, 25)))
    assert dataset.rows.grouping.numbers.tolist() == np.arange(12).repeat(2).tolist()


def test_a_test_file_is_scored_by_its_own_weights_if_it_has_them(two_slopes, train, tmp_path):
    test, path = two_slopes[200:], tmp_path / "test.csv"
    for columns, weights in ((["a", "b", "y", "w"], test["w"]), (["a", "b", "y"], None)):
        test[columns].to_csv(path, index=False)
        run = train(two_slopes[:200], "y", data={"test_path": path, **WEIGHTED}, eval={}, **LEAST_SQUARES)
        predicted = run.predictor.predict(test[["a", "b"]])["prediction"]
        expected = metrics.root_mean_squared_error(test["y"], predicted, sample_weight=weights)
        assert run.assessment.scores.table["model"]["rmse"].value == pytest.approx(expected)
        assert ("weighted RMSE" in run.verdict) == (weights is not None)
    assert any("scored unweighted" in warning for warning in run.dataset.warnings)
    with pytest.warns(ZooWarning, match="scored unweighted"):
        run.predictor.evaluate(test[columns])


def test_the_commands_keep_the_weights_and_say_so(two_slopes, zoo):
    frame = two_slopes.assign(y=np.where(two_slopes["y"] > 0, "up", "down"))
    frame[:200].to_csv("old.csv", index=False)
    frame[200:].to_csv("new.csv", index=False)
    quick = ["stages.train.epochs=2", "eval.folds=0"]
    words = ["data.path=old.csv", "data.target=y", "data.weight=w", "model=linear", "out=run"]
    assert "holds the rows' weights" in zoo("train", *words, *quick).out
    assert "All scores are weighted by 'w'" in zoo("evaluate", "run", "new.csv", "-o", "scores").out
    assert "By weight, it catches" in Path("scores/report.html").read_text()
    weights = frame["w"][200:]
    expected = {"column": "w", "effective_rows": pytest.approx(weights.sum() ** 2 / (weights**2).sum())}
    assert json.loads(Path("scores/metrics.json").read_text())["weights"] == expected
    assert "holds the rows' weights" in zoo("finetune", "run", "data.path=new.csv", "out=tuned", *quick).out
