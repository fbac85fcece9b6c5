"""The one pipeline: read, split, fit preprocessing, run the stages, score."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo.images.problem import ImageProblem
from zoo.models.registry import model_spec
from zoo.prepare import resolved
from zoo.problems.problem import Problem
from zoo.series.problem import SeriesProblem
from zoo.settings import Settings
from zoo.tables.problem import TableProblem
from zoo.training.context import RunContext
from zoo.training.curve import Curve, Divergence
from zoo.training.fitting import Fit
from zoo.training.transfer import from_scratch
from zoo.unsupervised.problem import UnsupervisedProblem

JOBS: dict[str, type[Problem]] = {
    "table": TableProblem,
    "sequences": TableProblem,
    "series": SeriesProblem,
    "images": ImageProblem,
}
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

    job: Problem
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
    plain, context = from_scratch(job.settings) if splits else None, RunContext(progress, folder)
    share = TRAINED * (0.6 if plain else 1)

    fits = job.fit(training_sets, context.part(0, share), [settings.seed])
    rivals = [{"source": own} if (own := job.source_model(fit)) else {} for fit in fits]
    if plain:
        context = context.part(share, TRAINED, name="scratch", activity="From scratch")
        with suppress(Divergence):  # a failed comparison must not cost the model
            scratch = _job(plain, replace(dataset, source=None))
            fresh = scratch.fit(splits, context, [settings.seed])
            rivals = [own | {"scratch": fit.model} for own, fit in zip(rivals, fresh, strict=False)]
    return Training(job, training_sets, fits, rivals)


def score_seeds(
    settings: Settings, dataset: Any, seeds: Sequence[int], progress: Progress = lambda step, done: None
) -> list[Any]:
    """The assessment alone, for each seed, beside the simple baselines. All the seeds train together."""
    job = _job(resolved(settings, dataset), dataset)
    if model_spec(job.settings.model).fit == "closed_form":
        seeds = seeds[:1]  # nothing in it is random
    training_sets = [split.train for split in dataset.protocol.splits]
    fits = job.fit(training_sets, RunContext(progress).part(0, TRAINED), seeds)
    baselines, size = _baselines(job, training_sets, progress, quick=True), len(training_sets)
    return [_assess(job, fits[start : start + size], baselines) for start in range(0, len(fits), size)]


def _job(settings: Settings, dataset: Any) -> Problem:
    return (JOBS[settings.data.kind] if dataset.schema.targets else UnsupervisedProblem)(settings, dataset)


def _baselines(job: Problem, training_sets: list[np.ndarray], progress: Progress, quick: bool) -> list[dict]:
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


def _assess(job: Problem, fits: list[Fit], baselines: list[dict]) -> Any:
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
