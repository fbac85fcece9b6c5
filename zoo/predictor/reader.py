"""How one kind of data becomes a network's inputs. Training and a saved model share it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor

from zoo.data.copies import copy_groups
from zoo.data.grouping import Grouping, linked
from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Examples, Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.predictor.onnx import Graph
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.settings import FileFormat


class OpenedData(Protocol):
    """A table or a set of images that has been opened."""

    name: str

    @property
    def frame(self) -> pd.DataFrame:
        """The user's own columns, which are written beside the model's answers."""

    def __len__(self) -> int: ...


UserData: TypeAlias = OpenedData | pd.DataFrame | str | Path | Iterable[object]
GivenBack: TypeAlias = pd.DataFrame | np.ndarray | list[Image.Image]  # rows, shades or whole images


@dataclass
class Reader(ABC):
    """Reads data by the schema of a model."""

    kind: ClassVar[str]  # the setting `data.kind`
    has_steps: ClassVar[bool] = False  # whether an example is a sequence

    schema: Schema
    missing_values: list[str] = field(default_factory=list)  # the words for "missing" in training

    @abstractmethod
    def open(self, data: UserData, file_format: FileFormat | None, labelled: bool) -> OpenedData:
        """Open what the user has given. What is open already is returned as it is."""

    def chunks(self, path: Path, file_format: FileFormat) -> Iterator[OpenedData]:
        """Open a file in pieces that can be answered one by one. By default it comes whole."""
        yield self.open(path, file_format, labelled=False)

    @abstractmethod
    def examples(self, data: UserData, labelled: bool) -> Examples:
        """Return the data as tensors. If it is `labelled`, examples that have no target are left out."""

    @abstractmethod
    def preprocessor(self, architecture: Mapping[str, Any] | None = None) -> Preprocessor:
        """Return the unfitted preprocessor for an architecture, or the flat one that the baselines take."""

    def transform(self, inputs: Preprocessor, dtype: torch.dtype) -> Callable[[Any], Tensor]:
        """Return the function from the user's data to what `predictor.module` takes."""

        def transform(data: UserData) -> Tensor:
            rows = self.examples(data, labelled=False).rows
            return inputs(rows.numbers, rows.categories, dtype)

        return transform

    @abstractmethod
    def sample(self, model: UnsupervisedModel, count: int) -> pd.DataFrame | np.ndarray:
        """Draw new examples from the model, in the user's own terms."""

    def reconstruct(
        self, model: UnsupervisedModel, data: OpenedData, as_images: bool
    ) -> tuple[GivenBack, list[str]]:
        """Return what the model gives back for the data, in the user's own terms, and notes on the data."""
        raise NotImplementedError

    def decode(
        self, model: UnsupervisedModel, codes: np.ndarray, others: pd.DataFrame, as_images: bool
    ) -> GivenBack:
        """Return what the codes (rows, width) stand for. `others` holds the columns that came with them."""
        raise NotImplementedError

    def fill_blanks(self, model: UnsupervisedModel, data: OpenedData) -> tuple[pd.DataFrame, list[str]]:
        """Return the rows with the model's guess in each blank cell, and notes on the data."""
        raise ZooError(f"Only a table has blank cells to fill, and this model reads {self.kind}.")

    def decoding_columns(self, data: OpenedData) -> pd.DataFrame:
        """Return the columns that a file of codes has before them: the user's own, and any for `decode`."""
        return data.frame

    @abstractmethod
    def graph(self) -> Graph:
        """Return the part of an exported model that makes the `numbers` and `categories` of `Rows`."""

    def data_settings(self) -> dict[str, str | list[str] | None]:
        """Return the keys under `data` that fine-tuning takes from this model, unless it is given them."""
        return {}

    def has_bounded_inputs(self, rows: Rows) -> bool:
        """Say whether the inputs are by nature from 0 to 1, so that binary units suit them."""
        return False

    def grouping(self, examples: Examples, split: str = "auto") -> Grouping:
        """Say which of the examples belong together, under that setting of `eval.split`."""
        if split == "random":
            return Grouping.independent(len(examples.rows))
        groups, subjects = self.copies(examples.rows), None if split == "time" else examples.subjects
        if subjects is not None:
            numbers = pd.factorize(subjects)[0]  # -1 for a blank, which belongs with no other
            groups = linked(groups, np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers))
        return Grouping(groups, None if split == "group" else examples.times, subjects is not None)

    def copies(self, rows: Rows) -> np.ndarray:
        """Give the same number to examples that repeat each other."""
        return copy_groups(rows, bool(self.schema.labels))
