"""`zoo train`: Hydra composes the settings, and the library does the rest."""

import os
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from recipes import config, overrides
from recipes.console import plain_errors, progress_bar, show
from recipes.run_folder import claimed, new_folder
from zoo.settings import Settings


def main(arguments: list[str]) -> None:
    parsed = overrides.parse(arguments)
    config.register(parsed.literal)

    @hydra.main("pkg://recipes.conf", "config", version_base="1.3")
    @plain_errors()  # here too, or Hydra would add a line of its own
    def job(composed: DictConfig) -> float | None:
        settings, launch = config.to_settings(composed), HydraConfig.get()
        name = Path(settings.data.path or launch.runtime.choices["recipe"]).stem
        if launch.mode == RunMode.MULTIRUN and settings.out:
            settings.out = str(Path(settings.out) / str(launch.job.num))
        return train(settings, name, repeat_command(arguments))

    # Hydra reads sys.argv, and prints its own traceback unless it is asked for the full error.
    with (
        patch.object(sys, "argv", ["zoo train", *parsed.flags, *parsed.overrides]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        try:
            job()
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise config.explain(error) from error


def repeat_command(arguments: list[str]) -> str:
    """The command that repeats a run. It leaves out `out`, which is taken by then."""
    return shlex.join(["zoo", "train", *(word for word in arguments if not word.startswith("out="))])


def train(settings: Settings, name: str, command: str) -> float | None:
    """Run the pipeline into a run folder, and return the score that the verdict rests on."""
    folder = new_folder(settings.out, name)
    with claimed(folder, config.to_yaml(settings)):
        # Imported only now, so that a mistake is answered before torch, and then Lightning, have loaded.
        from recipes import results
        from zoo.data.dataset import prepare

        dataset = prepare(settings)
        results.show_data(dataset)
        with progress_bar() as progress:
            from recipes.report.page import Report
            from zoo import pipeline

            run = pipeline.run(settings, dataset, progress, folder / "checkpoints")
            run.predictor.save(folder / "model")
            progress("Report", 0.99)
            report = Report(
                dataset.name, run.predictor, run.assessment, dataset.warnings, command, run, settings
            )
            results.write_results(folder, report)

    if run.assessment:
        results.show_scores(run.assessment)
    else:
        show("\nTrained on all rows, and not scored (eval.folds=0).")
    results.show_files(folder)
    return run.assessment.scores.table["model"][run.predictor.metric].value if run.assessment else None
