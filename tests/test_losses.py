import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from zoo.losses import LOSSES, TAO, CrossEntropy


@pytest.mark.parametrize(("loss", "recovers"), [("squared_error", False), ("lmls", True), ("tao", True)])
@pytest.mark.usefixtures("quick_baselines")
def test_robust_losses_recover_a_curve_under_gross_outliers(train, loss, recovers):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 200)
    y = np.sin(x) + rng.normal(0, 0.05, 200) + 20 * (np.arange(200) % 10 == 0)
    stage = {"loss": loss, "epochs": 400, "batch_size": "full", "validation": 0, "weight_decay": 0}
    model = {"name": "mlp", "hidden_sizes": [8], "activation": "tanh"}
    run = train(
        pd.DataFrame({"x": x, "y": y}), "y", model=model, stage=stage, data={"target_scaling": "robust"}
    )
    grid = np.linspace(-2.8, 2.8, 50)
    error = run.predictor.predict(pd.DataFrame({"x": grid}))["prediction"] - np.sin(grid)
    assert error.abs().mean() < 0.06 if recovers else error.abs().mean() > 1


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "perceptron"])
def test_gradients_match_finite_differences(name, float64):
    outputs, targets = torch.randn(2, 6, 3, requires_grad=True), torch.rand(2, 6, 3)
    assert torch.autograd.gradcheck(lambda x: LOSSES[name]().eval()(x, targets), outputs)


def test_tao_is_not_pulled_by_an_outlier():
    outputs = torch.tensor([[0.1], [-0.5], [0.3], [50.0]], requires_grad=True)
    TAO()(outputs, torch.zeros(4, 1)).backward()
    assert outputs.grad[3] == 0
    assert outputs.grad[:3].all()


def test_a_temperature_divides_the_logits():
    logits, classes = torch.randn(5, 3), torch.tensor([0, 2, 1, 1, 0])
    ours = CrossEntropy(temperature=2.5)(logits, torch.eye(3)[classes])
    torch.testing.assert_close(ours, torch.nn.functional.cross_entropy(logits / 2.5, classes))


def test_a_saved_model_keeps_its_temperature(train, homes, tmp_path):
    run = train(homes[["price", "area", "colour"]], "colour", members=1, stage={"temperature": 4.0})
    run.predictor.save(tmp_path / "model")
    loaded, rows = zoo.load(tmp_path / "model"), run.dataset.rows
    logits = loaded.module(loaded.model.inputs(rows.numbers, rows.categories)).detach()
    np.testing.assert_allclose(loaded.predict(homes)["p_red"], (logits[:, 0] / 4).sigmoid(), atol=1e-6)


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(ValueError, match=r"\(4, 1\) and \(4,\)"):
        LOSSES["squared_error"]()(torch.zeros(4, 1), torch.zeros(4))
