"""A saved model that restores images."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.images.image_set import ImageSet
from zoo.images.preprocessing import ImagePreprocessor
from zoo.models.pixels import WHITE
from zoo.predictor.examples import ExampleGraph
from zoo.predictor.onnx import Graph, exportable
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.restoration.baselines import new_baselines
from zoo.restoration.pairs import matched, pairs_from_files
from zoo.unsupervised.predictor import Encoder

if TYPE_CHECKING:
    from zoo.restoration.assessment import RestorationAssessment


@dataclass(repr=False, kw_only=True)
class RestoringPredictor(Encoder):
    """A restorer, or an autoencoder that learnt from pairs. `reconstruct` gives the restored images."""

    saved_kind = "restoration"

    def predict(self, data: UserData) -> pd.DataFrame:
        raise ZooError("This model restores images, and predicts no label. Use zoo reconstruct.")

    def evaluate(self, data: UserData, clean: UserData | None = None) -> RestorationAssessment:
        """Score a folder of spoiled images against the folder of the `clean` ones, matched by name."""
        from zoo.restoration.assessment import assess  # here, since restoring need not wait for SciPy

        if clean is None:
            raise ZooError(
                "This model is scored on pairs. Name the folder of clean images with data.clean_path=FOLDER "
                "or, in Python, with clean=."
            )
        assert self.schema.image
        clean_images = ImageSet.of(clean)
        spoiled, dataset = matched(ImageSet.of(data), clean_images), self.test_set(clean_images)
        dataset.files = spoiled.frame["file"]
        dataset.protocol.description = dataset.protocol.description.replace(clean_images.name, spoiled.name)
        pairs = pairs_from_files(spoiled, dataset.rows, self.schema.image)
        return assess(dataset, pairs, [{"model": self.model, **self.baselines}])

    def graph(self) -> Graph:
        return ExampleGraph(self.reader.graph(), exportable(RestoredPixels(self.model)), ["restored"])

    @staticmethod
    def new_baselines(state: State, reader: Reader, model: UnsupervisedModel) -> Mapping[str, nn.Module]:
        assert reader.schema.image
        return new_baselines(reader.schema.image.channels)


class RestoredPixels(nn.Module):
    """Maps pixels from 0 to 255 to the restored ones, as an exported model does."""

    def __init__(self, model: UnsupervisedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor, categories: Tensor) -> Tensor:
        inputs = self.model.inputs
        assert isinstance(inputs, ImagePreprocessor)
        return WHITE * inputs.inverse(
            self.model.network.reconstruct(inputs(pixels, categories, self.model.dtype))
        )
