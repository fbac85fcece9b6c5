"""A saved model that predicts a target for each example."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import pandas as pd
from torch import nn

from zoo.data.preprocessing import TargetTransform
from zoo.models import Linear
from zoo.predictor.base import new_networks, warn
from zoo.predictor.examples import ExamplePredictor, indexed_like
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State

if TYPE_CHECKING:
    from zoo.evaluation.supervised import SupervisedAssessment


@dataclass(repr=False, kw_only=True)
class SupervisedPredictor(ExamplePredictor):
    saved_kind = "rows"

    model: SupervisedModel
    baselines: Mapping[str, SupervisedModel]
    false_positive_rate: float  # at which `evaluate` gives the detection rate

    def predict(self, data: UserData) -> pd.DataFrame:
        """Return `prediction`, and `p_LABEL` for each class, for each row or image.

        Columns are matched by name. Unseen categories and values far outside the training range are
        predicted, and reported as a `ZooWarning`. Every row of a whole sequence gets that sequence's answer.
        """
        examples = self.reader.examples(data, labelled=False)
        warn(examples.notes)
        predicted = self.model.predict(examples.rows)[examples.answers]
        return indexed_like(data, self.schema.prediction_frame(predicted))

    def evaluate(self, data: UserData) -> SupervisedAssessment:
        from zoo.evaluation.supervised import assess  # here, since predicting need not wait for SciPy

        models = {"model": self.model, **self.baselines}
        return assess(self.test_set(data), [models], self.metric, self.false_positive_rate)

    def output_names(self) -> list[str]:
        return ["probabilities" if self.schema.labels else "prediction"]

    def state(self) -> State:
        state, targets = super().state(), self.model.targets
        state.description["outputs"] = {"signed": targets.signed, "temperature": targets.temperature}
        state.description["false_positive_rate"] = self.false_positive_rate
        return state

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        description, schema = state.description, reader.schema
        model = SupervisedModel(
            reader.preprocessor(description["architecture"]),
            new_networks(state, reader),
            TargetTransform(schema, **description["outputs"]),
        )
        baselines = {
            name: SupervisedModel(
                reader.preprocessor(), [cls.new_baseline(state, name)], TargetTransform(schema)
            )
            for name in description["baselines"]
        }
        return cls(
            reader=reader,
            architecture=description["architecture"],
            model=state.fill(model, "model"),
            baselines={name: state.fill(baseline, name) for name, baseline in baselines.items()},
            metric=description["metric"],
            fingerprints=state.tensors["fingerprints"].numpy(),
            false_positive_rate=description["false_positive_rate"],
        )

    @staticmethod
    def new_baseline(state: State, name: str) -> nn.Module:
        """Build the network of a saved baseline, in the shape of its weights."""
        return new_linear(state, name)


def new_linear(state: State, name: str) -> Linear:
    """Build a linear model in the shape of the one that was saved under that name."""
    n_outputs, n_inputs = state.tensors[f"{name}.network.head.weight"].shape
    return Linear(n_inputs=n_inputs, n_outputs=n_outputs)
