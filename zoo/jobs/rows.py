"""Predicting a target for each row, or for each sequence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import RowAssessment, assess
from zoo.evaluation.baselines import fit_baselines
from zoo.evaluation.scores import verdict_metric
from zoo.losses import CrossEntropy
from zoo.models.registry import architecture_of
from zoo.predictor.fitted import FittedModel
from zoo.predictor.predictor import Predictor
from zoo.settings import Settings
from zoo.training.fitting import Fit, class_weights, fit_models
from zoo.training.objective import make_loss

MOST_FINGERPRINTS = 100_000


@dataclass
class RowJob:
    settings: Settings
    dataset: Dataset

    def __post_init__(self) -> None:
        schema, self.last = self.dataset.schema, list(self.settings.stages.values())[-1]
        loss = make_loss(self.last, architecture_of(self.settings.model), bool(schema.labels))
        weighted, probabilities = self.last.class_weight is not None, isinstance(loss, CrossEntropy)
        self.metric = verdict_metric(schema, self.settings.eval.metric, weighted, probabilities)
        self.everything = np.arange(self.dataset.n_train)

    def fit(
        self,
        training_sets: list[np.ndarray],
        report: Callable[[float], None],
        checkpoints: Path | None,
        seeds: Sequence[int],
    ) -> list[Fit]:
        return fit_models(
            self.settings, self.dataset.schema, self.dataset.rows, training_sets, report, checkpoints, seeds
        )

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, FittedModel]:
        schema, own = self.dataset.schema, self.dataset.rows[training_set]
        classes = own.targets[:, 0].long().numpy() if schema.labels else None
        return fit_baselines(
            schema, own, class_weights(self.last.class_weight, schema, classes), boosting=not quick
        )

    def baseline_key(self) -> tuple:
        """All that the baselines depend on, besides their training sets."""
        contents = (hash(part.numpy().tobytes()) for part in vars(self.dataset.rows).values())
        return repr(self.dataset.schema), repr(self.last.class_weight), *contents

    def assess(self, models: list[dict], final: Fit) -> RowAssessment:
        dataset, rate = self.dataset, self.settings.eval.false_positive_rate
        return assess(
            dataset.schema, dataset.rows, dataset.positions, dataset.protocol, models, self.metric, rate
        )

    def predictor(self, final: Fit, baselines: dict, assessment: object) -> Predictor:
        trained_on = self.dataset.rows[: min(self.dataset.n_train, MOST_FINGERPRINTS)]
        return Predictor(
            self.dataset.schema,
            final.architecture,
            final.model,
            baselines,
            self.metric,
            self.settings.data.missing_values,
            self.settings.eval.false_positive_rate,
            np.unique(trained_on.fingerprints()),
        )
