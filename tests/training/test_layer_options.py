"""Batch normalisation, maxout and DropConnect through the pipeline."""

import copy
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from zoo.errors import ZooError
from zoo.models import MLP
from zoo.predictor import storage
from zoo.settings import Stage
from zoo.tables.network_diagram import diagram
from zoo.tasks.stack import Stack
from zoo.training.batches import Batches
from zoo.training.stages import StageRunner

Normalized = partial(MLP, hidden_sizes=[4], batch_norm=True)
SGD = {"optimizer": {"name": "SGD", "lr": 0.1}, "schedule": {"name": "constant"}, "weight_decay": 0}


def inputs_of(member, rows, positions):
    return member.inputs(rows[positions].numbers, rows[positions].categories)


@pytest.mark.parametrize("options", [{"activation": "maxout"}, {"drop_connect": 0.3, "activation": "tanh"}])
def test_a_stack_computes_what_its_members_do(options):
    members = [MLP(n_inputs=3, n_outputs=2, input_scale=True, **options).eval() for _ in range(2)]
    stack, x = Stack(members), torch.randn(2, 5, 3)
    with torch.no_grad():
        for weight in stack.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    stack.unstack()
    torch.testing.assert_close(stack(x), torch.stack([members[0](x[0]), members[1](x[1])]))


def test_statistics_come_from_a_members_own_rows_and_no_padding(make_members):
    members, rows = make_members(network=Normalized)
    sums = [member.network.hidden[0](inputs_of(member, rows, member.train)).detach() for member in members]
    StageRunner(Stage(epochs=1, batch_size="full", validation=0), {}).run(members, rows)
    for member, u in zip(members, sums, strict=True):
        torch.testing.assert_close(member.network.norms[0].running_mean, 0.1 * u.mean(0))
        torch.testing.assert_close(member.network.norms[0].running_var, 0.9 + 0.1 * u.var(0))


def test_no_process_gets_padding_to_normalise(make_members):
    members, rows = make_members(network=Normalized, sizes=[33])
    shards = [Batches(rows, members, [members[0].train], 2, True, shard=(rank, 3)) for rank in range(3)]
    weights = torch.cat([batch.weights[0] for shard in shards for batch in shard])
    assert len(weights) == 33
    assert weights.min() > 0


@pytest.mark.parametrize(("size", "batch_size", "n_counted"), [(33, 32, 2), (5, 2, 2)])
def test_batch_edges(make_members, size, batch_size, n_counted):
    members, rows = make_members(network=Normalized, sizes=[size])
    StageRunner(Stage(epochs=1, batch_size=batch_size, validation=0), {}).run(members, rows)
    assert members[0].network.norms[0].num_batches_tracked == n_counted


def test_running_statistics_are_averaged_with_the_weights(make_members, float64):
    (member,), rows = make_members(network=Normalized, sizes=[40])
    twin, states = copy.deepcopy(member.network), []
    stage = Stage(epochs=4, batch_size="full", validation=0, averaging=0.5, **SGD)
    StageRunner(stage, {}).run([member], rows)
    x, y = inputs_of(member, rows, member.train), member.targets(rows.targets[member.train])
    optimizer = torch.optim.SGD(twin.parameters(), lr=0.1)
    for _ in range(4):
        optimizer.zero_grad()
        ((twin(x) - y).square().mean() / 2).backward()
        optimizer.step()
        states.append(copy.deepcopy(twin.state_dict()))
    for name in ("hidden.0.weight", "norms.0.running_mean", "norms.0.running_var"):
        expected = states[1][name] / 6 + states[2][name] / 3 + states[3][name] / 2
        torch.testing.assert_close(member.network.state_dict()[name], expected)


@pytest.mark.parametrize("averaging", [0, 0.3])
def test_the_best_epoch_comes_back_with_its_statistics(make_members, float64, averaging):
    (member,), rows = make_members(network=Normalized, sizes=[8])
    stage = Stage(epochs=25, weight_decay=0, optimizer={"lr": 0.3}, averaging=averaging)
    (curve,) = StageRunner(stage, {}).run([member], rows)
    outputs = member.network(inputs_of(member, rows, member.validation))
    errors = outputs - member.targets(rows.targets[member.validation])
    assert errors.square().mean().item() / 2 == pytest.approx(curve.validation.min())
    assert member.network.norms[0].num_batches_tracked == curve.kept_epoch < 25


@pytest.mark.parametrize("freeze", [["body"], ["hidden.0", "norms.0"]])
@pytest.mark.parametrize("drop_connect", [0, 0.2])
def test_frozen_layers_keep_their_statistics(make_members, freeze, drop_connect):
    (member,), rows = make_members(network=partial(Normalized, drop_connect=drop_connect), sizes=[40])
    before = copy.deepcopy(member.network.state_dict())
    StageRunner(Stage(epochs=2, freeze=freeze, averaging=0.5), {}).run([member], rows)
    changed = {name for name, x in member.network.state_dict().items() if not x.equal(before[name])}
    assert changed == {"head.weight", "head.bias"}


@pytest.mark.parametrize(
    ("options", "stage", "cause"),
    [
        ({"drop_connect": 0.2}, {"optimizer": {"name": "LBFGS"}}, "drop_connect"),
        ({"batch_norm": True}, {"batch_size": 1}, "several rows"),
    ],
)
def test_what_cannot_work_is_refused(train, homes, options, stage, cause):
    with pytest.raises(ZooError, match=cause):
        train(homes, "price", model={"name": "mlp", **options}, stage=stage)


@pytest.mark.parametrize("options", [{"batch_norm": True}, {"activation": "maxout"}])
def test_units_that_are_not_plain_get_no_diagram(options):
    assert diagram(MLP(n_inputs=2, n_outputs=1, hidden_sizes=[2], **options)) is None


@pytest.mark.usefixtures("quick_baselines")
def test_all_the_options_learn_save_and_predict_one_row(train, homes, tmp_path):
    model = {"name": "mlp", "hidden_sizes": [16], "bins": 4, "skip": True, "input_scale": True}
    model |= {"batch_norm": True, "activation": "maxout", "drop_connect": 0.1, "init": "xavier"}
    predictor = train(homes, "price", model=model, stage={"epochs": 25}).predictor
    predicted = predictor.predict(homes)
    assert np.corrcoef(predicted["prediction"], homes["price"])[0, 1] > 0.9
    predictor.save(tmp_path / "model")
    loaded = zoo.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(homes), predicted)
    pd.testing.assert_frame_equal(loaded.predict(homes[:1]), predicted[:1], rtol=1e-4)
    storage.write(predictor.state(), tmp_path / "shipped", compact=True)
    shipped = zoo.load(tmp_path / "shipped")
    pd.testing.assert_frame_equal(shipped.predict(homes), predicted, rtol=0, atol=1e-3 * homes["price"].std())
    statistics = (model.module.members[0].norms.state_dict() for model in (shipped, predictor))
    torch.testing.assert_close(*statistics, rtol=0, atol=0)
