"""The report's plots. Each draws on the axes that it is given."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from zoo.evaluation.assessment import metric_name
from zoo.evaluation.confusion import confusion_table
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.metrics import LOWER_IS_BETTER, ClassMetrics
from zoo.evaluation.scores import Scores
from zoo.report.figures import BLUE, GREY, ORANGE, dots, name_ticks, truncate

COLOURS = {"model": BLUE, "linear": GREY, "boosting": ORANGE}
MOST_POINTS = 5000  # in a scatter plot
MOST_CLASSES = 20  # in a confusion matrix
MOST_BARS, MOST_CONFUSIONS = 20, 12
MOST_CURVES = 5  # of precision against recall


def score_label(metric: str) -> str:
    """Return an axis label that names the metric and says which direction is better."""
    return f"{metric_name(metric)} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"


def scores(axes: Axes, scores: Scores) -> None:
    """Plot the compared metric of the model and of each baseline, with its interval."""
    for position, (name, intervals) in enumerate(scores.table.items()):
        value, low, high = intervals[scores.metric]
        colour = BLUE if name == "model" else GREY
        axes.plot([low, high], [position, position], color=colour, linewidth=2.5, solid_capstyle="round")
        axes.plot(value, position, "o", color=colour, markersize=8)
    axes.set_yticks(range(len(scores.table)), [name.replace("_", " ") for name in scores.table])
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel=score_label(scores.metric), ylim=(len(scores.table) - 0.5, -0.5))


def predicted_against_observed(axes: Axes, held_out: HeldOut, target: int) -> None:
    """Scatter the held-out predictions of the target with index `target` against its observed values."""
    shown = np.random.default_rng(0).permutation(len(held_out.observed))[:MOST_POINTS]
    observed = held_out.observed[shown, target]
    predicted = held_out.predicted["model"][shown, target]
    ends = [min(observed.min(), predicted.min()), max(observed.max(), predicted.max())]
    axes.plot(ends, ends, color=GREY, linewidth=1)
    alpha = float(np.clip(12 / len(shown) ** 0.5, 0.15, 0.8))
    if held_out.weights is None:
        dots(axes, observed, predicted, BLUE, alpha=alpha)
    else:
        areas = 14 * held_out.weights[shown].clip(0.1, 10)
        axes.scatter(observed, predicted, areas, BLUE, alpha=alpha, linewidths=0, rasterized=True)
    name = truncate(held_out.schema.targets[target].name)
    axes.set(xlabel=f"observed {name}", ylabel=f"predicted {name}")
    axes.locator_params(nbins=6)


def confusion(axes: Axes, held_out: HeldOut) -> None:
    """Draw the confusion table, with a row for each observed class, shaded by the shares of that row."""
    labels = [truncate(label, 16) for label in held_out.schema.labels]
    counts = confusion_table(held_out).T.round().astype(int)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    name_ticks(axes, range(len(labels)), labels)
    axes.set_yticks(range(len(labels)), labels)
    for row, column in np.argwhere((counts > 0) | (len(labels) <= 5)):
        colour = "white" if shares[row, column] > 0.55 else "black"
        size = 10 if len(labels) <= 8 else 7
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour, size=size)
    axes.set(xlabel="predicted", ylabel="observed")
    axes.spines[:].set_visible(False)


def commonest_confusions(axes: Axes, held_out: HeldOut) -> None:
    """Draw a bar for each of the pairs of classes that are most often taken one for the other."""
    labels, counts = [truncate(label, 14) for label in held_out.schema.labels], confusion_table(held_out).T
    pairs = np.argwhere((counts > 0) & ~np.eye(len(labels), dtype=bool))
    observed, predicted = pairs[np.argsort(-counts[*pairs.T], kind="stable")[:MOST_CONFUSIONS]].T
    names = [f"{labels[i]} → {labels[k]}" for i, k in zip(observed, predicted, strict=True)]
    _bars(axes, names, counts[observed, predicted])
    axes.set_xlabel(f"{held_out.schema.example}s")
    axes.locator_params(axis="x", integer=True)


@np.errstate(invalid="ignore")
def roc(axes: Axes, held_out: HeldOut) -> None:
    """Plot ROC curves.

    With two classes, they are those of the model and the baselines. With more, they are the model's for each
    of the commonest classes against the rest.
    """
    schema = held_out.schema
    weights = held_out.weights_or_ones[None]
    metrics = {
        name: ClassMetrics(held_out.classes, held_out.predicted[name], schema.positive)
        for name in COLOURS
        if name in held_out.predicted
    }
    if len(schema.labels) == 2:
        curves = [(name, COLOURS[name], scorer.roc(weights)) for name, scorer in metrics.items()]
    else:
        commonest = sorted(np.argsort(-np.bincount(held_out.classes), kind="stable")[:10])
        curves = [
            (truncate(schema.labels[k], 16), f"C{i}", metrics["model"].roc(weights, k))
            for i, k in enumerate(commonest)
        ]
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    lines = [axes.plot(fpr[0], tpr[0], color=colour, linewidth=1.5)[0] for _, colour, (fpr, tpr) in curves]
    lines[0].set_zorder(3)
    axes.legend(lines, [name for name, *_ in curves], loc="lower right", ncols=2 if len(curves) > 5 else 1)
    axes.set(xlabel="false-positive rate", ylabel="true-positive rate")


@np.errstate(invalid="ignore")
def precision_recall(axes: Axes, held_out: HeldOut) -> None:
    """Plot precision against recall, with a dot where each curve's own predictions lie.

    With two classes, the curves are those of the model and the baselines, for the rare class or else the
    positive one. With more, they are the model's for each of the rarest classes.
    """
    schema, classes, weights = held_out.schema, held_out.classes, held_out.weights_or_ones
    if len(schema.labels) == 2:
        sought = [*held_out.rare_classes, schema.positive][0]
        curves = [
            (name, colour, name, sought) for name, colour in COLOURS.items() if name in held_out.predicted
        ]
        axes.axhline(np.average(classes == sought, weights=weights), linestyle=":", color=GREY, linewidth=1)
        axes.set(xlabel=f"recall: share of {truncate(schema.labels[sought])} that is caught")
    else:
        present, counts = np.unique(classes, return_counts=True)
        rarest = sorted(present[np.argsort(counts, kind="stable")[:MOST_CURVES]])
        curves = [(truncate(schema.labels[k], 16), f"C{i}", "model", k) for i, k in enumerate(rarest)]
        axes.set(xlabel="recall: share of a class that is caught")
    lines = []
    for _, colour, name, k in curves:
        is_sought, probability = classes == k, held_out.predicted[name][:, k]
        scorer = ClassMetrics(is_sought.astype(int), np.c_[1 - probability, probability], 1)
        (recall,), (precision,) = scorer.precision_recall(weights[None])
        style: dict[str, Any] = {"color": colour, "zorder": 3 if name == "model" else 2}
        lines += axes.step(np.r_[0, recall], np.r_[precision[0], precision], linewidth=1.5, **style)
        if (is_alarm := held_out.predicted_classes(name) == k).any():
            hits = weights @ (is_alarm & is_sought)
            axes.plot(hits / (weights @ is_sought), hits / (weights @ is_alarm), "o", markersize=7, **style)
    axes.legend(lines, [label for label, *_ in curves], loc="best")
    axes.set(ylabel="precision: share of alarms that are right", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def calibration(axes: Axes, held_out: HeldOut) -> None:
    """Plot how often predictions came true against their probability, in up to ten bins of equal size."""
    schema = held_out.schema
    probabilities = held_out.predicted["model"]
    if len(schema.labels) == 2:
        confidence = probabilities[:, schema.positive]
        came_true = held_out.classes == schema.positive
        label = truncate(schema.labels[schema.positive])
        axes.set(xlabel=f"predicted probability of {label}", ylabel=f"share that were {label}")
    else:
        confidence = probabilities.max(1)
        came_true = probabilities.argmax(1) == held_out.classes
        axes.set(xlabel="probability of the likeliest class", ylabel="share that were right")
    bins = np.array_split(np.argsort(confidence), int(np.clip(len(confidence) // 20, 1, 10)))
    pairs, weights = np.c_[confidence, came_true], held_out.weights_or_ones
    points = np.array([np.average(pairs[rows], 0, weights[rows]) for rows in bins])
    end = 1.2 * points.max() if 0 < points.max() < 0.5 else 1  # a rare class would huddle in the corner
    axes.plot([0, end], [0, end], ":", color=GREY, linewidth=1)
    axes.plot(*points.T, "o-", color=BLUE)
    axes.locator_params(nbins=6)


def importance(axes: Axes, rises: dict[str, float], measure: str) -> None:
    """Draw a bar for each of the first inputs in `rises`: how much `measure` rises when it is shuffled."""
    names = list(rises)[:MOST_BARS]
    _bars(axes, [truncate(name) for name in names], np.array([rises[name] for name in names]))
    axes.set_xlabel(f"rise in {measure}")


def _bars(axes: Axes, names: list[str], lengths: np.ndarray) -> None:
    """Draw named bars from the top down. A few keep a modest thickness, in the middle."""
    places, spare = range(len(names)), max(4 - len(names), 0) / 2
    axes.barh(places, lengths, color=BLUE, height=0.65)
    axes.set_yticks(places, names, size=9.5 if len(names) < 14 else 8)
    axes.set_ylim(len(names) - 0.5 + spare, -0.5 - spare)
    axes.locator_params(axis="x", nbins=5)
