"""The default for series: the pretrained network's forecast, moved towards that of the fitted networks."""

from collections.abc import Sequence

import numpy as np
from torch import nn

from zoo.models.forecaster import QuantileForecaster
from zoo.predictor.fitted_model import BlendPart
from zoo.series.decomposition import Decomposer
from zoo.series.history import Series
from zoo.series.model import SeriesModel
from zoo.series.pretrained import QuantileForecast, central, is_intermittent
from zoo.series.quantile_model import QuantileModel
from zoo.series.shapes import has_break, is_sparse_noise

PLAUSIBLE = central(0.8)  # the pretrained quantiles between which the fitted forecast is held
# The odds are the fitted networks' share over the pretrained one's. With equal errors in the trials they are
# under 1, since the fitted networks have seen those values.
USUAL_ODDS, SHARPNESS, MOST_ODDS = 0.5, 6, 100
MOST_TRIALS, FEWEST_TRIALS, TRIAL_VALUES = 48, 8, 500_000  # long histories get fewer trials


class BlendModel(QuantileModel):
    """Its `networks` are those of the `fitted` model, and `pretrained` is its own `QuantileForecaster`.

    Attributes:
        odds: The fitted networks' share over the pretrained network's.
    """

    def __init__(self, fitted: SeriesModel, pretrained: BlendPart, odds: float = USUAL_ODDS) -> None:
        super().__init__(fitted.schema, fitted.method, fitted.covariates, fitted.decomposers, fitted.networks)
        self.pretrained, self.others, self.odds = pretrained.network, (pretrained,), odds

    @property
    def quantile_network(self) -> QuantileForecaster:
        assert isinstance(self.pretrained, QuantileForecaster)
        return self.pretrained

    @property
    def shares(self) -> list[float]:
        return [self.odds / (1 + self.odds), 1 / (1 + self.odds)]

    def with_networks(self, networks: Sequence[nn.Module]) -> "BlendModel":
        fitted = SeriesModel(self.schema, self.method, self.covariates, self.decomposers, networks)
        return BlendModel(fitted, self.others[0], self.odds).eval()

    def fit_decomposers(self, series: Series) -> list[Decomposer]:
        return SeriesModel.fit_decomposers(self, series)

    def forecast_quantiles(
        self, histories: Sequence[Series], horizon: int, probabilities: Sequence[float]
    ) -> QuantileForecast:
        """Return the blended forecast, with the pretrained quantiles moved along with it."""
        point, quantiles, fitted = self._parts(histories, horizon, probabilities, leeway=max(1, self.odds))
        move = self.shares[0] * (fitted - point)
        floor = np.array([history.floor for history in histories])[:, None, :, None]
        # A quantile at zero stays there, since it says that zeros are common.
        moved = np.where(quantiles > floor, np.maximum(quantiles + move[..., None], floor), quantiles)
        return QuantileForecast(point + move, moved)

    def fit_odds(self, all_series: Sequence[Series], horizon: int) -> None:
        """Set the odds by the two parts' errors in trial forecasts within the training values."""
        trials = _trials(all_series, horizon)
        histories = [series.before(series.start + origin) for series, origin in trials]
        point, _, fitted = self._parts(histories, horizon, [], leeway=1)
        observed = np.full_like(point, np.nan)
        for row, (series, origin) in zip(observed, trials, strict=True):
            row[: len(series) - origin] = series.screened[origin : origin + horizon]

        # Each series and target has one vote, whatever its size.
        names = np.array([series.name for series, _ in trials])
        errors = np.nansum(np.abs(np.stack([point, fitted]) - observed), 2)
        errors = np.stack([errors[:, names == name].sum(1) for name in np.unique(names)], 1)
        of_pretrained, of_fitted = ((errors + 1e-300) / (errors + 1e-300).sum(0)).sum((1, 2))
        n_apart = len({(series.name, origin // horizon) for series, origin in trials})
        odds = USUAL_ODDS * (of_pretrained / max(of_fitted, 1e-9)) ** (SHARPNESS * n_apart / (n_apart + 2))
        self.odds = float(min(odds, MOST_ODDS))

    def _parts(
        self, histories: Sequence[Series], horizon: int, probabilities: Sequence[float], leeway: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the pretrained forecast, its quantiles, and the fitted forecast as far as that is plausible.

        An ended product or a burst of growth misleads the decomposition. So the fitted forecast may stray
        from the other by `leeway` times the plausible distance, and for some kinds of history not at all.
        """
        point, quantiles = super().forecast_quantiles(histories, horizon, [*PLAUSIBLE, *probabilities])
        reach = leeway * np.nan_to_num(quantiles[..., :2] - point[..., None], nan=0)
        gap = SeriesModel.forecast(self, histories, horizon) - point
        gap = gap.clip(reach[..., 0].clip(max=0), reach[..., 1].clip(min=0))
        season, is_plain = self.method.season, not self.schema.inputs  # covariates may explain the zeros
        for i, history in enumerate(histories):
            columns, lacks_season = history.screened.T, self._lacks_season(history)
            is_sparse = is_intermittent(columns, season)
            for target, values in enumerate(columns):
                if is_plain and is_sparse_noise(values, season):  # nothing beats its mean
                    point[i, :, target], gap[i, :, target] = np.nanmean(values), 0
                elif lacks_season or (is_plain and is_sparse[target]) or has_break(values):
                    gap[i, :, target] = 0
        return point, quantiles[..., 2:], point + gap

    def _lacks_season(self, history: Series) -> bool:
        """Tell if the history, now or in training, was too short for its season to be taken out."""
        method, decomposers = self.method, self.decomposers.get(history.name)
        was_short = method.decompose and method.seasons and decomposers and not decomposers[0].seasons
        return bool(was_short or len(history) < 2 * method.season)


def _trials(all_series: Sequence[Series], horizon: int) -> list[tuple[Series, int]]:
    """Draw some series, each with an origin in its later half, as a number of its steps."""
    lengths = np.array([len(series) for series in all_series])
    first = np.maximum(lengths // 2, lengths - max(24 * horizon, 100)).clip(min=2)
    counts = (lengths - horizon - first).clip(min=0) + 1
    n_trials = np.clip(TRIAL_VALUES // lengths.max(), FEWEST_TRIALS, MOST_TRIALS)
    drawn = np.random.default_rng(0).choice(counts.sum(), min(n_trials, counts.sum()), replace=False)
    ends = counts.cumsum()
    which = np.searchsorted(ends, drawn, side="right")
    origins = first[which] + drawn - (ends - counts)[which]
    return [(all_series[i], int(origin)) for i, origin in zip(which, origins, strict=True)]
