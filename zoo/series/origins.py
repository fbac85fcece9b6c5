"""Where a backtest forecasts from, and where it trains anew."""

import numpy as np

from zoo.data.splits import EvaluationProtocol, Split
from zoo.errors import ZooError, counted
from zoo.settings import Evaluation


def origins_between(first: int, last: int, n_streams: int) -> np.ndarray:
    """Every step, or an even choice where that would take long: each origin decomposes every history."""
    most = int(np.clip(min(3000 / n_streams, 3e6 / n_streams / max(1, last)), 10, 100))
    if last - first < most:
        return np.arange(first, last + 1)
    # Drawn, since a fixed spacing could meet the season at the same place each time.
    edges = np.linspace(first, last, most)
    return np.unique(np.r_[np.random.default_rng(0).uniform(edges[:-1], edges[1:]).astype(int), last])


def backtest_protocol(
    how: Evaluation, start: int, end: int, horizon: int, needed: int, season: int, n_streams: int
) -> EvaluationProtocol:
    """The end of the series is cut into `folds` stretches, with a new model trained at the start of each."""
    if how.folds == 0:
        return EvaluationProtocol("not scored", [])
    if how.folds == "loo":
        raise ZooError(
            "eval.folds=loo would train on the future. For a series, eval.folds is a number of refits."
        )
    length = end - start
    if how.holdout:
        span = round(how.holdout if how.holdout >= 1 else how.holdout * length)
        if not horizon <= span <= length - needed:
            raise ZooError(
                f"eval.holdout must cover {horizon} to {length - needed} steps of this series; got {span}."
            )
    else:
        wanted = max(how.folds * horizon, length // 5 if how.folds > 1 else 0)
        span = max(
            horizon, min(wanted, length - max(needed, length // 2, 2 * season * (length >= 2 * season)))
        )
    origins = origins_between(end - span, end - horizon, n_streams)
    stretches = np.array_split(origins, min(how.folds, len(origins)))
    splits = [Split(np.arange(start, own[0]), own, fold) for fold, own in enumerate(stretches)]
    sizes = f"{horizon} ahead, {counted(len(origins), 'origin')}, {counted(len(splits), 'fit')}"
    return EvaluationProtocol(f"a backtest of the last {counted(span, 'step')} ({sizes})", splits)
