"""What must hold for any weights of the forecaster's network."""

import numpy as np
import pytest
import torch

from zoo.models.forecaster import QuantileForecaster, context_length
from zoo.models.past import MEMORIES, Past, seasonal_profiles
from zoo.models.warp import Warp

NAN = float("nan")


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = QuantileForecaster(width=16, depth=1, step_width=8).double().eval()
    torch.nn.init.normal_(network.head.weight, std=0.05)
    return network


def walks(n_series, length):
    generator = torch.Generator().manual_seed(1)
    return 50 + torch.randn(n_series, length, generator=generator, dtype=torch.float64).cumsum(1)


def past_of(values):
    values = torch.tensor([[*values[::-1], NAN]], dtype=torch.float64)
    return Past(values.nan_to_num(), values.isfinite().double())


@pytest.mark.parametrize("length", [36, 39])
def test_a_profile_recovers_a_season_on_a_line(length):
    season, time = np.array([3.0, -1, 0, 4, -5, -1]), np.arange(length + 8)
    past = past_of((season[time % 6] + 0.7 * time)[:length])
    profiles = seasonal_profiles(past, torch.tensor([[6.0]]).double(), -torch.arange(1, 9)[None])
    for estimate in profiles.estimates[0, : len(MEMORIES)]:
        np.testing.assert_allclose(estimate, season[time[length:] % 6], atol=1e-9)


def test_a_profile_is_the_faded_mean_of_the_other_cycles():
    cycles = np.random.default_rng(0).normal(size=(5, 4))
    cycles -= cycles.mean(1, keepdims=True)  # so that there is no trend to take out
    profiles = seasonal_profiles(past_of(cycles.ravel()), torch.tensor([[4.0]]).double(), torch.tensor([[5]]))
    same_phase = cycles[::-1, 2]  # the latest first; age 5 is in the second
    expected = [np.average(same_phase, weights=[1, 0, m**2, m**3, m**4]) for m in MEMORIES]
    np.testing.assert_allclose(profiles.estimates[0, : len(MEMORIES), 0], expected)


def test_the_warp_is_undone_by_its_inverse():
    values = torch.cat([walks(2, 30), walks(2, 30) - 50, (walks(2, 30) - 50).relu()])
    warp = Warp(values, torch.ones_like(values))
    torch.testing.assert_close(warp.inverse(warp.standard), values)


@pytest.mark.parametrize("seasons", [(), 12, 52.18, (24, 168)])
def test_quantiles_rise_and_follow_the_units(network, seasons):
    history = walks(3, 400)
    quantiles = network(history, 30, seasons)
    assert (quantiles.diff() > 0).all()
    torch.testing.assert_close(network(1e9 * history, 30, seasons), 1e9 * quantiles)
    torch.testing.assert_close(network(history - 900, 30, seasons) + 400, network(history - 500, 30, seasons))


def test_padding_and_other_series_change_nothing(network):
    history, seasons = walks(3, 200), torch.tensor([[12.0, 1], [7, 91], [1, 1]])
    history[0, :160] = NAN
    together = network(history, 9, seasons)
    torch.testing.assert_close(together[:1], network(history[:1, 160:], 9, 12))
    torch.testing.assert_close(together[1:2], network(history[1:2], 9, (7, 91)))
    torch.testing.assert_close(together[2:], network(history[2:], 9))


def test_a_step_does_not_depend_on_the_horizon_or_on_values_before_the_context(network):
    history, n_read = walks(2, 600), int(context_length(torch.tensor([[12.0]])))
    chosen = network(history[:, -n_read:], torch.tensor([2, 40]), 12)
    torch.testing.assert_close(chosen, network(history, 50, 12)[:, [1, 39]])


@pytest.mark.parametrize(
    "series",
    [
        np.full(60, 7.0),
        np.zeros(60),
        3 - 0.1 * np.arange(60),
        1e12 + np.arange(60),
        np.resize([5.0, 0, 2, 9, 4, 4, 1], 60) + np.arange(60),
    ],
)
def test_a_series_with_no_noise_continues_exactly(network, series):
    quantiles = network(torch.tensor(series[None, :40]), 20, 7)[0].detach()
    np.testing.assert_allclose(quantiles, np.tile(series[40:, None], 15), rtol=1e-14, atol=1e-9)


def test_gaps_anywhere_leave_forecasts_and_gradients_finite(network):
    history = walks(5, 70)
    history[0, -50:], history[1, ::2], history[2, :-1], history[3], history[4] = NAN, NAN, NAN, NAN, 0
    quantiles = network.train()(history, 5, (7, 30))
    quantiles.sum().backward()
    assert quantiles.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_the_gradient_agrees_with_finite_differences(network):
    history = walks(2, 40)

    def forecast(merit):
        return torch.func.functional_call(network, {"mix.merit": merit}, (history, 2, 4))[..., ::7]

    assert torch.autograd.gradcheck(forecast, network.mix.merit.detach().clone().requires_grad_())


def test_a_step_is_taken_out_but_no_spike_or_yearly_peak():
    time = np.arange(60)
    steady = 40.0 * (time % 12 == 3) + 70 * (time == 20) + np.random.default_rng(0).normal(size=60)
    past = past_of(steady + 50 * (time >= 53))
    cleaned = past.without_steps(torch.tensor([[12.0]])).values[0, :-1].flip(0)
    np.testing.assert_allclose(cleaned, steady + 50, atol=6)


def test_torchs_default_type_changes_no_forecast(network, request):
    history = walks(3, 60)
    expected = network.float()(history, 12, 12)
    request.getfixturevalue("float64")
    torch.testing.assert_close(network(history, 12, 12), expected, rtol=1e-5, atol=0)
