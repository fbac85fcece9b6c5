"""How rows of unequal weight are dealt to batches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from zoo.data.rows import relative

HEAVIEST_DRAW = 3.0  # in mean weights


def weighted_draws(
    weights: Tensor, rows: Sequence[np.ndarray], splits_heavy_rows: bool
) -> tuple[list[np.ndarray], Tensor]:
    """Return the rows that each member draws in an epoch, and the weight of each row's draws.

    The mean over a member's draws of weight times loss is the weighted mean of its rows' losses.

    Args:
        weights: Of all the rows of the data, (data rows,).
        rows: The positions of each member's rows.
        splits_heavy_rows: Whether a heavy row is drawn several times, each with a part of its weight. In one
            piece it would jolt a single step, and an optimiser such as Adam would damp that jolt.

    Returns:
        The positions that each member draws, and the weights (members, data rows).
    """
    draws, draw_weights = [], torch.zeros(len(rows), len(weights), dtype=torch.float64)
    for member_weights, positions in zip(draw_weights.numpy(), rows, strict=True):
        shares = relative(weights[positions]).numpy()
        counts = np.ones(len(positions), int)
        if splits_heavy_rows:  # rounded, so that the weights' scale cannot tip a count
            counts = np.ceil((shares / HEAVIEST_DRAW).round(9)).astype(int).clip(1)
        draws.append(positions.repeat(counts))
        member_weights[positions] = shares / counts * counts.mean()
    return draws, draw_weights
