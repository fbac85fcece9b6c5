"""Permutation importance (Breiman, 2001), on held-out rows."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema
from zoo.evaluation.decision import Decision
from zoo.evaluation.metrics import SMALLEST_PROBABILITY

ROWS_AT_ONCE = 4096


class PredictsRows(Protocol):
    """What scoring needs of a fitted model."""

    decision: Decision

    @property
    def affordable_rows(self) -> int:
        """How many rows it can predict in about a second."""

    def predict(self, rows: Rows) -> np.ndarray:
        """Return numbers (rows, targets), or probabilities (rows, classes)."""

    def predict_with_intervals(self, rows: Rows) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray] | None]:
        """Return what `predict` does, and `low` and `high` around it if the model has intervals."""


def permutation_importance(
    schema: Schema, rows: Rows, unseen: Sequence[tuple[PredictsRows, np.ndarray]]
) -> dict[str, float]:
    """Measure how much worse the predictions get when an input takes its values from other rows.

    `unseen` pairs each model with the rows that it was not trained on. The measure is the rise in log loss,
    or in RMSE; with several targets, in units of each one's standard deviation. The largest comes first.
    """
    rng = np.random.default_rng(0)
    n_scored = sum(len(scored) for _, scored in unseen)
    share = min(5, max(unseen[0][0].affordable_rows / len(schema.inputs), 200) / n_scored)
    unit = rows.targets.std(0).clamp(min=1e-300).numpy() if len(schema.targets) > 1 else 1.0
    masks = [_masks(schema, rows, column) for column in [None, *schema.inputs]]

    weights = rows.weights_at()
    chances = None if weights is None else weights / weights.sum()
    losses, sampled = [], []  # for each model: (1 + inputs, rows), and the positions of those rows
    for model, scored in unseen:
        sampled.append(np.resize(rng.permutation(scored), max(1, round(share * len(scored)))))
        sample = rows[sampled[-1]]
        donors = rows[rng.choice(len(rows), len(sample), p=chances)]
        if schema.order:
            donors = _stretched(donors, like=sample)
        outputs, observed = _with_swaps(model, sample, donors, masks), sample.targets.numpy()
        if schema.labels:
            right = outputs[:, np.arange(len(sample)), observed[:, 0].astype(int)]
            losses.append(-np.log(right.clip(SMALLEST_PROBABILITY)))
        else:
            losses.append((((outputs - observed) / unit) ** 2).mean(-1))

    loss = np.average(np.concatenate(losses, axis=1), 1, rows.weights_at(np.concatenate(sampled)))
    loss = loss if schema.labels else np.sqrt(loss)
    rises = {column.name: float(rise) for column, rise in zip(schema.inputs, loss[1:] - loss[0], strict=True)}
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def _masks(schema: Schema, rows: Rows, column: Column | None) -> tuple[torch.Tensor, torch.Tensor]:
    """Mark the places of a column among the `numbers` and among the `categories` of the rows."""
    in_categories = torch.zeros(rows.categories.shape[-1], dtype=torch.bool)
    if column:
        in_categories[schema.places(column)] = True
    return torch.tensor([other is column for other in schema.numeric], dtype=torch.bool), in_categories


def _with_swaps(
    model: PredictsRows, sample: Rows, donors: Rows, masks: list[tuple[torch.Tensor, torch.Tensor]]
) -> np.ndarray:
    """Predict the sample once for each mask, with the donors' values under it: (masks, rows, outputs)."""
    predicted = []
    # Many columns a call, or leave-one-out would make one call for each row and column.
    at_once = max(1, ROWS_AT_ONCE // len(sample))
    for start in range(0, len(masks), at_once):
        batch = masks[start : start + at_once]
        numbers = torch.cat([donors.numbers.where(mask, sample.numbers) for mask, _ in batch])
        categories = torch.cat([donors.categories.where(mask, sample.categories) for _, mask in batch])
        predicted.append(model.predict(Rows(numbers, categories, torch.empty(len(categories), 0))))
    return np.concatenate(predicted).reshape(len(masks), len(sample), -1)


def _stretched(sequences: Rows, like: Rows) -> Rows:
    """Stretch each sequence to the length of its partner, so that no padding is taken for values."""
    lengths, wanted = (rows.categories[..., -1].sum(1, keepdim=True) for rows in (sequences, like))
    steps = torch.minimum(torch.arange(like.categories.shape[1]) * lengths // wanted, lengths - 1)
    index = torch.arange(len(sequences))[:, None], steps
    return Rows(sequences.numbers[index], sequences.categories[index], sequences.targets)
