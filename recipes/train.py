"""`zoo train`: Hydra composes the settings, and the library does the rest."""

import argparse
import math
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
from recipes.console import plain_errors
from recipes.run_folder import new_folder, release_sweep
from recipes.running import train
from zoo.errors import ZooError
from zoo.processes import is_distributed, is_first, is_launched, local_processes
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
        if is_distributed(settings.trainer) != is_launched():
            _start_processes(settings, shlex.split(spell(arguments))[1:])
            return None
        if not is_first():
            _assist(settings)
            return None
        name = Path(settings.data.path or settings.source or launch.runtime.choices["recipe"]).stem
        return train(
            settings, new_folder(settings.out, name), repeat_command(arguments), parsed.config_folders
        )

    _launch(parsed, job)


def _start_processes(settings: Settings, arguments: list[str]) -> None:
    if is_launched() or settings.trainer.get("num_nodes", 1) != 1:
        raise ZooError(
            "On several machines, start each with torchrun, and give its --nnodes and --nproc-per-node as "
            "trainer.num_nodes and trainer.devices too."
        )
    from recipes import devices

    devices.launch(arguments, local_processes(settings.trainer))


def _assist(settings: Settings) -> None:
    """Take part in the training, and leave the rest to the first process."""
    from zoo import pipeline
    from zoo.prepare import prepare

    pipeline.fit_all(settings, prepare(settings))


def _sweep(parsed: overrides.Arguments, arguments: list[str], repeat_command: Spelling) -> None:
    if is_launched():
        raise ZooError(
            "A sweep cannot run under torchrun. To run its jobs side by side, add hydra/launcher=joblib."
        )
    folder = new_folder(parsed.literal.get("out"), "sweep")
    parsed.literal["hydra"] = {"sweep": {"dir": str(folder.resolve())}}

    def job(settings: Settings, launch: HydraConf) -> float | None:
        """One run's failure does not stop the others."""
        from recipes import sweep

        own, chosen = folder / str(launch.job.num), overrides.as_typed(launch.overrides.task)
        score: float | None
        score, failure = math.nan, None  # to a sweeper, NaN is a failed trial
        try:
            if is_distributed(settings.trainer):
                raise ZooError(
                    "A sweep's runs use one device each. To run them side by side, add hydra/launcher=joblib."
                )
            if settings.eval.folds == 0 and not settings.data.test_path:
                raise ZooError("A sweep ranks its runs by their scores, so eval.folds cannot be 0.")
            command = repeat_command([*parsed.without_sweep, *chosen])
            score = train(
                replace(settings, out=str(own)), own, command, parsed.config_folders, launch.job.num
            )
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
        if not any(folder.glob("*/config.yaml")):
            release_sweep(folder)


def _launch(parsed: overrides.Arguments, job: Callable[[Settings, HydraConf], float | None]) -> None:
    config.register(parsed.literal)

    @hydra.main("pkg://recipes.conf", "config", version_base="1.3")
    def task(composed: DictConfig) -> float | None:
        with plain_errors():  # here too, or Hydra would add a line of its own
            sys.path += [folder for folder in parsed.config_folders if folder not in sys.path]
            return job(config.to_settings(composed), HydraConfig.get())

    if parsed.prints_recipe:
        print(config.RECIPE_HEADER)
    # Hydra reads sys.argv, and prints its own traceback unless it is asked for the full error.
    with (
        patch.object(sys, "argv", ["zoo train", *parsed.flags, *parsed.overrides]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
        patch.object(argparse.ArgumentParser, "_check_help", create=True),  # Python 3.14 rejects Hydra's help
    ):
        try:
            task()
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise config.explain(error) from error
