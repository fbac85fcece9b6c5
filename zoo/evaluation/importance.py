"""Permutation importance (Breiman, 2001), on held-out rows."""

from collections.abc import Sequence

import numpy as np
import torch

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.evaluation.metrics import SMALLEST_PROBABILITY
from zoo.predictor.fitted_model import FittedModel


def permutation_importance(
    schema: Schema, rows: Rows, parts: Sequence[tuple[FittedModel, np.ndarray]]
) -> dict[str, float]:
    """How much worse the predictions get when an input takes its values from other rows, largest first.

    `parts` pairs each model with the rows that it did not see. The measure is the rise in log loss, or in
    RMSE; with several targets, in units of each one's standard deviation.
    """
    rng = np.random.default_rng(0)
    n_scored = sum(len(scored) for _, scored in parts)
    share = min(5, max(parts[0][0].affordable_rows / len(schema.inputs), 200) / n_scored)
    unit = rows.targets.std(0).clamp(min=1e-300).numpy() if len(schema.targets) > 1 else 1.0
    masks = [
        (
            torch.tensor([c is column for c in schema.numeric]),
            torch.tensor([c is column for c in schema.categories] + [False] * bool(schema.order)),
        )
        for column in [None, *schema.inputs]
    ]

    losses = []  # for each part: (1 + inputs, rows)
    for model, scored in parts:
        own = rows[np.resize(rng.permutation(scored), max(1, round(share * len(scored))))]
        donors = rows[rng.integers(len(rows), size=len(own))]
        if schema.order:
            donors = _stretched(donors, like=own)
        predicted = []
        # Many columns a call, or leave-one-out would make one call for each row and column.
        at_once = max(1, 4096 // len(own))
        for start in range(0, len(masks), at_once):
            group = masks[start : start + at_once]
            numbers = torch.cat([torch.where(mask.bool(), donors.numbers, own.numbers) for mask, _ in group])
            categories = torch.cat(
                [torch.where(mask.bool(), donors.categories, own.categories) for _, mask in group]
            )
            predicted.append(model.predict(Rows(numbers, categories, torch.empty(len(categories), 0))))
        outputs, observed = np.concatenate(predicted).reshape(len(masks), len(own), -1), own.targets.numpy()
        if schema.labels:
            right = outputs[:, np.arange(len(own)), observed[:, 0].astype(int)]
            losses.append(-np.log(right.clip(SMALLEST_PROBABILITY)))
        else:
            losses.append((((outputs - observed) / unit) ** 2).mean(-1))

    loss = np.concatenate(losses, axis=1).mean(1)
    loss = loss if schema.labels else np.sqrt(loss)
    rises = {column.name: float(rise) for column, rise in zip(schema.inputs, loss[1:] - loss[0], strict=True)}
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def _stretched(sequences: Rows, like: Rows) -> Rows:
    """Each to the length of its partner, so that no padding is taken for values."""
    own, wanted = (rows.categories[..., -1].sum(1, keepdim=True) for rows in (sequences, like))
    steps = torch.minimum(torch.arange(like.categories.shape[1]) * own // wanted, own - 1)
    index = torch.arange(len(sequences))[:, None], steps
    return Rows(sequences.numbers[index], sequences.categories[index], sequences.targets)
