"""Scoring a model that predicts a target for each example."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.errors import ZooError
from zoo.evaluation.assessment import ExampleAssessment, held_out_of
from zoo.evaluation.catches import catches
from zoo.evaluation.confusion import confusion_statistics, confusion_table
from zoo.evaluation.coverage import Coverage
from zoo.evaluation.decision import LIKELIEST, Costs, Decision
from zoo.evaluation.importance import PredictsRows, permutation_importance
from zoo.evaluation.level_scores import LevelScores


@dataclass
class SupervisedAssessment(ExampleAssessment):
    models: Sequence[Mapping[str, PredictsRows]]  # for each split: "model" and the baselines
    decision: Decision = LIKELIEST  # of the saved model; each split's model has its own
    level_scores: list[LevelScores] = field(default_factory=list, kw_only=True)
    nominal_coverage: float | None = None  # of the saved model's prediction intervals, if it has any

    @property
    def coverage(self) -> Coverage | None:
        """How well the prediction intervals held, if the model of every split has them."""
        if not (self.nominal_coverage and self.held_out.ends):
            return None
        return Coverage(self.held_out, self.nominal_coverage)

    @property
    def remarks(self) -> list[str]:
        held_out = self.held_out
        plainest = "auc" if held_out.rare_classes else "accuracy" if held_out.schema.labels else "r2"
        remarks = [*super().remarks, *(scores.sentence(plainest) for scores in self.level_scores)]
        if self.coverage:
            remarks.append(self.coverage.sentence())
        elif self.nominal_coverage:
            remarks.append("The coverage of the prediction intervals was not measured; try eval.folds=10.")
        if not self.confusion:
            return remarks
        table, is_weighted = np.array(self.confusion["table"]), held_out.weights is not None
        caught = catches(table, held_out.schema, held_out.rare_classes, is_weighted)
        return [*remarks, *caught, *filter(None, [self.decision.sentence(held_out.schema)])]

    def slow_steps(self) -> Iterator[str]:
        yield from super().slow_steps()
        yield "Importance of the inputs"
        _ = self.importance

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each input column's permutation importance, largest first. Images have no columns."""
        if not self.held_out.schema.inputs:
            return {}
        pairs = zip(self.models, self.protocol.splits, strict=True)
        unseen = [(fitted["model"], split.test) for fitted, split in pairs]
        return permutation_importance(self.held_out.schema, self.rows, unseen)

    @cached_property
    def confusion(self) -> dict[str, Any] | None:
        """The statistics of the confusion table, if the target has classes."""
        schema = self.held_out.schema
        if not schema.labels:
            return None
        repeats = len(self.held_out.index) / self.held_out.n_rows
        table = confusion_table(self.held_out) / repeats
        return confusion_statistics(table, schema.labels, schema.positive, self.scores.design_effect)

    def details(self) -> dict[str, Any]:
        classes: dict[str, Any] = {
            "confusion": self.confusion,
            "false_positive_rate": self.held_out.false_positive_rate,
        }
        if len(self.held_out.schema.labels) == 2:
            classes["threshold"] = self.decision.threshold or 0.5
            classes["fold_thresholds"] = [fitted["model"].decision.threshold or 0.5 for fitted in self.models]
        levels = {"levels": list(map(asdict, self.level_scores))} if self.level_scores else {}
        intervals = {"intervals": self.coverage.summary()} if self.coverage else {}
        return {"importance": self.importance, **levels, **intervals} | (classes if self.confusion else {})


def assess(
    dataset: ExampleDataset,
    models: Sequence[Mapping[str, PredictsRows]],
    metric: str,
    false_positive_rate: float,
    costs: Costs | None = None,
    decision: Decision = LIKELIEST,
    coverage: float | None = None,
) -> SupervisedAssessment:
    """Score each split's test rows with that split's models: "model" and the baselines, by name.

    `decision` is the rule of the model that is saved, which the assessment reports, and `coverage` the
    share of values that its prediction intervals should hold, if it has any.
    """
    rows, splits = dataset.rows, dataset.protocol.splits
    predicted, decided, ends = {}, {}, {}
    for name in models[0]:
        pairs = zip(splits, models, strict=True)
        answers = [fitted[name].predict_with_intervals(rows[split.test]) for split, fitted in pairs]
        parts, ends[name] = zip(*answers, strict=True)
        predicted[name] = np.concatenate(parts)
        if dataset.schema.labels:
            decided[name] = np.concatenate(
                [fitted[name].decision.decide(part) for fitted, part in zip(models, parts, strict=True)]
            )
    held_out = replace(
        held_out_of(dataset, predicted), false_positive_rate=false_positive_rate, decided=decided, costs=costs
    )
    if coverage and all(ends["model"]):  # some split's model may have no intervals
        low, high = np.concatenate(ends["model"], 1)
        held_out.ends = low, high
    if not np.isfinite(predicted["model"]).all():
        row = held_out.index["row"][~np.isfinite(predicted["model"]).all(1)].iloc[0]
        raise ZooError(
            f"The prediction for data row {row} (from 0) is not finite. Look there for an extreme value."
        )
    return SupervisedAssessment(dataset.protocol, held_out, metric, rows, models, decision, coverage)
