"""One run, from its settings to its folder.

The library is imported inside the functions, so that a mistake is answered before torch has loaded.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recipes.command import Command
from recipes.console import show, show_warnings
from recipes.run_folder import Record, claimed, tidy_up
from zoo import config
from zoo.errors import ZooError
from zoo.io.files import write_text
from zoo.report.progress import READING, progress_bar
from zoo.settings import Settings
from zoo.training.context import BaselineCache, RunContext

if TYPE_CHECKING:
    from zoo.problems.problem import Problem


@dataclass
class SweepPosition:
    """A run's place in a sweep. Such a run says little, and shares its baselines with the others."""

    number: int
    baseline_cache: BaselineCache


def start(settings: Settings, folder: Path, command: Command, in_sweep: SweepPosition | None = None) -> None:
    """Run the pipeline into a new run folder."""
    record = Record(command)
    with claimed(folder, record, config.to_yaml(settings)):
        run(settings, folder, record, in_sweep)
        tidy_up(folder)


def read_data(settings: Settings, record: Record) -> Problem[Any, Any, Any]:
    """Read the data and note it in the record. If the run has seen it before, it must be what it was."""
    with progress_bar(activity=READING, first_wait=1):  # a sign of life while torch loads
        from zoo.prepare import pose

        problem = pose(settings)
        digest = problem.digest()
    if record.data not in (None, digest):
        changed = f"{problem.dataset.name} or {settings.source}" if settings.source else problem.dataset.name
        raise ZooError(f"{changed} has changed since the run began. Put it back, or start a new run.")
    data = settings.data
    paths = filter(None, [data.path, data.test_path, data.unlabelled_path, data.clean_path])
    record.data, record.files = digest, [str(Path(path).expanduser().resolve()) for path in paths]
    return problem


def run(settings: Settings, folder: Path, record: Record, in_sweep: SweepPosition | None = None) -> None:
    """Run from the start, or from the folder's checkpoints. The caller holds the folder."""
    problem = read_data(settings, record)
    from recipes import results
    from zoo import pipeline

    write_text(folder / "config.yaml", config.to_yaml(problem.settings))
    record.write(folder)
    if not in_sweep or in_sweep.number == 0:
        results.show_problem(problem)
    with progress_bar(f"Run {in_sweep.number}: " if in_sweep else "") as progress:
        context = RunContext(progress, folder, baseline_cache=in_sweep.baseline_cache if in_sweep else None)
        finished = replace(pipeline.solve(problem, context), command=str(record.command))
        finished.write(folder, progress)

    if not in_sweep:
        if finished.notes:
            show("\n" + "\n".join(finished.notes))
        show_warnings(finished.warnings)
        if finished.assessment:
            results.show_scores(finished.assessment)
        else:
            show(f"\n{finished.verdict}", "bold")
        results.show_files(folder)
