"""What the pipeline asks of each kind of data."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from torch import nn

from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import Assessment
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import FittedModel
from zoo.report.contents import Fact, Report, Sections
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.fitting import Fit

DataT = TypeVar("DataT", bound=Dataset)
ModelT = TypeVar("ModelT", bound=FittedModel)
BaselineT = TypeVar("BaselineT", bound=nn.Module)


class Problem(ABC, Generic[DataT, ModelT, BaselineT]):
    """One kind of data's answer to each step of the pipeline, for one data set and one set of settings.

    The methods stand in the order in which they are called. A training set is an array of whatever the
    protocol's splits count: examples, or the steps of a calendar.

    Args:
        settings: As `resolve` returned them.
        dataset: As `prepare` returned it.
        source: The saved model that is fine-tuned, if there is one.
    """

    model_inputs: ClassVar[tuple[str, ...]] = ("flat", "sequence")  # what its models may declare to read
    metric: str  # that the verdict rests on
    final_training_set: np.ndarray  # that the saved model trains on

    def __init__(self, settings: Settings, dataset: DataT, source: Predictor | None) -> None:
        self.settings, self.dataset, self.source = settings, dataset, source

    @classmethod
    @abstractmethod
    def prepare(cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None) -> DataT:
        """Read, check and split the data that the settings name, or the `frame` in its place."""

    @classmethod
    @abstractmethod
    def resolve(cls, settings: Settings, dataset: DataT) -> Settings:
        """Choose the settings that were left to the data."""

    @abstractmethod
    def facts(self) -> list[Fact]:
        """Describe the data's size, target and arrangement, for the console."""

    @abstractmethod
    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[ModelT]]:
        """Fit a model of each training set with the first seed, then of each with the second, and so on."""

    @abstractmethod
    def source_model(self, fit: Fit[ModelT]) -> ModelT | None:
        """Return the model that is fine-tuned as it was, if there is one that answers the same question."""

    @abstractmethod
    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, BaselineT]:
        """Fit the baselines and return them by name. `quick` leaves out a slow one."""

    def without_leaks(self) -> Self | None:
        """Return the same problem with the leaking inputs withheld, if there are any."""
        return None

    def baseline_key(self) -> Hashable | None:
        """Return all that the baselines depend on besides their training sets, if runs should share them."""
        return None

    @abstractmethod
    def assess(self, models: Sequence[Mapping[str, ModelT | BaselineT]], final: Fit[ModelT]) -> Assessment:
        """Score each split with its own models: "model" and the baselines, by name."""

    @abstractmethod
    def predictor(
        self, final: Fit[ModelT], baselines: dict[str, BaselineT], assessment: Assessment | None
    ) -> Predictor:
        """Return the model that is saved."""

    @staticmethod
    @abstractmethod
    def sections(report: Report) -> Sections:
        """Draw this kind's part of the report of a run, or of an evaluation."""

    def digest(self) -> str:
        """Hash all that training reads: the values, the columns, the splits and a source's weights."""
        splits = [rows for split in self.dataset.protocol.splits for rows in (split.train, split.test)]
        weights = self.source.model.state_dict().values() if self.source else ()
        digest = hashlib.sha256(repr(self.dataset.schema).encode())
        for arrays in (self.dataset.arrays(), splits, weights):
            for array in arrays:
                digest.update(np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()
