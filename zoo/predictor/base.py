"""What a saved model of any kind can do."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from torch import Tensor, nn

from zoo.data.schema import Schema
from zoo.errors import ZooError, ZooWarning, listed
from zoo.models.registry import build_for_examples, model_spec, pretrained_by
from zoo.predictor import storage
from zoo.predictor.fitted_model import FittedModel
from zoo.predictor.onnx import Graph, write_onnx
from zoo.predictor.reader import GivenBack, OpenedData, Reader, UserData
from zoo.predictor.round_trip import refuse_unloadable
from zoo.predictor.storage import State
from zoo.settings import FileFormat

if TYPE_CHECKING:
    from zoo.evaluation.assessment import Assessment

Ability = Literal["encode", "decode", "reconstruct", "sample"]
TASKS_THAT_TEACH: dict[str, tuple[str, ...]] = {"sample": ("energy",)}
TASKS_THAT_TEACH |= dict.fromkeys(("encode", "decode", "reconstruct"), ("reconstruction", "energy"))


@dataclass(repr=False, kw_only=True)
class Predictor(ABC):
    """A trained model with all that it needs to answer for raw data. `zoo.load` returns one.

    Each kind of model has the methods that suit it. The others raise a `ZooError` that says what to use.

    Example:
        >>> predictor = zoo.load("runs/homes")
        >>> predictor.predict(frame)
    """

    saved_kind: ClassVar[str]  # the entry `kind` of model.json

    reader: Reader
    architecture: dict[str, Any]  # the registered name and the arguments
    model: FittedModel
    baselines: Mapping[str, nn.Module]  # fitted on the same rows, so that later scores stand beside them too
    metric: str  # that the verdict rests on

    def __repr__(self) -> str:
        targets = ", ".join(target.name for target in self.schema.targets)
        return f"{type(self).__name__}({self.architecture['name']}{f' for {targets}' if targets else ''})"

    @property
    def schema(self) -> Schema:
        return self.reader.schema

    @property
    def kind(self) -> str:
        """The kind of data that it reads: "table", "sequences", "images" or "series"."""
        return self.reader.kind

    @property
    def module(self) -> nn.Module:
        """The network, or an `Ensemble` of them. It shares its weights with this predictor."""
        return self.model.network

    @property
    @abstractmethod
    def transform(self) -> Callable[[Any], Tensor]:
        """The function that turns raw data into the tensor that `module` takes."""

    @abstractmethod
    def predict(self, data: UserData) -> pd.DataFrame:
        """Return `prediction`, and `p_LABEL` for each class, for each row or image."""

    def explain(self, data: UserData) -> pd.DataFrame:
        """Return what `predict` does, then `base` and `effect_COLUMN` for each input of a table."""
        reason = "forecasts a series" if self.kind == "series" else f"reads {self.kind}"
        raise ZooError(
            f"This model {reason if self.schema.targets else 'was trained without a target'}. "
            "Only one that predicts a target from each row of a table can be explained."
        )

    @abstractmethod
    def forecast(self, data: UserData | None = None, horizon: int | None = None) -> pd.DataFrame:
        """Return `time`, `prediction`, `low` and `high` for the steps after the last known value."""

    @abstractmethod
    def encode(self, data: UserData) -> pd.DataFrame:
        """Return `code_0`, `code_1`, ... and `reconstruction_error` for each row or image."""

    def reconstruct(self, data: UserData, *, as_images: bool = False) -> GivenBack:
        """Return what the network gives back for each row or image.

        Rows come as a frame in the user's own units and labels, with no blank in an input. Columns that the
        model does not read stay as they are. Images come as shades from 0 to 1 in the model's own form,
        (images, channels, height, width). With `as_images` they are PIL images as `zoo reconstruct` writes
        them, each in its own size, depth and colours.
        """
        raise self._refusal("reconstruct")

    def decode(self, codes: UserData, *, as_images: bool = False) -> GivenBack:
        """Return what `reconstruct` does, from a frame or a file of codes, or from an array (rows, width)."""
        raise self._refusal("decode")

    def fill_blanks(self, data: UserData) -> pd.DataFrame:
        """Return a table with the model's guess in each blank cell of an input. Other values are kept."""
        raise self._refusal("reconstruct")

    @abstractmethod
    def sample(self, count: int = 64, seed: int = 0) -> pd.DataFrame | np.ndarray:
        """Draw new rows as a frame, or images as shades from 0 to 1, (count, channels, height, width)."""

    @abstractmethod
    def evaluate(self, data: UserData) -> Assessment:
        """Score new data, beside the baselines that were fitted on the model's own training data."""

    def open(
        self, data: UserData, file_format: FileFormat | None = None, labelled: bool = False
    ) -> OpenedData:
        """Open a file that is written in a way of its own. The other methods take the result."""
        return self.reader.open(data, file_format, labelled)

    def chunks(self, path: Path, file_format: FileFormat) -> Iterator[OpenedData]:
        """Open a file in pieces that can be answered one by one."""
        return self.reader.chunks(path, file_format)

    def data_settings(self) -> dict[str, Any]:
        """Return the keys under `data` that fine-tuning takes from this model, unless it is given them."""
        return self.reader.data_settings()

    def can(self, ability: Ability) -> bool:
        return self.obstacle(ability) is None

    def require(self, ability: Ability) -> None:
        """Refuse what the model cannot do, and say why."""
        if not self.can(ability):
            raise self._refusal(ability)

    def obstacle(self, ability: Ability) -> str | None:
        """Return why the model cannot do that, or None if it can."""
        if model_spec(self.architecture).pretraining not in TASKS_THAT_TEACH[ability]:
            able = listed(pretrained_by(*TASKS_THAT_TEACH[ability]))
            return f"The model is {self.architecture['name']}, which cannot {ability}. These can: {able}."
        if ability in ("encode", "decode") and not model_spec(self.architecture).has_code:
            return f"The model is {self.architecture['name']}, which has no code. Use zoo reconstruct."
        if ability in ("reconstruct", "decode") and self.kind not in ("table", "images"):
            return f"This model reads {self.kind}. Only one of a table or of images can {ability}."
        return None

    def _refusal(self, ability: Ability) -> ZooError:
        return ZooError(self.obstacle(ability))

    def export(self, path: str | Path, intervals: bool = False) -> dict[str, Any]:
        """Write one ONNX file, and return its metadata. `intervals` adds the outputs `low` and `high`."""
        graph = self.graph_with_intervals() if intervals else self.graph()
        graph.metadata["targets"] = [target.name for target in self.schema.targets]
        graph.metadata["labels"] = self.schema.labels
        write_onnx(graph, Path(path), self.architecture["name"])
        return graph.metadata

    @abstractmethod
    def graph(self) -> Graph:
        """Return what `export` writes."""

    def graph_with_intervals(self) -> Graph:
        """Return what `export` writes when it is asked for prediction intervals."""
        raise ZooError(
            "This model has no prediction intervals to export. Only a model of a table's numbers has them, "
            "unless it was trained with eval.coverage=0 or saved in format 1."
        )

    def save(self, folder: str | Path) -> None:
        """Write model.json and model.safetensors to a new folder."""
        if not all(weights.isfinite().all() for weights in self.model.network.state_dict().values()):
            raise ZooError("The model has weights that are not finite, so it was not saved.")
        state = self.state()
        refuse_unloadable(self.module, self.architecture, lambda: self.from_state(state, self.reader).module)
        storage.write(state, Path(folder))

    def state(self) -> State:
        """Return all that is saved. A subclass adds its own entries, and reads them in `from_state`."""
        description = {
            "kind": self.saved_kind,
            "architecture": self.architecture,
            "members": len(self.model.networks),
            "schema": asdict(self.schema),
            "missing_values": self.reader.missing_values,
            "baselines": list(self.baselines),
            "metric": self.metric,
        }
        return State(description, nn.ModuleDict({"model": self.model, **self.baselines}).state_dict())

    @classmethod
    @abstractmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        """Rebuild the predictor that gave this `state`."""


def new_networks(state: State, reader: Reader) -> list[nn.Module]:
    """Build a saved model's members, without their weights."""
    architecture, count = state.description["architecture"], state.description["members"]
    return [build_for_examples(architecture, reader.has_steps) for _ in range(count)]


def warn(notes: list[str]) -> None:
    """Issue each note as a `ZooWarning`, at the line of the user's that called the predictor."""
    for note in notes:
        warnings.warn(note, ZooWarning, stacklevel=3)
