"""Printing what a run or an evaluation found."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from rich.text import Text

from recipes.console import out, show, show_table, show_warnings
from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import Assessment
from zoo.predictor.base import Predictor
from zoo.problems.problem import Problem
from zoo.report import describe
from zoo.report.contents import Fact, Report
from zoo.report.page import write_results
from zoo.report.progress import progress_bar
from zoo.run import sections

COLUMN_TITLES = {"number": "Numbers", "category": "Categories", "ordered": "Ordered", "date": "Dates"}
COLUMN_TITLES |= {"time": "Times of day", "duration": "Durations", "text": "Text"}


def show_problem(problem: Problem[Any, Any, Any]) -> None:
    """Print what was made of the data, and which model is about to train on it."""
    model = describe.arguments(problem.settings.model)
    if others := problem.settings.blend:
        model += f"; blended with {', '.join(map(describe.arguments, others))}"
    if len(stages := problem.settings.stages) > 1:
        model += f"; stages {', '.join(stages)}"
    facts = [*problem.facts(), *_column_facts(problem.dataset), Fact("Model", model)]
    facts += [Fact("Note", note) for note in problem.dataset.notes]
    show_table((Text(title, "bold"), text) for title, text in facts)
    show_warnings(problem.dataset.warnings)


def _column_facts(dataset: Dataset) -> list[Fact]:
    inputs, facts = dataset.schema.inputs, []
    for kind, title in COLUMN_TITLES.items():
        if names := [column.name for column in inputs if column.kind == kind]:
            facts.append(Fact(title, describe.names(names)))
    if incomplete := [column.name for column in inputs if column.has_missing]:
        facts.append(Fact("Missing in", describe.names(incomplete)))
    by_reason = defaultdict(list)
    for name, reason in dataset.left_out.items():
        by_reason[reason].append(name)
    return facts + [Fact("Left out", f"{describe.names(names)} ({why})") for why, names in by_reason.items()]


def show_scores(assessment: Assessment) -> None:
    """Print the main scores beside the baselines', and the verdict."""
    scores, schema = assessment.scores, assessment.held_out.schema
    columns = {
        metric: describe.score_cells(scores, metric) for metric in describe.headline_metrics(assessment)
    }
    widths = [max(len(_score_text(cell)) for cell in column) for column in columns.values()]
    if (
        max(map(len, scores.table)) + sum(widths) + 2 * (len(widths) + 1) > out.width
        and scores.metric != "mae"
    ):
        columns.pop("mae", None)  # large numbers leave no room for it
    rows = [
        [name.replace("_", " "), *map(_score_text, cells)]
        for name, *cells in zip(scores.table, *columns.values(), strict=True)
    ]
    show(f"\nScored on {assessment.protocol.description}, with 95% intervals (* marks the best):")
    show_table(rows, header=["", *(describe.metric_label(metric, schema) for metric in columns)])
    show(f"\n{assessment.verdict}", "bold")
    for remark in assessment.remarks:
        show(remark)


def _score_text(cell: describe.ScoreCell) -> Text:
    value, ends = (cell.value, "bold" if cell.is_best else ""), (f" {cell.ends}", "dim")
    return Text.assemble(value, ends, " *" * cell.is_best)


def finish_evaluation(
    folder: Path, data_name: str, predictor: Predictor, assessment: Assessment, notes: list[str], command: str
) -> None:
    """Write and print what `zoo evaluate` found."""
    report = Report(data_name, predictor, assessment, notes, command)
    with progress_bar() as progress:
        for activity in assessment.slow_steps():
            progress(activity, None)
        progress("Report", None)
        write_results(folder, report, sections(report))
    show_scores(assessment)
    show_files(folder)


def show_files(folder: Path) -> None:
    others = sorted(path for path in folder.iterdir() if path.name != "report.html")
    names = [f"{path.name}/" if path.is_dir() else path.name for path in others]
    show(f"\nReport: {folder / 'report.html'}\nBeside it: {', '.join(names)}")
