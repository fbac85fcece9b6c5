"""The report's plots for a model of rows or sequences."""

from collections.abc import Iterator

from zoo.data.dataset import ExampleDataset
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.predictor.fitted_model import SupervisedModel
from zoo.report import plots
from zoo.report.contents import Report
from zoo.report.figures import Plot, svg
from zoo.tables import network_diagram, response_plots
from zoo.tables.dependence import Dependence, effect_curves, partial_dependence
from zoo.tables.interval_plot import interval_plot

MOST_TARGETS = 6
MOST_CURVES, MOST_PANELS = 6, 9  # inputs that get an effect curve; a date may take several panels
LEAST_IMPORTANCE = 0.01  # of such an input, as a share of the largest


def held_out_plots(report: Report) -> Iterator[Plot]:
    """Draw how the held-out predictions compare with the truth, and which inputs they depend on."""
    if not isinstance(report.assessment, SupervisedAssessment):
        return
    held_out, schema = report.assessment.held_out, report.predictor.schema
    is_weighted = held_out.weights is not None
    if schema.labels:
        yield from report.confusion()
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
            if coverage := report.assessment.coverage:
                yield interval_plot(coverage, target)
        measure = "RMSE" if len(schema.targets) == 1 else "RMSE, in standard deviations"
    if len(schema.inputs) == 1:  # there is nothing to compare it with
        return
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
    columns = {column.name: column for column in schema.inputs if column.kind != "text"}
    columns.pop(schema.subject or "", None)  # people's identifiers are never plotted
    dataset = report.training.dataset if report.training else None
    if isinstance(report.assessment, SupervisedAssessment):
        rows, importance = report.assessment.rows, report.assessment.importance
    elif isinstance(dataset, ExampleDataset) and len(columns) <= MOST_CURVES:
        rows, importance = dataset.rows, dict.fromkeys(columns, 1.0)
    else:
        return
    if not (ranked := [columns[name] for name in importance if name in columns]):
        return
    least = LEAST_IMPORTANCE * max(importance.values())
    important = [ranked[0], *(column for column in ranked[1:MOST_CURVES] if importance[column.name] > least)]
    curves = [curve for column in important for curve in effect_curves(model, schema, rows, column)]
    output = schema.positive if schema.labels else 0

    others = ", averaged over the other inputs"
    caption = "The saved model's prediction{}. Far from the rows, it is a guess."
    if plain := [curve for curve in curves if not curve.cycle]:
        drawing = svg(response_plots.curve, plain[0], schema, rows, output)
        yield Plot("Fitted curve", caption.format(others * (len(schema.inputs) > 1)), drawing)
    numeric = [column for column in ranked if column.kind == "number"]
    if len(numeric) > 1 and (len(schema.labels) <= response_plots.N_COLOURS or len(schema.inputs) == 2):
        dependence = partial_dependence(model, schema, rows, sorted(numeric[:2], key=schema.inputs.index))
        drawing = svg(response_plots.surface, dependence, schema, rows, output)
        yield Plot("Fitted surface", caption.format(others * (len(schema.inputs) > 2)), drawing)
    if len(curves) > 1 or not plain or len(schema.targets) > 1:  # or else the fitted curve has said it all
        yield from _effect_curves(curves[:MOST_PANELS], schema, rows)


def _effect_curves(curves: list[Dependence], schema: Schema, rows: Rows) -> Iterator[Plot]:
    caption = (
        "The saved model's mean prediction when one input is set and the others stay as they are. Grey bars "
        "show where the rows lie. A curve describes the model, and need not be a cause."
    )
    size, grid = response_plots.panels_layout(len(curves))
    for output in [schema.positive] if schema.labels else range(min(len(schema.targets), MOST_TARGETS)):
        drawing = svg(response_plots.panels, curves, schema, rows, output, size=size, grid=grid)
        yield Plot("Effect curves", caption, drawing, is_wide=True)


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
        if getattr(model.networks[0], "embedding", None):
            caption += " The ramps of the inputs are not drawn; model.bins=0 trains without them."
        yield Plot(
            "The network", caption, svg(network_diagram.draw, diagram, model.inputs.names(schema), outputs)
        )
