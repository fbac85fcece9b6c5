"""The one pipeline: read, split, fit preprocessing, run the stages, score."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import Assessment, assess
from zoo.evaluation.baselines import fit_baselines
from zoo.evaluation.scores import verdict_metric
from zoo.predictor.fitted import FittedModel
from zoo.predictor.predictor import Predictor
from zoo.settings import Settings
from zoo.training.fitting import class_weights, fit_models
from zoo.training.stopping import Curve

Progress = Callable[[str, float], None]  # what is being done, and the share of the run that is over
TRAINING_SHARE = 0.8  # of the progress bar
MOST_FINGERPRINTS = 100_000


@dataclass
class Run:
    dataset: Dataset
    predictor: Predictor  # trained on all the rows of the training table
    curves: dict[str, list[Curve]]  # its members' losses, by stage
    assessment: Assessment | None  # None with eval.folds=0


def run(
    settings: Settings,
    dataset: Dataset,
    progress: Progress = lambda step, done: None,
    checkpoints: Path | None = None,
) -> Run:
    """Fit a model and the baselines for each split, and once more on all rows."""
    schema, rows, splits = dataset.schema, dataset.rows, dataset.protocol.splits
    weighting = list(settings.stages.values())[-1].class_weight
    metric = verdict_metric(schema, settings.eval.metric, weighted=weighting is not None)
    training_sets = [split.train for split in splits]
    if not splits or len(splits[-1].train) < dataset.n_train:  # a test file scores the saved model itself
        training_sets.append(np.arange(dataset.n_train))

    fits = fit_models(
        settings,
        schema,
        rows,
        training_sets,
        lambda done: progress("Training", TRAINING_SHARE * done),
        checkpoints,
    )
    baselines: list[dict[str, FittedModel]] = []
    for i, own in enumerate(rows[positions] for positions in training_sets):
        progress("Baselines", TRAINING_SHARE + 0.9 * (1 - TRAINING_SHARE) * i / len(training_sets))
        classes = own.targets[:, 0].long().numpy() if schema.labels else None
        baselines.append(fit_baselines(schema, own, class_weights(weighting, schema, classes)))

    assessment = None
    if splits:
        progress("Scoring", 1 - 0.1 * (1 - TRAINING_SHARE))
        models = [{"model": fit.model, **others} for fit, others in zip(fits, baselines, strict=True)]
        assessment = assess(schema, rows, dataset.positions, dataset.protocol, models[: len(splits)], metric)

    final, missing_values = fits[-1], settings.data.missing_values
    fingerprints = np.unique(rows[: min(dataset.n_train, MOST_FINGERPRINTS)].fingerprints())
    predictor = Predictor(
        schema, final.architecture, final.model, baselines[-1], metric, missing_values, fingerprints
    )
    return Run(dataset, predictor, final.curves, assessment)
