"""The rule that turns a model's probabilities into one class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from zoo.data.schema import Schema
from zoo.settings import Evaluation

ROUNDING = 1e-12  # so that a probability that equals the threshold reaches it, however it was summed


class Costs(NamedTuple):
    """What the two mistakes of a two-class problem cost, in any one unit."""

    miss: float
    false_alarm: float

    @classmethod
    def given(cls, evaluation: Evaluation) -> Self | None:
        """Return the costs that the settings give, if they give either."""
        miss, false_alarm = evaluation.miss_cost, evaluation.false_alarm_cost
        return cls(miss or 1.0, false_alarm or 1.0) if miss or false_alarm else None

    @property
    def threshold(self) -> float:
        """The probability of the positive class at which an alarm costs as much as none."""
        return self.false_alarm / (self.false_alarm + self.miss)

    def of(self, is_alarm: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
        """Return the cost of each row's prediction."""
        return self.miss * (is_positive & ~is_alarm) + self.false_alarm * (is_alarm & ~is_positive)


@dataclass(frozen=True)
class Decision:
    """Picks a class from probabilities; by default, the likeliest. Its fields are part of the saved format.

    Example:
        >>> Decision(threshold=0.1, positive=1).decide(np.array([[0.8, 0.2], [0.95, 0.05]]))
        array([1, 0])
    """

    threshold: float | None = None  # of two classes, the positive one is predicted from this probability on
    positive: int = 1
    weights: Sequence[float] | None = None  # of more, the one whose weighted probability is largest
    reason: str = ""  # where the threshold or the weights come from, as the end of a sentence

    @classmethod
    def weighted(cls, weights: Sequence[float], positive: int, reason: str) -> Self:
        """Return the rule that loses least, if missing each class costs its weight."""
        if len(weights) == 2:
            return cls(weights[1 - positive] / sum(weights), positive, reason=reason)
        return cls(weights=weights, reason=reason)

    @property
    def is_likeliest(self) -> bool:
        return self.threshold is None and self.weights is None

    def __call__(self, probabilities: Tensor) -> Tensor:
        """Map probabilities (rows, classes) to class indices (rows,), in steps that can be exported."""
        if self.threshold is not None:
            is_positive = probabilities[:, self.positive] >= probabilities.new_tensor(
                self.threshold * (1 - ROUNDING)
            )
            return (is_positive if self.positive else ~is_positive).long()
        if self.weights is not None:
            probabilities = (probabilities * probabilities.new_tensor(self.weights)).round(decimals=12)
        return probabilities.argmax(1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Do the same for an array."""
        return self(torch.tensor(probabilities)).numpy()

    def sentence(self, schema: Schema) -> str:
        """Say what the rule is and where it comes from. For the likeliest class, say nothing."""
        if self.threshold is not None:
            nearest_end = max(min(self.threshold, 1 - self.threshold), ROUNDING)
            decimals = 2 - math.floor(math.log10(nearest_end))
            label, threshold = schema.labels[self.positive], f"{round(self.threshold, decimals):.15g}"
            return f"The saved model predicts {label!r} from a probability of {threshold}, {self.reason}."
        if self.weights is not None:
            return f"The saved model predicts the class with the largest weighted probability, {self.reason}."
        return ""


LIKELIEST = Decision()
