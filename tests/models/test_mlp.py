import numpy as np
import pytest
import torch

from zoo.models import MLP, Ensemble, Linear

FORMULAS = {
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softplus": lambda z: np.log1p(np.exp(z)),
    "linear": lambda z: z,
    "silu": lambda z: z / (1 + np.exp(-z)),
}


@pytest.mark.parametrize("activation", FORMULAS)
@pytest.mark.parametrize("slope", [1, 2.5])
def test_forward_follows_the_formula(activation, slope):
    model = MLP(n_inputs=3, n_outputs=2, hidden_sizes=[4, 5], activation=activation, slope=slope).double()
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    x = hidden = np.random.default_rng(0).normal(size=(6, 3))
    for i in range(2):
        hidden = FORMULAS[activation](
            slope * (hidden @ weights[f"hidden.{i}.weight"].T + weights[f"hidden.{i}.bias"])
        )
    expected = hidden @ weights["head.weight"].T + weights["head.bias"]
    np.testing.assert_allclose(model(torch.tensor(x)).detach(), expected, atol=1e-8)


@pytest.mark.parametrize("where", ["dropout", "input_dropout"])
def test_dropout_acts_in_training_only_and_keeps_the_mean(where):
    model = MLP(n_inputs=4, n_outputs=1, hidden_sizes=[8], activation="linear", **{where: 0.5})
    x = torch.ones(40_000, 4)
    noisy, clean = model.train()(x), model.eval()(x)
    assert noisy.std() > 0.05
    assert clean.std() < 1e-6
    assert noisy.mean().item() == pytest.approx(clean.mean().item(), abs=0.03)


def test_a_maxout_unit_is_the_largest_of_its_pieces():
    model, x = MLP(n_inputs=3, n_outputs=1, hidden_sizes=[2], activation="maxout", pieces=3), torch.randn(3)
    pieces = model.hidden[0](x).tolist()
    assert model.features(x).tolist() == [max(pieces[:3]), max(pieces[3:])]


def test_a_deep_maxout_network_starts_at_the_scale_of_its_inputs():
    model = MLP(n_inputs=200, n_outputs=1, hidden_sizes=[200] * 6, activation="maxout")
    assert 0.5 < model.features(torch.randn(50, 200)).square().mean() < 2


def test_batch_norm_uses_the_batch_in_training_and_running_statistics_for_one_row():
    model = MLP(n_inputs=3, n_outputs=1, hidden_sizes=[4], activation="tanh", batch_norm=True)
    x = torch.randn(2, 5, 3)
    u = (x @ model.hidden[0].weight.T).detach().numpy()
    mean, variance = u.mean((0, 1)), u.var((0, 1))
    np.testing.assert_allclose(model.features(x).detach(), np.tanh((u - mean) / variance**0.5), atol=1e-4)
    expected = np.tanh((u[0, 0] - 0.1 * mean) / (0.9 + 0.1 * variance * 10 / 9) ** 0.5)
    for is_training in (True, False):
        np.testing.assert_allclose(model.train(is_training).features(x[0, 0]).detach(), expected, atol=1e-4)


def test_xaviers_variance_goes_by_both_widths():
    model = MLP(n_inputs=300, n_outputs=50, hidden_sizes=[100], init="xavier", init_scale=2)
    assert model.hidden[0].weight.var().item() == pytest.approx(4 * 2 / 400, rel=0.05)
    assert model.head.weight.var().item() == pytest.approx(4 * 2 / 150, rel=0.05)
    assert not model.hidden[0].bias.any()


@pytest.mark.parametrize("activation", ["relu", "silu", "maxout"])
@pytest.mark.parametrize("is_training", [False, True])
def test_the_options_trace(activation, is_training):
    model = MLP(n_inputs=3, n_outputs=2, activation=activation, batch_norm=True, drop_connect=0.2)
    traced, x = torch.fx.symbolic_trace(model.train(is_training)), torch.randn(4, 3)
    torch.manual_seed(1)
    expected = model(x)
    torch.manual_seed(1)
    torch.testing.assert_close(traced(x), expected)


@pytest.mark.parametrize(
    "bad",
    [
        {"hidden_sizes": [4, 0]},
        {"hidden_sizes": 4},
        {"dropout": 1},
        {"slope": 0},
        {"drop_connect": 1},
        {"pieces": 3},
        {"pieces": 1, "activation": "maxout"},
    ],
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        MLP(n_inputs=2, n_outputs=1, **bad)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_an_ensemble_of_classifiers_averages_probabilities(n_outputs):
    members, x = [Linear(n_inputs=2, n_outputs=n_outputs) for _ in range(3)], torch.randn(5, 2)
    for member in members:
        torch.nn.init.normal_(member.head.weight, std=3)
    link = torch.sigmoid if n_outputs == 1 else torch.nn.Softmax(-1)
    torch.testing.assert_close(link(Ensemble(members, logits=True)(x)), sum(link(m(x)) for m in members) / 3)
    torch.testing.assert_close(Ensemble(members)(x), sum(m(x) for m in members) / 3)


def test_another_module_may_take_the_place_of_a_dropout():
    model, x = MLP(n_inputs=3, n_outputs=1, dropout=0.5, input_dropout=0.5), torch.randn(8, 3)
    expected = model.eval()(x)
    model.dropout = model.input_dropout = torch.nn.Identity()
    torch.testing.assert_close(model.train()(x), expected)
