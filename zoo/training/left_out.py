"""Predictions for training rows by networks that did not train on them.

They stand in for a model's predictions on new rows, so thresholds and prediction intervals are set on them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from zoo.data.rows import Rows
from zoo.predictor.fitted_model import SupervisedModel


@dataclass(frozen=True)
class LeftOut:
    """Some of a model's training rows, each with a prediction that its own target had no part in.

    Args:
        rows: Their positions in the data set, each once and in ascending order, (rows,).
        predictions: Numbers in the user's units (rows, n_targets), or probabilities (rows, n_classes).
    """

    rows: np.ndarray
    predictions: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray) -> Self:
        return type(self)(self.rows[index], self.predictions[index])

    @classmethod
    def joined(cls, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self | None:
        """Join pairs of rows and their predictions, or return None if they hold no prediction.

        A row that is in several parts gets the mean, and one whose prediction is NaN is dropped.
        """
        if not (parts := list(parts)):
            return None
        rows, predictions = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        is_known = ~np.isnan(predictions).any(1)
        rows, which, counts = np.unique(rows[is_known], return_inverse=True, return_counts=True)
        sums = np.column_stack([np.bincount(which, column) for column in predictions[is_known].T])
        return cls(rows, sums / counts[:, None]) if len(rows) else None

    @classmethod
    def predicted_by(cls, models: Iterable[tuple[SupervisedModel, np.ndarray]], data: Rows) -> Self | None:
        """Have each model predict the rows that it comes with, which it must not have been fitted on."""
        return cls.joined(
            (rows, model.predict(data[rows], cross_fitted=True)) for model, rows in models if len(rows)
        )
