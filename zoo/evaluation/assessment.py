"""Everything that is known about a model from held-out data."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.dataset import ExampleDataset
from zoo.data.leaks import Leak, leaking_inputs
from zoo.data.rows import Rows
from zoo.data.splits import EvaluationProtocol
from zoo.errors import counted, joined
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.scores import FEWEST_CLUSTERS, FEWEST_ROWS, Scores, score

BASELINES = {"constant": "a constant guess", "linear": "a linear model", "boosting": "gradient boosting"}
BASELINES |= {"naive": "the last value", "seasonal_naive": "the last season"}
BASELINES |= {"historical_mean": "the historical mean", "theta": "the Theta method"}
BASELINES |= {"source": "the source model", "scratch": "the same network trained from scratch"}
BASELINES |= {"labels_alone": "the same network trained on the labels alone"}
BASELINES |= {"mean": "the column means", "pca": "PCA of the same width", "independent": "independent units"}
BASELINES |= {"spoiled": "the spoiled image itself", "filter": "a linear filter"}
METRICS = {"mase": "MASE", "rmse": "RMSE", "mae": "MAE", "r2": "R²", "auc": "AUC", "f1": "F1"}
METRICS |= {"ppv": "positive predictive value", "npv": "negative predictive value"}
METRICS |= {"detection_at_fpr": "detection rate", "log_likelihood": "log-likelihood", "cost": "mean cost"}
LINKS = {"better": "than", "too close to call": "against", "worse": "than"}


def metric_name(metric: str) -> str:
    """Return a metric's name as it stands in a sentence."""
    return METRICS.get(metric, metric.replace("_", " "))


@dataclass
class Assessment(ABC):
    """The held-out predictions of a model and its baselines, with their scores and the verdict."""

    protocol: EvaluationProtocol
    held_out: HeldOut
    metric: str  # the one that the verdict rests on
    leaks: list[Leak] = field(default_factory=list, kw_only=True)
    # Of the same training on the same splits, with the leaking inputs withheld.
    without_leaks: "Assessment | None" = field(default=None, kw_only=True)

    @cached_property
    def scores(self) -> Scores:
        return score(self.held_out, self.metric)

    def slow_steps(self) -> Iterator[str]:
        """Work out now what is otherwise left until it is asked for, and yield each step's name before it."""
        yield "Scoring"
        _ = self.scores

    @property
    def verdict(self) -> str:
        """How the model compares with each baseline and, if inputs leak, how it does without them."""
        if not self.leaks:
            return self.comparison
        text = f"{self.comparison} But {'; '.join(map(str, self.leaks))}."
        if not (refit := self.without_leaks):
            return text
        scores = refit.scores.table["model"]
        accuracy = "balanced_accuracy" if self.held_out.rare_classes else "accuracy"
        shown = [name for name in dict.fromkeys([self.metric, "r2", accuracy]) if name in scores]
        values = joined([f"{metric_name(name)} is {rounded(scores[name].value)}" for name in shown], " and ")
        outcome = refit.scores.comparisons["constant"].outcome
        return (
            f"{text} Trained without {'it' if len(leaking_inputs(self.leaks)) == 1 else 'them'}, the model's "
            f"{values}: {outcome} {LINKS[outcome]} {BASELINES['constant']}."
        )

    @property
    def comparison(self) -> str:
        """One plain sentence on how the model compares with each baseline."""
        held_out, noun = self.held_out, self.held_out.schema.example
        if held_out.n_rows < FEWEST_ROWS:
            return (
                f"With fewer than {FEWEST_ROWS} {noun}s scored, it is too close to call against any baseline."
            )
        if held_out.n_clusters < FEWEST_CLUSTERS:
            unit = "different time" if held_out.is_forward or held_out.scales is not None else "group"
            return (
                f"The scored {noun}s come from only {counted(held_out.n_clusters, unit)}. That is too few "
                "to score the model against any baseline."
            )
        if held_out.effective_clusters < FEWEST_CLUSTERS:
            return (
                f"Nearly all the weight lies on a few {noun}s. That is too few to score the model against "
                "any baseline."
            )
        if held_out.is_forward and held_out.schema.labels and not np.ptp(held_out.classes):
            label = held_out.schema.labels[held_out.classes[0]]
            return f"All the later {noun}s are {label!r}, so they cannot score the model."
        clauses, comparisons = [], self.scores.comparisons
        for outcome, link in LINKS.items():
            if names := [BASELINES[name] for name in comparisons if comparisons[name].outcome == outcome]:
                clauses.append(f"{outcome} {link} {joined(names, ' and ')}")
        weighted = "" if held_out.weights is None else "weighted "
        return f"By {weighted}{metric_name(self.scores.metric)}, the model is {joined(clauses, ', and ')}."

    @property
    def remarks(self) -> list[str]:
        """Sentences that belong right below the verdict."""
        held_out = self.held_out
        if held_out.weights is None:
            return []
        return [
            f"All scores are weighted by {held_out.schema.weight!r}. The {held_out.n_rows:,} scored rows say "
            f"about as much as {held_out.effective_rows:,.0f} of equal weight."
        ]

    def summary(self) -> dict[str, Any]:
        """Return the contents of metrics.json. What is undefined is null."""
        scores = self.scores
        summary = {
            "scores": {
                name: {metric: interval._asdict() for metric, interval in row.items()}
                for name, row in scores.table.items()
            },
            "protocol": self.protocol.description,
            "rows_scored": self.held_out.n_rows,
            "metric": scores.metric,
            "comparisons": {
                name: {"difference": comparison.difference._asdict(), "outcome": comparison.outcome}
                for name, comparison in scores.comparisons.items()
            },
            "verdict": self.verdict,
        }
        if self.held_out.weights is not None:
            summary["weights"] = {
                "column": self.held_out.schema.weight,
                "effective_rows": self.held_out.effective_rows,
            }
        if self.leaks:
            summary["leaks"] = [asdict(leak) for leak in self.leaks]
        if self.without_leaks:
            refit = self.without_leaks.scores.table["model"]
            summary["without_leaks"] = {metric: interval._asdict() for metric, interval in refit.items()}
        return json.loads(json.dumps(summary | self.details()), parse_constant=lambda _: None)

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Return what metrics.json holds besides the scores."""


@dataclass
class ExampleAssessment(Assessment):
    """An assessment on separate examples."""

    rows: Rows  # that the protocol's splits index


def held_out_of(dataset: ExampleDataset, predicted: dict[str, np.ndarray]) -> HeldOut:
    """Put the predictions for the test rows, split after split, beside their rows' places and targets."""
    splits = dataset.protocol.splits
    scored = np.concatenate([split.test for split in splits])
    labels = [(split.fold, split.repeat) for split in splits for _ in split.test]
    index = pd.DataFrame(labels, columns=["fold", "repeat"])
    index.insert(0, "row", dataset.positions[scored])
    if dataset.files is not None:
        index.insert(1, "file", dataset.files.to_numpy()[scored])
    if not index["repeat"].any():
        index = index.drop(columns="repeat")
    grouping = dataset.rows.grouping[scored]
    return HeldOut(
        dataset.schema,
        index,
        dataset.rows.targets[scored].numpy(),
        predicted,
        clusters=None if grouping.method == "random" else grouping.clusters(),
        is_forward=grouping.method == "time",
        weights=dataset.rows.weights_at(scored),
    )


def rounded(value: float) -> str:
    """Write a number as it stands in a sentence."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
