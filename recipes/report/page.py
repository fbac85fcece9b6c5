"""Putting the report together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from recipes import describe
from recipes.report import plots
from recipes.report.figures import svg
from zoo.errors import counted
from zoo.evaluation.assessment import Assessment
from zoo.predictor.predictor import Predictor
from zoo.settings import Settings

if TYPE_CHECKING:
    from zoo.pipeline import Run

TEMPLATES = Environment(
    loader=PackageLoader("recipes.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
MOST_TARGETS = 6


class Picture(NamedTuple):
    title: str
    caption: str
    source: str


@dataclass
class Report:
    data_name: str
    predictor: Predictor
    assessment: Assessment | None
    warnings: list[str]
    command: str
    run: Run | None = None  # an evaluation has neither a run nor its settings
    settings: Settings | None = None

    def html(self) -> str:
        networks = self.predictor.model.networks
        n_weights = sum(parameter.numel() for parameter in networks[0].parameters())
        return TEMPLATES.get_template("report.html").render(
            **vars(self),
            schema=self.predictor.schema,
            describe=describe,
            size=f"{counted(len(networks), 'member')} of {n_weights:,} weights",
            pictures=[*self._score_pictures(), *self._training_pictures()],
        )

    def _score_pictures(self) -> Iterator[Picture]:
        if not self.assessment:
            return
        held_out, schema = self.assessment.held_out, self.predictor.schema
        caption = "95% intervals. The verdict rests on the paired differences, which are sharper."
        yield Picture("Against the baselines", caption, svg(plots.scores, self.assessment.scores))
        if schema.labels:
            caption = "Held-out predictions, shaded by their share of each observed class."
            yield Picture("Confusion matrix", caption, svg(plots.confusion, held_out))
            caption = "The nearer to the top left, the better a class is told from the rest."
            yield Picture("ROC", caption, svg(plots.roc, held_out))
            caption = "Rows grouped by probability. On the diagonal, the probabilities mean what they say."
            yield Picture("Calibration", caption, svg(plots.calibration, held_out))
            measure = "log loss"
        else:
            for target in range(min(len(schema.targets), MOST_TARGETS)):
                picture = svg(plots.predicted_against_observed, held_out, target)
                yield Picture(
                    "Predicted against observed", "Held-out rows. Perfect ones lie on the line.", picture
                )
            measure = "RMSE" if len(schema.targets) == 1 else "RMSE, in standard deviations"
        caption = (
            "How much worse held-out rows score when an input is shuffled. Similar inputs share the credit."
        )
        yield Picture(
            "Permutation importance", caption, svg(plots.importance, self.assessment.importance, measure)
        )

    def _training_pictures(self) -> Iterator[Picture]:
        for stage, curves in self.run.curves.items() if self.run else ():
            title = "Learning curves" + (f": {stage}" if self.run and len(self.run.curves) > 1 else "")
            caption = "The saved model's members, one line each. Validation rows come from the training rows."
            yield Picture(title, caption, svg(plots.learning_curves, curves))
