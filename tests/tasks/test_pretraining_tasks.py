"""Reconstruction and Energy in a user's own script."""

from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from recipes.config import compose
from zoo import pipeline
from zoo.errors import ZooError
from zoo.models import DBN, MLP, RBM, Autoencoder, StackedAutoencoder
from zoo.prepare import pose
from zoo.sampling import Phase, Sampler, log_likelihood
from zoo.settings import Stage
from zoo.tasks import Energy, Reconstruction, Supervised, energy
from zoo.training.trainer import TrainerSettings

PAIRS = [(DBN, Energy), (StackedAutoencoder, Reconstruction)]


@pytest.mark.parametrize(("model_class", "task_class"), PAIRS)
@pytest.mark.parametrize("layers", [[0, 1], [None]])
def test_pretraining_learns_and_fine_tuning_starts_from_it(trainer, digits, model_class, task_class, layers):
    x, y = digits
    train = DataLoader(TensorDataset(x[:1400], y[:1400]), 32, shuffle=True)
    test = DataLoader(TensorDataset(x[1400:], y[1400:]), 400)
    model = model_class(n_inputs=64, n_outputs=10, hidden_sizes=[64, 64])
    for layer in layers:
        trainer(20 // len(layers)).fit(task_class(model, layer=layer), train)
    rows = x[1400:].flatten(1).float()
    assert F.mse_loss(model.reconstruct(rows), rows) < 0.7 * rows.var(0).mean()

    trainer().fit(Supervised(model, lr=0), train)
    torch.testing.assert_close(model.features(rows), model.encode(rows))
    trainer(6).fit(Supervised(model), train)
    assert trainer().test(Supervised(model), test)[0]["test/accuracy"] > 0.8


@pytest.mark.parametrize(("model_class", "task_class"), PAIRS)
def test_only_the_chosen_layer_moves(trainer, digits, model_class, task_class):
    model = model_class(n_inputs=64, hidden_sizes=[8, 8, 8])
    before = deepcopy(model.state_dict())
    trainer().fit(task_class(model, layer=1), DataLoader(digits[0][:64], 32))
    moved = {name[:8] for name, value in model.state_dict().items() if not torch.equal(value, before[name])}
    assert moved == {"layers.1"}


@pytest.mark.parametrize(("model_class", "task_class"), PAIRS)
def test_trained_biases_are_not_started_afresh(trainer, digits, model_class, task_class):
    model = model_class(n_inputs=64)
    trainer().fit(task_class(model), DataLoader(digits[0][:64], 32))
    before = deepcopy(model.state_dict())
    trainer().fit(task_class(model, lr=0), DataLoader(1 - digits[0][:64], 32))
    torch.testing.assert_close(model.state_dict(), before)


class Fixed(Sampler):
    def __call__(self, rbm, data):
        return Phase.of(rbm, 1 - data.visible)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
@pytest.mark.parametrize("options", [{}, {"gradient_clip_val": 0.01}, {"accumulate_grad_batches": 2}])
def test_the_rbms_step_is_that_of_the_gap_in_free_energy(trainer, float64, visible, options):
    rbm, v = RBM(n_visible=5, n_hidden=3, visible=visible), torch.rand(8, 5).round()
    twin = deepcopy(rbm)
    loader = DataLoader(v, 8 // options.get("accumulate_grad_batches", 1))
    trainer(**options).fit(Energy(rbm, sampler=Fixed(), optimizer="SGD", lr=1), loader)
    (twin.free_energy(v) - twin.free_energy(1 - v)).mean().backward()
    nn.utils.clip_grad_norm_(twin.parameters(), options.get("gradient_clip_val", 1e9))
    torch.optim.SGD(twin.parameters(), lr=1).step()
    torch.testing.assert_close(rbm.state_dict(), twin.state_dict())


@pytest.mark.parametrize("loss", [None, "cross_entropy"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Linear(64, 16), nn.Tanh(), nn.Linear(16, 64), nn.Sigmoid()),
        lambda: nn.Sequential(nn.Conv2d(1, 4, 3), nn.ConvTranspose2d(4, 1, 3), nn.Sigmoid()),
    ],
)
def test_any_autoencoder_is_scored_on_what_it_gives_back(trainer, digits, make, loss):
    x, task = digits[0][:200].float(), Reconstruction(make(), loss=loss, lr=0.01)
    before = F.mse_loss(task(x), x)
    trainer(5).fit(task, DataLoader(TensorDataset(x), 32))
    (scores,), outputs = trainer().test(task, DataLoader(x, 64)), task(x)
    total = F.binary_cross_entropy(outputs, x) if loss else F.mse_loss(outputs, x) / 2
    assert scores["test/loss"] == pytest.approx(64 * total.item(), rel=1e-4)
    assert scores["test/rmse"] ** 2 == pytest.approx(F.mse_loss(outputs, x).item(), rel=1e-4)
    assert F.mse_loss(outputs, x) < 0.6 * before


@pytest.mark.parametrize(
    ("make", "scale", "message"),
    [
        (lambda: Energy(RBM(n_visible=64)), 255, "from 0 to 1; got values from 0 to 255"),
        (lambda: Energy(RBM(n_visible=60)), 1, r"\(rows, 60\).*got \(8, 1, 8, 8\)"),
        (lambda: Energy(MLP(n_inputs=64, n_outputs=2)), 1, "an RBM or a DBN; got a MLP"),
        (lambda: Energy(DBN(n_inputs=64), layer=2), 1, "layers 0 to 1"),
        (lambda: Energy(RBM(n_visible=64), sampler={"name": "cd", "k": 0}), 1, "Gibbs steps"),
        (lambda: Supervised(RBM(n_visible=64)), 1, "replace_head"),
        (lambda: Supervised(DBN(n_inputs=64)), 1, "replace_head"),
        (lambda: Reconstruction(nn.Linear(64, 10)), 1, r"must give \(8, 64\).*gave \(8, 10\)"),
        (lambda: Reconstruction(nn.Linear(64, 64), loss="cross_entropy"), 1, "sigmoid"),
        (lambda: Reconstruction(nn.Linear(64, 64), layer=0), 1, "Autoencoder"),
        (lambda: Reconstruction(Autoencoder(n_inputs=64, output="logistic")), 255, "from 0 to 1"),
        (lambda: Reconstruction(Autoencoder(n_inputs=64), noise=torch.flatten), 1, r"\(8, 1, 8, 8\)"),
    ],
)
def test_what_cannot_work_is_refused(trainer, digits, make, scale, message):
    with pytest.raises(ZooError, match=message):
        trainer().fit(make(), DataLoader(TensorDataset(digits[0][:8] * scale, digits[1][:8]), 8))


@pytest.mark.parametrize(("sampler", "momentum"), [("cd", 0.9), ("pcd", 0), ("tempering", 0)])
def test_adam_has_no_momentum_by_default_where_chains_persist(sampler, momentum):
    optimizer = Energy(RBM(n_visible=4), sampler=sampler).configure_optimizers()
    assert optimizer.defaults["betas"][0] == momentum
    assert Stage(sampler={"name": sampler}).optimizer["betas"][0] == momentum
    assert "betas" not in Stage(sampler={"name": sampler}, optimizer={"name": "SGD"}).optimizer


@pytest.mark.parametrize("members", [1, 2])
def test_an_rbm_learns_as_well_with_products_in_bfloat16(monkeypatch, members):
    monkeypatch.setattr(energy, "FEWEST_WEIGHTS_IN_BFLOAT16", 0)
    keys = ["recipe=digits", "model=rbm", "model.n_hidden=8", "stages.train.epochs=3", "data.train_size=600"]
    settings = compose([*keys, "stages.train.optimizer.lr=0.05", f"members={members}", "eval.folds=0"])
    problem, machines = pose(settings), []
    for is_native in (False, True):
        monkeypatch.setattr(TrainerSettings, "may_use_bfloat16", is_native)
        machines.append(pipeline.fit_all(problem).fits[0].model.networks[0])
    v = (problem.dataset.rows.numbers.flatten(1) / 255).bernoulli()
    untrained = RBM(n_visible=64, n_hidden=8)
    untrained.start_from(v)
    start, exact, rounded = (log_likelihood(rbm, v).mean().item() for rbm in (untrained, *machines))
    assert rounded != exact
    assert rounded - start == pytest.approx(exact - start, rel=0.25)
