"""Predicting a target for each row, or for each sequence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import SupervisedAssessment, assess
from zoo.evaluation.scores import verdict_metric
from zoo.losses import CrossEntropy
from zoo.models.registry import class_of
from zoo.predictor.examples import SupervisedPredictor
from zoo.predictor.fitted_model import FittedModel
from zoo.problems.problem import Problem
from zoo.tables.baselines import fit_baselines
from zoo.training.context import RunContext
from zoo.training.fitting import Fit, fit_models
from zoo.training.labels import class_weights, labelled_rows
from zoo.training.objective import make_loss
from zoo.training.transfer import keeps_head

PLENTY = 10_000  # with more images, a hold-out would add too little to be worth a second fit


def final_rows(dataset: Dataset) -> np.ndarray:
    """Those that the saved model trains on."""
    splits = dataset.protocol.splits
    is_plenty = dataset.schema.image and len(splits) == 1 and dataset.n_train > PLENTY
    return splits[0].train if is_plenty else np.arange(dataset.n_train)


def fingerprints(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Of all that the model has learnt from, its source's rows included."""
    earlier = dataset.source.fingerprints if dataset.source else np.arange(0)
    return np.union1d(dataset.schema.by_label(dataset.rows[rows]).fingerprints(), earlier)


@dataclass
class TableProblem(Problem):
    dataset: Dataset

    def __post_init__(self) -> None:
        schema, self.last = self.dataset.schema, self.settings.last_stage
        loss = make_loss(self.last, class_of(self.settings.model), bool(schema.labels))
        weighted, probabilities = self.last.class_weight is not None, isinstance(loss, CrossEntropy)
        self.metric = verdict_metric(schema, self.settings.eval.metric, weighted, probabilities)
        self.everything = final_rows(self.dataset)

    def fit(self, training_sets: list[np.ndarray], context: RunContext, seeds: Sequence[int]) -> list[Fit]:
        own = self.dataset
        unlabelled = np.arange(len(own.rows) - own.n_unlabelled, len(own.rows))
        training_sets = [np.concatenate([rows, unlabelled]) for rows in training_sets]
        return fit_models(self.settings, own.schema, own.rows, training_sets, context, seeds, own.source)

    def source_model(self, fit: Fit) -> FittedModel | None:
        source = self.dataset.source
        return source.model if source and keeps_head(source.schema, self.dataset.schema) else None

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, FittedModel]:
        schema, rows = self.dataset.schema, self.dataset.rows
        own = rows[labelled_rows(self.settings, schema, rows, training_set)]
        classes = own.targets[:, 0].long().numpy() if schema.labels else None
        return fit_baselines(
            schema, own, class_weights(self.last.class_weight, schema, classes), boosting=not quick
        )

    def baseline_key(self) -> tuple | None:
        contents = (hash(part.numpy().tobytes()) for part in vars(self.dataset.rows).values())
        choices = self.last.class_weight, self.settings.data.train_size, self.settings.eval.seed
        return repr(self.dataset.schema), repr(choices), *contents

    def assess(self, models: list[dict], final: Fit) -> SupervisedAssessment:
        dataset, rate = self.dataset, self.settings.eval.false_positive_rate
        return assess(
            dataset.schema,
            dataset.rows,
            dataset.positions,
            dataset.protocol,
            models,
            self.metric,
            rate,
            dataset.files,
        )

    def predictor(self, final: Fit, baselines: dict, assessment: object) -> SupervisedPredictor:
        return SupervisedPredictor(
            self.dataset.schema,
            final.architecture,
            final.model,
            baselines,
            self.metric,
            self.settings.data.missing_values,
            fingerprints(self.dataset, self.everything),
            self.settings.eval.false_positive_rate,
        )
