"""`zoo train -m`: a run for each combination of settings, each in a numbered folder."""

import math
from dataclasses import replace
from pathlib import Path

from hydra.conf import HydraConf

from recipes import launching, running
from recipes.command import Command
from recipes.run_folder import Record, claimed, held, is_finished, new_folder, tidy_up
from zoo import config
from zoo._utils.processes import is_distributed, is_launched
from zoo.errors import ZooError
from zoo.settings import Settings
from zoo.training.context import BaselineCache


def start(command: Command) -> None:
    """Run a new sweep, and rank its jobs."""
    if is_launched():
        raise ZooError(
            "A sweep cannot run under torchrun. To run its jobs side by side, add hydra/launcher=joblib."
        )
    folder = new_folder(command.parsed().literal.get("out"), "sweep")
    with claimed(folder, Record(command)):
        _run_jobs(folder, command)


def resume(folder: Path, command: Command) -> None:
    """Go on with a sweep. Its finished jobs are kept, so the data must still be what they saw."""
    with held(folder):
        for job_folder in folder.glob("[0-9]*"):
            if (record := Record.read(job_folder)) and record.data:
                running.read_data(config.from_yaml(job_folder / "config.yaml"), record)
        _run_jobs(folder, command)


def _run_jobs(folder: Path, command: Command) -> None:
    common = command.parsed().without_sweep
    baseline_cache: BaselineCache = {}

    def run_job(settings: Settings, launched: HydraConf) -> float:
        """Return the job's score. One job's failure does not stop the others."""
        from recipes import ranking

        job_folder, chosen = folder / str(launched.job.num), launching.task_overrides(launched)
        job_command = replace(
            command, arguments=[word for word in common + chosen if word not in command.implied]
        )
        if (record := Record.read(job_folder)) and record.command.arguments != job_command.arguments:
            raise ZooError(
                f"The sweeper now picks other settings for {job_folder}, so the sweep cannot go on."
            )
        try:
            _finish(
                replace(settings, out=str(job_folder)),
                job_folder,
                job_command,
                running.SweepPosition(launched.job.num, baseline_cache),
            )
        except ZooError as error:
            ranking.record(job_folder, chosen, error)
            return math.nan  # to a sweeper, a failed trial
        job = ranking.record(job_folder, chosen, None)
        return job.score(job.metrics["metric"]).value

    launching.launch(command, run_job, folder)
    from recipes import ranking

    jobs = ranking.read_jobs(folder)
    if all(job.error for job in jobs):
        raise ZooError(jobs[0].error)
    ranking.summarise(folder, jobs, str(command))


def _finish(settings: Settings, folder: Path, command: Command, place: running.SweepPosition) -> None:
    """Start a job, or resume it if it has begun and not ended."""
    if is_distributed(settings.trainer):
        raise ZooError(
            "A sweep's runs use one device each. To run them side by side, add hydra/launcher=joblib."
        )
    if settings.eval.folds == 0 and not settings.data.test_path:
        raise ZooError("A sweep ranks its runs by their scores, so eval.folds cannot be 0.")
    if not (record := Record.read(folder)):
        running.start(settings, folder, command, place)
    elif not is_finished(folder):
        with held(folder):
            running.run(config.from_yaml(folder / "config.yaml"), folder, record, place)
            tidy_up(folder)
    if not (folder / "predictions.csv").exists():
        raise ZooError(f"Too few groups are left to score and rank the run. Its model is in {folder}.")
