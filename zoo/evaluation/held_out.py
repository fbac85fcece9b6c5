"""Predictions for rows that the predicting model never saw."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from zoo.data.classes import rare_class_indices
from zoo.data.rows import effective_count
from zoo.data.schema import Schema
from zoo.evaluation.decision import Costs


@dataclass
class HeldOut:
    """The held-out predictions of the model and the baselines from all folds, with the true values."""

    schema: Schema
    index: pd.DataFrame  # for each prediction: `row` and `fold`, and `repeat` if the folds were repeated
    observed: np.ndarray  # (predictions, targets): numbers, or class indices
    predicted: dict[str, np.ndarray]  # by "model" or a baseline's name: (predictions, targets or classes)
    false_positive_rate: float = 0.05  # at which the detection rate is given
    # By the same names, the class index that each one's decision rule picked. Absent: the likeliest class.
    decided: dict[str, np.ndarray] = field(default_factory=dict)
    costs: Costs | None = None  # of the two mistakes
    ends: tuple[np.ndarray, np.ndarray] | None = None  # of the model's intervals, shaped as `observed`
    measures: list[str] | None = None  # with no targets: what the columns of `predicted` hold
    # For each prediction, its cluster. A cluster's errors go together, so the bootstrap draws it whole.
    clusters: np.ndarray | None = None  # by default, each row is its own
    is_forward: bool = False  # whether each fold is a later stretch of time
    weights: np.ndarray | None = None  # (predictions,), with a mean of 1; None if all count alike
    # For forecasts, whose clusters are the times that were forecast:
    scales: np.ndarray | None = None  # (predictions, targets): the unit of MASE
    block: int = 1  # a run of this many clusters is drawn together
    crossed: np.ndarray | None = None  # each prediction's series, if those are resampled as well

    @cached_property
    def cluster_numbers(self) -> np.ndarray:
        """Each prediction's cluster, numbered from 0 in the clusters' own order."""
        return np.unique(self.index["row"] if self.clusters is None else self.clusters, return_inverse=True)[
            1
        ]

    @property
    def n_clusters(self) -> int:
        return int(self.cluster_numbers.max()) + 1

    @property
    def weights_or_ones(self) -> np.ndarray:
        """How much each prediction counts, (predictions,)."""
        return np.ones(len(self.observed)) if self.weights is None else self.weights

    @cached_property
    def effective_clusters(self) -> float:
        """The number of clusters, less the share that their rows' unequal weights cost in precision."""
        if self.weights is None:
            return self.n_clusters
        sizes, totals = np.bincount(self.cluster_numbers), np.bincount(self.cluster_numbers, self.weights)
        return self.n_clusters * min(1.0, effective_count(totals) / effective_count(sizes))

    @property
    def effective_rows(self) -> float:
        """How many rows of equal weight would give scores as precise as those of the scored rows."""
        return self.n_rows * effective_count(self.weights_or_ones) / len(self.observed)

    @property
    def n_rows(self) -> int:
        """The rows that were scored. One that was predicted several times counts once."""
        return self.index["row"].nunique()

    @property
    def classes(self) -> np.ndarray:
        """The observed class index of each prediction, (predictions,)."""
        return self.observed[:, 0].astype(int)

    @property
    def rare_classes(self) -> list[int]:
        """The indices of the classes that are rare among the scored rows, the rarest first."""
        labels = self.schema.labels
        return (
            rare_class_indices(self.classes, len(labels), self.weights)
            if labels and not self.measures
            else []
        )

    def predicted_classes(self, name: str = "model") -> np.ndarray:
        """Return the class index that the model or a baseline predicted, (predictions,)."""
        return self.decided[name] if name in self.decided else self.predicted[name].argmax(1)

    def frame(self) -> pd.DataFrame:
        """Return the model's predictions beside the observed values, in the order of the file's rows."""
        schema = self.schema
        predicted = self.predicted["model"]
        if self.measures:
            parts = [pd.DataFrame(predicted, columns=self.measures)]
        else:
            observed = np.array(schema.labels)[self.classes] if schema.labels else self.observed
            parts = [
                pd.DataFrame(observed, columns=schema.output_names("observed")),
                schema.prediction_frame(predicted, self.decided.get("model"), self.ends),
            ]
        frame = pd.concat([self.index, *parts], axis=1)
        if self.weights is not None:
            frame["weight"] = self.weights
        if self.scales is not None:
            return frame  # forecasts stay in the order in which they were made
        return frame.sort_values(["repeat", "row"] if "repeat" in frame else "row", ignore_index=True)
