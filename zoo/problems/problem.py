"""What the pipeline asks of each kind of data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.fitting import Fit


@dataclass
class Problem(ABC):
    settings: Settings  # resolved
    dataset: Any
    metric: str = field(init=False)  # that the verdict rests on
    everything: np.ndarray = field(init=False)  # the saved model's training set

    @abstractmethod
    def fit(self, training_sets: list[np.ndarray], context: RunContext, seeds: Sequence[int]) -> list[Fit]:
        """A model of each training set with the first seed, then of each with the second, and so on."""

    @abstractmethod
    def source_model(self, fit: Fit) -> Any:
        """The model that is fine-tuned, as it was, if there is one that answers the same question."""

    @abstractmethod
    def baselines(self, training_set: np.ndarray, quick: bool) -> dict:
        """Fitted, by name."""

    def baseline_key(self) -> tuple | None:
        """All that the baselines depend on besides their training sets, if runs should share them."""
        return None

    @abstractmethod
    def assess(self, models: list[dict], final: Fit) -> Any:
        """Score each split with its own models."""

    @abstractmethod
    def predictor(self, final: Fit, baselines: dict, assessment: Any) -> Any:
        """The model that is saved."""
