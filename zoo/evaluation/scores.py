"""Scores with 95% intervals, and the paired comparison of the model with each baseline."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import scipy

from zoo.data.schema import Schema
from zoo.errors import ZooError, choose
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
FEWEST_CLUSTERS = 5
Metrics = MeanMetrics | RegressionMetrics | ForecastMetrics | ClassMetrics
Samples = dict[str, dict[str, np.ndarray]]  # by name, then by metric: the score, and then its resamples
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
    design_effect: float = 1.0  # for accuracy: how many rows say as much as one independent row


def verdict_metric(
    schema: Schema,
    chosen: str | None,
    weighted: bool,
    probabilities: bool,
    rare: Sequence[int] = (),
    has_costs: bool = False,
) -> str:
    """Return the metric by which the model is compared with the baselines.

    It is the user's `chosen` metric, or else the one that best tells such models apart. Log loss is for
    models that are judged by their `probabilities`, but it would not show what costs or `weighted` classes do
    to the decisions. Accuracy would hide the `rare` classes, which are given by their indices.
    """
    if chosen:
        valid: tuple[str, ...] = FOR_CLASSES if schema.labels else FOR_NUMBERS
        if len(schema.labels) == 2:
            valid += FOR_TWO_CLASSES + ("cost",) * has_costs
        if chosen == "cost" and not has_costs:
            raise ZooError("eval.metric=cost needs two classes, and eval.miss_cost or eval.false_alarm_cost.")
        return choose("eval.metric", chosen, {name: name for name in valid})
    if not schema.labels:
        return "rmse" if len(schema.targets) == 1 else "r2"  # only R² weighs targets in different units alike
    if has_costs or weighted:
        return "cost" if has_costs else "balanced_accuracy"
    if probabilities or not rare:
        return "log_loss" if probabilities else "accuracy"
    return "average_precision" if len(schema.labels) == 2 and schema.positive in rare else "balanced_accuracy"


def make_metrics(held_out: HeldOut, name: str) -> Metrics:
    """Return the metrics that suit the predictions of `name`, which is "model" or a baseline's name."""
    schema = held_out.schema
    predicted = held_out.predicted[name]
    names = [target.name for target in schema.targets]
    if held_out.measures:
        return MeanMetrics(predicted, held_out.measures)
    if held_out.scales is not None:
        return ForecastMetrics(held_out.observed, predicted, names, held_out.scales)
    if not schema.labels:
        stretches = held_out.index["fold"].to_numpy() if held_out.is_forward else None
        return RegressionMetrics(held_out.observed, predicted, names, stretches, held_out.weights)
    # The constant baseline differs a little between folds, and is lowest where a class is held out most.
    # Ranking rows by it would be an artefact.
    return ClassMetrics(
        held_out.classes,
        predicted,
        schema.positive,
        held_out.false_positive_rate,
        ranks=name != "constant",
        decided=held_out.predicted_classes(name),
        costs=held_out.costs,
    )


@np.errstate(divide="ignore", invalid="ignore")
def score(held_out: HeldOut, metric: str) -> Scores:
    """Score the model and the baselines on their held-out predictions, and compare them by `metric`.

    The predictions of all folds are pooled. Intervals come from resampling the clusters, with the same
    samples for the model and every baseline, so that the comparisons are paired. A proportion gets an exact
    interval instead, for as many independent rows as the resamples show it to be worth.
    """
    scorers = {name: make_metrics(held_out, name) for name in held_out.predicted}
    samples = _resample(held_out, scorers)
    widening = _widening(held_out.effective_clusters)
    if held_out.crossed is not None:
        of_series = replace(held_out, clusters=held_out.crossed, block=1)
        by_series, by_cell = _resample(of_series, scorers), _resample(held_out, scorers, of_series)

    def interval(key: str, name: str, baseline: str | None = None) -> Interval:
        """Return a score with its interval, or else its difference from the `baseline`'s."""

        def of(drawn: Samples, widening: float) -> Interval:
            return _interval(drawn[name][key] - (drawn[baseline][key] if baseline else 0), widening)

        if held_out.crossed is None:
            return of(samples, widening)
        return _two_way(of(samples, widening), of(by_series, _widening(of_series.n_clusters)), of(by_cell, 1))

    table = {
        name: {key: _within_range(interval(key, name), key) for key in samples[name]} for name in scorers
    }
    repeats = len(held_out.index) / held_out.n_rows
    design_effects = {}
    for name, scorer in scorers.items():
        if isinstance(scorer, ClassMetrics):
            for key, (successes, trials) in scorer.proportions(held_out.weights_or_ones).items():
                effect = design_effects[name, key] = _design_effect(
                    held_out, samples[name][key], trials / repeats
                )
                table[name][key] = exact_interval(successes / repeats / effect, trials / repeats / effect)

    comparisons = {
        baseline: _compare(interval(metric, "model", baseline), metric)
        for baseline in scorers
        if baseline != "model"
    }
    design_effect = design_effects.get(("model", "accuracy"), 1.0) * held_out.n_rows / held_out.effective_rows
    return Scores(table, metric, comparisons, design_effect)


def _resample(held_out: HeldOut, scorers: dict[str, Metrics], apart: HeldOut | None = None) -> Samples:
    """Score everyone on the same bootstrap samples. Each cluster of `apart` draws a sample of its own."""
    draws: dict[str, dict[str, list[np.ndarray]]] = {name: defaultdict(list) for name in scorers}
    cost = len(held_out.index) * max(1, len(held_out.schema.labels) - 1)
    for weights in _bootstrap(held_out, cost, None if apart is None else apart.cluster_numbers):
        for name, scorer in scorers.items():
            for metric, values in scorer(weights).items():
                draws[name][metric].append(values)
    return {
        name: {metric: np.concatenate(parts) for metric, parts in draws[name].items()} for name in scorers
    }


def _two_way(times: Interval, series: Interval, cells: Interval) -> Interval:
    """Join the intervals from resampling the times and the series (Cameron, Gelbach and Miller, 2011).

    Both hold the noise of each series at each time, which `cells` holds alone, so it is taken out once.
    """
    by_time, by_series, by_cell = (np.square(np.subtract(i[1:], i.value)) for i in (times, series, cells))
    below, above = np.sqrt(np.max([by_time + by_series - by_cell, by_time, by_series], 0))
    return Interval(times.value, float(times.value - below), float(times.value + above))


def _compare(difference: Interval, metric: str) -> Comparison:
    """Judge the model's score minus a baseline's. It is decided only if its interval excludes zero."""
    outcome: Outcome = "too close to call"
    if difference.low > 0 or difference.high < 0:
        is_lower = difference.high < 0
        outcome = "better" if is_lower == (metric in LOWER_IS_BETTER) else "worse"
    return Comparison(difference, outcome)


def _widening(n_clusters: float) -> float:
    """Return the factor by which a bootstrap of so few clusters is too narrow, from Student's t."""
    if n_clusters < 2:
        return 1.0
    return float(
        scipy.special.stdtrit(n_clusters - 1, 0.975)
        / scipy.special.ndtri(0.975)
        * (n_clusters / (n_clusters - 1)) ** 0.5
    )


def _design_effect(held_out: HeldOut, shares: np.ndarray, trials: float) -> float:
    """Estimate how many rows are worth one independent row for a proportion (Korn and Graubard, 1998).

    `shares` holds the proportion, and then its resamples. Where those say nothing, a cluster counts as one.
    """
    if held_out.clusters is None and held_out.weights is None:
        return 1.0
    share, resamples = shares[0], shares[1:][np.isfinite(shares[1:])]
    if not (len(resamples) and 0 < share < 1):
        return held_out.n_rows / held_out.n_clusters
    variance = resamples.var() * _widening(held_out.effective_clusters) ** 2
    return max(1.0, float(variance / (share * (1 - share) / trials)))


def exact_interval(successes: float, trials: float) -> Interval:
    """Return a proportion with its exact 95% interval (Clopper and Pearson)."""
    if not trials:
        return Interval(np.nan, np.nan, np.nan)
    failures = max(0, trials - successes)
    low = scipy.special.betaincinv(successes, failures + 1, 0.025) if successes else 0.0
    high = scipy.special.betaincinv(successes + 1, failures, 0.975) if failures else 1.0
    return Interval(float(successes / trials), float(low), float(high))


def _bootstrap(held_out: HeldOut, cost: int, series: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Yield batches of weights (samples, predictions): first the rows' own, and then bootstrap resamples.

    Clusters are drawn in runs of `held_out.block`, round a circle (Politis and Romano, 1992). `cost` is the
    work of scoring one sample; fewer samples are drawn when it is high. Given each prediction's `series`,
    each of those turns the circle by its own angle, so that they no longer share their draws.
    """
    clusters, n_clusters = held_out.cluster_numbers, held_out.n_clusters
    weights = held_out.weights_or_ones
    yield weights[None]
    if held_out.n_rows < FEWEST_ROWS or held_out.effective_clusters < FEWEST_CLUSTERS:
        return
    rng = np.random.default_rng(0)
    block = min(held_out.block, n_clusters // 4)
    n_blocks = math.ceil(n_clusters / block)
    n_samples = int(np.clip(1e7 / cost, 200, 2000))
    batch_size = max(1, 500_000 // len(clusters))
    for n_done in range(0, n_samples, batch_size):
        block_starts = rng.integers(n_clusters, size=(min(batch_size, n_samples - n_done), n_blocks, 1))
        drawn = ((block_starts + np.arange(block)) % n_clusters).reshape(len(block_starts), -1)[
            :, :n_clusters
        ]
        counts = np.stack([np.bincount(sample, minlength=n_clusters) for sample in drawn])
        if series is None:
            yield counts[:, clusters] * weights
        else:
            turns = rng.integers(n_clusters, size=(len(counts), series.max() + 1))
            yield np.take_along_axis(np.tile(counts, 2), clusters + turns[:, series], 1) * weights


def _interval(values: np.ndarray, widening: float) -> Interval:
    """Return the score `values[0]`, with a 95% interval from its resamples `values[1:]` that includes it."""
    value = values[0]
    resamples = values[1:][np.isfinite(values[1:])]
    ends = np.quantile(resamples, [0.025, 0.975]) if len(resamples) else np.full(2, np.nan)
    low, high = value + widening * (ends - value)
    return Interval(float(value), float(np.minimum(low, value)), float(np.maximum(high, value)))


def _within_range(interval: Interval, metric: str) -> Interval:
    """Keep a widened interval to the values that the metric can take."""
    is_r2 = metric.partition("_")[0] == "r2"
    is_error = metric.startswith(LOWER_IS_BETTER) and metric != "equal_error_rate"
    lowest = -np.inf if is_r2 or metric in ("kappa", "log_likelihood") else 0
    highest = np.inf if is_error or metric == "log_likelihood" else 1
    return Interval(interval.value, *map(float, np.clip(interval[1:], lowest, highest)))
