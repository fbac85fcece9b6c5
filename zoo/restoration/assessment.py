"""Scoring restored images against the clean ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.dataset import ExampleDataset
from zoo.data.rows import Rows
from zoo.evaluation.assessment import ExampleAssessment, held_out_of
from zoo.models import ImageModel
from zoo.models.pixels import WHITE
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.restoration.pairs import shade_batches

METRIC = "rmse"


@dataclass
class RestorationAssessment(ExampleAssessment):
    """Its `rows` are the pairs."""

    first_model: nn.Module  # that did not see the first split's test pairs

    @property
    def remarks(self) -> list[str]:
        form = self.held_out.schema.image
        assert form
        return [
            "The RMSE is each image's distance from its clean one, in shades from 0 to 255, "
            f"at {form.width} × {form.height} pixels."
        ]

    def details(self) -> dict[str, Any]:
        return {}


@torch.no_grad()
def restored(model: nn.Module, spoiled: Tensor) -> Tensor:
    """Return what a model or a baseline makes of shades (images, channels, height, width)."""
    if not isinstance(model, UnsupervisedModel):
        return model(spoiled)
    return cast(ImageModel, model.inputs.wrap(model.network)).reconstruct(spoiled)


def assess(
    dataset: ExampleDataset, pairs: Rows, models: Sequence[Mapping[str, nn.Module]]
) -> RestorationAssessment:
    """Score each split's test pairs with that split's models: "model" and the baselines, by name."""
    errors: dict[str, list[Tensor]] = {name: [] for name in models[0]}
    assert dataset.schema.image
    for split, fitted in zip(dataset.protocol.splits, models, strict=True):
        for spoiled, clean in shade_batches(pairs[split.test], dataset.schema.image):
            for name, model in fitted.items():
                errors[name].append((restored(model, spoiled) - clean).square().mean((1, 2, 3)).sqrt())
    measured = {name: WHITE * np.concatenate(parts)[:, None].astype(float) for name, parts in errors.items()}
    held_out = replace(held_out_of(dataset, measured), measures=[METRIC])
    return RestorationAssessment(dataset.protocol, held_out, METRIC, pairs, models[0]["model"])
