"""Predicting a target for each example."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import ClassVar

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.data.schema import Schema
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.scores import verdict_metric
from zoo.evaluation.supervised import SupervisedAssessment, assess
from zoo.losses import CrossEntropy, PerceptronRule
from zoo.models.registry import class_of, model_spec
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader
from zoo.predictor.supervised import SupervisedPredictor
from zoo.problems.deciding import DecisionPolicy
from zoo.problems.examples import ExampleProblem
from zoo.settings import Settings
from zoo.training.calibration import without_default_smoothing
from zoo.training.context import RunContext
from zoo.training.direct import can_leave_one_out
from zoo.training.fitting import Fit, validates
from zoo.training.left_out import LeftOut
from zoo.training.objective import make_loss, with_unweighted_loss
from zoo.training.transfer import keeps_head


class SupervisedProblem(ExampleProblem[SupervisedModel]):
    """A kind of data adds to this how it is read, its baselines and its report."""

    reader_class: ClassVar[type[Reader]]
    predictor_class: ClassVar[type[SupervisedPredictor]] = SupervisedPredictor
    is_judged_by_probabilities: ClassVar[bool] = True  # where the loss gives them

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        stage, schema = settings.last_stage, dataset.schema
        loss = make_loss(stage, class_of(settings.model), bool(schema.labels))
        self.policy = DecisionPolicy(settings, dataset)
        # A perceptron's scores are no probabilities, so only its loss can weigh the classes.
        self.weighs_loss = stage.class_weight is not None and isinstance(loss, PerceptronRule)
        self.metric = verdict_metric(
            schema,
            settings.eval.metric,
            weighted=stage.class_weight is not None,
            probabilities=self.is_judged_by_probabilities and isinstance(loss, CrossEntropy),
            rare=dataset.rare_classes,
            has_costs=bool(self.policy.costs),
        )

    @classmethod
    def resolve(cls, settings: Settings, dataset: ExampleDataset) -> Settings:
        settings = super().resolve(settings, dataset)
        if not dataset.rare_classes:
            return settings
        stages = {name: without_default_smoothing(stage) for name, stage in settings.stages.items()}
        return replace(settings, stages=stages)

    @classmethod
    def reader_for(cls, settings: Settings, schema: Schema) -> Reader:
        return cls.reader_class(schema, settings.data.missing_values)

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[SupervisedModel]]:
        settings = self.settings if self.weighs_loss else with_unweighted_loss(self.settings)
        needs_left_out = bool(self.policy.goal)
        is_free = validates(settings) or can_leave_one_out(
            model_spec(settings.model), self.dataset.rows.grouping
        )
        share = 0.5 if needs_left_out and not is_free else 1
        fits = self.fit_networks(training_sets, context.part(0, share), seeds, settings, needs_left_out)
        if needs_left_out:
            self._fill_in_left_out(fits, training_sets, context.part(share, 1, name="left_out"), seeds[0])
        if not self.weighs_loss:
            for fit, training_set in zip(fits, cycle(training_sets)):
                fit.model.decision = self.policy.decision(training_set, fit.left_out)
        return fits

    def _fill_in_left_out(
        self,
        fits: Sequence[Fit[SupervisedModel]],
        training_sets: Sequence[np.ndarray],
        context: RunContext,
        seed: int,
    ) -> None:
        """Give left-out predictions to the fits whose training gave none, by refits on inner folds."""
        lacking = {i % len(training_sets) for i, fit in enumerate(fits) if not fit.left_out}
        inner = {i: self.policy.inner_folds(training_sets[i]) for i in sorted(lacking)}
        inner_sets = [split.train for splits in inner.values() for split in splits]
        members = self.settings.members if self.source else 1  # a source's members all carry over
        # With no folds in the settings, the inner sets cannot be taken for those of leave-one-out.
        settings = replace(self.settings, members=members, eval=replace(self.settings.eval, folds=0))
        refits = iter(self.fit_networks(inner_sets, context, [seed], settings) if inner_sets else [])
        for i, splits in inner.items():
            models = [(next(refits).model, split.test) for split in splits]
            left_out = LeftOut.predicted_by(models, self.dataset.rows)
            for fit in fits[i :: len(training_sets)]:
                fit.left_out = fit.left_out or left_out

    @abstractmethod
    def fit_baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, SupervisedModel]:
        """Fit the baselines with no class weights, and return them by name. `quick` leaves out a slow one."""

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, SupervisedModel]:
        baselines = self.fit_baselines(training_set, quick)
        splits = self.policy.inner_folds(training_set)
        refits = [self.fit_baselines(split.train, quick) for split in splits]
        for name, baseline in baselines.items():
            # A constant cannot overfit, and its refits differ just enough to rank the rows by their fold.
            models = [baseline if name == "constant" else refit[name] for refit in refits]
            tests = [split.test for split in splits]
            left_out = LeftOut.predicted_by(zip(models, tests, strict=True), self.dataset.rows)
            baseline.decision = self.policy.decision(training_set, left_out)
        return baselines

    def source_model(self, fit: Fit[SupervisedModel]) -> SupervisedModel | None:
        source = self.source
        if isinstance(source, SupervisedPredictor) and keeps_head(source.schema, self.dataset.schema):
            return source.model
        return None

    def assess(
        self, models: Sequence[Mapping[str, SupervisedModel]], final: Fit[SupervisedModel]
    ) -> SupervisedAssessment:
        rate = self.settings.eval.false_positive_rate
        return assess(self.dataset, models, self.metric, rate, self.policy.costs, final.model.decision)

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
            costs=self.policy.costs,
        )
