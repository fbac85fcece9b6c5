"""Tiny machines, against the enumeration of all their states."""

import math
from copy import deepcopy

import pytest
import torch
from torch import nn

from zoo.models import DBN, RBM
from zoo.sampling import (
    CD,
    PCD,
    FastPCD,
    ParallelTempering,
    Phase,
    ais,
    exact_log_partition,
    likelihood_gradient,
    log_likelihood,
    reverse_ais,
)
from zoo.tasks.stack import Stack

pytestmark = pytest.mark.usefixtures("float64")


def machine(n_visible=4, n_hidden=3, spread=1.0, **units):
    rbm = RBM(n_visible=n_visible, n_hidden=n_hidden, **units)
    for name, parameter in rbm.named_parameters():
        nn.init.normal_(parameter, std=0.3 if name == "log_variance" else spread)
    return rbm


def states(n):
    return torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * n)


def energies(rbm):
    """(visible states, hidden states), from the textbook formula."""
    v, h = states(rbm.n_visible), states(rbm.n_hidden)
    return -(v @ rbm.visible_bias)[:, None] - h @ rbm.hidden_bias - v @ rbm.weight.T @ h.T


def probabilities(rbm):
    return (-energies(rbm)).logsumexp(1).softmax(0)


def frequencies(v):
    places = 2 ** torch.arange(v.shape[-1] - 1, -1, -1)
    return (v.long() @ places).flatten().bincount(minlength=2 ** v.shape[-1]) / v[..., 0].numel()


def distance(p, q):
    return (p - q).abs().sum().item() / 2


@pytest.mark.parametrize("sizes", [(4, 3), (3, 5)])
def test_energies_conditionals_and_the_exact_likelihood(sizes):
    rbm, v, h = machine(*sizes), states(sizes[0]), states(sizes[1])
    table = energies(rbm)
    torch.testing.assert_close(rbm.energy(v[:, None], h), table)
    torch.testing.assert_close(rbm.free_energy(v), -(-table).logsumexp(1))
    torch.testing.assert_close(rbm(v), (-table).softmax(1) @ h)
    torch.testing.assert_close(rbm.decode(h), (-table).softmax(0).T @ v)
    assert log_likelihood(rbm, v).exp().sum().item() == pytest.approx(1)


def test_pseudo_likelihood_is_the_sum_of_the_conditionals():
    rbm, order = machine(), torch.arange(16)
    p = probabilities(rbm)
    expected = sum((p / (p + p[order ^ 2**bit])).log() for bit in range(4))
    torch.testing.assert_close(rbm.pseudo_log_likelihood(states(4)), expected)


def test_a_gaussian_machines_density_integrates_to_one_and_its_samples_follow_it():
    rbm, line = machine(2, 3, visible="gaussian"), torch.linspace(-12, 12, 241)
    grid = torch.cartesian_prod(line, line)
    torch.testing.assert_close(rbm.free_energy(grid), -(-rbm.energy(grid[:, None], states(3))).logsumexp(1))
    mass = log_likelihood(rbm, grid).exp() * 0.1**2
    assert mass.sum().item() == pytest.approx(1, abs=1e-6)
    drawn = rbm.sample(20_000, steps=60)
    torch.testing.assert_close(drawn.mean(0), mass @ grid, atol=0.05, rtol=0)
    torch.testing.assert_close(drawn.T @ drawn / len(drawn), grid.T * mass @ grid, atol=0.05, rtol=0.05)


def test_noisy_relu_units_add_noise_of_variance_sigmoid():
    units, total = machine(hidden="relu").hidden, torch.tensor([-9.0, 0, 6]).expand(40_000, 3)
    drawn = units.sample(total)
    assert drawn.mean(0).tolist() == pytest.approx([0, math.sqrt(0.5 / 2 / math.pi), 6], abs=0.02)
    assert drawn[:, 2].var().item() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("make", "calls"),
    [(lambda: CD(k=40), 1), (PCD, 40), (FastPCD, 40), (lambda: ParallelTempering(temperatures=4), 40)],
    ids=["cd", "pcd", "fast_pcd", "tempering"],
)
@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_each_sampler_reaches_the_distribution_and_the_exact_gradient(make, calls, in_bfloat16):
    rbm, sampler = machine(), make()
    learner = deepcopy(rbm).float() if in_bfloat16 else rbm
    with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
        data = Phase.of(learner, states(4)[torch.tensor([0, 0, 5, 14]).repeat(2500)].to(learner.weight))
        for _ in range(calls):
            model = sampler(learner, data)
        gradient = likelihood_gradient(learner, data, model)
    assert (gradient["weight"].dtype == torch.bfloat16) == in_bfloat16
    assert distance(frequencies(model.visible), probabilities(rbm)) < 0.03
    assert distance(frequencies(data.visible), probabilities(rbm)) > 0.5

    (-probabilities(rbm)[[0, 0, 5, 14]].log().mean()).backward()
    for name, estimate in gradient.items():
        torch.testing.assert_close(estimate, getattr(rbm, name).grad, atol=0.03, rtol=0, check_dtype=False)


def test_tempering_crosses_a_barrier_that_holds_a_persistent_chain():
    rbm = RBM(n_visible=6, n_hidden=6)
    rbm.load_state_dict(
        {
            "weight": torch.full((6, 6), 3.0),
            "visible_bias": torch.full((6,), -9.0),
            "hidden_bias": torch.full((6,), -9.0),
        }
    )
    data, errors = Phase.of(rbm, torch.zeros(500, 6)), []
    for sampler in (PCD(), ParallelTempering()):
        for _ in range(250):
            model = sampler(rbm, data)
        errors.append(distance(frequencies(model.visible), probabilities(rbm)))
    assert errors[0] > 0.4
    assert errors[1] < 0.1


@pytest.mark.parametrize("hidden", ["binary", "gaussian", "relu"])
@pytest.mark.parametrize("visible", ["binary", "gaussian", "relu"])
def test_the_gradient_by_hand_is_that_of_the_free_energies_also_in_a_stack(visible, hidden):
    members = [machine(visible=visible, hidden=hidden) for _ in range(2)]
    data, model, weights = torch.rand(2, 5, 4), torch.rand(2, 7, 4), torch.rand(2, 5).softmax(1)
    stack = Stack(members).module
    found = likelihood_gradient(stack, Phase.of(stack, data), Phase.of(stack, model), weights)
    for i, rbm in enumerate(members):
        (rbm.free_energy(data[i]) @ weights[i] - rbm.free_energy(model[i]).mean()).backward()
        for name, parameter in rbm.named_parameters():
            torch.testing.assert_close(found[name][i].view_as(parameter), parameter.grad)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_ais_and_reverse_ais_are_within_a_tenth_of_a_nat(visible):
    rbm = machine(30, 10, spread=0.7 if visible == "binary" else 0.3, visible=visible)
    v, base = rbm.sample(50, steps=100), torch.randn(30) / 2
    assert ais(rbm, base, steps=1000) == pytest.approx(exact_log_partition(rbm), abs=0.1)
    gap = reverse_ais(rbm, v, base, chains=2, steps=1000) - log_likelihood(rbm, v)
    assert abs(gap.mean()) < 0.1


def test_a_belief_network_samples_its_top_machine_and_then_downwards():
    dbn = DBN(n_inputs=3, hidden_sizes=[4, 2])
    dbn.layers = nn.ModuleList([bottom := machine(3, 4), top := machine(4, 2)])
    expected = (-energies(bottom)).softmax(0) @ probabilities(top)
    assert distance(frequencies(dbn.sample(10_000, steps=40)), expected) < 0.03


def test_the_features_start_as_the_pretrained_code():
    dbn, x = (
        DBN(n_inputs=3, n_outputs=2, hidden_sizes=[4, 2], visible="gaussian", hidden="relu"),
        torch.randn(5, 3),
    )
    for parameter in dbn.layers.parameters():
        nn.init.normal_(parameter)
    torch.testing.assert_close(dbn.features(x), dbn.encode(x))
