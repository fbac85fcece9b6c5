import copy

import pytest
import torch
from torch import nn

from zoo.optim import Muon
from zoo.optim.muon import orthogonalised


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_a_step_keeps_the_singular_vectors_and_levels_the_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape).double(), full_matrices=False)
    matrix = left * torch.logspace(0, -1.5, 8).double() @ right
    values = left.T @ orthogonalised(1e-5 * matrix) @ right.T / max(1, shape[0] / shape[1]) ** 0.5
    torch.testing.assert_close(values, values.diag().diag())
    assert 0.65 < values.diag().min() < values.diag().max() < 1.25


def test_all_but_kernels_move_as_under_adamw():
    torch.manual_seed(0)
    ours, x = nn.Linear(3, 2).double(), torch.randn(9, 3).double()
    theirs = copy.deepcopy(ours)
    for layer, kind in ((ours, Muon), (theirs, torch.optim.AdamW)):
        optimizer = kind(layer.parameters(), lr=0.1, betas=(0.8, 0.9), weight_decay=0.3)
        for _ in range(5):
            optimizer.zero_grad()
            layer(x).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_it_solves_an_ill_conditioned_convolution():
    torch.manual_seed(0)
    x = torch.randn(64, 4, 6, 6) * 0.05 + torch.randn(64, 1, 1, 1)  # nearly all the inputs are alike
    y = nn.Conv2d(4, 16, 3, bias=False)(x).detach()
    layer = nn.Conv2d(4, 16, 3, bias=False)
    optimizer = Muon(layer.parameters(), lr=0.02, weight_decay=0)
    schedule, losses = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 60), []
    for _ in range(60):
        optimizer.zero_grad()
        losses.append((layer(x) - y).square().mean())
        losses[-1].backward()
        optimizer.step()
        schedule.step()
    assert losses[-1] < 1e-3 * losses[0]


def test_a_kernel_without_a_gradient_signal_stays_finite():
    kernel = nn.Parameter(torch.ones(2, 1, 3, 3))
    kernel.grad = torch.zeros_like(kernel)
    Muon([kernel], weight_decay=0).step()
    assert kernel.eq(1).all()
