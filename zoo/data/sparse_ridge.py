"""Ridge regression on dense inputs and huge sparse blocks, with each block's cross-fitted scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from torch.nn import functional as F

PENALTIES = 3.0 ** np.arange(4, -4, -1)  # for rows of length 1; tried in turn while they help
TOLERANCE, MOST_ITERATIONS = 0.01, 30


class BlockFit(NamedTuple):
    coefficients: np.ndarray  # (the block's columns, outputs), from all the rows
    scores: np.ndarray  # (rows, outputs), each from the rows of the other folds


def fit_blocks(
    dense: np.ndarray,
    blocks: Sequence[csr_array],
    y: np.ndarray,
    weights: np.ndarray | None,
    folds: np.ndarray,
    evidence: float,
) -> list[BlockFit]:
    """Fit one ridge model to all the inputs, with a penalty for each block, and return each block's part.

    A block whose held-out scores do not help gets zeros.

    Args:
        dense: (rows, inputs), on any scale. What these explain is not credited to a block.
        blocks: Each (rows, columns), with rows of length 1 or 0.
        y: (rows, outputs), float32.
        weights: (rows,), with a mean of 1; None if all count alike.
        folds: Each row's fold, (rows,). The first fold chooses the penalties.
        evidence: The standard errors by which a block's scores must agree with the targets, to count as help.
    """
    dense = _standardised(dense)
    dense_penalty = float(dense.shape[1])
    weights = (np.ones(len(y)) if weights is None else weights).astype(np.float32)
    y = y - np.average(y, 0, weights)
    y -= dense @ _Ridge([dense], y, weights).solve([dense_penalty])[0]

    is_held = folds == folds.min()
    penalties = [
        _Ridge([dense, block], y, weights).best_penalties(is_held, dense_penalty, PENALTIES[:, None])[1]
        for block in blocks
    ]
    ridge = _Ridge([dense, *blocks], y, weights)
    # Alone, a block took the effects of the others for noise. Together they may bear less of a penalty.
    factors = PENALTIES[PENALTIES <= 1] if len(blocks) > 1 else np.ones(1)
    chosen = ridge.best_penalties(is_held, dense_penalty, np.outer(factors, penalties))

    scores = np.zeros((len(ridge.parts), *y.shape), np.float32)
    for fold in np.unique(folds):
        is_held = folds == fold
        for part, score, coefficients in zip(ridge.parts, scores, ridge.solve(chosen, is_held), strict=True):
            score[is_held] = _product(part, coefficients)[is_held]
    errors = y - scores.sum(0)
    slopes = [_slope(score, errors + score, weights, evidence) for score in scores[1:]]
    return [
        BlockFit(slope * coefficients, slope * score)
        for slope, coefficients, score in zip(slopes, ridge.solve(chosen)[1:], scores[1:], strict=True)
    ]


@dataclass
class _Ridge:
    """Weighted least squares on several matrices side by side, by conjugate gradients."""

    parts: list[np.ndarray | csr_array]
    y: np.ndarray
    weights: np.ndarray

    @cached_property
    def transposes(self) -> list[np.ndarray | csr_array]:
        return [part.T if isinstance(part, np.ndarray) else part.T.tocsr() for part in self.parts]

    def solve(self, penalties: Sequence[float], is_held: np.ndarray | None = None) -> list[np.ndarray]:
        """Return each part's coefficients (columns, outputs) under its penalty, without the held rows."""
        weights = (self.weights if is_held is None else self.weights * ~is_held)[:, None]
        widths = [part.shape[1] for part in self.parts]
        penalty, edges = np.repeat(penalties, widths).astype(np.float32)[:, None], np.cumsum(widths)[:-1]
        # With a unit diagonal, rare and common levels converge alike, and one category in a single step.
        scale = (np.vstack([_sums_of_squares(part, weights) for part in self.parts]) + penalty) ** -0.5

        def correlations(values: np.ndarray) -> np.ndarray:
            return np.vstack([_product(part, weights * values) for part in self.transposes])

        def normal_equations(flat: np.ndarray) -> np.ndarray:
            coefficients = scale * flat.reshape(len(scale), -1)
            fitted = self.predict(np.split(coefficients, edges))
            return (scale * (correlations(fitted) + penalty * coefficients)).ravel()

        right_side = (scale * correlations(self.y)).ravel()
        operator = LinearOperator((len(right_side),) * 2, normal_equations, dtype=np.float32)
        solution, _ = cg(operator, right_side, rtol=TOLERANCE, maxiter=MOST_ITERATIONS)
        return np.split(scale * solution.reshape(len(scale), -1), edges)

    def predict(self, coefficients: Sequence[np.ndarray]) -> np.ndarray:
        first, *others = (
            _product(part, values) for part, values in zip(self.parts, coefficients, strict=True)
        )
        return sum(others, first)

    def best_penalties(self, is_held: np.ndarray, dense_penalty: float, path: np.ndarray) -> list[float]:
        """Follow a `path` of the blocks' penalties (steps, blocks) while the held rows' error falls."""
        best, least_error = [dense_penalty, *path[0]], np.inf
        for step in path if len(path) > 1 else []:
            errors = (self.y - self.predict(self.solve([dense_penalty, *step], is_held)))[is_held]
            if (error := self.weights[is_held] @ np.square(errors).sum(1)) >= least_error:
                break
            best, least_error = [dense_penalty, *step], error
        return best


def _product(matrix: np.ndarray | csr_array, values: np.ndarray) -> np.ndarray:
    """Return `matrix @ values`. For several outputs, bags of embeddings are far quicker than SciPy."""
    if isinstance(matrix, np.ndarray) or values.shape[1] == 1:
        return matrix @ values
    places, starts, entries = map(torch.from_numpy, (matrix.indices, matrix.indptr[:-1], matrix.data))
    table = torch.from_numpy(np.ascontiguousarray(values))
    return F.embedding_bag(places, table, starts, mode="sum", per_sample_weights=entries).numpy()


def _sums_of_squares(part: np.ndarray | csr_array, weights: np.ndarray) -> np.ndarray:
    """Return each column's weighted sum of squares, (columns, 1). A dense one is standardised."""
    if isinstance(part, np.ndarray):
        return np.full((part.shape[1], 1), weights.sum())
    return csr_array((np.square(part.data), part.indices, part.indptr), part.shape).T @ weights


def _standardised(dense: np.ndarray) -> np.ndarray:
    """Standardise the columns that vary, and add one of ones for the intercept."""
    dense = dense[:, np.ptp(dense, axis=0) > 0]
    dense -= dense.mean(0, dtype=np.float64)
    dense /= np.abs(dense).max(0)  # first, so that no square overflows
    dense /= dense.std(0)
    return np.column_stack([dense, np.ones(len(dense), np.float32)])


def _slope(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, evidence: float) -> float:
    """Return the factor by which held-out scores best predict the targets, or 0 if it may be chance."""
    agreement = weights * (scores * targets).sum(1, dtype=np.float64)
    if agreement.sum() <= evidence * np.linalg.norm(agreement):
        return 0.0
    return float(agreement.sum() / (weights @ np.square(scores).sum(1)))
