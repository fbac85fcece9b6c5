"""DropConnect against its masks, enumerated, and against integrals by other methods."""

import itertools

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from zoo.models import MLP, DropConnect
from zoo.models.activations import ACTIVATIONS, Activation, Maxout
from zoo.models.dropconnect import gaussian_mean

pytestmark = pytest.mark.usefixtures("float64")


def masked(layer, x, masks):
    """The paper's layer, with masks (masks, units, inputs + 1) over the weights and the bias."""
    weights = torch.cat([layer.weight, layer.bias[:, None]], 1).detach()
    return (masks * weights) @ torch.cat([x, torch.ones(1)]) / (1 - layer.p)


def test_the_moments_are_those_of_all_the_masks():
    layer, x = DropConnect(3, 2, p=0.3), torch.randn(3)
    masks = torch.tensor(list(itertools.product([0.0, 1.0], repeat=8))).view(-1, 2, 4)
    chances, u = (0.7 * masks + 0.3 * (1 - masks)).flatten(1).prod(1), masked(layer, x, masks)
    mean = chances @ u
    torch.testing.assert_close(layer.moments(x), (mean, chances @ (u - mean) ** 2))


def test_training_draws_anew_for_each_example_and_unit_as_masks_would():
    layer, x = DropConnect(60, 2, p=0.3), torch.randn(60)
    drawn, paper = layer(x.expand(5000, -1)).detach(), masked(layer, x, (torch.rand(5000, 2, 61) > 0.3))
    assert min(stats.ks_2samp(drawn, paper).pvalue) > 0.01
    assert abs(drawn.T.corrcoef()[0, 1]) < 0.05


@pytest.mark.parametrize("activation", [nn.ReLU(), torch.tanh, Maxout(2)], ids=["relu", "tanh", "maxout"])
def test_it_predicts_the_mean_activation_over_the_masks(activation):
    layer, x = DropConnect(60, 4, p=0.5).eval(), 2 * torch.randn(60)
    expected = activation(masked(layer, x, torch.rand(20_000, 4, 61) > 0.5)).mean(0)
    torch.testing.assert_close(layer(x, activation), expected, rtol=0, atol=0.025)
    assert (activation(layer(x)) - expected).abs().max() > 0.1  # the activation of the mean is not that


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_gaussian_mean_is_the_integral(name):
    activation, z = Activation(name, slope=1.5), torch.linspace(-9, 9, 9001)[:, None]
    mean, deviation = torch.tensor([-2.0, 0.0, 0.3, 4.0]), torch.tensor([1.0, 0.5, 1.0, 0.1])
    expected = torch.trapezoid(activation(mean + deviation * z) * torch.tensor(stats.norm.pdf(z)), z, dim=0)
    tolerance = {"relu": 1e-6, "leaky_relu": 0.02, "selu": 0.01}.get(name, 1e-3)  # a kink hinders quadrature
    torch.testing.assert_close(
        gaussian_mean(activation, mean, deviation**2), expected, rtol=0, atol=tolerance
    )


@pytest.mark.parametrize(("pieces", "tolerance"), [(2, 1e-6), (4, 0.02)])
def test_the_mean_of_a_maximum_follows_from_its_distribution(pieces, tolerance):
    mean, deviation = np.array([0.3, -0.5, 0.8, 0.0])[:pieces], np.array([1.0, 1.5, 0.7, 1.2])[:pieces]
    t = np.linspace(-15, 15, 30_001)
    expected = (t[1:] + t[:-1]) / 2 @ np.diff(stats.norm.cdf(t[:, None], mean, deviation).prod(1))
    result = gaussian_mean(Maxout(pieces), torch.tensor(mean), torch.tensor(deviation**2))
    assert result.item() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("batch_norm", [False, True])
def test_an_mlp_predicts_the_mean_of_what_it_draws(batch_norm):
    model = MLP(n_inputs=5, n_outputs=1, hidden_sizes=[3], drop_connect=0.4, batch_norm=batch_norm, slope=2)
    for norm in model.norms:
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            nn.init.uniform_(tensor, 0.2, 0.7)
    x = torch.randn(1, 5)
    predicted = model.eval().features(x)[0]
    model.hidden.train()
    torch.testing.assert_close(predicted, model.features(x.expand(100_000, -1)).mean(0), rtol=0, atol=0.03)


def test_it_stands_in_for_a_linear_layer():
    linear, layer, x = nn.Linear(3, 2), DropConnect(3, 2), torch.randn(4, 5, 3)
    layer.load_state_dict(linear.state_dict())
    torch.testing.assert_close(layer.eval()(x), linear(x))
    with pytest.raises(ValueError, match="p=1"):
        DropConnect(3, 2, p=1)


def test_a_row_of_zeros_has_finite_gradients():
    layer = DropConnect(3, 2, bias=False)
    for is_training in (True, False):
        layer.train(is_training)(torch.zeros(1, 3), nn.ReLU()).sum().backward()
        assert layer.weight.grad.isfinite().all()
