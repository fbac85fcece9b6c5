from dataclasses import replace

import numpy as np
import pytest
import torch

from zoo.errors import ZooError
from zoo.settings import Stage
from zoo.training.batches import Batches
from zoo.training.context import RunContext
from zoo.training.hard_examples import focused
from zoo.training.stages import StageRunner


def test_a_rows_chance_grows_with_its_error(make_members):
    (member, *_), data = make_members("colour")
    torch.nn.init.normal_(member.network.skip.weight)
    rows = data[member.train]
    logits = member.network(member.inputs(rows.numbers, rows.categories, torch.float32)).detach()
    errors = (logits.sigmoid() - rows.targets[:, :1]).abs()[:, 0].numpy()
    chances = focused(member, data, Stage(focus=0.6, label_smoothing=0), None).chances
    np.testing.assert_allclose(chances, 0.4 + 0.6 * errors / errors.mean(), rtol=1e-4)


def test_epochs_draw_a_members_own_rows_by_their_chances(make_members):
    (member, *_), data = make_members(sizes=[40])
    member = replace(member, chances=np.r_[[9.0] * 4, [1.0] * 36])
    batches = Batches(data, [member], [member.train], steps=1, shuffle=True)
    drawn = torch.cat([batch.targets.flatten() for _ in range(50) for batch in batches])
    targets = member.targets(data.targets[member.train]).float().flatten()
    assert torch.isin(drawn, targets).all()
    assert torch.isin(drawn, targets[:4]).float().mean() == pytest.approx(0.5, abs=0.04)


def test_a_stage_with_a_focus_learns_classes_and_refuses_numbers(train, homes):
    even, hard = (train(homes, "colour", stage={"focus": focus}, eval={"folds": 0}) for focus in (0, 0.7))
    assert hard.curves["train"][0].train[-1] > even.curves["train"][0].train[-1]  # its batches are harder
    assert (hard.predictor.predict(homes)["prediction"] == homes["colour"]).mean() > 0.8
    with pytest.raises(ZooError, match="focus is for classes"):
        train(homes, "price", stage={"focus": 0.5})


def test_the_first_pass_is_a_tenth_of_the_trainers_epochs_too(make_members):
    (member, *_), data = make_members("colour")
    steps, stage = [], Stage(focus=0.5, batch_size=70, validation=0)
    context = RunContext(progress=lambda activity, done: steps.append(done))
    StageRunner(stage, {"max_epochs": 10}).run([member], data, context)
    assert len(steps) == 1 + 10
