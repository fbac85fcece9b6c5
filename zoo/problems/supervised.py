"""Predicting a target for each example."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import ClassVar

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.scores import verdict_metric
from zoo.evaluation.supervised import SupervisedAssessment, assess
from zoo.losses import CrossEntropy, PerceptronRule
from zoo.models.registry import build, class_of, complete, model_spec
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader
from zoo.predictor.supervised import SupervisedPredictor
from zoo.problems.bounding import IntervalPolicy
from zoo.problems.deciding import DecisionPolicy
from zoo.problems.examples import ExampleProblem
from zoo.settings import Settings
from zoo.training.blending import part_settings, why_unblended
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
    has_intervals: ClassVar[bool] = False  # whether numbers get prediction intervals

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        stage, schema = settings.last_stage, dataset.schema
        if not schema.labels and settings.is_semi_supervised:
            raise ZooError(
                "The task semi_supervised moves the boundaries between classes, but the target is a number. "
                "If it holds classes, set data.task=classification. For numbers, recipe=stacked_autoencoder "
                "pretrains on the rows that have no target."
            )
        loss = make_loss(stage, class_of(settings.model), bool(schema.labels))
        self.policy = DecisionPolicy(settings, dataset)
        self.interval_policy = IntervalPolicy(settings, dataset, self.source)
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
        for architecture in settings.blend:  # so that a mistake is refused before training
            build(complete(part_settings(settings, architecture).model, (1,), 1))
        if settings.blend and (reason := why_unblended(settings, bool(dataset.schema.labels))):
            dataset.notes.append(f"The {settings.model['name']} is not blended with others, since {reason}.")
            settings = replace(settings, blend=[])
        has_unlabelled = dataset.n_unlabelled or (settings.data.train_size or math.inf) < dataset.n_train
        if settings.last_stage.is_semi_supervised and not has_unlabelled:
            way = (
                "Name a folder of them with data.unlabelled_path"
                if dataset.schema.image
                else "Leave their target blank"
            )
            dataset.notes.append(f"There are no unlabelled {dataset.schema.example}s to learn from. {way}.")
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
        bounded = self._sets_with_intervals(training_sets)
        wanted = range(len(training_sets)) if self.policy.goal else bounded
        is_free = validates(settings) or can_leave_one_out(
            model_spec(settings.model), self.dataset.rows.grouping
        )
        share = 0.5 if wanted and not is_free else 1
        fits = self.fit_networks(training_sets, context.part(0, share), seeds, settings, bool(wanted))
        by_set = [fits[i :: len(training_sets)] for i in range(len(training_sets))]
        lacking = [i for i in wanted if not all(fit.left_out for fit in by_set[i])]
        part = context.part(share, 1, name="left_out")
        for i, left_out in zip(
            lacking, self._refitted([training_sets[i] for i in lacking], part, seeds[0]), strict=True
        ):
            for fit in by_set[i]:
                fit.left_out = left_out
        if not self.weighs_loss:
            for fit, training_set in zip(fits, cycle(training_sets)):
                fit.model.decision = self.policy.decision(training_set, fit.left_out)
        for fit in (fit for i in bounded for fit in by_set[i]):
            self.interval_policy.add_intervals(fit)
        return fits

    def _sets_with_intervals(self, training_sets: Sequence[np.ndarray]) -> range:
        """Return the positions of the training sets whose models get prediction intervals.

        Only a run that saves a model needs any. Leave-one-out has too many folds to refit each of them.
        """
        settings, count = self.settings, len(training_sets)
        is_saved = len(training_sets[-1]) == len(self.final_training_set)
        if not (self.has_intervals and settings.eval.coverage and is_saved) or self.dataset.schema.labels:
            return range(0)
        return range(count - 1 if settings.eval.folds == "loo" and not validates(settings) else 0, count)

    def _refitted(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seed: int
    ) -> list[LeftOut | None]:
        """Return each set's left-out predictions by refits on inner folds, for training that gives none."""
        policy = self.policy if self.policy.goal else self.interval_policy
        inner = [policy.inner_folds(training_set) for training_set in training_sets]
        inner_sets = [split.train for splits in inner for split in splits]
        members = self.settings.members if self.source else 1  # a source's members all carry over
        # With no folds in the settings, the inner sets cannot be taken for those of leave-one-out.
        settings = replace(self.settings, members=members, eval=replace(self.settings.eval, folds=0))
        try:
            refits = iter(self.fit_networks(inner_sets, context, [seed], settings) if inner_sets else [])
        except ZooError:
            if self.policy.goal:
                raise
            return [None] * len(inner)  # too few rows for a refit, say, cost the intervals but not the model
        return [
            LeftOut.predicted_by([(next(refits).model, split.test) for split in splits], self.dataset.rows)
            for splits in inner
        ]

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
        rate, decision = self.settings.eval.false_positive_rate, final.model.decision
        coverage = self.interval_policy.coverage if final.model.intervals else None
        return assess(self.dataset, models, self.metric, rate, self.policy.costs, decision, coverage)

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
