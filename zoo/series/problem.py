"""Forecasting. A training set is the steps of the calendar before an origin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.errors import choose
from zoo.evaluation.metrics import FOR_SERIES
from zoo.problems.problem import Problem
from zoo.series.backtest import Backtest, backtest
from zoo.series.dataset import SeriesDataset
from zoo.series.fitting import fit_forecasters, fit_series_baselines
from zoo.series.model import SeriesModel
from zoo.series.predictor import Forecaster
from zoo.training.context import RunContext
from zoo.training.fitting import Fit


@dataclass
class SeriesProblem(Problem):
    dataset: SeriesDataset

    def __post_init__(self) -> None:
        dataset = self.dataset
        # Only MASE weighs series of different sizes alike.
        usual = "rmse" if len(dataset.series) == len(dataset.schema.targets) == 1 else "mase"
        self.metric = choose(
            "eval.metric", self.settings.eval.metric or usual, {name: name for name in FOR_SERIES}
        )
        self.everything = np.arange(min(series.start for series in dataset.series), dataset.end)

    def fit(self, training_sets: list[np.ndarray], context: RunContext, seeds: Sequence[int]) -> list[Fit]:
        ends = [int(steps[-1]) + 1 for steps in training_sets]
        return fit_forecasters(self.settings, self.dataset, ends, context, seeds)

    def source_model(self, fit: Fit) -> SeriesModel | None:
        """The source's networks as they were, on the decomposition that the fine-tuned ones have."""
        return self.dataset.source and fit.model.with_networks(self.dataset.source.model.networks)

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict:
        return fit_series_baselines(self.dataset, int(training_set[-1]) + 1)

    def assess(self, models: list[dict], final: Fit) -> Backtest:
        own, coverage = self.dataset, self.settings.eval.coverage
        return backtest(
            own.schema,
            own.layout,
            own.series,
            own.protocol,
            models,
            final.model,
            own.horizon,
            self.metric,
            coverage,
        )

    def predictor(self, final: Fit, baselines: dict, assessment: Backtest | None) -> Forecaster:
        return Forecaster(
            self.dataset.schema,
            final.architecture,
            final.model,
            baselines,
            self.metric,
            self.settings.data.missing_values,
            self.dataset.layout,
            self.dataset.series,
            self.dataset.horizon,
            self.settings.eval.coverage,
            assessment.bands if assessment else [],
        )
