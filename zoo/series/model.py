"""A fitted forecaster: one step at a time, each forecast taken as the next value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.preprocessing import TablePreprocessor
from zoo.data.schema import Schema
from zoo.models.spec import spec_of
from zoo.predictor.fitted_model import FittedModel
from zoo.series.decomposition import Components, Decomposer
from zoo.series.history import Series
from zoo.series.windows import Window
from zoo.tasks.stack import Stack


@dataclass
class Method:
    """How any series is prepared for a network, before anything is fitted."""

    seasons: list[float]
    window: Window
    auto_log: bool
    decompose: bool
    all_seasons: list[float] = field(default_factory=list)  # with those that are too long to decompose

    @property
    def season(self) -> int:
        """The main season, in whole steps; 1 if there is none."""
        return round(self.seasons[0]) if self.seasons else 1

    def used(self, fitted: list[Decomposer]) -> list[Decomposer]:
        """Return the decomposers or, without `decompose`, only their choice of logs and their limits."""
        return fitted if self.decompose else [Decomposer(x.log, limits=x.limits) for x in fitted]


class SeriesModel(FittedModel):
    """Forecasts the next values of series from their histories, in the user's units."""

    def __init__(
        self,
        schema: Schema,
        method: Method,
        covariates: TablePreprocessor,
        decomposers: dict[str, list[Decomposer]],  # by series, one for each target
        networks: Sequence[nn.Module] = (),
    ) -> None:
        super().__init__(networks)
        self.schema, self.method, self.covariates, self.decomposers = schema, method, covariates, decomposers

    def with_networks(self, networks: Sequence[nn.Module]) -> "SeriesModel":
        """Return a model with the same fitted preparation, and these networks."""
        return type(self)(self.schema, self.method, self.covariates, self.decomposers, networks).eval()

    def fit_decomposers(self, series: Series) -> list[Decomposer]:
        """Choose how each target of the series is decomposed."""
        method, covariates = self.method, self.scaled_covariates(series, 0)
        fitted = [
            Decomposer.fit(
                values, covariates, method.seasons, target.log or (None if method.auto_log else False)
            )
            for target, values in zip(self.schema.targets, series.values(method.season).T, strict=True)
        ]
        return method.used(fitted)

    def decomposers_of(self, series: Series) -> list[Decomposer]:
        """Return the choices that were made in training. A new series gets its own."""
        return self.decomposers.get(series.name) or self.fit_decomposers(series)

    def scaled_covariates(self, series: Series, horizon: int) -> np.ndarray:
        """Return the encoded covariates: (steps + horizon, width)."""
        if not self.schema.inputs:
            return np.empty((len(series) + horizon, 0))
        rows = series.inputs(self.schema, len(series) + horizon)
        return self.covariates(rows.numbers, rows.categories, torch.float64).numpy()

    def decompose(self, series: Series, horizon: int = 0) -> tuple[list[Components], np.ndarray]:
        """Return each target's components, and the covariates as the network reads them."""
        values, covariates = series.values(self.method.season), self.scaled_covariates(series, horizon)
        splits = zip(self.decomposers_of(series), values.T, strict=True)
        return [split(z, covariates) for split, z in splits], covariates.clip(*self._limits)

    @cached_property
    def _limits(self) -> tuple[np.ndarray | float, np.ndarray | float]:
        """The range of the covariates that any of the training series supports."""
        limits = np.array([by_target[0].limits for by_target in self.decomposers.values()])
        return (limits[:, 0].min(0), limits[:, 1].max(0)) if limits.size else (-np.inf, np.inf)

    @torch.no_grad()
    def forecast(self, histories: Sequence[Series], horizon: int) -> np.ndarray:
        """Return the next values of each history: (histories, horizon, targets)."""
        window, steps = self.method.window, self.method.window.steps or 1
        starts, ends = [], []
        for history in histories:
            components, covariates = self.decompose(history, horizon)
            starts.append(
                (
                    window.padded(components, "remainder")[-window.span :].copy(),
                    window.padded(components, "level")[-steps:].copy(),
                    np.pad(covariates, ((steps, 0), (0, 0)))[-(horizon + steps - 1) :].copy(),
                    [[target.pull for target in components]],
                    [target.smoothing for target in components],
                    [np.abs(target.remainder).max() for target in components],
                )
            )
            # Only the future is kept, so that many origins of a long series take little memory.
            ends.append([target.future() for target in components])
        stacked = (torch.from_numpy(np.array(part, float)) for part in zip(*starts, strict=True))
        values = [
            np.column_stack([target.restore(x) for target, x in zip(end, future.T, strict=True)])
            for end, future in zip(ends, self._roll_out(horizon, *stacked), strict=True)
        ]
        return np.maximum(values, np.array([history.floor for history in histories])[:, None])

    def _roll_out(
        self,
        horizon: int,
        remainder: Tensor,
        level: Tensor,
        covariates: Tensor,
        pull: Tensor,
        smoothing: Tensor,
        largest: Tensor,
    ) -> np.ndarray:
        """Forecast the remainders step by step, each forecast taken as the next value."""
        window, network, forecasts = self.method.window, self._averaged(), []
        dtype = self.dtype
        for step in range(horizon):
            x = window.inputs(remainder, level, pull, covariates[:, step : step + level.shape[1]])
            # Fed its target forecasts, a network can run away; this is more room than a random walk needs.
            bound = 3 * (largest + (step + 1) ** 0.5)
            forecasts.append((level[:, -1] + network(x.to(dtype))).clamp(-bound, bound))
            new_level = torch.lerp(level[:, -1], forecasts[-1], smoothing)
            remainder = torch.cat([remainder[:, 1:], forecasts[-1][:, None]], 1)
            level = torch.cat([level[:, 1:], new_level[:, None]], 1)
        return torch.stack(forecasts, 1).numpy()

    def _averaged(self) -> Callable[[Tensor], Tensor]:
        """Return the members' mean as a function. A long horizon calls it often, so it runs them stacked."""
        if not spec_of(self.networks[0]).stackable:
            return self.network.eval()
        stack = Stack(self.networks).eval()
        return lambda x: stack(x.expand(len(stack), *x.shape)).mean(0)
