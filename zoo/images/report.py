"""The report's plots for a model of images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.data.dataset import ExampleDataset
from zoo.data.rows import Rows
from zoo.evaluation.assessment import ExampleAssessment
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.predictor.fitted_model import SupervisedModel
from zoo.report import plots
from zoo.report.contents import Report
from zoo.report.figures import Plot, svg, truncate
from zoo.report.tiles import signed, tiles

MOST_MISTAKES, MOST_FILTERS, MOST_MAPS = 32, 48, 19
SMALLEST_KERNEL = 7  # pixels a side; the weights of a smaller one show no pattern to the eye


def held_out_plots(report: Report) -> Iterator[Plot]:
    """Draw how the held-out predictions compare with the labels."""
    if isinstance(assessment := report.assessment, SupervisedAssessment):
        yield from report.confusion()
        yield from _mistakes(assessment)
        yield from report.precision_recall()
        caption = "Images grouped by probability. On the diagonal, the probabilities mean what they say."
        yield Plot("Calibration", caption, svg(plots.calibration, assessment.held_out))


def filters(report: Report) -> Iterator[Plot]:
    """Draw the first weights that look at the pixels or, of small kernels, what they make of an image."""
    network, image_form = report.predictor.model.networks[0], report.predictor.schema.image
    assert image_form
    for name, weights in network.named_parameters():
        if weights.ndim == 4 and weights.shape[1] == image_form.channels:
            is_small = max(weights.shape[2:]) < SMALLEST_KERNEL
            maps = _feature_maps(report, network.get_submodule(name.rpartition(".")[0])) if is_small else None
            yield maps or _weights(weights)
            return
        if weights.ndim == 2 and weights.shape[1] == np.prod(image_form.shape):
            yield _weights(weights.reshape(-1, *image_form.shape))
            return


def _weights(weights: Tensor) -> Plot:
    shown = weights.detach()[:MOST_FILTERS].numpy()
    colours = "Blue weights are positive and red ones negative." if shown.shape[1] == 1 else "Grey is zero."
    caption = f"The weights of {_some(len(shown), len(weights))} units in the first layer. {colours}"
    return Plot("Filters", caption, tiles(signed(shown), _columns(len(shown))))


@torch.no_grad()
def _feature_maps(report: Report, convolution: nn.Module) -> Plot | None:
    """Draw the first image of the data, and each filter's response to it, if the network calls that layer."""
    model = report.predictor.model
    data = report.training.dataset if report.training else report.assessment
    if not (isinstance(model, SupervisedModel) and isinstance(data, ExampleDataset | ExampleAssessment)):
        return None
    first, outputs = np.arange(1), list[Tensor]()
    with convolution.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
        model.networks[0].eval()(next(model.input_batches(data.rows[first])))
    if not (isinstance(convolution, nn.Conv2d) and outputs):
        return None
    image = _shades(data.rows, first)
    maps = F.interpolate(outputs[0][0, :MOST_MAPS, None].float(), image.shape[2:]).numpy()
    maps = signed(maps - np.median(maps, (2, 3), keepdims=True))
    shown = np.concatenate([np.broadcast_to(image, maps[:1].shape), maps])
    caption = (
        f"An image, and how {_some(len(maps), convolution.out_channels)} filters in the first layer respond "
        "to it. Blue is above a filter's usual response, and red is below."
    )
    return Plot("Filters at work", caption, tiles(shown, _columns(len(shown))))


def _some(count: int, total: int) -> str:
    return f"{count} of the {total:,}" if count < total else f"the {total}"


def _columns(count: int) -> int:
    """Return the width of a grid that is a little wider than high."""
    return int(np.ceil(1.1 * count**0.5))


def _shades(rows: Rows, which: np.ndarray) -> np.ndarray:
    return rows.numbers.index_select(0, torch.from_numpy(which)).numpy() / 255


def _mistakes(assessment: SupervisedAssessment) -> Iterator[Plot]:
    held_out = assessment.held_out
    probabilities, classes, names = held_out.predicted["model"], held_out.classes, held_out.schema.labels
    predicted = held_out.predicted_classes()
    wrong = np.flatnonzero(predicted != classes)
    if not len(wrong):
        return
    worst = wrong[np.argsort(probabilities[wrong, classes[wrong]], kind="stable")][:MOST_MISTAKES]
    labels = [
        f"{truncate(names[classes[i]])}\n"
        f"→ {truncate(names[predicted[i]])} ({probabilities[i, predicted[i]]:.0%})"
        for i in worst
    ]
    if "file" in held_out.index:
        files = held_out.index["file"][worst]
        labels = [f"{label}\n{truncate(Path(file).stem)}" for label, file in zip(labels, files, strict=True)]
    scored = np.concatenate([split.test for split in assessment.protocol.splits])
    caption = f"{len(worst)} of {len(wrong):,}, as the network saw them: label → prediction (how sure)."
    yield Plot("The worst mistakes", caption, tiles(_shades(assessment.rows, scored[worst]), 8, labels), True)
