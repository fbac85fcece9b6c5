"""The report's plots for a model of rows or sequences."""

from collections.abc import Iterator

from zoo.data.dataset import ExampleDataset
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.schema import Schema
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.predictor.fitted_model import SupervisedModel
from zoo.report import plots
from zoo.report.contents import Report
from zoo.report.figures import Plot, svg
from zoo.tables import network_diagram, response_plots
from zoo.tables.dependence import partial_dependence

MOST_TARGETS = 6


def held_out_plots(report: Report) -> Iterator[Plot]:
    """Draw how the held-out predictions compare with the truth, and which inputs they depend on."""
    if not isinstance(report.assessment, SupervisedAssessment):
        return
    held_out, schema = report.assessment.held_out, report.predictor.schema
    is_weighted = held_out.weights is not None
    if schema.labels:
        caption = "Held-out predictions, shaded by their share of each observed class."
        caption += " A row counts by its weight, and the weights average 1." * is_weighted
        yield Plot("Confusion matrix", caption, svg(plots.confusion, held_out))
        yield from report.precision_recall()
        caption = "The nearer to the top left, the better a class is told from the rest."
        yield Plot("ROC", caption, svg(plots.roc, held_out))
        caption = "Rows grouped by probability. On the diagonal, the probabilities mean what they say."
        yield Plot("Calibration", caption, svg(plots.calibration, held_out))
        measure = "log loss"
    else:
        for target in range(min(len(schema.targets), MOST_TARGETS)):
            drawing = svg(plots.predicted_against_observed, held_out, target)
            caption = (
                "Held-out rows. Perfect ones lie on the line." + " Heavier ones are larger." * is_weighted
            )
            yield Plot("Predicted against observed", caption, drawing)
        measure = "RMSE" if len(schema.targets) == 1 else "RMSE, in standard deviations"
    caption = "How much worse held-out rows score when an input is shuffled. Similar inputs share the credit."
    yield Plot(
        "Permutation importance", caption, svg(plots.importance, report.assessment.importance, measure)
    )


def model_plots(report: Report) -> Iterator[Plot]:
    """Draw what the saved model computes, if it predicts a target."""
    if isinstance(model := report.predictor.model, SupervisedModel):
        yield from _responses(report, model, report.predictor.schema)
        yield from _network(model, report.predictor.schema)


def _responses(report: Report, model: SupervisedModel, schema: Schema) -> Iterator[Plot]:
    """Draw the prediction over the most important inputs. An unscored model gets that only if it has few."""
    columns = {
        column.name: column
        for column in schema.inputs
        if column.kind not in ("date", "time", "duration", "text")
    }
    columns.pop(schema.subject or "", None)  # people's identifiers are never plotted
    if isinstance(report.assessment, SupervisedAssessment):
        rows, ranking = report.assessment.rows, list(report.assessment.importance)
    elif report.training and isinstance(report.training.dataset, ExampleDataset) and len(columns) <= 2:
        rows, ranking = report.training.dataset.rows, list(columns)
    else:
        return
    ranked = [columns[name] for name in ranking if name in columns]
    numeric = [column for column in ranked if column.kind == "number"]
    output = schema.positive if schema.labels else 0
    for title, draw, shown in (
        ("Fitted curve", response_plots.curve, ranked[:1]),
        ("Fitted surface", response_plots.surface, numeric[:2] if len(numeric) > 1 else []),
    ):
        if shown:
            others = ", averaged over the other inputs" if len(shown) < len(schema.inputs) else ""
            dependence = partial_dependence(model, schema, rows, shown)
            caption = f"The saved model's prediction{others}. Far from the rows, it is a guess."
            yield Plot(title, caption, svg(draw, dependence, schema, rows, output))


def _network(model: SupervisedModel, schema: Schema) -> Iterator[Plot]:
    assert isinstance(model.inputs, TablePreprocessor)
    reads_subject = schema.subject in [column.name for column in schema.inputs]
    if not reads_subject and (diagram := network_diagram.diagram(model.networks[0])):
        outputs = schema.labels[-diagram.sizes[-1] :] or [target.name for target in schema.targets]
        which = f"The first of {len(model.networks)} members. " if len(model.networks) > 1 else ""
        caption = (
            f"{which}Blue weights are positive, orange ones negative, and thicker is larger within "
            f"a layer. They act on the scaled inputs.{' A unit shows its bias.' * diagram.shows_biases}"
        )
        yield Plot(
            "The network", caption, svg(network_diagram.draw, diagram, model.inputs.names(schema), outputs)
        )
