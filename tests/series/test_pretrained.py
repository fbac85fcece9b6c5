"""The batching around the network. No test here depends on trained weights."""

import numpy as np
import pytest
import torch
from scipy import stats

from zoo.models.forecaster import QUANTILES, QuantileForecaster
from zoo.series import pretrained
from zoo.series.history import Series
from zoo.series.pretrained import central, forecast_quantiles, is_intermittent


def series(*targets):
    observed = np.column_stack(targets).astype(float)
    return Series("", 0, observed, observed[:, :0], np.arange(len(observed)))


def giving(distribution):
    """A stand-in for the network, whose forecast is always this distribution."""
    quantiles = torch.tensor(distribution.ppf(QUANTILES))
    return lambda history, steps, seasons: quantiles.expand(len(history), len(steps), -1)


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return QuantileForecaster(width=8, depth=1, step_width=8).eval()


def test_batches_chunks_and_other_series_do_not_change_a_forecast(network, monkeypatch):
    rng = np.random.default_rng(0)
    histories = [series(*rng.gamma(9, size=(2, n)) * [[1], [-1e6]]) for n in (30, 900, 5, 200)]
    monkeypatch.setattr(pretrained, "MOST_STEPS", 4)
    monkeypatch.setattr(pretrained, "BATCH_COST", 4500)
    forecast = forecast_quantiles(network, histories, [12], 6)
    for history, point, quantiles in zip(histories, *forecast, strict=True):
        for target, values in enumerate(history.observed.T):
            alone = network(torch.tensor(values[None]), 6, 12)[0].detach().numpy()
            np.testing.assert_allclose(quantiles[:, target], alone, rtol=1e-4, atol=1e-4)
            np.testing.assert_allclose(point[:, target], alone[:, 7], rtol=1e-4)


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.87, 0.999])
def test_any_interval_of_a_normal_distribution_is_exact(coverage):
    normal = stats.norm(5, 2)
    forecast = forecast_quantiles(giving(normal), [series([1, -1, 2])], [], 1, central(coverage))
    np.testing.assert_allclose(forecast.quantiles.ravel(), normal.interval(coverage))


def test_an_intermittent_series_gets_the_mean_and_others_the_median():
    skewed, sales = stats.gamma(0.5, scale=4), np.random.default_rng(0).poisson(0.5, 100)
    forecast = forecast_quantiles(giving(skewed), [series(sales), series(sales + 1)], [], 1, [1e-9])
    np.testing.assert_allclose(forecast.point.ravel(), [skewed.mean(), skewed.median()], rtol=0.03)
    assert forecast.quantiles.min() == 0


def test_zeros_of_nights_or_before_a_launch_are_not_intermittent():
    hours, counts = np.arange(240), np.random.default_rng(0).poisson(0.5, 240)
    past = np.array([counts, hours % 24 > 11, hours > 150, counts * (-1) ** hours], float)
    assert is_intermittent(past, 24).tolist() == [True, False, False, False]


def test_constants_lines_and_seasons_continue_exactly_at_any_size(network):
    t = np.arange(1060)
    exact = [0 * t, 7.1 + 0 * t, 1e12 + 3 * t, -5 - t / 4, np.tile([3, 9, 4, 1], 265)]
    forecast = forecast_quantiles(network, [series(x[:60]) for x in exact], [4], 1000, central(0.9))
    np.testing.assert_allclose(forecast.point[..., 0], [x[60:] for x in exact], rtol=1e-14)
    np.testing.assert_allclose(np.ptp(forecast.quantiles, axis=-1), 0, atol=1e-12)


def test_too_few_values_give_the_last_one_and_no_quantiles(network):
    forecast = forecast_quantiles(network, [series([]), series([4, 5]), series([4, 6, 5])], [12], 2)
    np.testing.assert_array_equal(forecast.point[:2, :, 0], [[np.nan] * 2, [5, 5]])
    assert np.isnan(forecast.quantiles[:2]).all()
    assert np.isfinite(forecast.quantiles[2]).all()
