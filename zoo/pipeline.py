"""The one pipeline: read, split, fit preprocessing, run the stages, score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zoo.jobs.rows import RowJob
from zoo.jobs.series import SeriesJob
from zoo.models.registry import architecture_of
from zoo.settings import Settings
from zoo.training.direct import is_direct
from zoo.training.fitting import Fit
from zoo.training.stopping import Curve

JOBS: dict[str, Any] = {"table": RowJob, "sequences": RowJob, "series": SeriesJob}
Progress = Callable[[str, float], None]  # what is being done, and the share of the run that is over
TRAINED, BASELINES_FITTED = 0.8, 0.97  # places on the progress bar

_last_baselines: dict[tuple, list[dict]] = {}  # the runs of a sweep share them


@dataclass
class Run:
    """The types of the first three follow the kind of data: see `zoo.jobs`."""

    dataset: Any
    predictor: Any  # trained on all the training data
    assessment: Any  # None with eval.folds=0
    curves: dict[str, list[Curve]]  # the predictor's members' losses, by stage
    warnings: list[str]  # about the training


def run(
    settings: Settings,
    dataset: Any,
    progress: Progress = lambda step, done: None,
    checkpoints: Path | None = None,
) -> Run:
    """Fit a model and the baselines for each split of what `zoo.prepare` gave, and once more on it all."""
    job = JOBS[settings.data.kind](settings, dataset)
    training_sets = [split.train for split in dataset.protocol.splits]
    if not training_sets or len(training_sets[-1]) < len(
        job.everything
    ):  # a test file scores the saved model
        training_sets.append(job.everything)

    fits = job.fit(
        training_sets, lambda done: progress("Training", TRAINED * done), checkpoints, [settings.seed]
    )
    baselines = _baselines(job, training_sets, progress, quick=False)
    progress("Scoring", BASELINES_FITTED)
    assessment = _assess(job, fits, baselines) if dataset.protocol.splits else None
    predictor = job.predictor(fits[-1], baselines[-1], assessment)
    return Run(dataset, predictor, assessment, fits[-1].curves, _unconverged(fits))


def score_seeds(
    settings: Settings, dataset: Any, seeds: Sequence[int], progress: Progress = lambda step, done: None
) -> list[Any]:
    """The assessment alone, for each seed, beside the simple baselines. All the seeds train together."""
    if is_direct(architecture_of(settings.model)):
        seeds = seeds[:1]  # nothing in it is random
    job, training_sets = (
        JOBS[settings.data.kind](settings, dataset),
        [s.train for s in dataset.protocol.splits],
    )
    fits = job.fit(training_sets, lambda done: progress("Training", TRAINED * done), None, seeds)
    baselines, size = _baselines(job, training_sets, progress, quick=True), len(training_sets)
    return [_assess(job, fits[start : start + size], baselines) for start in range(0, len(fits), size)]


def _baselines(job: Any, training_sets: list[np.ndarray], progress: Progress, quick: bool) -> list[dict]:
    """For each training set, by name."""
    key = (job.baseline_key(), quick, *(hash(own.tobytes()) for own in training_sets))
    if key[0] is None or key not in _last_baselines:
        fitted = []
        for i, own in enumerate(training_sets):
            progress("Baselines", TRAINED + (BASELINES_FITTED - TRAINED) * i / len(training_sets))
            fitted.append(job.baselines(own, quick))
        _last_baselines.clear()
        _last_baselines[key] = fitted
    return _last_baselines[key]


def _assess(job: Any, fits: list[Fit], baselines: list[dict]) -> Any:
    """The first fits and baselines are those of the splits."""
    models = [{"model": fits[i].model, **baselines[i]} for i in range(len(job.dataset.protocol.splits))]
    return job.assess(models, fits[-1])


def _unconverged(fits: list[Fit]) -> list[str]:
    curves = [curve for fit in fits for stage in fit.curves.values() for curve in stage]
    if not (count := sum(curve.unconverged for curve in curves)):
        return []
    return [
        f"{count} of {len(curves)} networks ran out of epochs before every gradient fell under the "
        "threshold. Raise the stage's epochs or its gradient_threshold."
    ]
