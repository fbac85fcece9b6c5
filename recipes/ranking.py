"""Choosing a model: the runs of `zoo train -m`, gathered into one ranked table and one plot.

Each job leaves its results in its own folder, so it does not matter in which process it ran.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from recipes import sweep_plot
from recipes.console import show, show_table, show_warnings
from zoo.errors import ZooError, counted
from zoo.evaluation.assessment import metric_name
from zoo.evaluation.metrics import LOWER_IS_BETTER
from zoo.evaluation.scores import Interval
from zoo.io.files import write_text
from zoo.io.writing import write_frame
from zoo.report import describe
from zoo.report.figures import WIDE, Plot, png, svg
from zoo.report.page import TEMPLATES

JOB = "job.json"
OPTIMISTIC = (
    "The winner's score is optimistic: it was picked for doing best on these very rows. "
    "For a fair score, run zoo evaluate on rows that took no part in the sweep."
)


@dataclass
class Job:
    """One run of a sweep: the values that it was given, and its scores or its error."""

    folder: Path
    values: dict[str, str]  # the overrides, by key, as they were typed
    error: str | None

    def __post_init__(self) -> None:
        self.metrics: dict[str, Any] = {} if self.error else _read(self.folder / "metrics.json")

    def score(self, metric: str, name: str = "model") -> Interval:
        """Return the score of the model, or of the baseline that is named."""
        entry = self.metrics["scores"][name][metric]
        return Interval(**{end: float("nan") if x is None else x for end, x in entry.items()})

    def scored_rows(self) -> pd.DataFrame:
        """Return the rows and folds that the job was scored on, to tell whether two jobs are comparable."""
        frame = pd.read_csv(self.folder / "predictions.csv", dtype=str, keep_default_na=False)
        return frame.filter(regex="^(row|fold|observed.*)$")

    def __str__(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.values.items()) or f"Run {self.folder.name}"


def record(folder: Path, overrides: list[str], error: ZooError | None) -> Job:
    """Say in a job's folder what it was asked, and why it failed if it did."""
    values = dict(override.lstrip("+").partition("=")[::2] for override in overrides)
    job = Job(folder, values, str(error) if error else None)
    write_text(folder / JOB, json.dumps({"values": job.values, "error": job.error}, indent=2))
    return job


def read_jobs(folder: Path) -> list[Job]:
    """Return a sweep's jobs in their order, each with only the values that set it apart."""
    files = sorted(folder.glob(f"*/{JOB}"), key=lambda file: int(file.parent.name))
    jobs = [Job(file.parent, **_read(file)) for file in files]
    swept = [key for key in jobs[0].values if len({job.values.get(key) for job in jobs}) > 1]
    for job in jobs:
        job.values = {key: job.values.get(key, "") for key in swept}
    return jobs


def summarise(folder: Path, jobs: list[Job], command: str) -> None:
    """Print the ranking, and write sweep.csv, sweep.png and report.html. Some job must have succeeded."""
    warnings = [f"{job} failed: {job.error}" for job in jobs if job.error]
    jobs = [job for job in jobs if not job.error]
    metric = _shared_metric(jobs)
    sign = 1 if metric in LOWER_IS_BETTER else -1
    ranked = sorted(jobs, key=lambda job: (pd.isna(value := job.score(metric).value), sign * value))
    best = ranked[0]
    same_folds = all(job.scored_rows().equals(best.scored_rows()) for job in jobs)
    if not same_folds:
        warnings.append("The sweep changes the rows or the folds, so its runs are not scored alike.")
    warnings += dict.fromkeys(warning for job in jobs for warning in job.metrics["warnings"])

    baselines = {name: best.score(metric, name) for name in best.metrics["comparisons"]}
    like = best.score(metric).value
    header = ["Rank", *best.values, f"{describe.capitalised(metric_name(metric))}, with 95% interval", "Run"]
    rows = [
        [
            str(rank),
            *job.values.values(),
            " ".join(describe.interval(job.score(metric), like)),
            job.folder.name,
        ]
        for rank, job in enumerate(ranked, start=1)
    ]
    blank = [""] * len(best.values)
    rows += [
        [name.replace("_", " "), *blank, " ".join(describe.interval(x, like)), ""]
        for name, x in baselines.items()
    ]
    protocol = f"{counted(len(jobs), 'run')}" + f", all scored on {best.metrics['protocol']}" * same_folds
    verdict = f"Best: {best}. {best.metrics['verdict']}"

    write_frame(_frame(ranked, metric), folder / "sweep.csv")
    drawing = (sweep_plot.draw, [(job.values, job.score(metric)) for job in jobs], baselines, metric)
    png(folder / "sweep.png", *drawing, size=(6.4, 4.2))
    picture = Plot("Score by setting", "Bars are 95% intervals.", svg(*drawing, size=(WIDE, 4)), is_wide=True)
    page = TEMPLATES.get_template("sweep.html").render(
        header=header, rows=rows, protocol=protocol, verdict=verdict, caution=OPTIMISTIC,
        warnings=warnings, plots=[picture], command=command,
    )  # fmt: skip
    write_text(folder / "report.html", page)

    show(f"\n{protocol}:")
    show_table(rows, header)
    show(f"\n{verdict}", "bold")
    show(OPTIMISTIC)
    show_warnings(warnings)
    show(f"\nReport: {folder / 'report.html'}\nBeside it: sweep.csv, sweep.png\nBest run: {best.folder}")


def _shared_metric(jobs: list[Job]) -> str:
    """Return the metric to rank by: the jobs' own if they agree, otherwise one that all of them have."""
    metrics = {job.metrics["metric"] for job in jobs}
    for metric in [*metrics] if len(metrics) == 1 else ["accuracy", "r2", "mase"]:
        if all(metric in job.metrics["scores"]["model"] for job in jobs):
            return metric
    raise ZooError(f"The runs in {jobs[0].folder.parent} share no metric, so they cannot be ranked.")


def _frame(ranked: list[Job], metric: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"rank": rank, **job.values}
        | dict(zip((metric, "low", "high"), job.score(metric), strict=True))
        | {"run": job.folder.name}
        for rank, job in enumerate(ranked, start=1)
    )


def _read(file: Path) -> Any:
    return json.loads(file.read_text("utf-8"))
