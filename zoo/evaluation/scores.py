"""Scores with 95% intervals, and the paired comparison of the model with each baseline."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv

from zoo.data.schema import Schema
from zoo.errors import choose
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.metrics import (
    FOR_CLASSES,
    FOR_NUMBERS,
    FOR_TWO_CLASSES,
    LOWER_IS_BETTER,
    ClassMetrics,
    ForecastMetrics,
    MeanMetrics,
    RegressionMetrics,
)

FEWEST_ROWS = 10  # a bootstrap of fewer says more about its few rows than about the model
Outcome = Literal["better", "worse", "too close to call"]


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass
class Comparison:
    difference: Interval  # the model's score minus the baseline's
    outcome: Outcome


@dataclass
class Scores:
    table: dict[str, dict[str, Interval]]  # by who, then by metric
    metric: str  # the one compared
    comparisons: dict[str, Comparison]  # by baseline


def verdict_metric(schema: Schema, chosen: str | None, weighted: bool, probabilities: bool) -> str:
    """The user's choice, or the metric that best tells such models apart.

    Log loss is for models trained to give probabilities; class weights shift those on purpose.
    """
    if chosen:
        valid = FOR_CLASSES + FOR_TWO_CLASSES * (len(schema.labels) == 2) if schema.labels else FOR_NUMBERS
        return choose("eval.metric", chosen, dict(zip(valid, valid, strict=True)))
    if schema.labels:
        return "balanced_accuracy" if weighted else "log_loss" if probabilities else "accuracy"
    return "rmse" if len(schema.targets) == 1 else "r2"  # only R² weighs targets in different units alike


def metrics_of(held_out: HeldOut, who: str) -> MeanMetrics | RegressionMetrics | ClassMetrics:
    schema, predicted = held_out.schema, held_out.predicted[who]
    names = [target.name for target in schema.targets]
    if held_out.measures:
        return MeanMetrics(predicted, held_out.measures)
    if held_out.scales is not None:
        return ForecastMetrics(held_out.observed, predicted, names, held_out.scales)
    if not schema.labels:
        return RegressionMetrics(held_out.observed, predicted, names)
    # A constant differs a little between folds, against the held-out share; as a ranking that is an artefact.
    return ClassMetrics(
        held_out.classes, predicted, schema.positive, held_out.false_positive_rate, ranks=who != "constant"
    )


@np.errstate(divide="ignore", invalid="ignore")
def score(held_out: HeldOut, metric: str) -> Scores:
    """Pool the predictions, and resample their rows for intervals. Every scorer gets the same samples."""
    rows = np.unique(
        held_out.index["row"] if held_out.times is None else held_out.times, return_inverse=True
    )[1]
    scorers = {who: metrics_of(held_out, who) for who in held_out.predicted}
    draws: dict[str, dict[str, list[np.ndarray]]] = {who: defaultdict(list) for who in scorers}
    for weights in _bootstrap(rows, held_out.block, cost=len(rows) * max(1, len(held_out.schema.labels) - 1)):
        for who, scorer in scorers.items():
            for name, values in scorer(weights).items():
                draws[who][name].append(values)
    samples = {who: {name: np.concatenate(parts) for name, parts in draws[who].items()} for who in scorers}

    table = {who: {name: _interval(values) for name, values in samples[who].items()} for who in scorers}
    repeats = len(rows) / (rows.max() + 1)  # a row counts once, however often it was predicted
    for who, scorer in scorers.items():
        if isinstance(scorer, ClassMetrics):
            for name, (successes, trials) in scorer.proportions().items():
                table[who][name] = exact_interval(successes / repeats, trials / repeats)

    comparisons = {}
    for who in [who for who in scorers if who != "model"]:
        difference = _interval(samples["model"][metric] - samples[who][metric])
        outcome: Outcome = "too close to call"
        if difference.low > 0 or difference.high < 0:
            outcome = "better" if (difference.high < 0) == (metric in LOWER_IS_BETTER) else "worse"
        comparisons[who] = Comparison(difference, outcome)
    return Scores(table, metric, comparisons)


def exact_interval(successes: float, trials: float) -> Interval:
    """Clopper and Pearson's interval for a proportion."""
    if not trials:
        return Interval(np.nan, np.nan, np.nan)
    failures = trials - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if failures else 1.0
    return Interval(float(successes / trials), float(low), float(high))


def _bootstrap(rows: np.ndarray, block: int, cost: int) -> Iterator[np.ndarray]:
    """Weights (samples, predictions): first all ones, then resamples that keep a row's repeats together.

    Rows are drawn in runs of `block`, round a circle (Politis and Romano, 1992).
    """
    yield np.ones((1, len(rows)))
    n_rows, rng = rows.max() + 1, np.random.default_rng(0)
    if n_rows >= FEWEST_ROWS:
        block = min(block, n_rows // 4)
        n_samples, at_once = int(np.clip(1e7 / cost, 200, 2000)), max(1, 500_000 // len(rows))
        for start in range(0, n_samples, at_once):
            firsts = rng.integers(n_rows, size=(min(at_once, n_samples - start), -(-n_rows // block), 1))
            drawn = ((firsts + np.arange(block)) % n_rows).reshape(len(firsts), -1)[:, :n_rows]
            yield np.stack([np.bincount(sample, minlength=n_rows) for sample in drawn])[:, rows].astype(float)


def _interval(values: np.ndarray) -> Interval:
    """The first value is the score itself; the others are its resamples."""
    value, resamples = values[0], values[1:][np.isfinite(values[1:])]
    low, high = np.quantile(resamples, [0.025, 0.975]) if len(resamples) else (np.nan, np.nan)
    return Interval(float(value), float(np.minimum(low, value)), float(np.maximum(high, value)))
