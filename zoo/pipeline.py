"""The one pipeline: read, split, fit preprocessing, run the stages, score."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo.jobs.codes import CodeJob
from zoo.jobs.images import ImageJob
from zoo.jobs.job import Job
from zoo.jobs.rows import RowJob
from zoo.jobs.series import SeriesJob
from zoo.models.registry import is_direct
from zoo.prepare import resolved
from zoo.settings import Settings
from zoo.training.fitting import Fit
from zoo.training.resuming import Place
from zoo.training.stopping import Curve, Divergence
from zoo.transfer import from_scratch

JOBS: dict[str, type[Job]] = {"table": RowJob, "sequences": RowJob, "series": SeriesJob, "images": ImageJob}
Progress = Callable[[str, float], None]  # what is being done, and the share of the run that is over
TRAINED, BASELINES_FITTED = 0.8, 0.97  # places on the progress bar

_last_baselines: dict[tuple, list[dict]] = {}  # the runs of a sweep share them


@dataclass
class Run:
    """The types of the first three follow the kind of data: see `zoo.jobs`."""

    dataset: Any
    predictor: Any  # trained on all the training data
    assessment: Any  # None with eval.folds=0
    settings: Settings  # resolved
    curves: dict[str, list[Curve]]  # the predictor's members' losses, by stage
    warnings: list[str]  # about the training
    n_trained: int  # the predictor's training rows or steps


class Training(NamedTuple):
    """The lists have an entry for each split, and last the one for the saved model."""

    job: Job
    training_sets: list[np.ndarray]
    fits: list[Fit]
    rivals: list[dict]  # "source" and "scratch", where there are such


def run(
    settings: Settings,
    dataset: Any,
    progress: Progress = lambda step, done: None,
    folder: Path | None = None,
    quick: bool = False,
) -> Run:
    """Fit a model and the baselines for each split of what `zoo.prepare` gave, and once more on it all.

    A `folder` gets logs and checkpoints, and training goes on from those that it has.
    `quick` leaves out the slow baseline, gradient boosting.
    """
    job, training_sets, fits, rivals = fit_all(settings, dataset, progress, folder)
    baselines = _baselines(job, training_sets, progress, quick)
    progress("Scoring", BASELINES_FITTED)
    assessment = _assess(job, fits, list(map(or_, rivals, baselines))) if dataset.protocol.splits else None
    predictor = job.predictor(fits[-1], baselines[-1], assessment)
    warnings = _unconverged(fits)
    if assessment and from_scratch(job.settings) and "scratch" not in rivals[0]:
        warnings.append("From scratch, the same training diverged, so that comparison is missing.")
    return Run(dataset, predictor, assessment, job.settings, fits[-1].curves, warnings, len(job.everything))


def fit_all(
    settings: Settings,
    dataset: Any,
    progress: Progress = lambda step, done: None,
    folder: Path | None = None,
) -> Training:
    """All of a run's training. With several devices, each process calls it."""
    job, splits = _job(resolved(settings, dataset), dataset), [own.train for own in dataset.protocol.splits]
    scores_the_saved = splits and len(splits[-1]) == len(job.everything)  # as a test file does
    training_sets = splits if scores_the_saved else [*splits, job.everything]
    plain, place = from_scratch(job.settings) if splits else None, Place(folder) if folder else None
    share = TRAINED * (0.6 if plain else 1)

    fits = job.fit(training_sets, _span(progress, "Training", 0, share), place, [settings.seed])
    rivals = [{"source": own} if (own := job.source_model(fit)) else {} for fit in fits]
    if plain:
        report = _span(progress, "From scratch", share, TRAINED)
        with suppress(Divergence):  # a failed comparison must not cost the model
            scratch = _job(plain, replace(dataset, source=None))
            fresh = scratch.fit(splits, report, place and place / "scratch", [settings.seed])
            rivals = [own | {"scratch": fit.model} for own, fit in zip(rivals, fresh, strict=False)]
    return Training(job, training_sets, fits, rivals)


def score_seeds(
    settings: Settings, dataset: Any, seeds: Sequence[int], progress: Progress = lambda step, done: None
) -> list[Any]:
    """The assessment alone, for each seed, beside the simple baselines. All the seeds train together."""
    job = _job(resolved(settings, dataset), dataset)
    if is_direct(job.settings.model):
        seeds = seeds[:1]  # nothing in it is random
    training_sets = [split.train for split in dataset.protocol.splits]
    fits = job.fit(training_sets, _span(progress, "Training", 0, TRAINED), None, seeds)
    baselines, size = _baselines(job, training_sets, progress, quick=True), len(training_sets)
    return [_assess(job, fits[start : start + size], baselines) for start in range(0, len(fits), size)]


def _job(settings: Settings, dataset: Any) -> Job:
    return (JOBS[settings.data.kind] if dataset.schema.targets else CodeJob)(settings, dataset)


def _span(progress: Progress, step: str, start: float, end: float) -> Callable[[float], None]:
    return lambda done: progress(step, start + (end - start) * done)


def _baselines(job: Job, training_sets: list[np.ndarray], progress: Progress, quick: bool) -> list[dict]:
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


def _assess(job: Job, fits: list[Fit], baselines: list[dict]) -> Any:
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
