"""Conformal prediction intervals, from the errors of left-out predictions.

Each error is divided by its row's noise scale, and the intervals reach as far as a quantile of those ratios.
The scale is cross-fitted, so a row's own error has no part in it, and the ratios are like a new row's.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import stdtrit

from zoo.data.rows import Rows, effective_count, relative
from zoo.errors import counted
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.intervals import PredictionIntervals, TargetInterval, as_modelled, noise_scale
from zoo.training.left_out import LeftOut
from zoo.training.noise_scale import fit_log_scale, fit_ramps

MOST_INPUTS = 64  # that the noise scale reads: those that vary most
ROWS_FOR_SKEW = 200  # with so many rows, half of the errors' asymmetry is believed
MOST_SKEW = 20.0  # the most that one side of an interval exceeds the other by, as a factor
LATEST = 0.2  # of rows in time order, the share that is most like the future


@dataclass
class Scores:
    """How far an interval must reach to hold each left-out value, with the rows' weights and groups."""

    values: np.ndarray
    weights: np.ndarray
    groups: np.ndarray  # numbered from 0

    def __getitem__(self, index: np.ndarray) -> "Scores":
        return Scores(self.values[index], self.weights[index], pd.factorize(self.groups[index])[0])

    @property
    def n_independent(self) -> float:
        """How many independent rows they are worth. That is fewer where the rows of a group miss alike."""
        count, n_groups = effective_count(self.weights), self.groups.max() + 1
        ranks = pd.Series(self.values).rank().to_numpy()
        deviations = self.weights * (ranks - np.average(ranks, weights=self.weights))
        by_group = np.bincount(self.groups, deviations)
        if not 1 < n_groups < len(ranks) or not deviations.any():
            return count
        design_effect = (by_group @ by_group) / (deviations @ deviations) * n_groups / (n_groups - 1)
        return max(count / max(design_effect, 1), 1)

    def suffice_for(self, coverage: float) -> bool:
        return self.n_independent >= rows_needed(coverage)

    def bound(self, coverage: float) -> float:
        """Return what a new row's score stays under with that probability.

        Of n independent scores, that is the one of rank (n + 1) × coverage. If there are too few for such a
        rank, it is the largest, or what normal errors would give if that is more.
        """
        count = self.n_independent
        bound = float(quantiles(self.values, self.weights, np.array(coverage * (count + 1) / count)))
        if self.suffice_for(coverage):
            return bound
        root_mean_square = np.average(self.values**2, weights=self.weights) ** 0.5
        return max(bound, float(root_mean_square * stdtrit(count, (1 + coverage) / 2)))


def rows_needed(coverage: float) -> int:
    """Return the fewest independent rows whose largest error bounds a new one's with that probability."""
    return max(1, int(np.ceil(coverage / (1 - coverage) - 1e-6)))


def most_rows(coverage: float) -> int:
    """Return the number of left-out rows beyond which more are not worth their time."""
    return max(8000, 50 * rows_needed(coverage))


def quantiles(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the values up to which those shares of the weight lie, interpolating between neighbours."""
    order = values.argsort()
    return np.interp(shares * weights.sum(), weights[order].cumsum(), values[order])


def fit_intervals(
    model: SupervisedModel, data: Rows, left_out: LeftOut, coverage: float
) -> PredictionIntervals:
    """Fit the intervals of a model's numeric targets.

    Args:
        model: Its preprocessing gives the inputs that the noise scale reads.
        data: The rows that `left_out` indexes.
        left_out: Predictions that stand in for the model's on new rows.
        coverage: The share of values that the intervals should hold, or of their weight if rows have weights.
    """
    if len(left_out) > most_rows(coverage):
        kept = np.random.default_rng(0).choice(len(left_out), most_rows(coverage), replace=False)
        left_out = left_out[np.sort(kept)]
    rows, logs = data[left_out.rows], model.targets.scaler.is_log.tolist()
    x, columns = _most_varied_inputs(model, rows)
    intervals, n_independent = [], []
    for target, is_log in enumerate(logs):
        predictions = as_modelled(torch.from_numpy(left_out.predictions[:, target]), is_log).numpy()
        errors = as_modelled(rows.targets[:, target], is_log).numpy() - predictions
        interval, scores = _fit_target(rows, x, columns, predictions, errors, coverage)
        intervals.append(interval)
        n_independent.append(scores.n_independent)
    caveat = _too_few(len(rows), min(n_independent), coverage)
    return PredictionIntervals(intervals, model.targets, coverage, caveat)


def _most_varied_inputs(model: SupervisedModel, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs that vary most, (rows, columns), and their positions. Earlier ones win ties."""
    sample = rows[:: 1 + len(rows) // 1000]
    spreads = torch.cat([*model.input_batches(sample, cross_fitted=True)]).std(0, correction=0).numpy()
    columns = np.sort(np.argsort(-spreads.clip(max=0.6), kind="stable")[:MOST_INPUTS])  # numbers before flags
    batches = model.input_batches(rows, cross_fitted=True)
    return np.concatenate([x.numpy()[:, columns] for x in batches], dtype=float), columns


def _fit_target(
    rows: Rows,
    x: np.ndarray,
    columns: np.ndarray,
    predictions: np.ndarray,
    errors: np.ndarray,
    coverage: float,
) -> tuple[TargetInterval, Scores]:
    """Return the interval of one target, and the scores that it was set on."""
    weights = np.ones(len(rows)) if rows.weights is None else relative(rows.weights).numpy()
    sizes, grouping = np.abs(errors), rows.grouping
    typical = float(np.minimum(sizes, np.quantile(sizes, 0.98)).mean() or sizes.mean() or 1)
    ramps = fit_ramps(x, predictions, max(float(np.median(sizes)), typical / 10))
    features = ramps(torch.from_numpy(np.column_stack([predictions, x]))).numpy()
    ramps.columns = torch.from_numpy(np.append(0, 1 + columns))[ramps.columns]  # now among all the inputs
    scale = fit_log_scale(features, sizes / typical, weights, grouping.clusters())

    ratios = errors / typical / noise_scale(torch.from_numpy(scale.cross_fitted)).numpy()
    below, above = _sides(ratios, weights, min(effective_count(weights), grouping.n_groups), coverage)
    scores = Scores(np.maximum(-ratios / below, ratios / above), weights, grouping.numbers)
    bound = scores.bound(coverage)
    if grouping.times is not None and (is_late := grouping.progress() >= 1 - LATEST).any():
        latest = scores[is_late]  # errors that have grown with time are unlikely to shrink again
        bound = max(bound, latest.bound(coverage)) if latest.suffice_for(coverage) else bound
    reach = torch.tensor([below, above], dtype=torch.float64) * bound * typical
    return TargetInterval(ramps, torch.from_numpy(scale.coefficients), reach), scores


def _sides(ratios: np.ndarray, weights: np.ndarray, count: float, coverage: float) -> tuple[float, float]:
    """Return how far an interval reaches below and above its prediction, as factors whose product is 1.

    They follow the shortest range that holds that share of the scaled errors, but stay near 1 for few rows.
    """
    starts = np.linspace(0.1, 0.9, 9) * (1 - coverage)
    below = np.maximum(-quantiles(ratios, weights, starts), 0)
    above = np.maximum(quantiles(ratios, weights, starts + coverage), 0)
    shortest = (below + above).argmin()
    skew = np.clip((above[shortest] + 1e-9) / (below[shortest] + 1e-9), 1 / MOST_SKEW, MOST_SKEW)
    factor = float(skew ** (count / (count + ROWS_FOR_SKEW) / 2))
    return 1 / factor, factor


def _too_few(n_rows: int, n_independent: float, coverage: float) -> str:
    """Return the caveat of intervals that rest on too few rows for their coverage, if they do."""
    if n_independent >= rows_needed(coverage):
        return ""
    independent = counted(int(n_independent), "independent row")
    worth = f", worth about {independent}" if n_independent < n_rows else ""
    return (
        f"{100 * coverage:g}% prediction intervals need {counted(rows_needed(coverage), 'left-out row')}, "
        f"and these rest on {n_rows:,}{worth}. So they assume normal errors, and may hold less than they "
        "should. Bring more rows, or lower eval.coverage."
    )
