"""A semi-supervised stage in the pipeline: its stack, and which rows it may see."""

import copy
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from recipes.config import compose
from zoo import pipeline
from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.images.unlabelled import join_scenes
from zoo.models import MLP
from zoo.prepare import pose
from zoo.settings import Stage
from zoo.training import resuming
from zoo.training.batches import Batches, SemiSupervisedBatches
from zoo.training.context import RunContext
from zoo.training.stages import StageRunner

SEMI = {"task": "semi_supervised", "epochs": 5, "batch_size": 16, "unlabelled_batch_size": 8}
SEMI |= {"sharpening": 2, "balance_weight": 1}
QUICK = ["recipe=semi_supervised", "members=1", "stages.train.epochs=2"]
TABLE = [*QUICK, "data.target=colour", "data.drop=[sold,age]", "eval.holdout=0.25"]
IMAGES = [*QUICK, "kind=images", "model=linear", "data.image_size=16"]


@pytest.fixture
def members_and_rows(make_members, float64):
    def with_ramps(**shape):
        return MLP(**shape, hidden_sizes=[6], bins=3, input_scale=True)

    members, rows = make_members("colour", with_ramps)
    return [replace(each, train=each.train[:30], unlabelled=each.train[30:]) for each in members], rows


def test_members_end_where_they_would_alone_and_gain_from_their_unlabelled_rows(members_and_rows):
    together, rows = members_and_rows
    rows.weights = torch.rand(len(rows)) + 0.5
    alone, without = copy.deepcopy(together), copy.deepcopy(together[0])
    runner = StageRunner(Stage(**SEMI), {})
    assert len(list(runner.stacks(together))) == 1
    runner.run(together, rows)
    for stacked, single in zip(together, alone, strict=True):
        runner.run([single], rows)
        torch.testing.assert_close(
            stacked.network.state_dict(), single.network.state_dict(), rtol=0, atol=1e-9
        )
    runner.run([replace(without, unlabelled=without.unlabelled[:0])], rows)
    assert not torch.allclose(without.network.head.weight, alone[0].network.head.weight)


def test_the_labels_alone_choose_the_epoch(members_and_rows):
    (member, *_), rows = members_and_rows
    (curve,) = StageRunner(Stage(**SEMI), {}).run([member], rows)
    held = rows[member.validation]
    logits, y = member.network(member.inputs(held.numbers, held.categories)), member.targets(held.targets)
    weights = member.class_weights[y.long()]
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, y, weights)
    assert curve.validation.min() == pytest.approx(loss.item())


def test_a_resumed_fit_ends_as_an_unbroken_one(members_and_rows, tmp_path, monkeypatch):
    unbroken, rows = members_and_rows
    broken, resumed, runner = copy.deepcopy(unbroken), copy.deepcopy(unbroken), StageRunner(Stage(**SEMI), {})
    runner.run(unbroken, rows)
    monkeypatch.setattr(resuming, "SAVE_EVERY", 0)
    with monkeypatch.context() as patch:
        patch.setattr("zoo.training.stages.save_finished", lambda *_: None)  # as if killed in the last epoch
        runner.run(broken, rows, RunContext(folder=tmp_path))
    assert list(tmp_path.rglob("*.ckpt"))
    runner.run(resumed, rows, RunContext(folder=tmp_path))
    torch.testing.assert_close(
        resumed[1].network.state_dict(), unbroken[1].network.state_dict(), rtol=0, atol=0
    )


def test_rows_are_drawn_by_their_weights_and_none_that_validates(members_and_rows):
    (member, *_), rows = members_and_rows
    rows.weights = torch.ones(len(rows))
    rows.weights[member.unlabelled[0]] = 69  # as much as the 69 others together
    (batch,) = SemiSupervisedBatches(Batches(rows, [member], [member.train], 1, True), [member], 4000)
    drawn = torch.cdist(batch.unlabelled[0], member.inputs(rows.numbers, rows.categories)).argmin(1).numpy()
    assert set(drawn) == {*member.train, *member.unlabelled}
    assert np.mean(drawn == member.unlabelled[0]) == pytest.approx(0.5, abs=0.03)


@pytest.fixture
def pools(monkeypatch):
    """Collect the rows that each member may draw without their labels."""
    pools, start = [], SemiSupervisedBatches.__init__
    monkeypatch.setattr(
        SemiSupervisedBatches, "__init__", lambda self, *rest: start(self, *rest) or pools.extend(self.pools)
    )
    return pools


def test_a_table_trains_on_blank_and_withheld_labels_but_on_no_scored_row_or_its_copy(homes, pools):
    homes.loc[100:, "colour"] = None
    scored = pose(compose(TABLE), homes).dataset.protocol.splits[0].test
    frame = pd.concat([homes, homes.loc[scored[:2]].assign(colour=None)], ignore_index=True)
    problem = pose(compose([*TABLE, "model=dbn", "stages.pretrain.epochs=1", "data.train_size=20"]), frame)
    run = pipeline.solve(problem, quick=True)
    assert list(run.assessment.scores.table) == ["model", "scratch", "labels_alone", "constant", "linear"]
    assert "22 rows with no target: trained on, but not scored." in run.dataset.notes
    assert not set(pools[0]) & {*scored, 120, 121}
    assert len(pools[0]) == 120 - 25 - 4  # less a fifth of the labels, which validate
    assert len(pools[1]) == 122 - 4  # the saved model's


def test_the_baseline_is_what_the_labels_alone_would_give(homes):
    # The baseline trains alone and the plain run in a stack, and only a stack would round to bfloat16.
    settings = [*TABLE, "model=mlp", "stages.train.bfloat16=false"]
    assert "There are no unlabelled rows" in pose(compose(settings), homes).dataset.notes[-1]
    homes.loc[60:, "colour"] = None
    (baseline, _) = pipeline.fit_all(pose(compose(settings), homes)).ablations
    (plain, _) = pipeline.fit_all(pose(compose([*settings, "stages.train.task=supervised"]), homes)).fits
    torch.testing.assert_close(baseline["labels_alone"].state_dict(), plain.model.state_dict())


def test_a_folder_within_the_images_is_a_class_unless_it_is_named_as_unlabelled(draw, pools):
    photos = draw(count=6)
    draw("photos/unlabelled", count=3, seed=1)
    as_class = pose(compose([*IMAGES, f"data.path={photos}"])).dataset
    assert "unlabelled" in as_class.schema.labels and "data.unlabelled_path=" in as_class.warnings[-1]

    words = [
        *IMAGES,
        f"data.path={photos}",
        f"data.unlabelled_path={photos / 'unlabelled'}",
        "eval.split=random",
    ]
    scored = pose(compose(words)).dataset
    shutil.copy(scored.files[scored.protocol.splits[0].test[0]], photos / "unlabelled" / "a_copy.png")
    problem = pose(compose(words))
    dataset = problem.dataset
    assert (dataset.schema.labels, dataset.n_train, dataset.n_unlabelled) == (["ring", "slash"], 12, 7)
    problem.fit([dataset.protocol.splits[0].train], RunContext(), [0])
    assert set(range(19)) - set(pools[0]) == {*dataset.protocol.splits[0].test, 12}  # the copy sorts first


def test_an_unlabelled_frame_joins_the_scene_that_it_shows():
    scenes = torch.randint(20, 230, (12, 1, 8, 8), dtype=torch.uint8)
    shown = [*range(10), 9, 3, 3, 9, 10, 11]  # the first 11 have labels
    pixels = scenes[shown] + torch.randint(3, (16, 1, 8, 8), dtype=torch.uint8)
    groups = join_scenes(Rows(pixels, torch.empty(16, 0), torch.zeros(16, 1)), np.arange(11))
    assert groups[:3].tolist() == [3, 3, -1] and len({*groups[3:]} - {*range(-1, 11)}) == 2


def test_labelled_and_test_files_under_the_unlabelled_folder_keep_their_parts(draw, tmp_path):
    photos, test = draw(count=4), draw("test", count=2, seed=1)
    words = [*IMAGES, f"data.path={photos}", f"data.test_path={test}", f"data.unlabelled_path={tmp_path}"]
    with pytest.raises(ZooError, match="is a labelled training or test image"):
        pose(compose(words))
    shutil.move(draw("more", count=1, seed=2) / "ring" / "00.JPG", photos)
    dataset = pose(compose(words)).dataset
    assert [file.rpartition("/")[2] for file in dataset.files[12:]] == ["00.JPG"] * 2
    assert not any("Passed over" in warning for warning in dataset.warnings)
    with pytest.raises(ZooError, match="recipe=semi_supervised kind=images"):
        pose(compose([*words, "stages.train.task=supervised"]))


def test_each_seed_of_the_mnist_recipe_draws_its_own_labels_and_none_distorts():
    settings = compose(["recipe=mnist_semi_supervised", "seed=2"])
    assert (settings.eval.seed, settings.data.train_size) == (2, 1000)
    assert not any(settings.last_stage.augment.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("data.target=price", "the target is a number"),
        ("model=knn", "by gradient"),
        ("model=perceptron", "learns probabilities"),
        ("model=rbm", "no outputs"),
        ("kind=sequences", "a table or images"),
        ("optimizer=lbfgs", "sampling of unlabelled rows"),
        ("stages.train.balanced_sample=true", "cannot use the stage's balanced_sample"),
        ("stages.train.radius=0", "radius must be positive"),
    ],
)
def test_what_cannot_work_is_refused(homes, change, message):
    with pytest.raises(ZooError, match=message):
        pipeline.solve(pose(compose([*TABLE, change]), homes))
