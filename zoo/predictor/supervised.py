"""A saved model that predicts a target for each example."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

import pandas as pd
from torch import Tensor, nn

from zoo.data.preprocessing import TargetTransform
from zoo.evaluation.decision import Costs, Decision
from zoo.models import Linear
from zoo.models.registry import build_saved
from zoo.predictor.base import new_networks, warn
from zoo.predictor.examples import ExampleGraph, ExamplePredictor, for_each_row
from zoo.predictor.fitted_model import BlendPart, SupervisedModel
from zoo.predictor.intervals import PredictionIntervals
from zoo.predictor.onnx import Graph, exportable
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
    costs: Costs | None = None  # of the two mistakes, for `evaluate`

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is predicted; None unless there are two classes."""
        return (self.model.decision.threshold or 0.5) if len(self.schema.labels) == 2 else None

    @property
    def coverage(self) -> float | None:
        """The share of values that its prediction intervals should hold; None if it has none."""
        return self.model.intervals.coverage if self.model.intervals else None

    def predict(self, data: UserData) -> pd.DataFrame:
        """Return `prediction`, and `p_LABEL` for each class, for each row or image.

        A table's numbers come with `low` and `high`, the ends of their prediction interval.

        Columns are matched by name. Unseen categories and values far outside the training range are
        predicted, and reported as a `ZooWarning`. Every row of a whole sequence gets that sequence's answer.
        """
        examples = self.reader.examples(data, labelled=False)
        warn(examples.notes)
        predicted, ends = self.model.predict_with_intervals(examples.rows)
        classes = self.model.decision.decide(predicted) if self.schema.labels else None
        return for_each_row(data, examples, self.schema.prediction_frame(predicted, classes, ends))

    def evaluate(self, data: UserData) -> SupervisedAssessment:
        from zoo.evaluation.supervised import assess  # here, since predicting need not wait for SciPy

        models = {"model": self.model, **self.baselines}
        rate, decision = self.false_positive_rate, self.model.decision
        if self.model.intervals and self.model.intervals.caveat:
            warn([self.model.intervals.caveat])
        return assess(self.test_set(data), [models], self.metric, rate, self.costs, decision, self.coverage)

    def graph(self) -> Graph:
        if (decision := self.model.decision).is_likeliest:
            return super().graph()
        model = _Deciding(exportable(self.model))
        graph = ExampleGraph(self.reader.graph(), model, [*self.output_names(), "class_index"])
        graph.metadata["decision"] = asdict(decision)
        return graph

    def graph_with_intervals(self) -> Graph:
        if not self.coverage:
            return super().graph_with_intervals()
        model = _WithIntervals(exportable(self.model))
        graph = ExampleGraph(self.reader.graph(), model, [*self.output_names(), "low", "high"])
        graph.metadata["coverage"] = self.coverage
        return graph

    def output_names(self) -> list[str]:
        return ["probabilities" if self.schema.labels else "prediction"]

    def state(self) -> State:
        state, targets, intervals = super().state(), self.model.targets, self.model.intervals
        state.description["outputs"] = {"signed": targets.signed, "temperature": targets.temperature}
        state.description["outputs"] |= {"log_rates": True} if targets.log_rates else {}
        state.description["false_positive_rate"] = self.false_positive_rate
        models = {"model": self.model, **self.baselines}
        # What is at its default is left out, as it is in models that were saved before these entries existed.
        optional = {
            "blend": [{"architecture": x.architecture, "signed": x.signed} for x in self.model.others],
            "costs": self.costs and self.costs._asdict(),
            "decisions": {
                name: asdict(m.decision) for name, m in models.items() if not m.decision.is_likeliest
            },
            "prior_correction": self.model.prior_correction,
            "intervals": intervals and {"coverage": intervals.coverage, "caveat": intervals.caveat},
        }
        state.description |= {key: entry for key, entry in optional.items() if entry}
        return state

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        description, schema = state.description, reader.schema
        model = SupervisedModel(
            reader.preprocessor(description["architecture"]),
            new_networks(state, reader),
            TargetTransform(schema, **description["outputs"]),
            [BlendPart(build_saved(x["architecture"]), **x) for x in description.get("blend", [])],
        )
        baselines = {
            name: SupervisedModel(
                reader.preprocessor(), [cls.new_baseline(state, name)], TargetTransform(schema)
            )
            for name in description["baselines"]
        }
        model.prior_correction = description.get("prior_correction")
        if "intervals" in description:
            model.intervals = PredictionIntervals.from_tensors(
                state.tensors_under("model.intervals"), model.targets, **description["intervals"]
            )
        for name, fields in description.get("decisions", {}).items():
            {"model": model, **baselines}[name].decision = Decision(**fields)
        return cls(
            reader=reader,
            architecture=description["architecture"],
            model=state.fill(model, "model"),
            baselines={name: state.fill(baseline, name) for name, baseline in baselines.items()},
            metric=description["metric"],
            fingerprints=state.tensors["fingerprints"].numpy(),
            false_positive_rate=description["false_positive_rate"],
            costs=Costs(**description["costs"]) if "costs" in description else None,
        )

    @staticmethod
    def new_baseline(state: State, name: str) -> nn.Module:
        """Build the network of a saved baseline, in the shape of its weights."""
        return new_linear(state, name)


class _Deciding(nn.Module):
    """Gives a classifier's probabilities (rows, classes), and the class index that its rule picks (rows,)."""

    def __init__(self, model: SupervisedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, numbers: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.model(numbers, categories)
        return probabilities, self.model.decision(probabilities)


class _WithIntervals(nn.Module):
    """Gives a model's numbers, and the lower and upper ends of their intervals: (rows, n_targets) each."""

    def __init__(self, model: SupervisedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, numbers: Tensor, categories: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.model.with_intervals(self.model.inputs(numbers, categories, self.model.dtype))


def new_linear(state: State, name: str) -> Linear:
    """Build a linear model in the shape of the one that was saved under that name."""
    n_outputs, n_inputs = state.tensors[f"{name}.network.head.weight"].shape
    return Linear(n_inputs=n_inputs, n_outputs=n_outputs)
