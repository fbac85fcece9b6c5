"""The one pipeline: read, split, fit preprocessing, run the stages, score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import Assessment, assess
from zoo.evaluation.baselines import fit_baselines
from zoo.evaluation.scores import verdict_metric
from zoo.losses import CrossEntropy
from zoo.models.registry import architecture_of
from zoo.predictor.fitted import FittedModel
from zoo.predictor.predictor import Predictor
from zoo.settings import Settings
from zoo.training.direct import is_direct
from zoo.training.fitting import Fit, class_weights, fit_models
from zoo.training.objective import make_loss
from zoo.training.stopping import Curve

Progress = Callable[[str, float], None]  # what is being done, and the share of the run that is over
Baselines = list[dict[str, FittedModel]]  # for each training set, by name
TRAINED, BASELINES_FITTED = 0.8, 0.97  # places on the progress bar
MOST_FINGERPRINTS = 100_000

_last_baselines: dict[tuple, Baselines] = {}  # the runs of a sweep share them


@dataclass
class Run:
    dataset: Dataset
    predictor: Predictor  # trained on all the rows of the training table
    curves: dict[str, list[Curve]]  # its members' losses, by stage
    assessment: Assessment | None  # None with eval.folds=0
    warnings: list[str]  # about the training


def run(
    settings: Settings,
    dataset: Dataset,
    progress: Progress = lambda step, done: None,
    checkpoints: Path | None = None,
) -> Run:
    """Fit a model and the baselines for each split, and once more on all rows."""
    schema, rows, splits = dataset.schema, dataset.rows, dataset.protocol.splits
    metric = _metric(settings, dataset)
    training_sets = [split.train for split in splits]
    if not splits or len(splits[-1].train) < dataset.n_train:  # a test file scores the saved model itself
        training_sets.append(np.arange(dataset.n_train))

    fits = fit_models(
        settings, schema, rows, training_sets, lambda done: progress("Training", TRAINED * done), checkpoints
    )
    baselines = _baselines(settings, dataset, training_sets, progress)
    progress("Scoring", BASELINES_FITTED)
    assessment = _assess(settings, dataset, fits, baselines, metric) if splits else None

    predictor = Predictor(
        schema,
        fits[-1].architecture,
        fits[-1].model,
        baselines[-1],
        metric,
        settings.eval.false_positive_rate,
        settings.data.missing_values,
        fingerprints=np.unique(rows[: min(dataset.n_train, MOST_FINGERPRINTS)].fingerprints()),
    )
    return Run(dataset, predictor, fits[-1].curves, assessment, _unconverged(fits))


def score_seeds(
    settings: Settings, dataset: Dataset, seeds: Sequence[int], progress: Progress = lambda step, done: None
) -> list[Assessment]:
    """The scores alone, for each seed, beside the simple baselines. All the seeds train together."""
    if is_direct(architecture_of(settings.model)):
        seeds = seeds[:1]  # nothing in it is random
    metric, training_sets = _metric(settings, dataset), [split.train for split in dataset.protocol.splits]
    fits = fit_models(
        settings,
        dataset.schema,
        dataset.rows,
        training_sets,
        lambda done: progress("Training", TRAINED * done),
        seeds=seeds,
    )
    baselines = _baselines(settings, dataset, training_sets, progress, boosting=False)
    starts = range(0, len(fits), len(training_sets))
    return [_assess(settings, dataset, fits[start:], baselines, metric) for start in starts]


def _metric(settings: Settings, dataset: Dataset) -> str:
    last = list(settings.stages.values())[-1]
    loss = make_loss(last, architecture_of(settings.model), bool(dataset.schema.labels))
    weighted, probabilities = last.class_weight is not None, isinstance(loss, CrossEntropy)
    return verdict_metric(dataset.schema, settings.eval.metric, weighted, probabilities)


def _baselines(
    settings: Settings,
    dataset: Dataset,
    training_sets: list[np.ndarray],
    progress: Progress,
    boosting: bool = True,
) -> Baselines:
    schema, weighting = dataset.schema, list(settings.stages.values())[-1].class_weight
    contents = [*(part.numpy() for part in vars(dataset.rows).values()), *training_sets]
    key = (repr(schema), repr(weighting), boosting, *(hash(array.tobytes()) for array in contents))
    if key not in _last_baselines:
        fitted = []
        for i, own in enumerate(dataset.rows[positions] for positions in training_sets):
            progress("Baselines", TRAINED + (BASELINES_FITTED - TRAINED) * i / len(training_sets))
            classes = own.targets[:, 0].long().numpy() if schema.labels else None
            fitted.append(fit_baselines(schema, own, class_weights(weighting, schema, classes), boosting))
        _last_baselines.clear()
        _last_baselines[key] = fitted
    return _last_baselines[key]


def _assess(
    settings: Settings, dataset: Dataset, fits: list[Fit], baselines: Baselines, metric: str
) -> Assessment:
    """The first fits and baselines are those of the splits."""
    models = [{"model": fits[i].model, **baselines[i]} for i in range(len(dataset.protocol.splits))]
    rate = settings.eval.false_positive_rate
    return assess(dataset.schema, dataset.rows, dataset.positions, dataset.protocol, models, metric, rate)


def _unconverged(fits: list[Fit]) -> list[str]:
    curves = [curve for fit in fits for stage in fit.curves.values() for curve in stage]
    if not (count := sum(curve.unconverged for curve in curves)):
        return []
    return [
        f"{count} of {len(curves)} networks ran out of epochs before every gradient fell under the "
        "threshold. Raise the stage's epochs or its gradient_threshold."
    ]
