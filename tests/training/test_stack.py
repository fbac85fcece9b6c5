"""The stack is a detail of training: its members end where they would alone."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from zoo.errors import ZooError
from zoo.settings import Stage
from zoo.training.batches import Batches
from zoo.training.stages import StageRunner


@pytest.mark.parametrize("target", ["price", "colour"])
@pytest.mark.parametrize(
    "stage",
    [
        {},
        {"patience": 2, "optimizer": {"lr": 0.2}},
        {"optimizer": {"name": "SGD", "lr": 0.1, "momentum": 0.9}, "clip_norm": 0.3, "validation": 0},
        {
            "optimizer": {"name": "RMSprop"},
            "schedule": {"name": "StepLR", "step_size": 3},
            "clip_value": 0.01,
        },
        {"optimizer": {"name": "Rprop"}, "batch_size": "full"},
    ],
)
def test_members_end_where_they_would_alone(make_members, float64, target, stage):
    together, rows = make_members(target)
    alone, start = copy.deepcopy(together), copy.deepcopy(together[0].network.state_dict())
    runner = StageRunner(Stage(**{"epochs": 12, "batch_size": 32} | stage), {})
    assert len(list(runner.stacks(together))) == 1

    curves = runner.run(together, rows)
    for stacked, single, curve in zip(together, alone, curves, strict=True):
        (single_curve,) = runner.run([single], rows)
        torch.testing.assert_close(
            stacked.network.state_dict(), single.network.state_dict(), rtol=0, atol=1e-9
        )
        np.testing.assert_allclose(curve.validation, single_curve.validation, atol=1e-9)
        assert curve.kept_epoch == single_curve.kept_epoch
    assert not torch.equal(start["hidden.0.weight"], together[0].network.hidden[0].weight)


def test_a_member_follows_a_plain_pytorch_loop(make_members, float64):
    members, rows = make_members()
    member = members[1]
    twin = copy.deepcopy(member.network)
    sgd = {"optimizer": {"name": "SGD", "lr": 0.1}, "schedule": {"name": "constant"}}
    StageRunner(Stage(epochs=5, batch_size="full", validation=0, weight_decay=2, **sgd), {}).run(
        members, rows
    )

    train = rows[member.train]
    x, y = member.inputs(train.numbers, train.categories), member.targets(train.targets)
    optimizer = torch.optim.SGD(twin.parameters(), lr=0.1)
    for _ in range(5):
        optimizer.zero_grad()
        penalty = sum(layer.weight.square().sum() for layer in twin.modules() if isinstance(layer, nn.Linear))
        (nn.functional.mse_loss(twin(x), y) / 2 + penalty / len(x)).backward()
        optimizer.step()
    torch.testing.assert_close(member.network.state_dict(), twin.state_dict())


def test_an_epoch_holds_each_row_once(make_members):
    members, rows = make_members()
    batches = list(Batches(rows, members, [member.train for member in members], steps=3, shuffle=True))
    for i, member in enumerate(members):
        seen = torch.cat([batch.targets[i, batch.weights[i] > 0, 0] for batch in batches])
        expected = member.targets(rows.targets[member.train]).float().flatten()
        torch.testing.assert_close(seen.sort().values, expected.sort().values)


def test_many_members_train_in_chunks(make_members):
    members, _ = make_members()
    stacks = [group for _, group in StageRunner(Stage(), {}).stacks(members * 2000)]
    assert len(stacks) > 1
    assert sorted(i for group in stacks for i in group) == list(range(6000))


@pytest.mark.parametrize(
    "stage", [{"optimizer": {"name": "LBFGS", "max_iter": 3}}, {"schedule": {"name": "ReduceLROnPlateau"}}]
)
def test_what_couples_members_is_looped(make_members, stage):
    members, rows = make_members()
    runner = StageRunner(Stage(epochs=8, **stage), {})
    assert [group for _, group in runner.stacks(members)] == [[0], [1], [2]]
    assert all(curve.train[-1] < curve.train[0] for curve in runner.run(members, rows))


@pytest.mark.parametrize(("size", "batch_size"), [(33, 32), (10, 64)])
def test_batch_edges_with_batch_norm(make_members, size, batch_size):
    def network(n_inputs, n_outputs):
        return nn.Sequential(nn.Linear(n_inputs, 4), nn.BatchNorm1d(4), nn.Linear(4, n_outputs))

    members, rows = make_members(network=network, sizes=[size, size])
    StageRunner(Stage(epochs=3, batch_size=batch_size, validation=0), {}).run(members, rows)
    assert members[1].network[1].num_batches_tracked == 3 * -(-size // batch_size)


def test_the_best_epoch_is_kept_not_the_last(make_members, float64):
    members, rows = make_members(sizes=[12] * 5)
    curves = StageRunner(Stage(epochs=40, weight_decay=0, optimizer={"lr": 0.1}), {}).run(members, rows)
    for member, curve in zip(members, curves, strict=True):
        held = rows[member.validation]
        outputs = member.network(member.inputs(held.numbers, held.categories))
        loss = (outputs - member.targets(held.targets)).square().mean().item() / 2
        assert loss == pytest.approx(curve.validation.min())
        assert curve.kept_epoch == curve.epochs[curve.validation.argmin()]
    assert any(curve.validation.min() < 0.9 * curve.validation[-1] for curve in curves)


def test_patience_stops_each_member_on_its_own(make_members):
    members, rows = make_members(sizes=[12, 12, 12])
    curves = StageRunner(Stage(epochs=300, patience=4, optimizer={"lr": 0.3}), {}).run(members, rows)
    assert [curve.epochs[-1] - curve.kept_epoch for curve in curves] == [4, 4, 4]
    assert len({curve.kept_epoch for curve in curves}) > 1


@pytest.mark.parametrize("optimizer", ["Adam", "SGD"])
@pytest.mark.parametrize("target", ["price", "colour"])
@pytest.mark.parametrize("validation", [0, 0.2])
def test_divergence_is_an_error(make_members, optimizer, target, validation):
    members, rows = make_members(target)
    stage = Stage(epochs=20, validation=validation, optimizer={"name": optimizer, "lr": 1e6})
    with pytest.raises(ZooError, match=r"diverged.*learning rate"):
        StageRunner(stage, {}).run(members, rows)


@pytest.mark.parametrize(
    ("stage", "trainer", "message"),
    [
        ({"optimizer": {"name": "adma"}}, {}, "'Adam'"),
        ({"optimizer": {"momentum": 0.9}}, {}, "optimizer.momentum for Adam"),
        ({"schedule": {"name": "CosineAnnealing"}}, {}, "'CosineAnnealingLR'"),
        ({"optimizer": {"name": "LBFGS"}, "batch_size": 16}, {}, "batch_size=full"),
        ({}, {"max_epoch": 3}, "'max_epochs'"),
    ],
)
def test_bad_settings_are_refused_before_training(stage, trainer, message):
    with pytest.raises(ZooError, match=message):
        StageRunner(Stage(**stage), trainer)


def test_a_long_fit_is_checked_throughout(make_members):
    members, rows = make_members(sizes=[12])
    (curve,) = StageRunner(Stage(epochs=500), {}).run(members, rows)
    assert curve.epochs[-1] == 500
    assert (np.diff(curve.epochs) <= np.minimum(13, 1 + curve.epochs[1:] / 8)).all()
