"""Choosing the origins from which a backtest forecasts, and those at which it trains a new model."""

import numpy as np

from zoo.data.splits import EvaluationProtocol, Split
from zoo.errors import ZooError, counted
from zoo.settings import Evaluation


def origins_between(first: int, last: int, n_streams: int) -> np.ndarray:
    """Return the forecast origins from `first` to `last`, inclusive.

    They are every step, or an even sample where that would take long, since each origin decomposes all
    `n_streams` histories (series × targets).
    """
    most_origins = int(np.clip(min(3000 / n_streams, 3e6 / n_streams / max(1, last)), 10, 100))
    if last - first < most_origins:
        return np.arange(first, last + 1)
    # They are drawn at random, since a fixed spacing could meet the season at the same phase each time.
    edges = np.linspace(first, last, most_origins)
    return np.unique(np.r_[np.random.default_rng(0).uniform(edges[:-1], edges[1:]).astype(int), last])


def backtest_protocol(
    evaluation: Evaluation, start: int, end: int, horizon: int, needed: int, season: int, n_streams: int
) -> EvaluationProtocol:
    """Cut the end of the series into `eval.folds` stretches, with a new model trained before each.

    Args:
        evaluation: The `eval` settings.
        start: The calendar's step of the first value.
        end: The step after the last value.
        horizon: How many steps ahead each forecast goes.
        needed: The fewest steps that a model can train on.
        season: The length of the main season in steps. Two cycles are kept for training if possible.
        n_streams: The number of series times the number of targets.

    Returns:
        Splits whose `train` holds the steps to train on, and whose `test` holds the forecast origins.
    """
    if evaluation.folds == 0:
        return EvaluationProtocol("not scored", [])
    if evaluation.folds == "loo":
        raise ZooError(
            "eval.folds=loo would train on the future. For a series, eval.folds is a number of refits."
        )
    length = end - start
    if evaluation.holdout:
        span = round(evaluation.holdout if evaluation.holdout >= 1 else evaluation.holdout * length)
        if not horizon <= span <= length - needed:
            raise ZooError(
                f"eval.holdout must cover {horizon} to {length - needed} steps of this series; got {span}."
            )
    else:
        wanted = max(evaluation.folds * horizon, length // 5 if evaluation.folds > 1 else 0)
        two_cycles = 2 * season if length >= 2 * season else 0
        kept_for_training = max(needed, length // 2, two_cycles)
        span = max(horizon, min(wanted, length - kept_for_training))
    origins = origins_between(end - span, end - horizon, n_streams)
    stretches = np.array_split(origins, min(evaluation.folds, len(origins)))
    splits = [Split(np.arange(start, stretch[0]), stretch, fold) for fold, stretch in enumerate(stretches)]
    sizes = f"{horizon} ahead, {counted(len(origins), 'origin')}, {counted(len(splits), 'fit')}"
    return EvaluationProtocol(f"a backtest of the last {counted(span, 'step')} ({sizes})", splits)
