"""What a network of one or two inputs computed at several epochs of its training."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import counted
from zoo.predictor.fitted_model import SupervisedModel
from zoo.report.contents import Report
from zoo.report.figures import WIDE, Plot, svg
from zoo.report.learning import grows, left_out_of_blend
from zoo.tables import response_plots
from zoo.tables.dependence import Dependence, partial_dependence
from zoo.training.curve import Curve

MOST_PANELS, HEIGHT = 5, 2.5  # the second in inches


def fit_by_epoch(report: Report) -> Iterator[Plot]:
    """Draw the first member's decision boundary, surface or curve, if its training kept snapshots."""
    training, model, schema = report.training, report.predictor.model, report.predictor.schema
    if not (training and training.curves and isinstance(model, SupervisedModel)):
        return
    curve = list(training.curves.values())[-1][0]
    if not curve.snapshots or curve.kept_epoch <= min(curve.snapshots):
        return
    assert isinstance(training.dataset, ExampleDataset)
    dataset = training.dataset
    rows = dataset.rows[
        np.r_[dataset.final_rows, len(dataset.rows) - dataset.n_unlabelled : len(dataset.rows)]
    ]
    fits = {
        counted(epoch - 1, "unit") + " added" if grows(report) else f"epoch {epoch:,}": partial_dependence(
            earlier, schema, rows, list(schema.inputs)
        )
        for epoch, earlier in earlier_models(model, curve)
    }
    name, count = report.predictor.architecture["name"], len(model.networks)
    which = f"The first of the {count} members ({name})" if count > 1 else f"The saved model ({name})"
    caption = f"{which}, ending with the weights that were kept.{left_out_of_blend(report)}"
    caption += " Dots are training rows." * (len(schema.inputs) == 2 or len(schema.labels) <= 2)
    caption += " The small grey ones have no label." * (len(schema.inputs) == 2 and dataset.n_unlabelled > 0)
    subject = "decision boundary" if schema.labels and len(schema.inputs) == 2 else "fit"
    drawing = svg(_draw, fits, schema, rows, size=(WIDE, HEIGHT), grid=(1, len(fits)))
    yield Plot(f"The {subject} as it was learnt", caption, drawing, is_wide=True)


def earlier_models(model: SupervisedModel, curve: Curve) -> Iterator[tuple[int, SupervisedModel]]:
    """Yield some epochs, each with the first member alone as it was then. The last is the kept one."""
    epochs = [*(epoch for epoch in curve.snapshots if epoch < curve.kept_epoch), curve.kept_epoch]
    for position in np.unique(np.linspace(0, len(epochs) - 1, MOST_PANELS).round().astype(int)):
        network, epoch = deepcopy(model.networks[0]), epochs[position]
        if epoch < curve.kept_epoch:  # under a frozen body, a snapshot holds the head alone
            network.load_state_dict(curve.snapshots[epoch], strict=False)
        yield epoch, SupervisedModel(model.inputs, [network], model.targets)


def _draw(grid: np.ndarray, fits: dict[str, Dependence], schema: Schema, rows: Rows) -> None:
    """Draw each fit on the scale of the last, which alone gets a key."""
    panels, output, last = grid[0], schema.positive if schema.labels else 0, list(fits.values())[-1]
    for axes, (title, fit) in reversed(list(zip(panels, fits.items(), strict=True))):
        if len(schema.inputs) == 1:
            response_plots.curve(axes, fit, schema, rows, output, scaled_as=last)
            axes.set_ylim(panels[-1].get_ylim())
        else:
            response_plots.surface(axes, fit, schema, rows, output, scaled_as=last)
        axes.set_title(title, size="medium")
        axes.locator_params(nbins=4)
        if axes is not panels[0]:
            axes.set(ylabel="", yticks=[])
