"""`zoo train`: Hydra composes the settings, and the library does the rest."""

import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from recipes import config, overrides
from recipes.console import plain_errors, progress_bar, show, show_warnings
from recipes.run_folder import claimed, new_folder, release_sweep
from zoo.errors import ZooError
from zoo.settings import Settings

Spelling = Callable[[list[str]], str]  # from a run's settings to the command that has them


def main(arguments: list[str], spell: Spelling = lambda words: shlex.join(["zoo", "train", *words])) -> None:
    def repeat_command(words: list[str]) -> str:
        """It leaves out `out`, which is taken by then."""
        return spell([word for word in words if not word.startswith("out=")])

    parsed = overrides.parse(arguments)
    if parsed.is_sweep:
        _sweep(parsed, arguments, repeat_command)
        return

    def job(settings: Settings, launch: HydraConf) -> float | None:
        name = Path(settings.data.path or settings.source or launch.runtime.choices["recipe"]).stem
        return train(settings, new_folder(settings.out, name), repeat_command(arguments))

    _launch(parsed, job)


def _sweep(parsed: overrides.Arguments, arguments: list[str], repeat_command: Spelling) -> None:
    folder = new_folder(parsed.literal.get("out"), "sweep")
    parsed.literal["hydra"] = {"sweep": {"dir": str(folder.resolve())}}

    def job(settings: Settings, launch: HydraConf) -> float | None:
        """One run's failure does not stop the others."""
        from recipes import sweep

        own, chosen = folder / str(launch.job.num), overrides.as_typed(launch.overrides.task)
        score = failure = None
        try:
            if settings.eval.folds == 0 and not settings.data.test_path:
                raise ZooError("A sweep ranks its runs by their scores, so eval.folds cannot be 0.")
            command = repeat_command([*parsed.without_sweep, *chosen])
            score = train(replace(settings, out=str(own)), own, command, job_number=launch.job.num)
        except ZooError as error:
            failure = error
        sweep.record(own, chosen, failure)
        return score

    try:
        _launch(parsed, job)
        from recipes import sweep

        jobs = sweep.read_jobs(folder)
        if all(job.error for job in jobs):
            raise ZooError(jobs[0].error)
        sweep.summarise(folder, jobs, repeat_command(arguments))
    finally:
        if not any(folder.glob("*/model")):
            release_sweep(folder)


def _launch(parsed: overrides.Arguments, job: Callable[[Settings, HydraConf], float | None]) -> None:
    config.register(parsed.literal)

    @hydra.main("pkg://recipes.conf", "config", version_base="1.3")
    @plain_errors()  # here too, or Hydra would add a line of its own
    def task(composed: DictConfig) -> float | None:
        return job(config.to_settings(composed), HydraConfig.get())

    # Hydra reads sys.argv, and prints its own traceback unless it is asked for the full error.
    with (
        patch.object(sys, "argv", ["zoo train", *parsed.flags, *parsed.overrides]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        try:
            task()
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise config.explain(error) from error


def train(settings: Settings, folder: Path, command: str, job_number: int | None = None) -> float | None:
    """Run the pipeline into a run folder, and return the score that the verdict rests on.

    The jobs of a sweep have numbers, and say little: the sweep sums them up.
    """
    with claimed(folder, config.to_yaml(settings)):
        # Imported only now, so that a mistake is answered before torch, and then Lightning, have loaded.
        from recipes import results
        from zoo.prepare import prepare

        dataset = prepare(settings)
        if not job_number:
            results.show_data(dataset, settings)
        with progress_bar("" if job_number is None else f"Run {job_number}: ") as progress:
            from recipes.report.page import Report
            from zoo import pipeline

            run = pipeline.run(settings, dataset, progress, folder / "checkpoints")
            run.predictor.save(folder / "model")
            progress("Report", 0.99)
            warnings = dataset.warnings + run.warnings
            report = Report(dataset.name, run.predictor, run.assessment, warnings, command, run, settings)
            results.write_results(folder, report)

    if job_number is None:
        show_warnings(run.warnings)
        if run.assessment:
            results.show_scores(run.assessment)
        else:
            show("\nTrained on all the data, and not scored (eval.folds=0).")
        results.show_files(folder)
    return run.assessment.scores.table["model"][run.predictor.metric].value if run.assessment else None
