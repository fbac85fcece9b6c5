"""Putting the report together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from recipes import describe
from recipes.report import network, plots, response
from recipes.report.figures import svg
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.dependence import partial_dependence
from zoo.models import CascadeCorrelation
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
        return TEMPLATES.get_template("report.html").render(
            **vars(self),
            schema=self.predictor.schema,
            describe=describe,
            size=describe.size(self.predictor.model.networks),
            pictures=[
                *self._score_pictures(),
                *self._response_pictures(),
                *self._training_pictures(),
                *self._network_pictures(),
            ],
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

    def _response_pictures(self) -> Iterator[Picture]:
        """Over the most important inputs; an unscored model has no ranking, unless it has few inputs."""
        model, schema = self.predictor.model, self.predictor.schema
        columns = {column.name: column for column in schema.inputs if column.kind != "date"}
        if self.assessment:
            rows, ranking = self.assessment.rows, list(self.assessment.importance)
        elif self.run and len(columns) <= 2:
            rows, ranking = self.run.dataset.rows, list(columns)
        else:
            return
        ranked = [columns[name] for name in ranking if name in columns]
        numeric = [column for column in ranked if column.kind == "number"]
        output = schema.positive if schema.labels else 0
        for title, draw, shown in (
            ("Fitted curve", response.curve, ranked[:1]),
            ("Fitted surface", response.surface, numeric[:2] if len(numeric) > 1 else []),
        ):
            if shown:
                others = ", averaged over the other inputs" if len(shown) < len(schema.inputs) else ""
                dependence = partial_dependence(model, schema, rows, shown)
                caption = f"The saved model's prediction{others}. Far from the rows, it is a guess."
                yield Picture(title, caption, svg(draw, dependence, schema, rows, output))

    def _training_pictures(self) -> Iterator[Picture]:
        grows = isinstance(self.predictor.model.networks[0], CascadeCorrelation)
        for stage, curves in self.run.curves.items() if self.run else ():
            title = "Learning curves" + (f": {stage}" if self.run and len(self.run.curves) > 1 else "")
            caption = "The saved model's members, one line each."
            if np.isfinite(curves[0].validation).any():
                caption += " Validation rows come from the training rows."
            unit = "round of growth (the first has no hidden unit)" if grows else "epoch"
            yield Picture(title, caption, svg(plots.learning_curves, curves, unit))

    def _network_pictures(self) -> Iterator[Picture]:
        model, schema = self.predictor.model, self.predictor.schema
        if diagram := network.diagram(model.networks[0]):
            outputs = schema.labels[-diagram.sizes[-1] :] or [target.name for target in schema.targets]
            which = f"The first of {len(model.networks)} members. " if len(model.networks) > 1 else ""
            caption = (
                f"{which}Blue weights are positive, orange ones negative, and thicker is larger within "
                f"a layer. They act on the scaled inputs.{' A unit shows its bias.' * diagram.shows_biases}"
            )
            yield Picture(
                "The network", caption, svg(network.draw, diagram, model.inputs.names(schema), outputs)
            )
