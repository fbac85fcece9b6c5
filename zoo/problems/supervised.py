"""Predicting a target for each example."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.data.schema import Schema
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.scores import verdict_metric
from zoo.evaluation.supervised import SupervisedAssessment, assess
from zoo.losses import CrossEntropy
from zoo.models.registry import class_of
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader
from zoo.predictor.supervised import SupervisedPredictor
from zoo.problems.examples import ExampleProblem
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.fitting import Fit
from zoo.training.objective import make_loss
from zoo.training.transfer import keeps_head


class SupervisedProblem(ExampleProblem[SupervisedModel]):
    """A kind of data adds to this how it is read, its baselines and its report."""

    reader_class: ClassVar[type[Reader]]
    predictor_class: ClassVar[type[SupervisedPredictor]] = SupervisedPredictor

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        stage, schema = settings.last_stage, dataset.schema
        loss = make_loss(stage, class_of(settings.model), bool(schema.labels))
        is_weighted, gives_probabilities = stage.class_weight is not None, isinstance(loss, CrossEntropy)
        self.metric = verdict_metric(schema, settings.eval.metric, is_weighted, gives_probabilities)

    @classmethod
    def reader_for(cls, settings: Settings, schema: Schema) -> Reader:
        return cls.reader_class(schema, settings.data.missing_values)

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[SupervisedModel]]:
        return self.fit_networks(training_sets, context, seeds)

    def source_model(self, fit: Fit[SupervisedModel]) -> SupervisedModel | None:
        source = self.source
        if isinstance(source, SupervisedPredictor) and keeps_head(source.schema, self.dataset.schema):
            return source.model
        return None

    def assess(
        self, models: Sequence[Mapping[str, SupervisedModel]], final: Fit[SupervisedModel]
    ) -> SupervisedAssessment:
        return assess(self.dataset, models, self.metric, self.settings.eval.false_positive_rate)

    def predictor(
        self,
        final: Fit[SupervisedModel],
        baselines: dict[str, SupervisedModel],
        assessment: Assessment | None,
    ) -> SupervisedPredictor:
        return self.predictor_class(
            reader=self.reader,
            architecture=final.architecture,
            model=final.model,
            baselines=baselines,
            metric=self.metric,
            fingerprints=self.fingerprints(),
            false_positive_rate=self.settings.eval.false_positive_rate,
        )
