"""`zoo reproduce`: the published experiments over several seeds, beside the figures that they should meet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from recipes.console import show, show_table, show_warnings
from zoo._utils.config_files import ConfigFiles, description
from zoo.config import compose
from zoo.config.published import Figure, published_figures
from zoo.errors import ZooError, choose, counted
from zoo.io.files import write_text
from zoo.report.progress import progress_bar
from zoo.settings import Settings

if TYPE_CHECKING:
    from zoo.evaluation.assessment import Assessment

HEADER = ("Measure", "Published", "Honest", "Ours", "Tuned default", "Baseline")
MOST_SPLITS = 20  # beyond this, as in leave-one-out, the tuned default would take half an hour


def reproduce(names: list[str], seeds: int, out: Path | None, with_tuned: bool) -> None:
    """Print a table for each of the named experiments, or for all, and write them to `out` as Markdown."""
    files = ConfigFiles().options("recipe")
    recipes = {name.removeprefix("published/"): name for name in files if "published/" in name}
    chosen = [choose("experiment", name.removeprefix("published/"), recipes) for name in names]
    if seeds < 1:
        raise ZooError(f"--seeds must be 1 or more; got {seeds}.")
    if out and out.exists():
        raise ZooError(f"{out} already exists, and is not overwritten. Choose another with -o.")

    if not chosen:
        slow = [name for name, recipe in recipes.items() if published_figures(recipe)[0].is_slow]
        chosen = [recipe for name, recipe in recipes.items() if name not in slow]
        show(f"These take hours, and run only if you name them: {', '.join(slow)}.\n")

    runs, lines, failed = _Runs(seeds), [], []
    for recipe in dict.fromkeys(chosen):
        name = recipe.removeprefix("published/")
        try:
            rows = list(_rows(recipe, runs, with_tuned))
        except ZooError as error:  # as when a data set cannot be downloaded: the others still run
            failed.append(f"{name}: {error}")
            continue
        show(f"{name}: {description(files[recipe])}", "bold")
        show_table(rows, HEADER)
        show()
        lines += [("" if i else f"`{name}`", *row) for i, row in enumerate(rows)]
    if lines:
        show(f"Mean ± SD over {counted(seeds, 'seed')}, on held-out rows unless the measure says otherwise.")
        show("Honest: the source's own package and settings, scored as ours are.")
    if lines and out:
        table = [("Experiment", *HEADER), ("---",) * (1 + len(HEADER)), *lines]
        write_text(out, "".join(f"| {' | '.join(line)} |\n" for line in table))
        show(f"As Markdown: {out}")
    if failed:
        show_warnings(failed[:-1])
        raise ZooError(failed[-1])


def tuned_default(settings: Settings, recipe: str | None = None) -> Settings:
    """Return settings with the same rows, columns and split, and the zoo's defaults for all else."""
    from zoo.resolving import with_tasks

    default = compose([f"recipe={recipe or settings.data.kind}"])
    methods = ["scaling", "target_scaling", "lags", "window", "decompose"]
    if not with_tasks(settings).last_stage.is_supervised:  # its errors are in scaled units
        methods = methods[1:]
    data = replace(settings.data, **{key: getattr(default.data, key) for key in methods})
    return replace(default, data=data, eval=settings.eval)


class _Runs:
    """Gives an assessment for each seed, and remembers it: figures and experiments often share a run."""

    def __init__(self, seeds: int) -> None:
        self.seeds = range(seeds)
        self.done: dict[str, list[Assessment]] = {}

    def __call__(self, settings: Settings) -> list[Assessment]:
        from zoo import pipeline
        from zoo.prepare import pose
        from zoo.training.context import RunContext

        if repr(settings) not in self.done:
            with progress_bar() as progress:
                self.done[repr(settings)] = pipeline.score_seeds(
                    pose(settings), self.seeds, RunContext(progress)
                )
        return self.done[repr(settings)]


def _rows(recipe: str, runs: _Runs, with_tuned: bool) -> Iterator[tuple[str, ...]]:
    """Yield the cells of the table for each figure of a published recipe."""
    from recipes.measures import MEASURES, SVM_PENALTIES, add_svm
    from zoo.evaluation.supervised import SupervisedAssessment

    for figure in published_figures(recipe):
        settings = compose([f"recipe={recipe}", *figure.set])
        ours = runs(settings)
        is_affordable = with_tuned and len(ours[0].protocol.splits) <= MOST_SPLITS
        tuned = runs(tuned_default(settings, figure.tuned)) if is_affordable else []
        if figure.baseline in SVM_PENALTIES and isinstance(ours[0], SupervisedAssessment):
            add_svm(ours[0], figure.baseline)
        baseline = _cell(figure, ours[:1], figure.baseline)
        details = [figure.target, *(change.split(".", 1)[-1] for change in figure.set)]
        yield (
            ", ".join(filter(None, [choose("measure", figure.measure, MEASURES).label, *details])),
            figure.figure or "–",
            figure.honest or "–",
            _cell(figure, ours, "model"),
            _cell(figure, tuned, "model"),
            baseline
            if baseline == "–"
            else f"{baseline} ({figure.baseline.replace('_', ' ').replace('svm', 'SVM')})",
        )


def _cell(figure: Figure, assessments: list[Assessment], model_name: str) -> str:
    """Write the mean ± SD over the seeds, with at least as many decimals as the published figure has."""
    import numpy as np

    from recipes.measures import MEASURES

    if not assessments:
        return "–"
    measure, targets = MEASURES[figure.measure], [t.name for t in assessments[0].held_out.schema.targets]
    target = targets.index(figure.target) if figure.target else 0
    values = np.array([measure.of(assessment, model_name, target) for assessment in assessments])
    if np.isnan(values).any():
        return "–"
    values, unit = (100 * values, "%") if measure.is_percent else (values, "")
    decimals = max(0, 2 - int(np.floor(np.log10(abs(values.mean()) or 1))))
    decimals = max(decimals, len(figure.figure.partition(".")[2]))
    if measure.is_percent:
        decimals = 2 if 99 < values.mean() < 100 else 1  # the records differ in the second
    spread = f" ± {values.std(ddof=1):.{decimals}f}" if np.ptp(values) else ""
    return f"{values.mean():.{decimals}f}{unit}{spread}"
