"""The pinball loss, and what it and its baselines take from a history with gaps."""

from collections.abc import Sequence

import torch
from torch import Tensor


def pinball(predicted: Tensor, observed: Tensor, quantiles: Sequence[float]) -> Tensor:
    """Return the loss of quantiles (..., quantiles) for values (...), as a weighted mean over the quantiles.

    Its minimiser is the true quantiles (Koenker and Bassett, 1978). The outer ones have more weight, in
    proportion to 1 / sqrt(q (1 - q)), so that all get gradients of one size.
    """
    q, errors = predicted.new_tensor(quantiles), observed[..., None] - predicted
    weights = (q * (1 - q)).rsqrt()
    return (torch.maximum(q * errors, (q - 1) * errors) * weights).sum(-1) / weights.sum()


def seasonal_lag(history: Tensor, seasons: Tensor) -> Tensor:
    """Return the first of the seasons (series, 1 or 2) in whole steps, or 1 if two cycles do not fit."""
    first = seasons[:, :1]
    return first.round().long().where(2 * first < history.shape[1], 1)


def mean_change(history: Tensor, lag: Tensor) -> Tensor:
    """Return the mean absolute change of (series, steps) over a lag (series, 1). With no pair it is NaN."""
    earlier = torch.arange(history.shape[1], device=history.device) - lag
    changes = history - history.gather(1, earlier.clamp(min=0))
    return changes.abs().where(earlier >= 0, torch.nan).nanmean(1, keepdim=True)


def filled_forward(history: Tensor) -> Tensor:
    """Fill each gap with the value before it, and one at the start with the first value, or else with 0."""
    is_known = ~history.isnan()
    steps = torch.arange(history.shape[1], device=history.device).view(-1, *[1] * (history.dim() - 2))
    first = is_known.int().argmax(1, keepdim=True)
    return history.gather(1, steps.where(is_known, first).cummax(1).values).nan_to_num()
