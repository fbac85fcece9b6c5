import json

import pytest
import torch

import zoo as library
from zoo import pipeline
from zoo.config import compose
from zoo.errors import ZooError
from zoo.prepare import pose
from zoo.simulated.assessment import LastCycle
from zoo.training.context import RunContext

TINY = ["recipe=pretrain_forecaster", "model.width=8", "model.depth=1", "model.step_width=8"]
TINY += ["stages.train.epochs=3", "stages.train.batch_size=4", "eval.holdout=32"]


@pytest.fixture(autouse=True)
def short_epochs(monkeypatch):
    monkeypatch.setattr("zoo.simulated.problem.BATCHES_PER_EPOCH", 4)
    monkeypatch.setattr("zoo.simulation.batches.N_MIXED", 1)


def test_a_run_is_scored_and_saved(zoo, tmp_path):
    folder = tmp_path / "run"
    result = zoo("train", *TINY, f"out={folder}")
    assert result.code == 0, result.err
    metrics = json.loads((folder / "metrics.json").read_text())
    assert list(metrics["scores"]) == ["model", "naive", "seasonal_naive"]
    assert 0 < metrics["coverage"]["0.8"] <= metrics["coverage"]["0.95"]
    assert "Learning curves" in (folder / "report.html").read_text()
    assert library.create_model(folder)(torch.rand(2, 30), 5).shape == (2, 5, 15)


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.training.resuming.SAVE_EVERY", 0)
    problem, shares = pose(compose([*TINY, "eval.folds=0"])), []

    def interrupt(activity, done):
        if done > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipeline.solve(problem, RunContext(interrupt, tmp_path))
    resumed = pipeline.solve(problem, RunContext(lambda _, done: shares.append(done), tmp_path))
    unbroken = pipeline.solve(problem)
    assert next(filter(None, shares)) > 0.3  # after the 0 of preparing
    torch.testing.assert_close(
        resumed.predictor.module.state_dict(), unbroken.predictor.module.state_dict(), rtol=0, atol=0
    )
    assert resumed.curves["train"][0].train.tolist() == unbroken.curves["train"][0].train.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("data.path=sales.csv", "simulates its own series"),
        ("model=elman", "reads rows or sequences"),
        ("members=3", "one network"),
        ("stages.train.patience=3", "patience"),
        ("stages.train.task=supervised", "learns by the task forecast"),
    ],
)
def test_what_has_no_meaning_is_refused(change, message):
    with pytest.raises(ZooError, match=message):
        pose(compose(["recipe=pretrain_forecaster", "eval.folds=0", change]))


def test_the_naive_baselines_repeat_the_last_known_values():
    history, seasons = torch.tensor([[1.0, 2, 3, 4, 5, torch.nan, 7]]), torch.tensor([[3.0]])
    assert LastCycle(is_seasonal=True)(history, 4, seasons).tolist() == [[5, 5, 7, 5]]
    assert LastCycle(is_seasonal=False)(history, 2, seasons).tolist() == [[7, 7]]
