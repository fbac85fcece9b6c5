import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from zoo import load
from zoo.errors import ZooError
from zoo.prepare import prepare
from zoo.settings import Data, Settings

SYLLABLES = np.array([a + b for a in "bdfgklmnprst" for b in "aeiou"])
WORDS = np.array(["".join(word) for word in np.random.default_rng(0).choice(SYLLABLES, (300, 3))])
CHINESE = np.array([chr(0x4E00 + 2 * i) + chr(0x4E01 + 2 * i) for i in range(300)])


def calls(n, n_teams=4, seed=0, words=WORDS, gap=" ", first_team=0):
    """Make calls of eight words, of which about a third are among the ten words of their team."""
    rng = np.random.default_rng(seed)
    teams = first_team + rng.integers(n_teams, size=n)
    telling = 10 * teams[:, None] + rng.integers(10, size=(n, 8))
    chosen = np.where(rng.random((n, 8)) < 0.35, telling, rng.integers(len(words), size=(n, 8)))
    return pd.DataFrame({"said": [gap.join(row) for row in words[chosen]], "team": [f"t{t}" for t in teams]})


def dataset_of(frame, model="linear", **data):
    return prepare(Settings(data=Data(**{"target": "team"} | data), model={"name": model}), frame)


def test_prose_is_read_but_names_addresses_and_identifiers_are_not():
    rng, frame = np.random.default_rng(0), calls(300)
    first, last = (pd.Series(rng.choice(WORDS, 300)) for _ in range(2))
    frame = frame.assign(
        shouted=frame["said"].str.upper(),
        chinese=calls(300, words=CHINESE, gap="")["said"],
        repeated=np.resize(frame["said"][:80], 300),
        title=(first + " " + last).str.title(),
        survey=rng.choice(["I agree with this very much", "I do not agree with this at all"], 300),
        passenger=last.str.title() + ", Mr. " + first.str.title() + " van der Berg",
        full_name=first + " maria " + last,
        caller=calls(300, words=CHINESE, gap="")["said"].str[:3],
        contact=first + "." + last + "@example.org",
        lives_at=[f"{i} {word.title()} High Street" for i, word in enumerate(first)],
        ticket=[f"AB {i:05} XZ{i:04}" for i in range(300)],
    )
    dataset = dataset_of(frame)
    assert [c.name for c in dataset.schema.texts] == ["said", "shouted", "chinese", "repeated", "title"]
    assert [c.name for c in dataset.schema.categories] == ["survey"]
    assert list(dataset.left_out) == ["passenger", "full_name", "caller", "contact", "lives_at", "ticket"]

    named = dataset_of(frame, text=["passenger"], features=["passenger", "said"], categorical=["said"]).schema
    assert [column.kind for column in named.inputs] == ["category", "text"]


def test_text_needs_a_table_with_a_target():
    frame = calls(40).assign(x=np.random.default_rng(0).normal(size=40))
    assert "only a table with a target" in dataset_of(frame, "autoencoder", target=None).left_out["said"]
    for data, message in (
        ({"model": "autoencoder", "target": None, "text": ["said"]}, "needs a model with a target"),
        ({"kind": "sequences", "text": ["said"]}, "has no meaning for recipe=sequences"),
        ({"text": ["team"]}, "both in data.target and in data.text"),
        ({"text": ["said"], "categorical": ["said"]}, "both in data.text and a category"),
    ):
        with pytest.raises(ZooError, match=message):
            dataset_of(frame, **data)


@pytest.mark.parametrize(("n_teams", "words", "gap"), [(2, WORDS, " "), (30, WORDS, " "), (4, CHINESE, "")])
def test_calls_are_routed_as_well_as_by_tf_idf_and_logistic_regression(train, n_teams, words, gap):
    old, new = (calls(600, n_teams, seed, words, gap) for seed in (0, 1))
    vectorizer = TfidfVectorizer() if gap else TfidfVectorizer(analyzer="char")
    peer = make_pipeline(vectorizer, LogisticRegression()).fit(old["said"], old["team"])
    scores = train(old, "team").predictor.evaluate(new).scores.table
    for name in ("model", "linear"):
        assert scores[name]["accuracy"].value > peer.score(new["said"], new["team"]) - 0.03
        assert scores[name]["log_loss"].value < log_loss(new["team"], peer.predict_proba(new["said"]))


@pytest.fixture
def bills():
    """A number that depends on a call's words and on its minutes. Some calls are blank, and one is long."""
    rng, frame = np.random.default_rng(0), calls(500)
    frame["minutes"] = rng.normal(size=500).round(2)
    frame["bill"] = frame["said"].str.count("|".join(WORDS[:10])) + frame["minutes"]
    frame.loc[::25, "said"], frame.loc[1, "said"] = None, " ".join(rng.choice(WORDS, 5000))
    return frame.drop(columns="team")


def test_text_joins_other_inputs_and_is_saved_unreadably_and_exported(train, bills, tmp_path):
    bills.loc[2, "said"] += " supercalifragilistic"
    run = train(bills, "bill", eval={"holdout": 0.3})
    assert run.assessment.scores.table["model"]["r2"].value > 0.75  # the minutes alone give under 0.4
    assert min(run.assessment.importance.values()) > 0.3

    run.predictor.save(tmp_path / "model")
    saved = b"".join(file.read_bytes() for file in (tmp_path / "model").iterdir())
    assert not any(word.encode() in saved for word in WORDS)
    assert b"linear.inputs.effects" not in saved
    loaded, rows = load(tmp_path / "model"), run.dataset.rows
    for name, baseline in loaded.baselines.items():
        np.testing.assert_array_equal(baseline.predict(rows), run.predictor.baselines[name].predict(rows))
    (peculiar,) = HashingVectorizer(n_features=2**18).transform(["supercalifragilistic"]).indices
    assert peculiar not in loaded.model.inputs.effects.columns[0].buckets

    loaded.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    namespace = {}
    page = (Path(__file__).parents[2] / "docs" / "text.md").read_text("utf-8")
    exec(page.split("```python")[-1].split("```")[0], namespace)
    ngrams = [namespace["ngrams"](cell, "said", metadata) for cell in bills["said"].fillna("")[:30]]
    outputs = session.run(None, {"numbers": bills[["minutes"]][:30].to_numpy(), "ngrams": np.array(ngrams)})
    np.testing.assert_allclose(outputs[0][:, 0], run.predictor.predict(bills[:30])["prediction"], atol=1e-4)


@pytest.mark.parametrize("first_team", [0, 2])
@pytest.mark.usefixtures("blank_plots")
def test_fine_tuning_learns_new_words_and_new_classes(zoo, train, first_team):
    train(calls(300), "team").predictor.save("source")
    calls(400, seed=1, words=WORDS[::-1], first_team=first_team).to_csv("new.csv", index=False)
    result = zoo(
        "finetune", "source", "data.path=new.csv", "eval.holdout=0.3", "stages.train.epochs=60", "out=run"
    )
    assert result.code == 0, result.err
    assert json.loads(Path("run/metrics.json").read_text())["scores"]["model"]["accuracy"]["value"] > 0.75


@pytest.mark.usefixtures("blank_plots")
def test_fine_tuning_on_a_few_rows_keeps_the_steepness_of_the_scores(zoo, train):
    source = train(calls(300), "team", stage={"epochs": 1}).predictor
    source.save("source")
    calls(12, seed=1).to_csv("new.csv", index=False)
    result = zoo(
        "finetune", "source", "data.path=new.csv", "eval.folds=0", "stages.train.epochs=1", "out=run"
    )
    assert result.code == 0, result.err
    np.testing.assert_allclose(
        load("run").transform(calls(9, seed=2)), source.transform(calls(9, seed=2)), atol=0.1
    )
