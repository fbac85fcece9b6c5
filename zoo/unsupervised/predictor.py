"""A saved model that was trained without labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, cast

import pandas as pd
from torch import nn

from zoo.errors import ZooError
from zoo.predictor.base import new_networks
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.unsupervised.baselines import new_baseline

if TYPE_CHECKING:
    from zoo.evaluation.assessment import Assessment


@dataclass(repr=False, kw_only=True)
class Encoder(ExamplePredictor):
    """An autoencoder or an RBM, of a table's rows or of images."""

    saved_kind = "codes"

    model: UnsupervisedModel

    def predict(self, data: UserData) -> pd.DataFrame:
        raise ZooError(
            "This model was trained without a target. Use zoo encode or zoo reconstruct, or give it one with "
            "zoo finetune."
        )

    def evaluate(self, data: UserData) -> Assessment:
        from zoo.unsupervised.assessment import assess  # here, since encoding need not wait for SciPy

        models = {"model": self.model, **cast(Mapping[str, UnsupervisedModel], self.baselines)}
        return assess(self.test_set(data), [models], self.metric)

    def output_names(self) -> list[str]:
        return ["code", "reconstruction_error"]

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        description = state.description
        (network,) = new_networks(state, reader)
        model = state.fill(
            UnsupervisedModel(reader.preprocessor(description["architecture"]), network), "model"
        )
        return cls(
            reader=reader,
            architecture=description["architecture"],
            model=model,
            baselines={
                name: state.fill(x, name) for name, x in cls.new_baselines(state, reader, model).items()
            },
            metric=description["metric"],
            fingerprints=state.tensors["fingerprints"].numpy(),
        )

    @staticmethod
    def new_baselines(state: State, reader: Reader, model: UnsupervisedModel) -> Mapping[str, nn.Module]:
        """Build a saved model's baselines, without their weights."""
        return {name: new_baseline(name, model) for name in state.description["baselines"]}
