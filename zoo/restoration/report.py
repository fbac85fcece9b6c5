"""The report's picture of spoiled, restored and clean images."""

import numpy as np
import torch
from torch import nn

from zoo.report.contents import Report
from zoo.report.figures import Plot
from zoo.report.tiles import tiles
from zoo.restoration.assessment import RestorationAssessment, restored
from zoo.restoration.dataset import PairDataset
from zoo.restoration.pairs import shade_batches

SHOWN = 10


def restored_images(report: Report) -> Plot:
    """Draw held-out pairs from the best restored to the worst or, if none was scored, training pairs."""
    model: nn.Module
    if isinstance(assessment := report.assessment, RestorationAssessment):
        test, model = assessment.protocol.splits[0].test, assessment.first_model
        pairs = assessment.rows[test[assessment.held_out.predicted["model"][: len(test), 0].argsort()]]
        which = "Held-out images, evenly spread from the best restored to the worst."
    else:
        assert report.training and isinstance(report.training.dataset, PairDataset)
        pairs, model, which = report.training.dataset.pairs, report.predictor.model, "Training images."
    shown = pairs[np.unique(np.linspace(0, len(pairs) - 1, SHOWN).round().astype(int))]
    assert report.predictor.schema.image
    spoiled, clean = map(torch.cat, zip(*shade_batches(shown, report.predictor.schema.image), strict=True))
    images = torch.cat([spoiled, restored(model, spoiled), clean]).numpy()
    drawing = tiles(images, len(shown))
    return Plot(
        "Spoiled, restored and clean", f"In that order from the top. {which}", drawing, len(shown) > SHOWN / 2
    )
