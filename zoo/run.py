"""The result of a run, and the files and pages that are made of it."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from zoo import kinds
from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import Assessment
from zoo.io.files import write_text
from zoo.predictor.base import Predictor
from zoo.report import page
from zoo.report.contents import Report, Sections, TrainingRecord
from zoo.settings import Settings
from zoo.training.context import Progress, RunContext
from zoo.training.curve import Curve


@dataclass(repr=False, kw_only=True)
class Run:
    """A trained model with its scores. In a notebook it displays its verdict and a table of them.

    Example:
        >>> run = zoo.train(frame, target="price")
        >>> run.scores.loc["model", "rmse"]
        >>> run.predictor.predict(new_frame)
        >>> run.report("report.html")
    """

    settings: Settings  # with all that was left to the model and the data chosen
    dataset: Dataset
    predictor: Predictor  # trained on all the training data; the same as `zoo.load` gives
    assessment: Assessment | None  # None with eval.folds=0
    curves: dict[str, list[Curve]]  # the predictor's members' losses, by stage
    warnings: list[str]  # about the training; the dataset has those about the data
    notes: list[str] = field(default_factory=list)  # what the saved model's training decided
    n_trained: int  # the predictor's training examples or steps
    command: str = ""  # that repeats the run

    @property
    def scores(self) -> pd.DataFrame:
        """A row for the model and for each baseline, and a column for each metric. Empty if not scored."""
        intervals = self.intervals
        return intervals.xs("value", axis=1, level=1) if len(intervals) else intervals

    @property
    def intervals(self) -> pd.DataFrame:
        """Like `scores`, with the columns `value`, `low` and `high` of a 95% interval under each metric."""
        table = self.assessment.scores.table if self.assessment else {}
        rows = {
            name: {
                (metric, end): x for metric, interval in row.items() for end, x in interval._asdict().items()
            }
            for name, row in table.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    @property
    def verdict(self) -> str:
        """How the model compares with the baselines, and how it does without any inputs that leak."""
        return self._contents().verdict

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report as one self-contained page, and return its path."""
        path = Path(path).expanduser()
        page.check_name(path)
        contents = self._contents()
        with self.dataset.threads():
            write_text(path, page.render(contents, sections(contents)))
        return path

    def write(self, folder: Path, progress: Progress = RunContext.progress) -> None:
        """Write the model, metrics.json, predictions.csv and report.html into a run folder."""
        if not (folder / "model").exists():  # it does if a resumed run lacks only its report
            progress("Saving", 0.98)
            self.predictor.save(folder / "model")
        with self.dataset.threads():
            for activity in self.assessment.slow_steps() if self.assessment else []:
                progress(activity, 0.98)
            progress("Report", 0.99)
            contents = self._contents()
            page.write_results(folder, contents, sections(contents))

    def __repr__(self) -> str:
        subject = f"{self.predictor.architecture['name']} on {self.dataset.name}"
        if not self.assessment:
            return f"Run({subject}, not scored)"
        metric = self.assessment.metric
        return f"Run({subject}, {metric}={self.assessment.scores.table['model'][metric].value:.4g})"

    def _repr_html_(self) -> str:
        return page.render_summary(self._contents())

    def _contents(self) -> Report:
        return Report(
            data_name=self.dataset.name,
            predictor=self.predictor,
            assessment=self.assessment,
            warnings=self.dataset.warnings + self.warnings,
            command=self.command,
            training=TrainingRecord(self.settings, self.dataset, self.curves, self.n_trained, self.notes),
        )


def sections(report: Report) -> Sections:
    """Ask the problem of the report's kind of data for its part of the page."""
    predictor = report.predictor
    shows_codes = predictor.can("encode") and not predictor.reader.has_steps
    kind = report.training.settings.data.kind if report.training else predictor.kind
    return kinds.problem_class(
        kind, not shows_codes, restores=predictor.saved_kind == "restoration"
    ).sections(report)
