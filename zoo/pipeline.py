"""The one pipeline: read, split, fit preprocessing, run the stages, score."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Generic, NamedTuple

import numpy as np

from zoo._utils.processes import is_distributed, is_launched, wait_for_all_processes
from zoo.data.dataset import Dataset
from zoo.errors import ZooError
from zoo.evaluation.assessment import Assessment
from zoo.models.registry import model_spec
from zoo.prepare import pose
from zoo.problems.problem import BaselineT, DataT, ModelT, Problem
from zoo.run import Run
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.curve import Divergence
from zoo.training.fitting import Fit
from zoo.training.labels_alone import on_labels_alone
from zoo.training.transfer import from_scratch

TRAINED, BASELINES_FITTED = 0.8, 0.97  # places on the progress bar


@dataclass
class Fits(Generic[ModelT]):
    """All that a run trains. The lists have an entry for each split, and last the saved model's."""

    training_sets: list[np.ndarray]
    fits: list[Fit[ModelT]]
    ablations: list[dict[str, ModelT]]  # the "source" as it was, and the network trained with less
    without_leaks: Assessment | None = None  # of the same training, with the leaking inputs withheld


class Ablation(NamedTuple):
    """The run's own training with one thing taken away, which is scored as a baseline."""

    name: str
    title: str
    settings: Settings
    cost: float  # about so much of the model's own time, for the progress bar


def run(settings: Settings, dataset: Dataset) -> Run:
    """Train and score on what `zoo.prepare.prepare` returned. `zoo.train` does both in one call."""
    return solve(pose(settings, dataset))


def solve(
    problem: Problem[DataT, ModelT, BaselineT], context: RunContext = RunContext(), quick: bool = False
) -> Run:
    """Fit a model and the baselines for each split and once more on all the data, and score them.

    `quick` leaves out the slow baseline, gradient boosting.
    """
    context.progress("Preparing to train", 0)
    with problem.dataset.threads():
        return _scored(problem, fit_all(problem, context), context, quick)


def _scored(
    problem: Problem[DataT, ModelT, BaselineT], trained: Fits[ModelT], context: RunContext, quick: bool
) -> Run:
    baselines = _baselines(problem, trained.training_sets, context, quick)
    context.progress("Scoring", BASELINES_FITTED)
    final, warnings = trained.fits[-1], _unconverged(trained.fits) + trained.fits[-1].warnings
    assessment = None
    if problem.dataset.protocol.splits:
        models: list[dict[str, ModelT | BaselineT]] = [
            {"model": trained.fits[i].model, **trained.ablations[i], **baselines[i]}
            for i in range(len(problem.dataset.protocol.splits))
        ]
        assessment = problem.assess(models, final)
        assessment.leaks, assessment.without_leaks = problem.dataset.leaks, trained.without_leaks
        warnings += [
            f"{ablation.title}, the same training diverged, so that comparison is missing."
            for ablation in _ablations(problem)
            if ablation.name not in trained.ablations[0]
        ]
    return Run(
        settings=problem.settings,
        dataset=problem.dataset,
        predictor=problem.predictor(final, baselines[-1], assessment),
        assessment=assessment,
        curves=final.curves,
        warnings=warnings,
        notes=final.notes,
        n_trained=len(problem.final_training_set),
    )


def fit_all(problem: Problem[DataT, ModelT, BaselineT], context: RunContext = RunContext()) -> Fits[ModelT]:
    """Do all of a run's training. With several devices, each process calls it."""
    seeds, splits = [problem.settings.seed], [split.train for split in problem.dataset.protocol.splits]
    scores_the_saved_model = splits and len(splits[-1]) == len(problem.final_training_set)  # a test file does
    training_sets = splits if scores_the_saved_model else [*splits, problem.final_training_set]
    refits = _ablations(problem) if splits else []
    leakless = problem.without_leaks() if splits else None
    end = TRAINED * (0.6 if leakless else 1)
    costs = np.cumsum([1, *(refit.cost for refit in refits)])
    share, *ends = (end * costs / costs[-1]).tolist()

    fits = problem.fit(training_sets, context.part(0, share), seeds)
    sources = [problem.source_model(fit) for fit in fits]
    ablations = [{"source": source} if source else {} for source in sources]
    for refit, span in zip(refits, pairwise([share, *ends]), strict=True):
        lesser = type(problem)(
            refit.settings, problem.dataset, problem.source if refit.settings.source else None
        )
        part = context.part(*span, name=refit.name, activity=refit.title)
        with suppress(Divergence):  # a failed comparison must not cost the model
            for models, fit in zip(ablations, lesser.fit(splits, part, seeds), strict=False):
                models[refit.name] = fit.model
    trained = Fits(training_sets, fits, ablations)
    if leakless:
        part = context.part(end, TRAINED, name="without_leaks", activity="Without the leak")
        with suppress(Divergence, ZooError):  # the inputs that are left may be too few for this model
            (trained.without_leaks,) = score_seeds(leakless, seeds, replace(part, baseline_cache=None))
    if is_launched() and is_distributed(problem.settings.trainer):
        wait_for_all_processes()  # after this, none of them reads a checkpoint
    return trained


def score_seeds(
    problem: Problem[DataT, ModelT, BaselineT], seeds: Sequence[int], context: RunContext = RunContext()
) -> list[Assessment]:
    """Return the assessment alone, for each seed, beside the quick baselines. The seeds train together."""
    if model_spec(problem.settings.model).fit == "closed_form":
        seeds = seeds[:1]  # nothing in it is random
    training_sets = [split.train for split in problem.dataset.protocol.splits]
    with problem.dataset.threads():
        fits = problem.fit(training_sets, context.part(0, TRAINED), seeds)
        baselines = _baselines(problem, training_sets, context, quick=True)
    assessments = []
    for start in range(0, len(fits), len(training_sets)):
        of_seed = fits[start : start + len(training_sets)]
        models: list[dict[str, ModelT | BaselineT]] = [
            {"model": fit.model, **others} for fit, others in zip(of_seed, baselines, strict=True)
        ]
        assessments.append(problem.assess(models, of_seed[-1]))
    return assessments


def _ablations(problem: Problem[DataT, ModelT, BaselineT]) -> list[Ablation]:
    scratch, alone = from_scratch(problem.settings), on_labels_alone(problem.settings)
    return [
        *([Ablation("scratch", "From scratch", scratch, 2 / 3)] if scratch else []),
        *([Ablation("labels_alone", "On the labels alone", alone, 1 / 6)] if alone else []),
    ]


def _baselines(
    problem: Problem[DataT, ModelT, BaselineT],
    training_sets: list[np.ndarray],
    context: RunContext,
    quick: bool,
) -> list[dict[str, BaselineT]]:
    """Fit each training set's baselines, or take those of the last run that shared the context's cache."""
    cache, key = context.baseline_cache, None
    if cache is not None and (problem_key := problem.baseline_key()):
        key = (problem_key, quick, *(hash(training_set.tobytes()) for training_set in training_sets))
        if key in cache:
            return cache[key]
    context, baselines = context.part(TRAINED, BASELINES_FITTED, activity="Baselines"), []
    for done, training_set in enumerate(training_sets):
        context.report(done / len(training_sets))
        baselines.append(problem.baselines(training_set, quick))
    if cache is not None and key:
        cache.clear()
        cache[key] = baselines
    return baselines


def _unconverged(fits: Sequence[Fit[ModelT]]) -> list[str]:
    """Return a warning if any network did not reach its stage's gradient threshold."""
    curves = [curve for fit in fits for stage in fit.curves.values() for curve in stage]
    if not (count := sum(curve.unconverged for curve in curves)):
        return []
    return [
        f"{count} of {len(curves)} networks ran out of epochs before every gradient fell under the "
        "threshold. Raise the stage's epochs or its gradient_threshold."
    ]
