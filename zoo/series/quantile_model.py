"""The pretrained network as a model of the user's series, which also allows for their covariates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zoo import pretrained
from zoo._utils.seeding import seeded
from zoo.models.forecaster import QuantileForecaster
from zoo.models.registry import build
from zoo.predictor import storage
from zoo.series.bands import Spread
from zoo.series.decomposition import Decomposer
from zoo.series.history import Series
from zoo.series.model import SeriesModel
from zoo.series.pretrained import QuantileForecast, central, forecast_quantiles

NAME = "forecaster"  # of the architecture, and of its shipped weights
NEARLY_ZERO = 0.02  # of the forecast; a quantile under it is zero, or its interval would miss every zero


class QuantileModel(SeriesModel):
    """Its one network is a `QuantileForecaster`, which reads each series less the covariates' effects."""

    @property
    def quantile_network(self) -> QuantileForecaster:
        assert isinstance(self.network, QuantileForecaster)
        return self.network

    def fit_decomposers(self, series: Series) -> list[Decomposer]:
        """Only the covariates' effects are used of a decomposition."""
        if self.schema.inputs:
            return super().fit_decomposers(series)
        return [Decomposer() for _ in self.schema.targets]

    def forecast(self, histories: Sequence[Series], horizon: int) -> np.ndarray:
        return self.forecast_quantiles(histories, horizon, central(0.8)).point

    def forecast_quantiles(
        self, histories: Sequence[Series], horizon: int, probabilities: Sequence[float]
    ) -> QuantileForecast:
        """Return the next values of each history, and their quantiles, in the user's units."""
        adjusted, factors, shifts = zip(*(self.less_effects(x, horizon) for x in histories), strict=True)
        point, quantiles = forecast_quantiles(
            self.quantile_network.eval(), adjusted, self.method.all_seasons, horizon, probabilities
        )
        factor, shift = np.array(factors), np.array(shifts)
        floor = np.array([history.floor for history in histories])[:, None]
        point = np.maximum(point * factor + shift, floor)
        quantiles = quantiles * factor[..., None] + shift[..., None]
        is_at_floor = quantiles < (floor + NEARLY_ZERO * point)[..., None]
        return QuantileForecast(point, np.where(is_at_floor, 0, quantiles))

    def forecast_spread(
        self, histories: Sequence[Series], horizon: int, coverage: float
    ) -> tuple[np.ndarray, Spread]:
        """Return the forecasts, and the reach of intervals that should hold that share of the values."""
        point, ends = self.forecast_quantiles(histories, horizon, central(coverage))
        return point, Spread.of(point, ends, np.array([history.floor for history in histories])[:, None])

    def less_effects(self, series: Series, horizon: int = 0) -> tuple[Series, np.ndarray, np.ndarray]:
        """Return the series as it would be with its covariates at their usual values.

        A factor and a shift follow, each (horizon, targets), which put the effects of the steps ahead back.
        """
        n, shape = len(series), (horizon, len(self.schema.targets))
        if not self.schema.inputs:
            return series, np.ones(shape), np.zeros(shape)
        covariates, decomposers = self.scaled_covariates(series, horizon), self.decomposers_of(series)
        effects = np.column_stack([decomposer.effect(covariates) for decomposer in decomposers])
        effects -= np.median(effects[:n], 0)
        in_logs = np.array([decomposer.log for decomposer in decomposers])
        factor, shift = np.exp((effects * in_logs).clip(-50, 50)), effects * ~in_logs
        adjusted = replace(series, observed=(series.screened - shift[:n]) / factor[:n], screen=None)
        return adjusted, factor[n:], shift[n:]


def shipped_network() -> tuple[QuantileForecaster, dict[str, Any]]:
    """Return a new copy of the pretrained network, and its architecture."""
    state = storage.read(pretrained.FOLDER / NAME)
    with seeded():
        network = build(state.description["architecture"])
    assert isinstance(network, QuantileForecaster)
    return state.fill(network, "model.network"), state.description["architecture"]
