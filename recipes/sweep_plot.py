"""The plot of a sweep: each job's score against the swept value."""

from collections import defaultdict

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from zoo.evaluation.scores import Interval
from zoo.report.figures import BLUE, GREY, legend_above, name_ticks, truncate
from zoo.report.plots import score_label


def draw(
    axes: Axes, runs: list[tuple[dict[str, str], Interval]], baselines: dict[str, Interval], metric: str
) -> None:
    """Draw the scores. The key with the most values runs along the axis; the others each make a line."""
    keys = runs[0][0]
    along = max(keys, key=lambda key: len({values[key] for values, _ in runs}), default="")
    ticks = list(dict.fromkeys(values.get(along, "") for values, _ in runs))
    numbers = pd.to_numeric(pd.Series(ticks), errors="coerce").to_numpy(dtype=float)
    is_numeric = bool(np.isfinite(numbers).all())
    places = dict(zip(ticks, numbers if is_numeric else range(len(ticks)), strict=True))
    if is_numeric and numbers.max() >= 50 * numbers.min() > 0:
        axes.set_xscale("log")
        axes.minorticks_off()

    lines = defaultdict(list)
    for values, score in runs:
        label = ", ".join(f"{key.split('.')[-1]}={value}" for key, value in values.items() if key != along)
        lines[label].append((places[values.get(along, "")], *score))
    for i, (label, points) in enumerate(lines.items()):
        x, value, low, high = np.array(sorted(points)).T
        colour = f"C{i}" if i else BLUE
        axes.vlines(x, low, high, color=colour, alpha=0.3, linewidth=2)
        axes.plot(x, value, "o-" if is_numeric else "o", color=colour, label=truncate(label, 40))

    bottom, top = axes.get_ylim()
    for (name, score), style in zip(baselines.items(), (":", "--", "-."), strict=False):
        if abs(score.value - (top + bottom) / 2) < top - bottom:  # or it would flatten the plot
            axes.axhline(score.value, color=GREY, linestyle=style, linewidth=1, label=name)
    axes.autoscale(axis="y")  # or a baseline just within the margin would hide behind the axis
    if len(ticks) <= 15 or not is_numeric:
        name_ticks(axes, places.values(), ticks)
    axes.set(xlabel=along, ylabel=score_label(metric))
    if axes.get_legend_handles_labels()[0]:
        legend_above(axes, columns=3)
