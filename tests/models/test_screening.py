import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression

from zoo.models import RBFNetwork
from zoo.models.screening import FALSE_ALARMS, explained_shares


def test_each_share_is_the_rise_in_r2_of_a_least_squares_fit():
    x = torch.randn(80, 1000, dtype=torch.float64)
    x[:, 9] += 0.5 * x[:, 4]
    y = (3 * x[:, 4] + 1.5 * x[:, 9] - x[:, 700] + 0.3 * torch.randn(80))[:, None] + 5
    shares = explained_shares(x, y)
    taken = [4, 9, 700]
    r2 = [LinearRegression().fit(x[:, taken[:n]], y).score(x[:, taken[:n]], y) for n in (1, 2, 3)]
    assert shares[taken].tolist() == pytest.approx(np.diff([0, *r2]))


def test_noise_is_taken_about_as_seldom_as_stated():
    alarms = [explained_shares(torch.randn(40, 200), torch.randn(40, 1)).any() for _ in range(500)]
    assert FALSE_ALARMS / 2 < np.mean(alarms) < 1.5 * FALSE_ALARMS


def test_a_copy_or_a_constant_is_never_taken_and_a_constant_target_takes_nothing():
    x = torch.randn(50, 100)
    x[:, 1], x[:, 2] = x[:, 0], 3.0
    shares = explained_shares(x, x[:, :1] + 0.1 * torch.randn(50, 1))
    assert (shares[:2] > 0).sum() == 1 and shares[2] == 0 and shares.sum() <= 1
    assert not explained_shares(x, torch.ones(50, 1)).any()


def test_an_rbf_network_finds_two_inputs_among_thousands():
    x = torch.randn(380, 3000)
    y = x[:, 7:8] - x[:, 2000:2001] + 0.5 * torch.randn(380, 1)
    model = RBFNetwork(n_inputs=3000, n_outputs=1)
    model.fit(x[:80], y[:80])
    assert (model(x[80:]) - y[80:]).square().mean() < 0.4  # the noise is 0.25, and a constant has 2.25
