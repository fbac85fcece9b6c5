"""Giving each classifier its decision rule, from its own training rows. Models and baselines get the same."""

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.data.splits import Split, inner_folds
from zoo.errors import ZooError
from zoo.evaluation.assessment import metric_name
from zoo.evaluation.decision import LIKELIEST, Costs, Decision
from zoo.evaluation.thresholds import BY_COUNTS, best_threshold, cheapest_threshold, ranks_above_chance
from zoo.settings import Settings
from zoo.training.labels import class_weights, labelled_rows
from zoo.training.left_out import LeftOut

INNER_FOLDS = 3
ENOUGH_EXAMPLES = 100  # of each class, beyond which a further inner fold is not worth its time


class DecisionPolicy:
    """How a run's classifiers turn probabilities into a class, as its settings and its rare classes ask.

    Attributes:
        goal: The metric, or "cost", that thresholds are chosen for. None if no rows are needed to decide.
        costs: Of the two mistakes, if the user gave them.
    """

    def __init__(self, settings: Settings, dataset: ExampleDataset) -> None:
        self.settings, self.schema, self.rows = settings, dataset.schema, dataset.rows
        evaluation, stage = settings.eval, settings.last_stage
        self.costs = Costs.given(evaluation)
        self.class_weight = stage.class_weight
        if stage.balanced_sample and stage.class_weight is None:
            self.class_weight = "balanced"
        if stage.class_weight is not None:  # so that a mistake is refused before training
            class_weights(stage.class_weight, self.schema, dataset.classes if self.schema.labels else None)
        self.goal: str | None = None
        self.rare_class: int | None = None  # set if nobody asked for a threshold, but this class needs one

        if evaluation.threshold != "auto" or self.costs:
            if len(self.schema.labels) != 2:
                raise ZooError(
                    "eval.threshold and the costs are for a target with two classes. With more, a stage's "
                    "class_weight moves the decision."
                )
            if stage.class_weight is not None:
                key = "eval.threshold" if evaluation.threshold != "auto" else "a cost"
                raise ZooError(f"class_weight and {key} each say when to predict a class. Give one of them.")
            self.class_weight = None
            if isinstance(evaluation.threshold, str):
                self.goal = "cost" if evaluation.threshold == "auto" else evaluation.threshold
        elif len(self.schema.labels) == 2 and dataset.rare_classes and self.class_weight is None:
            if evaluation.metric not in BY_COUNTS:
                self.goal, self.rare_class = "f1", dataset.rare_classes[0]
            elif evaluation.metric != "accuracy":  # which the likeliest class serves already
                self.goal = evaluation.metric

    def key(self) -> str:
        """Return all that the decisions depend on besides the data."""
        return repr((self.goal, self.rare_class, self.costs, self.class_weight, self.settings.eval.threshold))

    def inner_folds(self, training_set: np.ndarray) -> list[Split]:
        """Split a training set for refits: into as few folds as show enough examples of each class."""
        if not self.goal:
            return []
        rows = labelled_rows(self.settings, self.schema, self.rows, training_set)
        classes, splits, seen = self._classes(rows), [], np.zeros(2)
        for split in inner_folds(self.rows.grouping[rows], classes, INNER_FOLDS):
            if seen.min() < ENOUGH_EXAMPLES and len(set(classes[split.train])) == 2:
                splits.append(Split(rows[split.train], rows[split.test]))
                seen += np.bincount(classes[split.test], minlength=2)
        return splits

    def decision(self, training_set: np.ndarray, left_out: LeftOut | None) -> Decision:
        """Return the rule for a model of this training set. A threshold is chosen on the `left_out` rows."""
        threshold, positive = self.settings.eval.threshold, self.schema.positive
        if self.goal:
            return self._chosen(self.goal, left_out)
        if self.class_weight is not None:
            rows = labelled_rows(self.settings, self.schema, self.rows, training_set)
            weights = class_weights(
                self.class_weight, self.schema, self._classes(rows), self.rows.weights_at(rows)
            )
            assert weights is not None
            return Decision.weighted(weights.tolist(), positive, "as the class weights imply")
        return LIKELIEST if threshold in ("auto", 0.5) else Decision(threshold, positive, reason="as given")

    def _chosen(self, goal: str, left_out: LeftOut | None) -> Decision:
        positive = self.schema.positive
        sought = positive if self.rare_class is None else self.rare_class
        is_sought = self._classes(left_out.rows if left_out else np.arange(0)) == sought
        if not left_out or is_sought.all() or not is_sought.any():
            by_costs = self.costs if goal == "cost" else None
            return Decision(by_costs.threshold, positive, reason="by the costs") if by_costs else LIKELIEST
        probabilities, weights = left_out.predictions[:, sought], self.rows.weights_at(left_out.rows)
        if goal == "cost":
            assert self.costs
            threshold = cheapest_threshold(probabilities, is_sought, self.costs, weights)
            purpose = "the lowest cost"
        elif self.rare_class is None or ranks_above_chance(probabilities, is_sought, weights):
            threshold = best_threshold(probabilities, is_sought, goal, weights)
            purpose = f"the best {metric_name(goal)}"
        else:  # with nothing learnt, the best F1 comes from an alarm on nearly every row
            return LIKELIEST
        if sought != positive:
            threshold, purpose = 1 - threshold, f"{purpose} of {self.schema.labels[sought]!r}"
        return Decision(
            threshold, positive, reason=f"chosen on training {self.schema.example}s for {purpose}"
        )

    def _classes(self, rows: np.ndarray) -> np.ndarray:
        return self.rows.targets[rows, 0].long().numpy()
