"""What a report is made from, and what a kind of data adds to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from zoo.data.dataset import Dataset
from zoo.evaluation.assessment import Assessment
from zoo.predictor.base import Predictor
from zoo.report import plots
from zoo.report.figures import Plot, svg
from zoo.settings import Settings
from zoo.training.curve import Curve


class Fact(NamedTuple):
    """One titled line about a run."""

    title: str
    text: str


@dataclass
class Sections:
    """One kind of data's part of the page."""

    template: str  # by its path in the package; it extends report.html
    plots: list[Plot]
    facts: list[Fact] = field(default_factory=list)  # for that template
    learning: list[Plot] = field(default_factory=list)  # they follow the learning curves


@dataclass
class TrainingRecord:
    """What a run knows and an evaluation does not."""

    settings: Settings
    dataset: Dataset
    curves: dict[str, list[Curve]]  # of the saved model's members, by stage
    n_trained: int  # the saved model's training examples or steps
    notes: list[str] = field(default_factory=list)  # what its training decided


@dataclass
class Report:
    """The findings of a run, or of the evaluation of a saved model."""

    data_name: str
    predictor: Predictor
    assessment: Assessment | None
    warnings: list[str]
    command: str  # that repeats it; empty if there is none
    training: TrainingRecord | None = None

    @property
    def verdict(self) -> str:
        if self.assessment:
            return self.assessment.verdict
        obstacle = self.training and self.training.dataset.protocol.obstacle
        return f"Trained on all the data, and not scored{f': {obstacle}' if obstacle else ''}."

    def score_plots(self) -> Iterator[Plot]:
        if self.assessment:
            caption = "95% intervals. The verdict rests on the paired differences, which are sharper."
            yield Plot("Against the baselines", caption, svg(plots.scores, self.assessment.scores))

    def confusion(self) -> Iterator[Plot]:
        """Draw the confusion matrix or, if it has too many classes to be read, its largest mistakes."""
        if not self.assessment:
            return
        held_out = self.assessment.held_out
        weighting = " A row counts by its weight, and the weights average 1." * (held_out.weights is not None)
        if len(held_out.schema.labels) <= plots.MOST_CLASSES:
            caption = f"Held-out predictions, shaded by their share of each observed class.{weighting}"
            yield Plot("Confusion matrix", caption, svg(plots.confusion, held_out))
        elif (held_out.predicted_classes() != held_out.classes).any():
            caption = f"Held-out predictions: observed class → predicted class.{weighting}"
            yield Plot("The commonest confusions", caption, svg(plots.commonest_confusions, held_out))

    def precision_recall(self) -> Iterator[Plot]:
        """Draw the precision-recall curve, if there are two classes or one is rare."""
        if self.assessment:
            held_out = self.assessment.held_out
            if len(held_out.schema.labels) == 2 or held_out.rare_classes:
                caption = "What each threshold would catch, and how many of its alarms would be right. "
                caption += "A dot marks the held-out predictions."
                yield Plot("Precision and recall", caption, svg(plots.precision_recall, held_out))
