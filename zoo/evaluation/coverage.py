"""How well prediction intervals hold the held-out values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.errors import joined
from zoo.evaluation.assessment import rounded
from zoo.evaluation.held_out import HeldOut


@dataclass
class Coverage:
    """The measured coverage and mean width of a model's prediction intervals. Rows count by their weights.

    Args:
        held_out: Its `ends` are those of the intervals.
        nominal: The share of values that they were made to hold.
    """

    held_out: HeldOut
    nominal: float

    @property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `high`, each (predictions, targets)."""
        assert self.held_out.ends
        return self.held_out.ends

    @property
    def is_inside(self) -> np.ndarray:
        """Whether each observed value lies within its interval, (predictions, targets)."""
        low, high = self.ends
        return (low <= self.held_out.observed) & (self.held_out.observed <= high)

    @property
    def widths(self) -> np.ndarray:
        """The width of each interval, (predictions, targets)."""
        low, high = self.ends
        return high - low

    @property
    def measured(self) -> np.ndarray:
        """The share of each target's values that lie within their intervals, (targets,)."""
        return np.average(self.is_inside, 0, self.held_out.weights)

    @property
    def mean_widths(self) -> np.ndarray:
        """The mean width of each target's intervals, in its own units, (targets,)."""
        return np.average(self.widths, 0, self.held_out.weights)

    def sentence(self) -> str:
        targets = self.held_out.schema.targets
        names = [f"{target.name}'s" for target in targets] if len(targets) > 1 else ["the"]
        what = "values" if self.held_out.weights is None else "values by weight"
        clauses = [
            f"{share:.1%} of {name} scored {what}, at a mean width of {rounded(width)}"
            for name, share, width in zip(names, self.measured, self.mean_widths, strict=True)
        ]
        return f"The {100 * self.nominal:g}% prediction intervals held {joined(clauses, ', and ')}."

    def summary(self) -> dict[str, Any]:
        """Return the entry `intervals` of metrics.json. Several targets each get their own figures too."""
        names = self.held_out.schema.output_names
        return {
            "nominal_coverage": self.nominal,
            "measured_coverage": float(self.measured.mean()),
            **dict(zip(names("measured_coverage"), self.measured.tolist(), strict=True)),
            **dict(zip(names("mean_width"), self.mean_widths.tolist(), strict=True)),
        }
