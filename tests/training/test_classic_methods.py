import copy

import pytest
import torch

from zoo.errors import ZooError
from zoo.losses import SquaredError
from zoo.optim import RpropPlus
from zoo.settings import Stage

PLAIN = {"schedule": {"name": "constant"}, "weight_decay": 0, "validation": 0}
SMALL = {"name": "mlp", "hidden_sizes": [3], "activation": "logistic"}


def coded(run):
    model, rows = run.predictor.model, run.dataset.rows
    return model.inputs(rows.numbers, rows.categories), model.targets(rows.targets)


def untrained(train, frame, **settings):
    """The networks that the same settings start from."""
    still = PLAIN | {"epochs": 1, "optimizer": {"name": "SGD", "lr": 0}}
    return copy.deepcopy(train(frame, "price", stage=still, **settings).predictor.model.networks)


@pytest.mark.usefixtures("quick_baselines")
def test_each_member_stops_at_the_first_step_under_the_threshold(train, homes, float64):
    frame, settings = homes[["area", "price"]][:30], {"model": SMALL, "members": 3}
    stage = {"optimizer": {"name": "RpropPlus"}, "loss": "summed_squared_error", "gradient_threshold": 0.05}
    run = train(frame, "price", stage=PLAIN | stage | {"epochs": None}, **settings)
    x, y = coded(run)
    for twin, trained in zip(untrained(train, frame, **settings), run.predictor.model.networks, strict=True):
        optimizer = RpropPlus(twin.parameters())
        while True:
            optimizer.zero_grad()
            SquaredError(summed=True)(twin(x), y).backward()
            if max(p.grad.abs().max() for p in twin.parameters()) <= 0.05:
                break
            optimizer.step()
        torch.testing.assert_close(trained.state_dict(), twin.state_dict())
    assert len({curve.kept_epoch for curve in run.curves["train"]}) > 1
    assert run.warnings == []


def test_running_out_of_epochs_before_the_threshold_is_reported(train, homes):
    run = train(homes, "price", stage={"optimizer": {"name": "RpropPlus"}, "gradient_threshold": 1e-9})
    assert "2 of 2 networks ran out of epochs" in run.warnings[0]


def test_a_momentum_schedule_with_clipping_follows_a_plain_loop(train, homes, float64):
    stage = {"epochs": 6, "batch_size": "full", "optimizer": {"name": "SGD", "lr": 0.3}, "clip_value": 0.05}
    run = train(homes, "price", model=SMALL, stage=PLAIN | stage | {"momentum_schedule": {1: 0.5, 4: 0.9}})
    (x, y), twin = coded(run), untrained(train, homes, model=SMALL)[0]
    optimizer = torch.optim.SGD(twin.parameters(), lr=0.3)
    for momentum in [0.5] * 3 + [0.9] * 3:
        optimizer.param_groups[0]["momentum"] = momentum
        optimizer.zero_grad()
        SquaredError()(twin(x), y).backward()
        torch.nn.utils.clip_grad_value_(twin.parameters(), 0.05)
        optimizer.step()
    torch.testing.assert_close(run.predictor.model.networks[0].state_dict(), twin.state_dict())


@pytest.mark.parametrize(
    ("model", "stage", "reason"),
    [
        ({}, {"optimizer": {"name": "RpropPlus"}, "batch_size": 16}, "all the rows"),
        ({}, {"optimizer": {"name": "ConjugateGradient"}, "clip_value": 1}, "true gradient"),
        ({}, {"optimizer": {"name": "LBFGS"}, "loss": "tao"}, "smooth loss"),
        ({"dropout": 0.2}, {"optimizer": {"name": "RpropSag"}}, "dropout"),
        ({}, {"optimizer": {"name": "Adagrad"}, "momentum_schedule": {2: 0.9}}, "no momentum"),
        ({}, {"gradient_threshold": 0.1, "batch_size": 8}, "batch_size=full"),
        ({}, {"loss": "cross_entropy"}, "for classes"),
        ({}, {"loss": "lmsl"}, "'lmls'"),
        ({}, {"temperature": 2}, "cross_entropy"),
        ({"name": "knn"}, {"optimizer": {"name": "SGD"}}, "solved directly"),
        ({"name": "knn", "k": 500}, {}, "as many training rows"),
        ({"name": "cascade"}, {"optimizer": {"name": "SGD"}}, "method of its own"),
        ({"name": "perceptron"}, {}, "for classes"),
    ],
)
def test_what_cannot_work_is_refused_before_any_stage_trains(train, homes, monkeypatch, model, stage, reason):
    monkeypatch.setattr("lightning.Trainer.fit", lambda *_: pytest.fail("training started"))
    with pytest.raises(ZooError, match=reason):
        train(
            homes, "price", model={"name": "mlp"} | model, stages={"first": Stage(), "last": Stage(**stage)}
        )
