"""Training in 16 bits. A CPU runs float16 with its loss scaling when it is given as a plugin."""

import math

import lightning as L
import pytest
import torch
from lightning.pytorch.plugins import MixedPrecision
from torch.utils.data import DataLoader, TensorDataset

from zoo import corruption
from zoo.errors import ZooError
from zoo.models import MLP
from zoo.models.layered import Dropout
from zoo.models.units import UNITS
from zoo.settings import Stage
from zoo.tasks import Supervised
from zoo.training.stages import StageRunner

SGD = {"name": "SGD", "lr": 0.05, "momentum": 0.9}
RARE, DRAWS = 0.00012, 2_000_000


class FirstStepOverflows(L.Callback):
    def on_after_backward(self, trainer, task):
        if trainer.current_epoch == 0:
            next(task.parameters()).grad.fill_(math.inf)


def mixed():
    return {"plugins": [MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", 1024.0))]}


def fit_plain(trainer, optimizer):
    rows = DataLoader(TensorDataset(torch.randn(8, 3), torch.randn(8, 1)))
    task = Supervised(MLP(n_inputs=3, n_outputs=1), loss="squared_error", optimizer=optimizer)
    L.Trainer(max_epochs=1, logger=False, enable_checkpointing=False, accelerator="cpu", **trainer).fit(
        task, rows
    )
    return task


@pytest.mark.parametrize(
    "stage",
    [
        {"optimizer": SGD, "clip_norm": 0.5},
        {"optimizer": SGD | {"fused": True}, "clip_value": 0.05, "weight_decay": 1},
        {"optimizer": {"name": "Adam", "lr": 0.01}, "gradient_threshold": 0.1, "epochs": 200},
    ],
)
@pytest.mark.usefixtures("quick_baselines")
def test_clipping_and_stopping_see_the_gradients_of_float32(homes, train, stage):
    stage = {"epochs": 20, "validation": 0} | stage
    half, single = (train(homes, "price", stage=stage, trainer=trainer) for trainer in (mixed(), {}))
    assert not half.warnings
    torch.testing.assert_close(
        half.predictor.module.state_dict(), single.predictor.module.state_dict(), rtol=0, atol=0.01
    )


def test_a_skipped_first_step_leaves_no_trace_in_the_momentum(homes, train):
    stage = {"optimizer": SGD, "schedule": {"name": "constant"}, "batch_size": "full", "validation": 0}
    overflows_once = mixed() | {"callbacks": [FirstStepOverflows()]}
    torch.use_deterministic_algorithms(True)  # memory that was never written then holds NaN
    try:
        half = train(homes, "price", stage=stage | {"epochs": 6}, trainer=overflows_once)
    finally:
        torch.use_deterministic_algorithms(False)
    single = train(homes, "price", stage=stage | {"epochs": 5})
    torch.testing.assert_close(
        half.predictor.module.state_dict(), single.predictor.module.state_dict(), rtol=0, atol=0.002
    )


@pytest.mark.parametrize("optimizer", ["LBFGS", "ConjugateGradient"])
def test_a_line_search_is_refused_before_training(optimizer):
    for trainer in (mixed(), {"precision": "16-mixed"}, {"precision": 16}):
        with pytest.raises(ZooError, match=r"line search.*32-true"):
            StageRunner(Stage(task="supervised", optimizer={"name": optimizer}), trainer)
    with pytest.raises(ZooError, match=r"line search.*32-true"):
        fit_plain(mixed(), optimizer)


def test_a_task_in_a_users_trainer_can_be_clipped_though_its_optimiser_was_to_be_fused():
    task = fit_plain(mixed() | {"gradient_clip_val": 1e-3}, SGD | {"fused": True})
    gradient = torch.cat([weights.grad.flatten() for weights in task.parameters()])
    assert gradient.norm().item() == pytest.approx(1e-3, rel=0.01)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    "count",
    [
        lambda ones: corruption.masking(ones, RARE) == 0,
        lambda ones: corruption.salt_and_pepper(ones / 2, RARE) != 0.5,
        lambda ones: Dropout(RARE)(ones) == 0,
        lambda ones: UNITS["binary"].sample(ones * math.log(RARE)) == 1,
        lambda ones: UNITS["binary"].sample(ones * -math.log(RARE)) == 0,
        lambda ones: UNITS["gaussian"].sample(ones * 0) > 3.673,  # the normal's upper 0.00012
        lambda ones: corruption.gaussian(ones * 0, 1) > 3.673,
    ],
)
def test_rare_events_keep_their_probability_in_16_bits(count, dtype):
    expected = RARE * DRAWS
    assert count(torch.ones(DRAWS, dtype=dtype)).sum().item() == pytest.approx(
        expected, abs=5 * expected**0.5
    )


def test_draws_keep_the_type_of_their_input():
    x = torch.zeros(3, dtype=torch.bfloat16)
    draws = [Dropout(), *corruption.CORRUPTIONS.values(), *(units.sample for units in UNITS.values())]
    assert {draw(x).dtype for draw in draws} == {torch.bfloat16}
