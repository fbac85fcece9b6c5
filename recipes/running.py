"""One run, from its settings to its folder; and `zoo resume`, which goes through the same run again."""

import contextlib
import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from recipes import config
from recipes.console import progress_bar, show, show_warnings
from recipes.run_folder import RECORD, claimed, held, tidy_up
from zoo.errors import ZooError
from zoo.files import write_text
from zoo.processes import is_distributed
from zoo.settings import Settings


def train(
    settings: Settings, folder: Path, command: str, modules: list[str], job_number: int | None = None
) -> float | None:
    """Run the pipeline into a new run folder, and return the score that the verdict rests on.

    The user's own code may be in the folders `modules`. A sweep's jobs have numbers, and say little.
    """
    with claimed(folder, config.to_yaml(settings)):
        return _run(
            settings,
            folder,
            {"command": command, "directory": str(Path.cwd()), "modules": modules},
            job_number,
        )


def resume(folder: Path, changes: list[str]) -> None:
    if (folder / "report.html").is_file():
        show(f"That run has finished: {folder / 'report.html'}")
        return
    if not (folder / RECORD).is_file():
        raise ZooError(f"{folder} holds no run that has begun training. Start one with zoo train.")
    record, settings = (
        json.loads((folder / RECORD).read_text("utf-8")),
        config.from_yaml(folder / "config.yaml"),
    )
    if is_distributed(settings.trainer):
        raise ZooError(f"A run on several devices cannot be resumed. Start it again: {record['command']}")
    for change in changes:
        found = re.fullmatch(r"stages\.(\w+)\.patience=(\d+)", change)
        if not (found and found[1] in settings.stages):
            raise ZooError(
                f"A resumed run can change a stage's patience, as in stages.train.patience=20; not {change}."
            )
        settings.stages[found[1]] = replace(settings.stages[found[1]], patience=int(found[2]))
    sys.path += record["modules"]
    # Its paths are relative to where it was started, unless it has been moved from there.
    folder, directory = folder.resolve(), record["directory"] if Path(record["directory"]).is_dir() else "."
    with held(folder), contextlib.chdir(directory):
        if changes:
            write_text(folder / "config.yaml", config.to_yaml(settings))
        _run(settings, folder, record, None)


def _run(settings: Settings, folder: Path, record: dict[str, Any], job_number: int | None) -> float | None:
    # Imported only now, so that a mistake is answered before torch, and then Lightning, have loaded.
    from recipes import results
    from zoo.digest import digest
    from zoo.prepare import prepare

    dataset = prepare(settings)
    if record.setdefault("data", own := digest(dataset)) != own:
        changed = dataset.name + f" or {settings.source}" * bool(settings.source)
        raise ZooError(f"{changed} has changed since the run began. Put it back, or start a new run.")
    write_text(folder / RECORD, json.dumps(record, indent=2))
    if not job_number:
        results.show_data(dataset, settings)
    with progress_bar("" if job_number is None else f"Run {job_number}: ") as progress:
        from recipes.report.page import Report
        from zoo import pipeline

        run = pipeline.run(settings, dataset, progress, folder)
        if not (folder / "model").exists():  # it does if only the report was cut off
            run.predictor.save(folder / "model")
        progress("Report", 0.99)
        warnings, command = dataset.warnings + run.warnings, record["command"]
        results.write_results(
            folder, Report(dataset.name, run.predictor, run.assessment, warnings, command, run, settings)
        )
    tidy_up(folder)

    if job_number is None:
        show_warnings(run.warnings)
        if run.assessment:
            results.show_scores(run.assessment)
        else:
            show("\nTrained on all the data, and not scored (eval.folds=0).")
        results.show_files(folder)
    return run.assessment.scores.table["model"][run.predictor.metric].value if run.assessment else None
