"""Ridge regression on features that are made a few rows at a time, with outputs for left-out rows."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

ROWS_AT_ONCE = 2048
MOST_KEPT = 20_000  # rows whose features are kept, to give their left-out outputs
FOLDS = 5
PENALTY_FACTORS = (1, 4, 16, 64, 256, 1024)


class Solution(NamedTuple):
    coefficients: Tensor  # (features, outputs), in float64
    left_out: Tensor  # (rows, outputs); NaN where it was not computed


class _Sums(NamedTuple):
    """All that least squares needs of some rows, and the features of a sample of them."""

    gram: Tensor
    moments: Tensor
    kept_rows: Tensor
    kept_features: Tensor


def ridge(
    features: Callable[[Tensor], Tensor],
    y: Tensor,
    weights: Tensor,
    penalty: float,
    groups: Tensor | None = None,
) -> Solution:
    """Minimise the weighted squared error plus `penalty` times the squared coefficients.

    Time grows linearly with the rows, and memory not at all. Without `groups`, each row is left out alone,
    which has a closed form. With them, a fifth of the groups is left out at a time, and the penalty is raised
    for as long as that helps: rows that belong together say less than independent ones.

    Args:
        features: Maps the positions of some rows to their features, (rows, features).
        y: The targets, (rows, outputs).
        weights: How much each row counts, (rows,).
        penalty: A positive number.
        groups: Numbers from 0, equal for rows that are left out together, (rows,).
    """
    order = torch.randperm(len(y), generator=torch.Generator().manual_seed(0)).to(y.device)
    left_out = torch.full_like(y, torch.nan)
    if groups is None:
        gram, moments, rows, kept = _sums(features, y, weights, order, MOST_KEPT)
        factor = cholesky(gram, penalty)
        coefficients = torch.cholesky_solve(moments, factor)
        leverage = weights[rows] * whitened(kept, factor.to(kept)).square().sum(1)
        residuals = y[rows] - kept @ coefficients.to(kept)
        left_out[rows] = y[rows] - residuals / (1 - leverage).clamp(min=1e-4)[:, None]
        return Solution(coefficients, left_out)

    parts = (order[groups[order] % FOLDS == fold] for fold in range(FOLDS))
    folds = [_sums(features, y, weights, rows, MOST_KEPT // FOLDS) for rows in parts if len(rows)]
    gram = sum((fold.gram for fold in folds[1:]), folds[0].gram)
    moments = sum((fold.moments for fold in folds[1:]), folds[0].moments)
    rows, lowest, best = torch.cat([fold.kept_rows for fold in folds]), torch.inf, penalty
    for trial in (penalty * factor for factor in PENALTY_FACTORS):
        solutions = (torch.cholesky_solve(moments - f.moments, cholesky(gram - f.gram, trial)) for f in folds)
        outputs = torch.cat([f.kept_features @ c.to(y) for f, c in zip(folds, solutions, strict=True)])
        if (error := float(weights[rows] @ (outputs - y[rows]).square().sum(1))) >= lowest:
            break
        lowest, best, left_out[rows] = error, trial, outputs
    return Solution(torch.cholesky_solve(moments, cholesky(gram, best)), left_out)


def cholesky(matrix: Tensor, diagonal: float) -> Tensor:
    """Return the factor of matrix + diagonal × I. If rounding has made that singular, more is added."""
    for _ in range(12):
        shifted = matrix.clone()
        shifted.diagonal().add_(diagonal)
        factor, failed = torch.linalg.cholesky_ex(shifted)
        if not failed:
            return factor
        diagonal *= 10
    raise ValueError("The kernel cannot be solved for. Scale the inputs and the targets.")


def whitened(rows: Tensor, factor: Tensor) -> Tensor:
    """Return rows × factor^-T, so that their products are those under the inverse of the factored matrix."""
    return torch.linalg.solve_triangular(factor.T, rows, upper=True, left=False)


def _sums(
    features: Callable[[Tensor], Tensor], y: Tensor, weights: Tensor, rows: Tensor, n_kept: int
) -> _Sums:
    """The products have the precision of the features; they are added up in float64."""
    gram = moments = y.new_zeros((), dtype=torch.float64)
    kept = []
    for position, part in enumerate(rows.split(ROWS_AT_ONCE)):
        values = features(part)
        weighted = values * weights[part, None]
        gram, moments = (
            gram + _symmetric_product(weighted, values).double(),
            moments + (weighted.T @ y[part]).double(),
        )
        if position * ROWS_AT_ONCE < n_kept:
            kept.append(values)
    kept_features = torch.cat(kept)
    return _Sums(gram, moments, rows[: len(kept_features)], kept_features)


def _symmetric_product(a: Tensor, b: Tensor, block: int = 256) -> Tensor:
    """Return a^T b, which is known to be symmetric, from its lower blocks: about half the arithmetic."""
    product = a.new_empty(a.shape[1], a.shape[1])
    for start in range(0, a.shape[1], block):
        end = start + block
        product[start:end, :end] = a[:, start:end].T @ b[:, :end]
        product[:start, start:end] = product[start:end, :start].T
    return product
