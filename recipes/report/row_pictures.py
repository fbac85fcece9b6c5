"""The pictures for a model of rows or sequences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from recipes.report import network, plots, response
from recipes.report.figures import Picture, svg
from zoo.evaluation.dependence import partial_dependence

if TYPE_CHECKING:
    from recipes.report.page import Report

MOST_TARGETS = 6


def pictures(report: Report) -> Iterator[Picture]:
    yield from _scores(report)
    if not report.predictor.schema.order:
        yield from _responses(report)
        yield from _network(report)


def _scores(report: Report) -> Iterator[Picture]:
    if not report.assessment:
        return
    held_out, schema = report.assessment.held_out, report.predictor.schema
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
    caption = "How much worse held-out rows score when an input is shuffled. Similar inputs share the credit."
    yield Picture(
        "Permutation importance", caption, svg(plots.importance, report.assessment.importance, measure)
    )


def _responses(report: Report) -> Iterator[Picture]:
    """Over the most important inputs; an unscored model has no ranking, unless it has few inputs."""
    model, schema = report.predictor.model, report.predictor.schema
    columns = {column.name: column for column in schema.inputs if column.kind != "date"}
    if report.assessment:
        rows, ranking = report.assessment.rows, list(report.assessment.importance)
    elif report.run and len(columns) <= 2:
        rows, ranking = report.run.dataset.rows, list(columns)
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


def _network(report: Report) -> Iterator[Picture]:
    model, schema = report.predictor.model, report.predictor.schema
    if diagram := network.diagram(model.networks[0]):
        outputs = schema.labels[-diagram.sizes[-1] :] or [target.name for target in schema.targets]
        which = f"The first of {len(model.networks)} members. " if len(model.networks) > 1 else ""
        caption = (
            f"{which}Blue weights are positive, orange ones negative, and thicker is larger within "
            f"a layer. They act on the scaled inputs.{' A unit shows its bias.' * diagram.shows_biases}"
        )
        yield Picture("The network", caption, svg(network.draw, diagram, model.inputs.names(schema), outputs))
