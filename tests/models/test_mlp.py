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


@pytest.mark.parametrize("bad", [{"hidden_sizes": [4, 0]}, {"hidden_sizes": 4}, {"dropout": 1}, {"slope": 0}])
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
