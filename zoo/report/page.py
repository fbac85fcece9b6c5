"""Putting the report together, and writing it beside the scores."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from zoo.errors import ZooError
from zoo.io.files import write_text
from zoo.io.writing import write_frame
from zoo.report import describe
from zoo.report.contents import Report, Sections
from zoo.report.learning import learning_curves

HERE = Path(__file__).parent
TEMPLATES = Environment(
    loader=FileSystemLoader([HERE / "templates", HERE.parent]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def render(report: Report, sections: Sections) -> str:
    """Return the whole page as HTML, with its plots inside it."""
    learning = [*learning_curves(report), *sections.learning]
    return TEMPLATES.get_template(sections.template).render(
        _names(report), plots=sections.plots, learning=learning, facts=sections.facts
    )


def render_summary(report: Report) -> str:
    """Return the verdict and the main scores as a piece of HTML, for a notebook."""
    return TEMPLATES.get_template("summary.html").render(_names(report))


def check_name(path: Path) -> None:
    """Refuse a path that is no page, since writing there could replace the user's data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ZooError(f"A report is a web page, so its file must end in .html; got {path}.")


def write_results(folder: Path, report: Report, sections: Sections) -> None:
    """Write metrics.json, predictions.csv and, last, report.html. An unscored run has no predictions."""
    metrics = report.assessment.summary() if report.assessment else {"scores": {}, "verdict": report.verdict}
    if report.training:
        metrics["split"] = report.training.dataset.split_record()
        metrics |= {"training": report.training.notes} if report.training.notes else {}
    text = json.dumps(metrics | {"warnings": report.warnings}, indent=2, ensure_ascii=False)
    write_text(folder / "metrics.json", text + "\n")
    if report.assessment:
        write_frame(report.assessment.held_out.frame(), folder / "predictions.csv")
    write_text(folder / "report.html", render(report, sections))


def _names(report: Report) -> dict[str, Any]:
    """Return all that the templates may refer to."""
    return vars(report) | {
        "verdict": report.verdict,
        "schema": report.predictor.schema,
        "settings": report.training and report.training.settings,
        "describe": describe,
    }
