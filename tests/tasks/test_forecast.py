from functools import partial

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from sklearn.metrics import mean_pinball_loss
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from zoo.errors import ZooError
from zoo.models import GRU, MLP, Elman, QuantileForecaster
from zoo.tasks import Forecast
from zoo.tasks.quantile_loss import mean_change, pinball

MODELS = {
    "mlp": lambda: MLP(n_inputs=16, n_outputs=4 * 3),
    "elman": lambda: Elman(n_inputs=1, n_outputs=4 * 3),
    "gru": lambda: GRU(n_inputs=1, n_outputs=4 * 3),
    "forecaster": lambda: QuantileForecaster(width=8, depth=1, step_width=8),
}


@pytest.fixture
def waves():
    """Histories of 16 steps, with gaps, their 4 steps ahead, and their season."""
    torch.manual_seed(0)
    values = (torch.arange(20) * torch.pi / 2 + 7 * torch.rand(32, 1)).sin() + 0.1 * torch.randn(32, 20)
    values[torch.rand(32, 20) < 0.05] = torch.nan
    return values[:, :16], values[:, 16:], torch.full((32, 1), 4.0)


def test_the_pinball_loss_is_scikit_learns():
    predicted, observed, quantiles = torch.randn(50, 3).double(), torch.randn(50).double(), [0.05, 0.5, 0.8]
    each = [mean_pinball_loss(observed, predicted[:, i], alpha=q) for i, q in enumerate(quantiles)]
    expected = np.average(each, weights=[(q * (1 - q)) ** -0.5 for q in quantiles])
    assert pinball(predicted, observed, quantiles).mean().item() == pytest.approx(expected)


def test_the_unit_is_each_series_own_mean_change():
    history = torch.tensor([[1, 2, 4, torch.nan, 11], [1, 2, 4, 7, 11]])
    assert mean_change(history, torch.tensor([[1], [2]])).flatten().tolist() == [1.5, 5]


def test_it_learns_the_empirical_quantiles_of_each_step(trainer):
    torch.manual_seed(0)
    future = torch.stack([torch.randn(1000), torch.empty(1000).exponential_()], 1)
    future[::10] = torch.nan
    history = torch.tensor([0.0, 1.0]).expand(1000, 2)
    task = Forecast(nn.Linear(2, 6), quantiles=(0.2, 0.5, 0.9), clip_norm=None, lr=0.06)
    trainer().fit(task, DataLoader([(history, future)] * 150, batch_size=None))
    expected = np.nanquantile(future, task.quantiles, axis=0).T
    np.testing.assert_allclose(task(history[:1])[0].detach(), expected, atol=0.05)


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_through_gaps_and_reloads_from_its_path_alone(trainer, waves, name):
    loader, best = DataLoader(TensorDataset(*waves), 16), ModelCheckpoint(monitor="val/loss")
    task = Forecast(MODELS[name](), quantiles=None if name == "forecaster" else [0.2, 0.5, 0.8])
    (before,) = trainer().validate(task, loader, verbose=False)
    trainer(4, callbacks=[best]).fit(task, loader, loader)
    twin = Forecast.load_from_checkpoint(best.best_model_path)
    (after,) = trainer().test(twin, loader, verbose=False)
    assert after["test/loss"] == pytest.approx(best.best_model_score.item())
    assert after["test/loss"] < before["val/loss"]
    predicted = torch.cat(trainer().predict(twin, loader))
    assert predicted.shape == (32, 4, len(task.quantiles))
    assert (predicted.diff() >= 0).all()


def test_the_loss_does_not_depend_on_the_units(trainer, waves):
    task, (history, future, seasons) = Forecast(MODELS["forecaster"]()), waves
    batches = [[(history.double() * k, future.double() * k, seasons)] for k in (1, 1e9)]
    small, large = (trainer().test(task, DataLoader(x, batch_size=None), verbose=False)[0] for x in batches)
    assert small == pytest.approx(large, rel=1e-4)


def test_a_gradient_that_is_not_finite_leaves_the_weights_alone(trainer, waves):
    model = nn.Linear(16, 12)
    before = model.weight.clone()
    model.bias.register_hook(lambda gradient: gradient * torch.inf)
    task = Forecast(model, optimizer=partial(torch.optim.AdamW, fused=True))
    trainer().fit(task, DataLoader(TensorDataset(*waves), 16))
    assert torch.equal(model.weight, before)


@pytest.mark.parametrize(
    ("make", "parts", "message"),
    [
        (lambda: Forecast(nn.Linear(16, 9)), [0, 1], "needs 12 outputs; it has 9"),
        (lambda: Forecast(nn.Linear(16, 4)), [0, 1], "3 outputs for each step"),
        (lambda: Forecast(nn.Linear(16, 12)), [0], "needs batches"),
        (lambda: Forecast(nn.Linear(16, 12)), [0, 1, 1], "seasons must be"),
        (lambda: Forecast(nn.Linear(16, 12)), [2, 1], "2 or more past steps"),
        (lambda: Forecast(nn.Linear(16, 12), quantiles=[10, 50, 90]), [0, 1], "between 0 and 1"),
        (lambda: Forecast(MODELS["forecaster"](), quantiles=[0.5]), [0, 1], "its own 15 quantiles"),
    ],
)
def test_a_mistake_is_named(trainer, waves, make, parts, message):
    with pytest.raises(ZooError, match=message):
        trainer().fit(make(), DataLoader(TensorDataset(*(waves[i] for i in parts)), 16))
