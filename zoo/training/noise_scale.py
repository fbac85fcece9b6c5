"""A small model of how large a row's error is, from its prediction and its inputs.

It is a ridge-penalised gamma regression of the errors' sizes, with a log link. The penalty is chosen by
cross-validation, and leaves the scale constant unless the rows clearly show that it varies.
"""

from typing import NamedTuple

import numpy as np
import torch

from zoo.predictor.intervals import Ramps

PREDICTION_KNOTS = [0.005, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995]  # quantiles
INPUT_KNOTS = [0.01, 0.5, 0.99]
PREDICTION_RISE = 5.0  # of each of its ramps. An input's rise by about 2, so the penalty weighs more on them.
PENALTIES = np.array([30, 100, 300, 1e3, 3e3, 1e4, 1e12])
FOLDS, ITERATIONS = 5, 4
FEWEST_ROWS = 30  # with fewer, the scale is constant
MOST_RATIO = 6.0  # an error of more than so many times its scale pulls no harder


class ScaleFit(NamedTuple):
    """A fitted model of the log of the noise scale, which is 0 for a typical row."""

    coefficients: np.ndarray  # of the features, and last the intercept, (features + 1,)
    cross_fitted: np.ndarray  # each row's log scale by a fit without its cluster, (rows,)


def fit_ramps(x: np.ndarray, predictions: np.ndarray, median_error: float) -> Ramps:
    """Lay ramps between the quantiles of the predictions, and on either side of each input's median.

    Args:
        x: The inputs, (rows, n_inputs).
        predictions: Of one target, (rows,).
        median_error: The size of their errors, which must be positive.
    """
    knots = np.quantile(predictions, PREDICTION_KNOTS)
    # Among equal inputs, a leave-one-out prediction is a little lower where its own target is higher. A steep
    # ramp would read the row's error off that, and the intervals of new rows would be too narrow.
    shortest = 0.01 * np.ptp(knots) + median_error
    # The last ramp spans all the others: with it, a steady trend costs less penalty than a wiggle.
    starts, ends = np.append(knots[:-1], knots[0]), np.append(knots[1:], knots[-1])
    ends = np.maximum(ends, starts + shortest)
    parts = [(np.zeros(len(starts), int), starts, ends, PREDICTION_RISE / (ends - starts))]

    low, median, high = np.quantile(x, INPUT_KNOTS, axis=0)
    spread = x.clip(low, high).std(0)
    for start, end in ((low, median), (median, high)):
        varies = end - start > 1e-6 * np.maximum(np.abs(start), np.abs(end))
        parts.append((1 + np.flatnonzero(varies), start[varies], end[varies], 1 / spread[varies]))
    return Ramps(*(torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*parts, strict=True)))


def fit_log_scale(
    features: np.ndarray, sizes: np.ndarray, weights: np.ndarray, clusters: np.ndarray
) -> ScaleFit:
    """Fit the log of the errors' expected size, less its mean over the rows.

    Args:
        features: (rows, features).
        sizes: The absolute errors, in units of a typical one, (rows,).
        weights: With a mean of 1, (rows,).
        clusters: Numbered from 0. Rows of one cluster share their luck, and so a fold, (rows,).
    """
    if len(sizes) < FEWEST_ROWS or clusters.max() + 1 < FOLDS:
        return ScaleFit(np.zeros(features.shape[1] + 1), np.zeros(len(sizes)))
    design = np.column_stack([features, np.ones(len(sizes))])
    log_scales, solutions = np.empty((len(sizes), len(PENALTIES))), []
    for is_held in (clusters % FOLDS == fold for fold in range(FOLDS)):
        solutions.append(_gamma_regression(features[~is_held], sizes[~is_held], weights[~is_held]))
        log_scales[is_held] = design[is_held] @ solutions[-1]
    chosen = _chosen_penalty(log_scales, sizes, weights, clusters)
    coefficients, centre = (
        np.mean(solutions, 0)[:, chosen],
        np.average(log_scales[:, chosen], weights=weights),
    )
    coefficients[-1] -= centre
    return ScaleFit(coefficients, log_scales[:, chosen] - centre)


def _gamma_regression(features: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the coefficients and the intercept for each of the `PENALTIES`, (features + 1, penalties).

    Under a log link, every step of Fisher scoring solves with the same matrix, so it is decomposed once.
    """
    shares = weights / weights.sum()
    mean = shares @ features
    centred, root = features - mean, np.sqrt(weights)[:, None]
    weighted = root * centred
    eigenvalues, vectors = np.linalg.eigh(weighted.T @ weighted)
    coefficients, intercepts = np.zeros((len(mean), len(PENALTIES))), np.zeros(len(PENALTIES))
    for _ in range(ITERATIONS):
        log_scales = centred @ coefficients + intercepts
        responses = log_scales + np.minimum(_ratios(sizes, log_scales), MOST_RATIO) - 1
        moments = vectors.T @ (weighted.T @ (root * responses))
        coefficients, intercepts = (
            vectors @ (moments / (eigenvalues[:, None] + PENALTIES)),
            shares @ responses,
        )
    return np.vstack([coefficients, intercepts - mean @ coefficients])


def _chosen_penalty(
    log_scales: np.ndarray, sizes: np.ndarray, weights: np.ndarray, clusters: np.ndarray
) -> int:
    """Return the index of the largest penalty whose loss is within a standard error of the least."""
    ratios = _ratios(sizes, log_scales)
    beyond = np.log(np.maximum(ratios / MOST_RATIO, 1))
    losses = log_scales + np.minimum(ratios, MOST_RATIO) + MOST_RATIO * beyond
    excess = losses - losses[:, [(weights @ losses).argmin()]]
    means = np.average(excess, 0, weights)
    totals = np.column_stack([np.bincount(clusters, weights * column) for column in (excess - means).T])
    return int(np.flatnonzero(means <= np.linalg.norm(totals, axis=0) / weights.sum())[-1])


def _ratios(sizes: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    return sizes[:, None] * np.exp(-log_scales)
