import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zoo as library
from zoo.errors import ZooError, ZooWarning
from zoo.tables import explanation

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


def solved(frame, target, model="polynomial", **settings):
    return library.train(frame, target, settings={"model": model, "eval.folds": 0} | settings).predictor


def effects(answers):
    return answers.filter(like="effect_")


def total(answers):
    return answers["base"] + effects(answers).sum(axis=1)


def made_up(n_inputs, n_rows=150):
    x = np.random.default_rng(0).normal(size=(n_rows, n_inputs))
    return pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] * x[:, 1] * (x[:, 2] > 0) + x.sum(1))


def shapley_by_enumeration(predictor, row):
    """By the definition, over all the subsets of the inputs, and through `predict` alone."""
    reference, n = pd.DataFrame(predictor.reference.numbers.numpy(), columns=row.index), len(row)
    subsets = [frozenset(s) for size in range(n + 1) for s in itertools.combinations(row.index, size)]
    mixed = pd.concat([reference.assign(**row[list(subset)]) for subset in subsets])
    means = predictor.predict(mixed)["prediction"].to_numpy().reshape(len(subsets), -1).mean(1)
    worth = dict(zip(subsets, means, strict=True))
    return [
        sum((worth[s | {name}] - worth[s]) / n / math.comb(n - 1, len(s)) for s in subsets if name not in s)
        for name in row.index
    ]


@pytest.mark.parametrize(("n_inputs", "tolerance"), [(3, 1e-6), (6, 0.1)])
def test_the_effects_are_shapley_values(n_inputs, tolerance):
    frame = made_up(n_inputs)
    predictor, rows = solved(frame, "y", "grnn"), frame.drop(columns="y")[:4]
    exact = np.array([shapley_by_enumeration(predictor, row) for _, row in rows.iterrows()])
    error = effects(predictor.explain(rows)).to_numpy() - exact
    assert np.linalg.norm(error) < tolerance * np.linalg.norm(exact)


def test_a_linear_models_effect_is_its_slope_times_the_distance_from_the_mean():
    x, slopes = made_up(12).drop(columns="y").abs() ** 2, np.arange(12.0) - 4
    frame = x.assign(y=x @ slopes + 100)
    predictor = solved(frame, "y", **{"model.degree": 1, "data.wild_cells": "keep"})
    answers = predictor.explain(frame)
    np.testing.assert_allclose(effects(answers), (x - x.mean()) * slopes, atol=1e-4)
    np.testing.assert_allclose(answers["base"], frame["y"].mean())


def test_each_column_of_the_users_has_one_effect_and_an_ignored_one_has_none(train, homes, monkeypatch):
    predictor = train(homes, "price", members=1, stage={"epochs": 5}).predictor
    with torch.no_grad():
        for layer in predictor.module.modules():
            if getattr(layer, "in_features", None) == predictor.model.inputs.width:
                layer.weight[:, predictor.model.inputs.names(predictor.schema).index("area")] = 0
    homes = homes.set_index("id")
    answers = predictor.explain(homes)
    assert list(effects(answers)) == ["effect_area", "effect_age", "effect_colour", "effect_sold"]
    assert (answers["effect_area"] == 0).all() and effects(answers).iloc[:, 1:].any().all()
    pd.testing.assert_frame_equal(answers.loc[:, :"base"].iloc[:, :-1], predictor.predict(homes))
    np.testing.assert_allclose(total(answers), answers["prediction"], rtol=1e-12)

    monkeypatch.setattr(explanation, "VALUES_AT_ONCE", 1)  # one row at a time
    some = homes.iloc[[50, 7, 3]]
    pd.testing.assert_frame_equal(predictor.explain(some), answers.loc[some.index], rtol=0, atol=0.1)


def test_two_classes_explain_the_positive_one_and_more_the_predicted_one(homes):
    answers = solved(homes, "colour", "pnn", **{"data.positive": "blue"}).explain(homes)
    assert set(answers["explained"]) == {"p_blue"}
    np.testing.assert_allclose(total(answers), answers["p_blue"], atol=1e-12)

    homes["size"] = pd.qcut(homes["price"], [0, 0.2, 0.5, 1], ["S", "M", "L"]).astype(str)
    homes = homes.drop(columns="price")
    answers = solved(homes, "size", "pnn").explain(homes)
    assert answers["explained"].tolist() == ("p_" + answers["prediction"]).tolist()
    np.testing.assert_allclose(total(answers), answers[["p_S", "p_M", "p_L"]].max(axis=1), atol=1e-12)
    shares = homes["size"].value_counts(normalize=True)
    np.testing.assert_allclose(answers["base"], answers["prediction"].map(shares), atol=0.05)


def test_each_of_several_targets_has_its_base_and_effects(homes):
    answers = solved(homes, ["price", "area"]).explain(homes)
    for target in ("price", "area"):
        parts = [f"base_{target}", *(f"effect_{name}_{target}" for name in ("age", "colour", "sold"))]
        np.testing.assert_allclose(answers[parts].sum(axis=1), answers[f"prediction_{target}"], rtol=1e-12)


def test_the_reference_is_saved_holds_no_training_row_and_gives_the_mean_prediction(tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(400, 1)) + 0.2 * rng.normal(size=(400, 3)), columns=list("abc"))
    frame = x.assign(
        y=x["a"] * x["b"] + rng.normal(0, 0.3, 400)
    )  # its mean is 1, but would be 0 if the inputs were independent
    predictor = solved(frame, "y", "grnn")
    predictor.save(tmp_path / "model")
    answers = library.load(tmp_path / "model").explain(frame[:2])
    pd.testing.assert_frame_equal(answers, predictor.explain(frame[:2]))
    assert answers["base"][0] == pytest.approx(predictor.predict(frame)["prediction"].mean(), abs=0.05)
    assert not np.isin(predictor.reference.numbers, x).any()
    assert np.corrcoef(predictor.reference.numbers.T).min() > 0.8


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
@pytest.mark.parametrize("name", ["mlp", "linear", "knn"])
def test_a_model_of_format_1_is_explained(name):
    predictor = library.load(FORMAT_1 / name)
    answers = predictor.explain(FORMAT_1 / "rows.csv")
    explained = answers.get("explained", pd.Series("prediction", answers.index))
    for output, rows in answers.groupby(explained):
        np.testing.assert_allclose(total(rows), rows[output], atol=1e-9)


def test_with_no_saved_reference_the_base_is_still_near_the_mean_prediction():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.lognormal(size=400), "kind": rng.choice(list("aaaaaabc"), 400)})
    frame["y"] = frame["x"] + 5 * (frame["kind"] == "a") + rng.normal(size=400)
    predictor = solved(frame, "y")
    predictor.reference = None
    assert predictor.explain(frame[:1])["base"][0] == pytest.approx(frame["y"].mean(), abs=0.15)


def test_the_command_keeps_the_users_columns_and_warns_once(zoo, homes):
    homes = homes.rename(columns={"age": "base"})
    predictor = solved(homes, "price")
    predictor.save("model")
    homes.loc[0, "colour"] = "teal"
    homes.to_csv("homes.csv", index=False)
    result = zoo("predict", "model", "homes.csv", "--explain", "-o", "why.csv")
    assert result.code == 0 and "add up" in result.out and result.err.count("teal") == 1
    written = pd.read_csv("why.csv")
    np.testing.assert_array_equal(written["base_input"], homes["base"])
    np.testing.assert_allclose(total(written), written["prediction"])
    with pytest.warns(ZooWarning, match="teal"):
        np.testing.assert_allclose(effects(written), effects(predictor.explain(homes)), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("lenet", "reads images"),
        ("elman_sequences", "reads sequences"),
        ("elman_series", "forecasts a series"),
        ("autoencoder", "without a target"),
    ],
)
def test_other_kinds_of_model_are_refused(name, reason):
    with pytest.raises(ZooError, match=f"{reason}.*can be explained"):
        library.load(FORMAT_1 / name).explain(FORMAT_1 / "rows.csv")


def test_a_text_and_a_category_of_many_levels_get_one_effect_each():
    rng = np.random.default_rng(0)
    moods, shops = rng.choice(["awful", "splendid"], 900), rng.integers(300, size=900)
    filler = ["the", "meal", "was", "our", "table", "very", "staff", "and", "room", "quite"]
    notes = [" ".join([*rng.choice(filler, 6), mood]) for mood in moods]
    frame = pd.DataFrame({"note": notes, "shop": [f"S{shop}" for shop in shops]})
    frame["y"] = 4 * (moods == "splendid") + 2 * (shops % 2) + rng.normal(0, 0.3, 900)
    predictor = solved(frame, "y", **{"model.degree": 1, "data.text": ["note"]})
    answers = predictor.explain(frame[:200])
    assert list(effects(answers)) == ["effect_note", "effect_shop"]
    np.testing.assert_allclose(total(answers), answers["prediction"], atol=1e-9)
    assert answers["base"][0] == pytest.approx(frame["y"].mean(), abs=0.2)
    assert np.abs(answers["effect_note"] - np.where(moods[:200] == "splendid", 2, -2)).mean() < 0.4
    assert np.corrcoef(answers["effect_shop"], shops[:200] % 2)[0, 1] > 0.9
    cells = predictor.reader.examples(frame, labelled=False).rows.categories[:, 1:]
    made_up_cells = predictor.reference.categories[:, 1:]
    assert not {frozenset(cell) for cell in cells.tolist()} & set(map(frozenset, made_up_cells.tolist()))


@pytest.mark.parametrize(("n_rows", "heaviest"), [(6, 1), (14, 1), (60, 30)])
def test_no_row_of_a_small_table_and_no_heavy_row_is_in_the_reference(n_rows, heaviest):
    x = np.random.default_rng(0).normal(size=(n_rows, 3))
    frame = pd.DataFrame(x, columns=["a", "b", "y"]).assign(w=[heaviest] + [1] * (n_rows - 1))
    reference = solved(frame, "y", **{"data.weight": "w", "eval.coverage": 0}).reference.numbers.numpy()
    assert np.abs(reference[:, None] - x[:, :2]).min() > 1e-9
    np.testing.assert_allclose(reference.mean(0), np.average(x[:, :2], 0, frame["w"]))
