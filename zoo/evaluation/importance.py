"""Permutation importance (Breiman, 2001), on held-out rows."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.evaluation.decision import Decision
from zoo.evaluation.metrics import SMALLEST_PROBABILITY

ROWS_AT_ONCE, VALUES_AT_ONCE = 4096, 1_000_000
FEWEST_ROWS = 200  # that each input is measured on
MANY_INPUTS, SHORTLIST = 300, 100  # of so many, only so many are measured: the work grows with the square
NONE = -1  # in place of an input that is swapped
N_PROBES = 5  # rows on which each input is tried for the shortlist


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
    Of very many inputs, it measures those that move the predictions most, and leaves out the others.
    """
    rng = np.random.default_rng(0)
    n_scored = sum(len(scored) for _, scored in unseen)
    inputs = np.arange(len(schema.inputs))
    if len(inputs) > MANY_INPUTS:
        inputs = np.sort(np.argsort(-_sensitivities(schema, rows, unseen), kind="stable")[:SHORTLIST])
    share = min(5, max(unseen[0][0].affordable_rows / len(inputs), FEWEST_ROWS) / n_scored)
    unit, owners = _units(schema, rows), _owners(schema, rows)

    weights = rows.weights_at()
    chances = None if weights is None else weights / weights.sum()
    losses, sampled = [], []  # for each model: (1 + inputs, rows), and the positions of those rows
    for model, scored in unseen:
        sampled.append(np.resize(rng.permutation(scored), max(1, round(share * len(scored)))))
        sample = rows[sampled[-1]]
        donors = _donors(schema, rows[rng.choice(len(rows), len(sample), p=chances)], like=sample)
        swapped, positions = np.meshgrid([NONE, *inputs], np.arange(len(sample)), indexing="ij")
        outputs = _with_swaps(model, sample, donors, owners, positions.ravel(), swapped.ravel())
        outputs, observed = outputs.reshape(*swapped.shape, -1), sample.targets.numpy()
        if schema.labels:
            right = outputs[:, np.arange(len(sample)), observed[:, 0].astype(int)]
            losses.append(-np.log(right.clip(SMALLEST_PROBABILITY)))
        else:
            losses.append((((outputs - observed) / unit) ** 2).mean(-1))

    loss = np.average(np.concatenate(losses, axis=1), 1, rows.weights_at(np.concatenate(sampled)))
    loss = loss if schema.labels else np.sqrt(loss)
    rises = {schema.inputs[i].name: float(rise) for i, rise in zip(inputs, loss[1:] - loss[0], strict=True)}
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def _sensitivities(
    schema: Schema, rows: Rows, unseen: Sequence[tuple[PredictsRows, np.ndarray]]
) -> np.ndarray:
    """Estimate how far the predictions move, on average, when each input takes its values from other rows.

    A few rows an input are enough, because they are picked to run from a small change of it to a large one.
    """
    rng, inputs, owners = np.random.default_rng(0), np.arange(len(schema.inputs)), _owners(schema, rows)
    sample = rows[rng.choice(len(rows), 5 * FEWEST_ROWS)]
    donors = _donors(schema, rows[rng.choice(len(rows), len(sample))], like=sample)
    changes = torch.zeros(len(sample), len(inputs) + 1, dtype=torch.float64)
    for own, other, of_place in zip(sample.tensors, donors.tensors, owners, strict=False):
        gaps = (own - other).abs().double().nan_to_num(0) + (own.isnan() != other.isnan())
        changes.index_add_(1, of_place, gaps.sum(1) if gaps.dim() > 2 else gaps)
    order, n_changed = changes.argsort(0, descending=True).numpy(), (changes > 0).sum(0)[inputs].numpy()

    moves = np.zeros(len(inputs))
    for probe in range(N_PROBES):
        model = unseen[probe * len(unseen) // N_PROBES][0]
        positions = order[((probe + 0.5) / N_PROBES * n_changed).astype(int), inputs]
        outputs = _with_swaps(model, sample, donors, owners, positions, inputs)
        moves += np.abs((outputs - model.predict(sample)[positions]) / _units(schema, rows)).sum(1)
    return moves / N_PROBES * n_changed / len(sample)


def _units(schema: Schema, rows: Rows) -> np.ndarray | float:
    return rows.targets.std(0).clamp(min=1e-300).numpy() if len(schema.targets) > 1 else 1.0


def _owners(schema: Schema, rows: Rows) -> tuple[Tensor, Tensor]:
    """Return the input behind each of the rows' `numbers`, and each of their `categories`."""
    of_numbers, of_categories = schema.input_indices()
    of_categories += [len(schema.inputs)] * (rows.categories.shape[-1] - len(of_categories))  # a step's mask
    return torch.tensor(of_numbers, dtype=torch.long), torch.tensor(of_categories, dtype=torch.long)


def _with_swaps(
    model: PredictsRows,
    sample: Rows,
    donors: Rows,
    owners: tuple[Tensor, Tensor],
    positions: np.ndarray,
    swapped: np.ndarray,
) -> np.ndarray:
    """Predict the sample's row at each of the `positions`, with the input `swapped` for its donor's."""
    predicted = []
    at_once = np.clip(
        VALUES_AT_ONCE // (sample.numbers[0].numel() + sample.categories[0].numel()), 1, ROWS_AT_ONCE
    )
    for start in range(0, len(positions), at_once):
        index, inputs = (torch.from_numpy(part[start : start + at_once]) for part in (positions, swapped))
        parts = []
        for own, other, of_place in zip(sample.tensors, donors.tensors, owners, strict=False):
            parts.append(own.index_select(0, index))
            row, place = (of_place == inputs[:, None]).nonzero().T
            parts[-1][row, ..., place] = other[index[row], ..., place]
        predicted.append(model.predict(Rows(parts[0], parts[1], torch.empty(len(index), 0))))
    return np.concatenate(predicted)


def _donors(schema: Schema, rows: Rows, like: Rows) -> Rows:
    """Stretch each sequence to the length of its partner, so that no padding is taken for values."""
    if not schema.order:
        return rows
    lengths, wanted = (each.categories[..., -1].sum(1, keepdim=True) for each in (rows, like))
    steps = torch.minimum(torch.arange(like.categories.shape[1]) * lengths // wanted, lengths - 1)
    index = torch.arange(len(rows))[:, None], steps
    return Rows(rows.numbers[index], rows.categories[index], rows.targets)
