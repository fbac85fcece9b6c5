"""Scoring a model that predicts a target for each example."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from zoo.data.dataset import ExampleDataset
from zoo.errors import ZooError
from zoo.evaluation.assessment import ExampleAssessment, held_out_of
from zoo.evaluation.confusion import confusion_statistics, confusion_table
from zoo.evaluation.importance import PredictsRows, permutation_importance


@dataclass
class SupervisedAssessment(ExampleAssessment):
    models: Sequence[Mapping[str, PredictsRows]]  # for each split: "model" and the baselines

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
        classes = {"confusion": self.confusion, "false_positive_rate": self.held_out.false_positive_rate}
        return {"importance": self.importance} | (classes if self.confusion else {})


def assess(
    dataset: ExampleDataset,
    models: Sequence[Mapping[str, PredictsRows]],
    metric: str,
    false_positive_rate: float,
) -> SupervisedAssessment:
    """Score each split's test rows with that split's models: "model" and the baselines, by name."""
    rows, splits = dataset.rows, dataset.protocol.splits
    predicted = {
        name: np.concatenate(
            [fitted[name].predict(rows[split.test]) for split, fitted in zip(splits, models, strict=True)]
        )
        for name in models[0]
    }
    held_out = replace(held_out_of(dataset, predicted), false_positive_rate=false_positive_rate)
    if not np.isfinite(predicted["model"]).all():
        row = held_out.index["row"][~np.isfinite(predicted["model"]).all(1)].iloc[0]
        raise ZooError(
            f"The prediction for data row {row} (from 0) is not finite. Look there for an extreme value."
        )
    return SupervisedAssessment(dataset.protocol, held_out, metric, rows, models)
