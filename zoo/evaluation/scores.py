"""Scores with 95% intervals, and the paired comparison of the model with each baseline."""

import math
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
    """A score with the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass
class Comparison:
    """How the model fares against one baseline on the same rows."""

    difference: Interval  # the model's score minus the baseline's
    outcome: Outcome


@dataclass
class Scores:
    """Every metric of the model and the baselines, and the model's comparison with each baseline."""

    table: dict[str, dict[str, Interval]]  # by "model" or a baseline's name, then by metric
    metric: str  # the metric that the comparisons use
    comparisons: dict[str, Comparison]  # by baseline


def verdict_metric(schema: Schema, chosen: str | None, weighted: bool, probabilities: bool) -> str:
    """Return the metric by which the model is compared with the baselines.

    It is the user's `chosen` metric, or else the one that best tells such models apart. Log loss is for
    models that are trained to give `probabilities`, but not with `weighted` classes, which shift the
    probabilities on purpose.
    """
    if chosen:
        valid: tuple[str, ...] = FOR_CLASSES if schema.labels else FOR_NUMBERS
        if len(schema.labels) == 2:
            valid += FOR_TWO_CLASSES
        return choose("eval.metric", chosen, {name: name for name in valid})
    if not schema.labels:
        return "rmse" if len(schema.targets) == 1 else "r2"  # only R² weighs targets in different units alike
    if weighted:
        return "balanced_accuracy"
    return "log_loss" if probabilities else "accuracy"


def make_metrics(held_out: HeldOut, name: str) -> MeanMetrics | RegressionMetrics | ClassMetrics:
    """Return the metrics that suit the predictions of `name`, which is "model" or a baseline's name."""
    schema = held_out.schema
    predicted = held_out.predicted[name]
    names = [target.name for target in schema.targets]
    if held_out.measures:
        return MeanMetrics(predicted, held_out.measures)
    if held_out.scales is not None:
        return ForecastMetrics(held_out.observed, predicted, names, held_out.scales)
    if not schema.labels:
        return RegressionMetrics(held_out.observed, predicted, names)
    # The constant baseline differs a little between folds, and is lowest where a class is held out most.
    # Ranking rows by it would be an artefact.
    return ClassMetrics(
        held_out.classes, predicted, schema.positive, held_out.false_positive_rate, ranks=name != "constant"
    )


@np.errstate(divide="ignore", invalid="ignore")
def score(held_out: HeldOut, metric: str) -> Scores:
    """Score the model and the baselines on their held-out predictions, and compare them by `metric`.

    The predictions of all folds are pooled. Intervals come from resampling the rows, with the same samples
    for the model and every baseline, so that the comparisons are paired. A proportion gets an exact interval
    instead.
    """
    row_keys = held_out.index["row"] if held_out.times is None else held_out.times
    _, rows = np.unique(row_keys, return_inverse=True)
    scorers = {name: make_metrics(held_out, name) for name in held_out.predicted}
    draws: dict[str, dict[str, list[np.ndarray]]] = {name: defaultdict(list) for name in scorers}
    cost = len(rows) * max(1, len(held_out.schema.labels) - 1)
    for weights in _bootstrap(rows, held_out.block, cost):
        for name, scorer in scorers.items():
            for metric_name, values in scorer(weights).items():
                draws[name][metric_name].append(values)
    samples = {
        name: {metric_name: np.concatenate(parts) for metric_name, parts in draws[name].items()}
        for name in scorers
    }

    table = {
        name: {metric_name: _interval(values) for metric_name, values in samples[name].items()}
        for name in scorers
    }
    repeats = len(rows) / (rows.max() + 1)  # a row counts once, however often it was predicted
    for name, scorer in scorers.items():
        if isinstance(scorer, ClassMetrics):
            for metric_name, (successes, trials) in scorer.proportions().items():
                table[name][metric_name] = exact_interval(successes / repeats, trials / repeats)

    comparisons = {
        baseline: _compare(samples["model"][metric] - samples[baseline][metric], metric)
        for baseline in scorers
        if baseline != "model"
    }
    return Scores(table, metric, comparisons)


def _compare(differences: np.ndarray, metric: str) -> Comparison:
    """Judge the model's score minus a baseline's. It is decided only if its interval excludes zero."""
    difference = _interval(differences)
    outcome: Outcome = "too close to call"
    if difference.low > 0 or difference.high < 0:
        is_lower = difference.high < 0
        outcome = "better" if is_lower == (metric in LOWER_IS_BETTER) else "worse"
    return Comparison(difference, outcome)


def exact_interval(successes: float, trials: float) -> Interval:
    """Return a proportion with its exact 95% interval (Clopper and Pearson)."""
    if not trials:
        return Interval(np.nan, np.nan, np.nan)
    failures = trials - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if failures else 1.0
    return Interval(float(successes / trials), float(low), float(high))


def _bootstrap(rows: np.ndarray, block: int, cost: int) -> Iterator[np.ndarray]:
    """Yield batches of weights (samples, predictions): first all ones, and then bootstrap resamples.

    Args:
        rows: The row that each prediction is for, numbered from 0. A row's predictions are drawn together.
        block: Rows are drawn in runs of this length, round a circle (Politis and Romano, 1992).
        cost: The work of scoring one sample. Fewer samples are drawn when it is high.
    """
    yield np.ones((1, len(rows)))
    n_rows = rows.max() + 1
    if n_rows < FEWEST_ROWS:
        return
    rng = np.random.default_rng(0)
    block = min(block, n_rows // 4)
    n_blocks = math.ceil(n_rows / block)
    n_samples = int(np.clip(1e7 / cost, 200, 2000))
    batch_size = max(1, 500_000 // len(rows))
    for n_done in range(0, n_samples, batch_size):
        block_starts = rng.integers(n_rows, size=(min(batch_size, n_samples - n_done), n_blocks, 1))
        drawn = ((block_starts + np.arange(block)) % n_rows).reshape(len(block_starts), -1)[:, :n_rows]
        yield np.stack([np.bincount(sample, minlength=n_rows) for sample in drawn])[:, rows].astype(float)


def _interval(values: np.ndarray) -> Interval:
    """Return the score `values[0]`, with a 95% interval from its resamples `values[1:]` that includes it."""
    value = values[0]
    resamples = values[1:][np.isfinite(values[1:])]
    low, high = np.quantile(resamples, [0.025, 0.975]) if len(resamples) else (np.nan, np.nan)
    return Interval(float(value), float(np.minimum(low, value)), float(np.maximum(high, value)))
