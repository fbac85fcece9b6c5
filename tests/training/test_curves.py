"""The recorded scores, against scikit-learn's on what the fitted model predicts."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, root_mean_squared_error

from zoo.models import CascadeCorrelation
from zoo.models.spec import spec_of
from zoo.predictor.fitted_model import SupervisedModel
from zoo.settings import Stage
from zoo.training.context import RunContext
from zoo.training.stages import StageRunner

STILL = {"optimizer": {"name": "SGD", "lr": 0.0}, "weight_decay": 0}


def score(member, rows, which):
    rows = rows[which]
    predicted = SupervisedModel(member.inputs, [member.network], member.targets).predict(rows)
    if member.targets.n_classes:
        return accuracy_score(rows.targets[:, 0], predicted.argmax(1), sample_weight=rows.weights)
    return root_mean_squared_error(rows.targets, predicted, sample_weight=rows.weights)


def unweighted(members):
    for member in members:
        member.class_weights = None
    return members


@pytest.mark.parametrize("target", ["price", "colour"])
@pytest.mark.parametrize("trainer", [{}, {"num_sanity_val_steps": 1}], ids=["own loop", "Lightning's loop"])
def test_the_validation_score_is_that_of_the_kept_weights(make_members, target, trainer):
    members, rows = make_members(target)
    stage = Stage(epochs=12, patience=2, averaging=0.3, optimizer={"name": "Adam", "lr": 0.1})
    for member, curve in zip(
        members, StageRunner(stage, trainer).run(unweighted(members), rows), strict=True
    ):
        assert curve.train_score.shape == curve.validation_score.shape == (len(curve.epochs), 1)
        kept = curve.validation_score[curve.epochs == curve.kept_epoch].item()
        assert kept == pytest.approx(score(member, rows, member.validation), rel=1e-4)


@pytest.mark.parametrize("target", ["price", "colour"])
def test_the_training_score_counts_each_row_once_over_many_uneven_batches(make_members, target):
    members, rows = make_members(target)
    curves = StageRunner(Stage(epochs=2, batch_size=4, validation=0, **STILL), {}).run(
        unweighted(members), rows
    )
    for member, curve in zip(members, curves, strict=True):
        assert curve.train_score[:, 0] == pytest.approx([score(member, rows, member.train)] * 2, rel=1e-4)
        assert curve.validation_score is None


def test_the_points_that_a_line_search_tries_are_not_scored(make_members):
    (member,), rows = make_members(sizes=[70])
    untrained = score(member, rows, member.train)
    (curve,) = StageRunner(Stage(epochs=1, optimizer={"name": "LBFGS"}), {}).run([member], rows)
    assert curve.train_score.item() == pytest.approx(untrained, rel=1e-4)


def test_a_cascade_is_scored_after_each_unit(make_members):
    (member,), rows = make_members(
        network=lambda **shape: CascadeCorrelation(**shape, max_hidden=2), sizes=[70]
    )
    member.keeps_snapshots = True
    (curve,) = StageRunner(Stage(), {}, spec_of(member.network)).run([member], rows)
    for i, state in enumerate(curve.snapshots.values()):
        member.network.load_state_dict(state)
        assert member.network.n_hidden == i
        assert curve.train_score[i, 0] == pytest.approx(score(member, rows, member.train), rel=1e-4)
        assert curve.validation_score[i, 0] == pytest.approx(score(member, rows, member.validation), rel=1e-4)
    assert i == 2


def test_snapshots_hold_the_validated_weights_change_nothing_and_outlast_the_fit(make_members, tmp_path):
    members, rows = make_members()
    others, stage = deepcopy(members), Stage(epochs=6, batch_size=16, averaging=0.5)
    member, context = members[1], RunContext(folder=tmp_path)
    member.keeps_snapshots = True
    curves = StageRunner(stage, {}).run(members, rows, context)
    assert [list(curve.snapshots) for curve in curves] == [[], [1, 2, 3, 5], []]
    StageRunner(stage, {}).run(others, rows)
    torch.testing.assert_close(others[1].network.state_dict(), member.network.state_dict(), rtol=0, atol=0)

    resumed = StageRunner(stage, {}).run(members, rows, context)[1]
    np.testing.assert_array_equal(resumed.validation_score, curves[1].validation_score)
    for epoch, state in resumed.snapshots.items():
        member.network.load_state_dict(state)
        recorded = resumed.validation_score[resumed.epochs == epoch].item()
        assert recorded == pytest.approx(score(member, rows, member.validation), rel=1e-4)


@pytest.mark.parametrize("options", [{"data": {"log": ["price"]}}, {"stage": {"loss": "poisson"}}])
def test_the_error_is_in_the_users_units_and_rows_count_by_their_weight(train, homes, options):
    homes = homes[["area", "price"]].assign(price=homes["price"].abs(), weight=1 + homes.index % 3)
    data = {"weight": "weight"} | options.get("data", {})
    stage = {"epochs": 1, "validation": 0, "batch_size": "full", **STILL} | options.get("stage", {})
    run = train(homes, "price", data=data, stage=stage, members=1)
    predicted = run.predictor.predict(homes)["prediction"]
    expected = root_mean_squared_error(homes["price"], predicted, sample_weight=homes["weight"])
    assert run.curves["train"][0].train_score.item() == pytest.approx(expected, rel=1e-4)
