"""The model's scores on rows whose level of a column it has trained on, and on rows whose level is new."""

from dataclasses import dataclass
from typing import Literal

from zoo.evaluation.assessment import metric_name


@dataclass
class LevelScores:
    """Both scores of one column that may be a category or a subject."""

    column: str
    taken_as: Literal["category", "subject"]
    known: dict[str, float]  # by metric
    new: dict[str, float]
    known_share: float  # of the scored rows
    is_estimate: bool  # whether the score that the split does not give was worked out from the same rows

    def sentence(self, metric: str) -> str:
        """Say what was assumed, and give both scores by that metric."""
        known, new = (f"{scores[metric]:.3f}" for scores in (self.known, self.new))
        if self.taken_as == "subject":
            return (
                f"{self.column!r} is taken as a subject, so the scores are for new ones. On further rows of "
                f"known ones, {metric_name(metric)} would be about {known} instead of {new}: if that is the "
                f"task, set data.categorical={self.column}."
            )
        return (
            f"{self.column!r} is taken as a category. The model's {metric_name(metric)} is {known} on the "
            f"{self.known_share:.0%} of scored rows whose level it had trained on, and "
            f"{'about ' * self.is_estimate}{new} on new levels. If it will only meet new ones, set "
            f"data.id={self.column}."
        )
