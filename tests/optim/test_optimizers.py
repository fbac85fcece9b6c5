import copy

import pytest
import torch

from zoo import optim

pytestmark = pytest.mark.usefixtures("float64")
ALL = [getattr(optim, name) for name in optim.__all__]


def minimise(optimizer, function, steps):
    def closure():
        optimizer.zero_grad()
        (loss := function()).backward()
        return loss

    return [optimizer.step(closure).item() for _ in range(steps)]


@pytest.mark.parametrize(
    ("kind", "end"), [(optim.RpropPlus, -0.10), (optim.RpropMinus, -0.16), (torch.optim.Rprop, -0.22)]
)
def test_what_each_rprop_does_when_the_sign_flips(kind, end):
    weight = torch.zeros(1, requires_grad=True)
    optimizer = kind([weight], lr=0.1, step_sizes=(1e-6, 50))
    for gradient in (1.0, 1.0, -1.0):
        weight.grad = torch.tensor([gradient])
        optimizer.step()
    assert weight.item() == pytest.approx(end)


@pytest.mark.parametrize("kind", ALL)
def test_least_squares_in_a_plain_loop_with_a_frozen_and_an_unused_parameter(kind):
    x, y = torch.randn(30, 4), torch.randn(30, 1)
    layer, unused = torch.nn.Linear(4, 1), torch.ones(2, requires_grad=True)
    layer.bias.requires_grad_(False).zero_()
    rates = {"lr": 0.05, "weight_decay": 0} if kind is optim.Muon else {}  # the others find their own
    losses = minimise(
        kind([*layer.parameters(), unused], **rates), lambda: (layer(x) - y).square().mean(), 150
    )
    if kind is optim.RpropSlr:  # as in neuralnet, the weight that it picks can keep it from settling
        assert min(losses) < 0.9 * losses[0]
    else:
        torch.testing.assert_close(layer.weight.T, torch.linalg.lstsq(x, y).solution, atol=2e-2, rtol=0)
    assert (layer.bias.item(), unused.tolist()) == (0, [1, 1])


@pytest.mark.parametrize("kind", ALL)
def test_a_saved_state_goes_on_as_the_original_does(kind):
    x, y = torch.randn(30, 4), torch.randn(30, 1)
    first = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh(), torch.nn.Linear(3, 1))
    optimizer = kind(first.parameters())
    minimise(optimizer, lambda: (first(x) - y).square().mean(), 5)
    second = copy.deepcopy(first)
    resumed = kind(second.parameters())
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert minimise(optimizer, lambda: (first(x) - y).square().mean(), 5) == minimise(
        resumed, lambda: (second(x) - y).square().mean(), 5
    )


def test_conjugate_gradient_crosses_a_valley_that_stalls_steepest_descent():
    point = torch.tensor([-1.2, 1.0], requires_grad=True)

    def rosenbrock():
        return (1 - point[0]) ** 2 + 100 * (point[1] - point[0] ** 2) ** 2

    losses = minimise(optim.ConjugateGradient([point]), rosenbrock, 60)
    assert losses == sorted(losses, reverse=True)
    torch.testing.assert_close(point.detach(), torch.ones(2), atol=1e-5, rtol=0)


def test_conjugate_gradient_needs_a_closure():
    with pytest.raises(ValueError, match="closure"):
        optim.ConjugateGradient([torch.zeros(1, requires_grad=True)]).step()
