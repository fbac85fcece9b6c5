"""Showing and writing what a run or an evaluation found."""

from collections import defaultdict
from pathlib import Path

from rich.text import Text

from recipes.console import out, show, show_table, show_warnings
from recipes.run_folder import write_metrics
from zoo.data.dataset import Dataset
from zoo.errors import counted
from zoo.evaluation.assessment import Assessment
from zoo.io.files import write_text
from zoo.io.writing import write_frame
from zoo.predictor.base import Predictor
from zoo.report import describe
from zoo.report.page import Report
from zoo.series.backtest import Backtest
from zoo.series.dataset import SeriesDataset
from zoo.settings import Settings

KINDS = {"number": "Numbers", "category": "Categories", "ordered": "Ordered", "date": "Dates"}


def show_data(dataset: Dataset | SeriesDataset, settings: Settings) -> None:
    schema = dataset.schema
    if isinstance(dataset, SeriesDataset):
        size = counted(sum(map(len, dataset.series)), "step")
        arrangement = describe.series(dataset.layout, dataset.series, dataset.method)
    else:
        size = counted(dataset.n_train, schema.example)
        arrangement = [("Sequences", describe.order(schema.order))] if schema.order else []
        arrangement += [("Images", describe.images(schema.image))] if schema.image else []
        if settings.source:
            arrangement.append(("Source", describe.source(settings.source, dataset.source.schema, schema)))
        if (labels := settings.data.train_size) and labels < dataset.n_train:
            size += f"; {labels:,} labels are trained on"
    target = describe.task(schema, isinstance(dataset, SeriesDataset))
    lines = [("Data", f"{dataset.name}, {size}"), ("Target", target), *arrangement]
    for kind, title in KINDS.items():
        if columns := [column.name for column in schema.inputs if column.kind == kind]:
            lines.append((title, describe.names(columns)))
    if incomplete := [column.name for column in schema.inputs if column.has_missing]:
        lines.append(("Missing in", describe.names(incomplete)))
    by_reason = defaultdict(list)
    for name, reason in dataset.left_out.items():
        by_reason[reason].append(name)
    lines += [("Left out", f"{describe.names(names)} ({reason})") for reason, names in by_reason.items()]
    lines += [("Note", note) for note in dataset.notes]
    show_table((Text(title, "bold"), text) for title, text in lines)
    show_warnings(dataset.warnings)


def show_scores(assessment: Assessment) -> None:
    scores, schema = assessment.scores, assessment.held_out.schema
    metrics = [name for name in describe.HEADLINE if name in scores.table["model"]]
    metrics = metrics if scores.metric in metrics else [*metrics[:2], scores.metric]
    cells = {metric: describe.score_cells(scores, metric) for metric in metrics}
    widths = [max(map(len, scores.table)), *(max(len(" ".join(x)) for x in own) for own in cells.values())]
    if sum(width + 2 for width in widths) > out.width:
        metrics = [name for name in metrics if name != "mae" or name == scores.metric]  # large numbers
    columns = [cells[metric] for metric in metrics]
    show(f"\nScored on {assessment.protocol.description}, with 95% intervals:")
    show_table(
        [
            [
                who.replace("_", " "),
                *(
                    Text.assemble((value, "bold" if who == "model" else ""), (f" {ends}", "dim"))
                    for value, ends in row
                ),
            ]
            for who, *row in zip(scores.table, *columns, strict=True)
        ],
        header=["", *(describe.metric_label(metric, schema) for metric in metrics)],
    )
    show(f"\n{assessment.verdict}", "bold")
    if isinstance(assessment, Backtest):
        show(describe.intervals(assessment))
    elif how := getattr(assessment, "likelihood", None):
        show(describe.likelihood(how))


def write_results(folder: Path, report: Report) -> None:
    """metrics.json, predictions.csv and report.html. An unscored run has no held-out predictions."""
    assessment = report.assessment
    write_metrics(
        folder, (assessment.summary() if assessment else {"scores": {}}) | {"warnings": report.warnings}
    )
    if assessment:
        write_frame(assessment.held_out.frame(), folder / "predictions.csv")
    write_text(folder / "report.html", report.html())


def finish_evaluation(
    folder: Path, data_name: str, predictor: Predictor, assessment: Assessment, notes: list[str], command: str
) -> None:
    """Write and print what `zoo evaluate` found."""
    write_results(folder, Report(data_name, predictor, assessment, notes, command))
    show_scores(assessment)
    show_files(folder)


def show_files(folder: Path) -> None:
    names = [
        path.name + "/" * path.is_dir() for path in sorted(folder.iterdir()) if path.name != "report.html"
    ]
    show(f"\nReport: {folder / 'report.html'}\nBeside it: {', '.join(names)}")
