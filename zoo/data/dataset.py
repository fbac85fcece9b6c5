"""Training data that is ready for the pipeline: typed, checked and split."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from torch import Tensor

from zoo._utils.threads import VALUES_OF_A_RUN, threads
from zoo.data.classes import rare_class_indices
from zoo.data.leaks import Leak
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol
from zoo.settings import Settings

FEWEST_ROWS = 4


@dataclass(kw_only=True)
class Dataset(ABC):
    """What the training data of every kind has."""

    name: str
    schema: Schema
    protocol: EvaluationProtocol
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by column
    notes: list[str] = field(default_factory=list)  # what was decided
    warnings: list[str] = field(default_factory=list)  # what casts doubt on the scores
    leaks: list[Leak] = field(default_factory=list)

    @property
    def n_values(self) -> float:
        """About how many values there are. Data that is drawn afresh has no end."""
        return math.inf

    def threads(self) -> AbstractContextManager[None]:
        """Run a block on no more threads than this much data keeps busy."""
        return threads(self.n_values / VALUES_OF_A_RUN)

    def name_leaks(self, leaks: list[Leak]) -> None:
        """Keep the leaks for the verdict, and put a warning for each before the others."""
        self.leaks = leaks
        self.warnings[:0] = [leak.warning for leak in leaks]

    def split_record(self) -> dict[str, object]:
        """Say how the data is split and why, for metrics.json."""
        return {"method": "time", "reason": "A series is forecast from its past."}

    @abstractmethod
    def arrays(self) -> Iterator[np.ndarray | Tensor]:
        """Yield all the values that training reads, so that a resumed run can tell if they have changed."""


@dataclass(kw_only=True)
class ExampleDataset(Dataset):
    """Separate examples: the rows of a table, sequences or images."""

    rows: Rows  # the usable training examples, then the test file's, then any that have no label
    n_train: int
    positions: np.ndarray  # each example's 0-based place among the data rows of its file
    n_unlabelled: int = 0  # the last of the rows
    files: pd.Series | None = None  # of images, one for each row
    split_reason: str = ""  # which examples were kept together, and why
    map_labels: np.ndarray | None = None  # of the first rows; they only colour the report's map of the codes

    def split_record(self) -> dict[str, object]:
        grouping = self.rows.grouping[: self.n_train]
        columns = {"id": self.schema.subject, "time": self.schema.time}
        return {
            "method": grouping.method,
            "groups": grouping.n_groups,
            **columns,
            "reason": self.split_reason,
        }

    @property
    def n_values(self) -> float:
        return math.prod(self.rows.numbers.shape) + self.rows.categories.numel()

    @property
    def classes(self) -> np.ndarray:
        """The class index of each training example. The target must have classes."""
        return self.rows.targets[: self.n_train, 0].long().numpy()

    @property
    def rare_classes(self) -> list[int]:
        """The indices of the classes that are rare among the training examples, the rarest first."""
        if not self.schema.labels:
            return []
        weights = self.rows.weights_at(slice(self.n_train))
        return rare_class_indices(self.classes, len(self.schema.labels), weights)

    @property
    def final_rows(self) -> np.ndarray:
        """The rows that the saved model trains on."""
        return np.arange(self.n_train)

    def arrays(self) -> Iterator[np.ndarray | Tensor]:
        yield from self.rows.pixel_batches() if self.schema.image else self.rows.numbers.split(4096)
        for part in (self.rows.categories, self.rows.targets):
            yield from part.split(4096)
        if self.rows.weights is not None:
            yield self.rows.weights


def use_of_unlabelled(settings: Settings) -> str:
    """Say what becomes of the examples that have no label, for a note."""
    return "trained on, but not scored" if settings.is_semi_supervised else "used in pretraining only"
