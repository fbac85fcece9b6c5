"""Everything that is known about a model from held-out rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol
from zoo.errors import ZooError
from zoo.evaluation.confusion import confusion_statistics, confusion_table
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.importance import permutation_importance
from zoo.evaluation.scores import FEWEST_ROWS, Scores, score
from zoo.predictor.fitted_model import FittedModel

BASELINES = {"constant": "a constant guess", "linear": "a linear model", "boosting": "gradient boosting"}
BASELINES |= {"naive": "the last value", "seasonal_naive": "the last season"}
BASELINES |= {"source": "the source model", "scratch": "the same network trained from scratch"}
BASELINES |= {"mean": "the column means", "pca": "PCA of the same width", "independent": "independent units"}
METRICS = {"mase": "MASE", "rmse": "RMSE", "mae": "MAE", "r2": "R²", "auc": "AUC", "f1": "F1"}
METRICS |= {"ppv": "positive predictive value", "npv": "negative predictive value"}
METRICS |= {"detection_at_fpr": "detection rate", "log_likelihood": "log-likelihood"}


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric.replace("_", " "))


@dataclass
class Assessment:
    protocol: EvaluationProtocol
    held_out: HeldOut
    metric: str  # the one that the verdict rests on
    models: Sequence[Mapping[str, Any]]  # for each split: "model" and the baselines

    @cached_property
    def scores(self) -> Scores:
        return score(self.held_out, self.metric)

    @property
    def verdict(self) -> str:
        """One plain sentence."""
        if self.held_out.index["row"].nunique() < FEWEST_ROWS:
            noun = self.held_out.schema.example
            return (
                f"With fewer than {FEWEST_ROWS} {noun}s scored, it is too close to call against any baseline."
            )
        clauses = []
        for outcome, link in (("better", "than"), ("too close to call", "against"), ("worse", "than")):
            names = [BASELINES[who] for who, c in self.scores.comparisons.items() if c.outcome == outcome]
            if names:
                clauses.append(f"{outcome} {link} {_joined(names, ' and ')}")
        return f"By {metric_name(self.scores.metric)}, the model is {_joined(clauses, ', and ')}."

    def summary(self) -> dict[str, Any]:
        """The contents of metrics.json. What is undefined is null."""
        scores = self.scores
        summary = {
            "scores": {
                who: {name: x._asdict() for name, x in row.items()} for who, row in scores.table.items()
            },
            "protocol": self.protocol.description,
            "rows_scored": self.held_out.index["row"].nunique(),
            "metric": scores.metric,
            "comparisons": {
                who: {"difference": c.difference._asdict(), "outcome": c.outcome}
                for who, c in scores.comparisons.items()
            },
            "verdict": self.verdict,
        }
        return json.loads(json.dumps(summary | self.details()), parse_constant=lambda _: None)

    def details(self) -> dict[str, Any]:
        """What metrics.json holds besides the scores."""
        raise NotImplementedError


@dataclass
class SupervisedAssessment(Assessment):
    rows: Rows

    @cached_property
    def importance(self) -> dict[str, float]:
        if self.held_out.schema.image:
            return {}
        parts = [(own["model"], s.test) for own, s in zip(self.models, self.protocol.splits, strict=True)]
        return permutation_importance(self.held_out.schema, self.rows, parts)

    @cached_property
    def confusion(self) -> dict[str, Any] | None:
        schema = self.held_out.schema
        if not schema.labels:
            return None
        repeats = len(self.held_out.index) / self.held_out.index["row"].nunique()
        return confusion_statistics(confusion_table(self.held_out) / repeats, schema.labels, schema.positive)

    def details(self) -> dict[str, Any]:
        classes = {"confusion": self.confusion, "false_positive_rate": self.held_out.false_positive_rate}
        return {"importance": self.importance} | (classes if self.confusion else {})


def assess(
    schema: Schema,
    rows: Rows,
    positions: np.ndarray,
    protocol: EvaluationProtocol,
    models: Sequence[Mapping[str, FittedModel]],
    metric: str,
    false_positive_rate: float,
    files: pd.Series | None = None,
) -> SupervisedAssessment:
    """Score each split's test rows with that split's models: "model" and the baselines, by name."""
    pairs = list(zip(protocol.splits, models, strict=True))
    scored = np.concatenate([split.test for split in protocol.splits])
    index = scored_index(protocol, positions, files)
    predicted = {
        who: np.concatenate([own[who].predict(rows[s.test]) for s, own in pairs]) for who in models[0]
    }
    if not np.isfinite(predicted["model"]).all():
        row = index["row"][~np.isfinite(predicted["model"]).all(1)].iloc[0]
        raise ZooError(
            f"The prediction for data row {row} (from 0) is not finite. Look there for an extreme value."
        )
    held_out = HeldOut(schema, index, rows.targets[scored].numpy(), predicted, false_positive_rate)
    return SupervisedAssessment(protocol, held_out, metric, models, rows)


def scored_index(
    protocol: EvaluationProtocol, positions: np.ndarray, files: pd.Series | None
) -> pd.DataFrame:
    """What each held-out prediction is of, split by split."""
    scored = np.concatenate([split.test for split in protocol.splits])
    labels = [(split.fold, split.repeat) for split in protocol.splits for _ in split.test]
    index = pd.DataFrame(labels, columns=["fold", "repeat"])
    index.insert(0, "row", positions[scored])
    if files is not None:
        index.insert(1, "file", files.to_numpy()[scored])
    return index if index["repeat"].any() else index.drop(columns="repeat")


def _joined(parts: list[str], last: str) -> str:
    return last.join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]
