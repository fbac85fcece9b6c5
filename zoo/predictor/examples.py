"""A saved model that answers for separate examples: the rows of a table, sequences or images."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from zoo._utils.seeding import seeded
from zoo.data.checks import shared_rows
from zoo.data.dataset import ExampleDataset
from zoo.data.rows import Examples
from zoo.data.splits import EvaluationProtocol, Split
from zoo.errors import ZooError, counted
from zoo.models.layered import Layered
from zoo.predictor.base import Ability, Predictor, warn
from zoo.predictor.codes import code_table, read_codes
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.onnx import Graph, exportable
from zoo.predictor.reader import GivenBack, UserData
from zoo.predictor.storage import State
from zoo.predictor.unsupervised_model import UnsupervisedModel


@dataclass(repr=False, kw_only=True)
class ExamplePredictor(Predictor):
    """Takes a table as a frame or a path; images as a folder, or a list of paths, PIL images or arrays."""

    model: SupervisedModel | UnsupervisedModel
    fingerprints: np.ndarray  # of the training examples, to notice when they are scored

    @cached_property
    def module(self) -> nn.Module:
        """The network, or an `Ensemble` of them. For images, an `ImageModel` with the scaling inside."""
        return self.model.inputs.wrap(self.model.network)

    @property
    def transform(self) -> Callable[[Any], Tensor]:
        return self.reader.transform(self.model.inputs, self.model.dtype)

    @property
    def first_member(self) -> UnsupervisedModel:
        """The member that encodes and samples: two networks' codes cannot be averaged."""
        return UnsupervisedModel(self.model.inputs, self.model.networks[0])

    def encode(self, data: UserData) -> pd.DataFrame:
        self.require("encode")
        examples = self.reader.examples(data, labelled=False)
        warn(examples.notes)
        codes, errors = self.first_member.encode(examples.rows)
        frame = pd.DataFrame(codes).add_prefix("code_").assign(reconstruction_error=errors)
        return for_each_row(data, examples, frame)

    def reconstruct(self, data: UserData, *, as_images: bool = False) -> GivenBack:
        self.require("reconstruct")
        result, notes = self.reader.reconstruct(self.first_member, self.open(data), as_images)
        warn(notes)
        return _labelled_like(data, result) if isinstance(result, pd.DataFrame) else result

    def decode(self, codes: UserData, *, as_images: bool = False) -> GivenBack:
        self.require("decode")
        model = self.first_member
        result = self.reader.decode(model, *read_codes(code_table(codes), model.code_width), as_images)
        return indexed_like(codes, result) if isinstance(result, pd.DataFrame) else result

    def fill_blanks(self, data: UserData) -> pd.DataFrame:
        self.require("reconstruct")
        frame, notes = self.reader.fill_blanks(self.first_member, self.open(data))
        warn(notes)
        return _labelled_like(data, frame)

    def obstacle(self, ability: Ability) -> str | None:
        network = self.model.networks[0]
        if (obstacle := super().obstacle(ability)) or not (isinstance(network, Layered) and network.head):
            return obstacle
        if ability in ("reconstruct", "decode") and network.layers[0].is_new:
            return f"This model learnt from labels alone, with no pretraining, so it cannot {ability}."
        if ability == "decode" and network.is_fine_tuned:
            return (
                "This model's codes were fine-tuned on labels, so its decoder no longer reads them. Use zoo "
                "reconstruct, or a model that was trained with no target or with stages.train.freeze=body."
            )
        return None

    def sample(self, count: int = 64, seed: int = 0) -> pd.DataFrame | np.ndarray:
        self.require("sample")
        with seeded(seed):
            return self.reader.sample(self.first_member, count)

    def forecast(self, data: UserData | None = None, horizon: int | None = None) -> pd.DataFrame:
        raise ZooError(
            f"This model reads {self.schema.example}s, not a series. Forecasts need recipe=series."
        )

    def test_set(self, data: UserData) -> ExampleDataset:
        """Read data to evaluate on, as a data set whose one split scores all of it."""
        opened, noun = self.open(data, labelled=True), self.schema.example
        examples = self.reader.examples(opened, labelled=True)
        warn(examples.notes + shared_rows(self.fingerprints, self.schema.by_label(examples.rows), noun))
        size = counted(len(examples.rows), f"labelled {noun}" if self.schema.targets else noun)
        split = Split(train=np.arange(0), test=np.arange(len(examples.rows)))
        return ExampleDataset(
            name=opened.name,
            schema=self.schema,
            protocol=EvaluationProtocol(f"{size} of {opened.name}", [split]),
            rows=replace(examples.rows, grouping=self.reader.grouping(examples)),
            n_train=0,
            positions=examples.positions,
            files=examples.files,
        )

    def graph(self) -> Graph:
        return ExampleGraph(self.reader.graph(), exportable(self.model), self.output_names())

    @abstractmethod
    def output_names(self) -> list[str]:
        """Name what the model's `forward` returns, as the outputs of an exported graph."""

    def state(self) -> State:
        state = super().state()
        state.tensors["fingerprints"] = torch.tensor(self.fingerprints)
        return state


class ExampleGraph(Graph):
    """The graph that reads one kind of data, followed by the model."""

    def __init__(self, reading: Graph, model: nn.Module, output_names: list[str]) -> None:
        super().__init__()
        self.reading, self.model = reading, model
        self.output_names, self.metadata = output_names, reading.metadata

    def example(self) -> dict[str, Tensor]:
        return self.reading.example()

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        return self.model(*self.reading(*inputs))


def for_each_row(data: UserData, examples: Examples, answers: pd.DataFrame) -> pd.DataFrame:
    """Give each row of the user's data the answer for its example, which a sequence's rows share."""
    if not np.array_equal(examples.answers, np.arange(len(answers))):
        answers = answers.iloc[examples.answers]
    return indexed_like(data, answers)


def indexed_like(data: UserData, answers: pd.DataFrame) -> pd.DataFrame:
    """Give the answers, in place, the index of the user's frame, or else count them from 0."""
    answers.index = data.index if isinstance(data, pd.DataFrame) else range(len(answers))
    return answers


def _labelled_like(data: UserData, rows: pd.DataFrame) -> pd.DataFrame:
    """Give rows that have all the columns of the user's frame its index and its very names."""
    return indexed_like(data, rows.set_axis(data.columns, axis=1) if isinstance(data, pd.DataFrame) else rows)
