"""Forecasting. A training set is the steps of the calendar before an origin."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from zoo.data.named_tables import open_table
from zoo.errors import ZooError, choose, counted
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.metrics import FOR_SERIES
from zoo.models.registry import model_spec
from zoo.predictor.base import Predictor
from zoo.problems.problem import Problem
from zoo.problems.units import with_units
from zoo.report import describe
from zoo.report.contents import Fact, Report, Sections
from zoo.resolving import with_tasks
from zoo.series import report as series_report
from zoo.series.backtest import Backtest, backtest
from zoo.series.bands import Band, Stretch
from zoo.series.baselines import Baseline
from zoo.series.blend import BlendModel
from zoo.series.dataset import SeriesDataset, prepare_series
from zoo.series.fitting import fit_forecasters, fit_series_baselines
from zoo.series.model import SeriesModel
from zoo.series.predictor import Forecaster, SeriesReader
from zoo.series.quantile_model import NAME, QuantileModel
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.fitting import Fit


class SeriesProblem(Problem[SeriesDataset, SeriesModel, Baseline | SeriesModel]):
    model_inputs = ("flat", "sequence", "history")

    def __init__(self, settings: Settings, dataset: SeriesDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        # Only MASE weighs series of different sizes alike.
        usual = "rmse" if len(dataset.series) == len(dataset.schema.targets) == 1 else "mase"
        self.metric = choose(
            "eval.metric", settings.eval.metric or usual, {name: name for name in FOR_SERIES}
        )
        self.final_training_set = np.arange(min(series.start for series in dataset.series), dataset.end)

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> SeriesDataset:
        _check_pretrained_part(settings)
        earlier = source if isinstance(source, Forecaster) else None  # pretraining leaves no series behind
        return prepare_series(settings, open_table(settings.data, frame), earlier)

    @classmethod
    def resolve(cls, settings: Settings, dataset: SeriesDataset) -> Settings:
        return with_units(settings, SeriesReader(dataset.schema), rows=None)

    def facts(self) -> list[Fact]:
        dataset, has_lags = self.dataset, model_spec(self.settings.model).input != "history"
        return [
            Fact("Data", f"{dataset.name}, {counted(sum(map(len, dataset.series)), 'step')}"),
            Fact("Target", describe.task(dataset.schema, numbers="forecast")),
            *series_report.time_facts(dataset.layout, dataset.series, dataset.method, has_lags),
        ]

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[SeriesModel]]:
        ends = [int(steps[-1]) + 1 for steps in training_sets]
        return fit_forecasters(self.settings, self.dataset, ends, context, seeds, self.source)

    def source_model(self, fit: Fit[SeriesModel]) -> SeriesModel | None:
        """Return the source's networks as they were, on the decomposition that the fine-tuned ones have."""
        if not self.source:
            return None
        model = fit.model.with_networks(self.source.model.networks)
        if isinstance(model, BlendModel) and isinstance(self.source.model, BlendModel):
            model.odds = self.source.model.odds
        return model

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, Baseline | SeriesModel]:
        return fit_series_baselines(self.dataset, int(training_set[-1]) + 1, self._source_model)

    def assess(
        self, models: Sequence[Mapping[str, Baseline | SeriesModel]], final: Fit[SeriesModel]
    ) -> Backtest:
        dataset, coverage = self.dataset, self.settings.eval.coverage
        return backtest(
            dataset.layout,
            dataset.series,
            dataset.protocol,
            models,
            final.model,
            dataset.horizon,
            self.metric,
            coverage,
        )

    def predictor(
        self,
        final: Fit[SeriesModel],
        baselines: dict[str, Baseline | SeriesModel],
        assessment: Assessment | None,
    ) -> Forecaster:
        bands: list[Band | Stretch] = []
        if isinstance(assessment, Backtest):
            bands = assessment.bands
        elif isinstance(final.model, QuantileModel):
            bands = [Stretch() for _ in self.dataset.schema.targets]
        return Forecaster(
            reader=SeriesReader(self.dataset.schema, self.settings.data.missing_values),
            architecture=final.architecture,
            model=final.model,
            baselines=baselines,
            metric=self.metric,
            layout=self.dataset.layout,
            series=self.dataset.series,
            horizon=self.dataset.horizon,
            coverage=self.settings.eval.coverage,
            bands=bands,
        )

    @staticmethod
    def sections(report: Report) -> Sections:
        forecaster, assessment = report.predictor, report.assessment
        assert isinstance(forecaster, Forecaster)
        plots = series_report.plots(forecaster, assessment if isinstance(assessment, Backtest) else None)
        return Sections(
            "series/report.html", [*plots, *report.score_plots()], series_report.facts(forecaster)
        )

    @property
    def _source_model(self) -> SeriesModel | None:
        return self.source.model if isinstance(self.source, Forecaster) else None


def _check_pretrained_part(settings: Settings) -> None:
    """Refuse the settings that the pretrained network would ignore."""
    is_alone = model_spec(settings.model).input == "history"
    if [part["name"] for part in settings.blend] not in ([], [NAME]):
        raise ZooError(
            f"A series is blended with the pretrained network or none: blend=[{NAME}] or blend=[]."
        )
    if is_alone and settings.blend:
        raise ZooError(f"model={NAME} cannot be blended with itself. Leave out model or blend.")
    if settings.source:
        return
    if any(len(part) > 1 for part in ([settings.model] if is_alone else settings.blend)):
        raise ZooError(f"The {NAME} comes with its weights, so it takes no arguments.")
    usual = Settings(data=settings.data, model={"name": NAME}) if is_alone else None
    if usual and (settings.stages, settings.members) != (with_tasks(usual).stages, usual.members):
        raise ZooError(
            f"model={NAME} is used as it is, so it takes no stages or members. To train it further on your "
            f"series, use zoo finetune {NAME}."
        )
