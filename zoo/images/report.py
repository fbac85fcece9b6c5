"""The report's plots for a model of images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from zoo.data.rows import Rows
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.report import plots, tiles
from zoo.report.contents import Report
from zoo.report.figures import Plot, svg, truncate

MOST_MISTAKES, MOST_FILTERS, WIDE, NARROW = 30, 48, 9.9, 4.8
LARGEST_TILE = 112  # pixels a side


def held_out_plots(report: Report) -> Iterator[Plot]:
    """Draw how the held-out predictions compare with the labels."""
    if isinstance(assessment := report.assessment, SupervisedAssessment):
        caption = "Held-out predictions, shaded by their share of each observed class."
        yield Plot("Confusion matrix", caption, svg(plots.confusion, assessment.held_out))
        yield from _mistakes(assessment)
        yield from report.precision_recall()
        caption = "Images grouped by probability. On the diagonal, the probabilities mean what they say."
        yield Plot("Calibration", caption, svg(plots.calibration, assessment.held_out))


def _shades(rows: Rows, which: np.ndarray) -> np.ndarray:
    images = rows.numbers.index_select(0, torch.from_numpy(which))
    if (side := max(images.shape[2:])) > LARGEST_TILE:  # or a few photographs would take megabytes
        size = [max(1, length * LARGEST_TILE // side) for length in images.shape[2:]]
        images = F.interpolate(images, size, mode="bilinear", antialias=True)
    return images.numpy() / 255


def filters(report: Report) -> Iterator[Plot]:
    """Draw the first weights that look at the pixels."""
    network, image_form = report.predictor.model.networks[0], report.predictor.schema.image
    assert image_form
    for weights in (parameter.detach().numpy() for parameter in network.parameters()):
        is_convolution = weights.ndim == 4 and weights.shape[1] == image_form.channels
        if is_convolution or (weights.ndim == 2 and weights.shape[1] == np.prod(image_form.shape)):
            shown = (weights if weights.ndim == 4 else weights.reshape(-1, *image_form.shape))[:MOST_FILTERS]
            columns = int(np.ceil((4 / 3 * len(shown)) ** 0.5))
            colours = (
                "Blue weights are positive and red ones negative."
                if image_form.channels == 1
                else "Grey is zero."
            )
            some = f", {len(shown)} of {len(weights)}" if len(shown) < len(weights) else ""
            caption = f"The first layer's{some}. {colours}"
            size = tiles.size(len(shown), columns, NARROW)
            yield Plot("Filters", caption, svg(tiles.draw, shown, columns, (), True, size=size))
            return


def _mistakes(assessment: SupervisedAssessment) -> Iterator[Plot]:
    held_out = assessment.held_out
    probabilities, classes, names = held_out.predicted["model"], held_out.classes, held_out.schema.labels
    predicted = held_out.predicted_classes()
    wrong = np.flatnonzero(predicted != classes)
    if not len(wrong):
        return
    worst = wrong[np.argsort(probabilities[wrong, classes[wrong]], kind="stable")][:MOST_MISTAKES]
    labels = [f"{truncate(names[classes[i]], 8)} → {truncate(names[predicted[i]], 8)}" for i in worst]
    notes = [f"{probabilities[i, predicted[i]]:.0%} sure" for i in worst]
    if "file" in held_out.index:
        notes = [truncate(Path(file).name, 16) for file in held_out.index["file"][worst]]
    scored = np.concatenate([split.test for split in assessment.protocol.splits])
    labels = [f"{label}\n{note}" for label, note in zip(labels, notes, strict=True)]
    size = tiles.size(len(worst), 10, WIDE, has_labels=True)
    drawing = svg(tiles.draw, _shades(assessment.rows, scored[worst]), 10, labels, size=size)
    caption = f"{len(worst)} of {len(wrong):,}, as the network saw them: label → prediction."
    yield Plot("The worst mistakes", caption, drawing, True)
