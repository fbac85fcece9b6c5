"""One run, from its settings to its folder."""

from pathlib import Path
from typing import Any

from recipes.command import Command
from recipes.console import progress_bar, show, show_warnings
from recipes.run_folder import Record, claimed, tidy_up
from zoo import config
from zoo.errors import ZooError
from zoo.io.files import write_text
from zoo.settings import Settings


def start(settings: Settings, folder: Path, command: Command, job_number: int | None = None) -> None:
    """Run the pipeline into a new run folder. A sweep's jobs have numbers, and say little."""
    with claimed(folder, record := Record(command), config.to_yaml(settings)):
        run(settings, folder, record, job_number)
        tidy_up(folder)


def read_data(settings: Settings, record: Record) -> Any:
    """The data, which must be what it was if the run has seen it before."""
    # Imported only now, so that a mistake is answered before torch has loaded.
    from zoo.digest import digest
    from zoo.prepare import prepare

    dataset = prepare(settings)
    if record.data not in (None, found := digest(dataset)):
        changed = dataset.name + f" or {settings.source}" * bool(settings.source)
        raise ZooError(f"{changed} has changed since the run began. Put it back, or start a new run.")
    paths = filter(None, [settings.data.path, settings.data.test_path])
    record.data, record.files = found, [str(Path(path).expanduser().resolve()) for path in paths]
    return dataset


def run(settings: Settings, folder: Path, record: Record, job_number: int | None = None) -> None:
    """From the start, or from the folder's checkpoints. The caller holds the folder."""
    dataset = read_data(settings, record)
    from recipes import results
    from zoo.prepare import resolved
    from zoo.report.page import Report

    settings = resolved(settings, dataset)
    write_text(folder / "config.yaml", config.to_yaml(settings))
    record.write(folder)
    if not job_number:
        results.show_data(dataset, settings)
    with progress_bar("" if job_number is None else f"Run {job_number}: ") as progress:
        from zoo import pipeline  # Lightning takes seconds to load, and the data's summary need not wait

        run = pipeline.run(settings, dataset, progress, folder)
        if not (folder / "model").exists():  # it does if only the report was cut off
            run.predictor.save(folder / "model")
        progress("Report", 0.99)
        warnings, command = dataset.warnings + run.warnings, str(record.command)
        results.write_results(
            folder, Report(dataset.name, run.predictor, run.assessment, warnings, command, run)
        )

    if job_number is None:
        show_warnings(run.warnings)
        if run.assessment:
            results.show_scores(run.assessment)
        else:
            show("\nTrained on all the data, and not scored (eval.folds=0).")
        results.show_files(folder)
