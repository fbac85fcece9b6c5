import numpy as np
import pandas as pd
import pytest

import zoo
from recipes.config import compose
from zoo import pipeline
from zoo.errors import ZooError
from zoo.prepare import prepare


def run(frame, *overrides):
    settings = compose(["recipe=sequences", "data.target=label", "members=1", "eval.folds=2", *overrides])
    return pipeline.run(settings, prepare(settings, frame))


@pytest.fixture
def signals():
    """Sequences of 8 to 20 steps that hold the same values, and differ in their order alone."""
    rng, parts = np.random.default_rng(0), []
    for i in range(80):
        n = rng.integers(8, 21)
        x = np.sort(rng.normal(size=n))[:: 1 if i % 2 else -1]
        parts.append(pd.DataFrame({"id": f"s{i}", "t": range(n), "x": x, "label": "up" if i % 2 else "down"}))
    return pd.concat(parts, ignore_index=True).assign(mic=lambda f: rng.choice(["a", "b"], len(f)))


@pytest.fixture
def machine():
    """A fault shows two rows after a spike."""
    x = pd.Series(np.random.default_rng(0).normal(size=500))
    return pd.DataFrame({"t": range(500), "x": x, "label": np.where(x.shift(2) > 0, "fault", "fine")})


@pytest.mark.parametrize("model", ["elman", "jordan", "gru model.bidirectional=true", "mlp"])
def test_whole_sequences_of_unequal_length(signals, tmp_path, model):
    shuffled = signals.sample(frac=1, random_state=0)
    epochs = 30 if "gru" in model else 120
    result = run(shuffled, "data.id=id", *f"model={model}".split(), f"stages.train.epochs={epochs}")
    assert result.assessment.scores.table["model"]["accuracy"].value > 0.9
    assert len(result.assessment.held_out.frame()) == 80
    assert next(iter(result.assessment.importance)) == "x"

    result.predictor.save(tmp_path / "model")
    loaded = zoo.load(tmp_path / "model")
    predictions = loaded.predict(shuffled.drop(columns="label"))
    assert (predictions["prediction"] == shuffled["label"]).mean() > 0.9
    # Alone, the shortest has no padding.
    shortest = shuffled["id"] == signals["id"].value_counts().index[-1]
    np.testing.assert_allclose(
        loaded.predict(shuffled[shortest])["p_up"], predictions["p_up"][shortest], atol=1e-5
    )
    assert loaded.evaluate(signals[signals["t"] < 7]).protocol.description.startswith("80 labelled sequences")


def test_a_network_with_ramps_reads_the_summaries_of_sequences(signals):
    result = run(signals, "data.id=id", "model=rbf")
    assert result.assessment.scores.table["model"]["accuracy"].value > 0.9


@pytest.mark.parametrize("model", [[], ["model=lstm", "model.bidirectional=true"]])
def test_rows_are_classified_from_those_before_them_and_scored_in_time_order(machine, model):
    result = run(machine, "data.window=4", "stages.train.epochs=40", *model)
    assert result.assessment.scores.table["model"]["accuracy"].value > 0.9
    assert all(split.train.max() < split.test.min() for split in result.dataset.protocol.splits)
    first, second = (
        result.predictor.predict(f)
        for f in (machine, machine.assign(x=machine["x"].where(machine["t"] < 50, 0)))
    )
    assert first[:50].equals(second[:50])


def test_a_sequences_rows_stay_in_one_fold(machine):
    frame = machine.assign(id=np.arange(500) // 50)
    scored = run(frame, "data.id=id", "stages.train.epochs=1").assessment.held_out.frame()
    assert scored.groupby(frame["id"])["fold"].nunique().tolist() == [1] * 10


@pytest.mark.parametrize("model", ["elman", "jordan"])
def test_on_a_plain_table_each_row_stands_alone(train, homes, model):
    predictor = train(homes, "price", model={"name": model, "skip": True}).predictor
    np.testing.assert_allclose(predictor.predict(homes[::-1])[::-1], predictor.predict(homes), rtol=1e-5)
    assert predictor.predict(homes)["prediction"].corr(homes["price"]) > 0.9


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data.drop=id"], "repeats an earlier 't'.*data.id"),
        (["data.id=id", "data.window=3"], "read whole"),
        (["data.id=id", "model=jordan", "model.teacher_forcing=true"], "its answer"),
    ],
)
def test_bad_sequences_are_refused(signals, overrides, message):
    with pytest.raises(ZooError, match=message):
        run(signals, *overrides)


def test_the_command_line(zoo, signals):
    signals.to_csv("signals.csv", index=False)
    quick = ["stages.train.epochs=3", "eval.folds=2", "out=run"]
    trained = zoo(
        "train", "recipe=sequences", "data.path=signals.csv", "data.id=id", "data.target=label", *quick
    )
    assert "80 sequences" in trained.out
    assert zoo("predict", "run", "signals.csv").code == 0
    assert len(pd.read_csv("predictions.csv")) == len(signals)


@pytest.mark.parametrize("keys", [["data.id=id"], ["data.id=id", "model=mlp"], ["data.window=4"]])
def test_a_number_is_predicted_from_sequences(signals, machine, tmp_path, keys):
    whole = signals.assign(label=signals.groupby("id")["x"].transform("mean"))
    frame = whole if "data.id=id" in keys else machine.assign(label=machine["x"].shift(1, fill_value=0))
    result = run(frame, "stages.train.epochs=40", *keys)
    assert result.scores.loc["model", "r2"] > 0.5
    result.predictor.save(tmp_path / "model")
    predictions = zoo.load(tmp_path / "model").predict(frame.drop(columns="label"))
    assert list(predictions) == ["prediction"]
    assert predictions["prediction"].corr(frame["label"]) > 0.7
