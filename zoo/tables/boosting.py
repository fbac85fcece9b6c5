"""Fitting the gradient-boosting baseline: scikit-learn's, regularised and stopped early."""

import math
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from zoo.data.grouping import Grouping
from zoo.data.splits import Split, inner_folds

RATE, MOST_ROUNDS, PATIENCE = 0.1, 100, 10
LONGEST_STRIDE = 5
FEWEST_TELLING = 20  # validation rows outside the commonest class; more folds are taken to reach them
FEWEST_LEAVES, MOST_LEAVES = 6, 31
MOST_BINS = 255  # of one input, in scikit-learn
AMPLE_ROWS = 10_000  # from which a tenth is enough to validate, and is not worth a second fit

Forest = tuple[float, list[np.ndarray]]  # one output's starting value, and the node table of each tree


def boost(
    x: np.ndarray, y: np.ndarray, grouping: Grouping, is_classes: bool, weights: np.ndarray | None = None
) -> list[Forest]:
    """Fit boosted trees to inputs (rows, width) and one target (rows,), and return each output's forest.

    Held-out groups, or the latest rows, choose the number of rounds, and then all the rows are fitted. If no
    round helps on them there are no trees, and the forests give a constant. The rows' `weights` average 1.
    """
    is_ample = len(x) > AMPLE_ROWS
    x = x if weights is None else _coarsened(x, weights)
    # A stride takes several rounds as one, at a higher rate. It saves time where each round has a tree for
    # each of many classes, and in a fit that only counts the rounds.
    final_stride = int(np.clip(len(np.unique(y)) // 20, 1, LONGEST_STRIDE)) if is_classes else 1
    stride = final_stride if is_ample else min(2 * final_stride, LONGEST_STRIDE)
    estimator = HistGradientBoostingClassifier if is_classes else HistGradientBoostingRegressor
    model = estimator(
        learning_rate=RATE * stride,
        max_iter=MOST_ROUNDS // stride,
        max_leaf_nodes=int(np.clip(len(x) / 200, FEWEST_LEAVES, MOST_LEAVES)),
        min_samples_leaf=int(np.clip(len(x) / 30, 3, 20)),
        l2_regularization=1.0,  # without it, the leaves of a rare class explode
        max_features=0.5,
        early_stopping=True,
        n_iter_no_change=PATIENCE // stride,
        random_state=0,
    )
    splits = inner_folds(grouping, y if is_classes else None, 10 if is_ample else 5)
    n_telling = len(y) - np.unique(y, return_counts=True)[1].max() if is_classes else len(y)
    n_splits = 1 if is_ample else math.ceil(len(splits) * FEWEST_TELLING / n_telling)
    curves = [_validation_curve(model, x, y, weights, split) for split in splits[:n_splits]]
    steps = np.arange(max(map(len, curves)))
    rounds = stride * int(np.argmax(sum(curve.take(steps, mode="clip") for curve in curves)))
    if (
        is_ample
        and rounds
        and grouping.method != "time"
        and (not is_classes or np.isin(y, model.classes_).all())
    ):
        return _forests(model, rounds // stride)
    if rounds > MOST_ROUNDS - PATIENCE:  # it was still learning, so the small trees held it back
        model.set_params(max_leaf_nodes=min(MOST_LEAVES, 3 * model.max_leaf_nodes))
    rounds = round(1.2 * rounds / final_stride)  # more rows bear more rounds
    model.set_params(learning_rate=RATE * final_stride, early_stopping=False, max_iter=max(1, rounds))
    return _forests(model.fit(x, y, weights), rounds)


def _coarsened(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Round each input that has more values than bins to the nearest of its weighted quantiles.

    scikit-learn then cuts half way between them, which suits the inputs as they were. By itself it would sort
    the rows anew for each quantile, and take fifteen times as long as for the trees.
    """
    x, shares = x.copy(), (np.arange(MOST_BINS) + 0.5) / MOST_BINS
    for column in x.T:
        if len(np.unique(column)) > MOST_BINS:
            kept = np.unique(np.quantile(column, shares, weights=weights, method="inverted_cdf"))
            column[:] = kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, column)]
    return x


def _validation_curve(
    model: HistGradientBoostingClassifier | HistGradientBoostingRegressor,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    split: Split,
) -> np.ndarray:
    """Fit the model to one side of the split, and return its score on the other after 0, 1, ... rounds."""
    train, validation = split.train, split.test
    if isinstance(model, HistGradientBoostingClassifier):
        validation = validation[np.isin(y[validation], y[train])]
    if not (len(validation) and np.ptp(y[train])):
        return np.zeros(1)
    return model.fit(
        x[train],
        y[train],
        None if weights is None else weights[train],
        X_val=x[validation],
        y_val=y[validation],
        sample_weight_val=None if weights is None else weights[validation],
    ).validation_score_


def _forests(model: Any, rounds: int) -> list[Forest]:
    """Take out the trees of the first rounds. scikit-learn has no public view of them: a test checks it."""
    starts = model._baseline_prediction.ravel()
    return [
        (start, [trees[k].nodes for trees in model._predictors[:rounds]]) for k, start in enumerate(starts)
    ]
