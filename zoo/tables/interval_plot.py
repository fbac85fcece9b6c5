"""The report's plot of the prediction intervals."""

import numpy as np
from matplotlib.axes import Axes

from zoo.evaluation.coverage import Coverage
from zoo.report.figures import BLUE, ORANGE, Plot, dots, svg, truncate

MOST_SHOWN = 150
FEWEST_FOR_FIFTHS = 250  # rows; a fifth of fewer says little about its coverage
NOTABLY_WIDER = 1.25  # the widest fifth's intervals against the narrowest's


def interval_plot(coverage: Coverage, target: int) -> Plot:
    """Draw the held-out intervals of the target with that index, and say if wide and narrow ones hold."""
    widths, weights = coverage.widths[:, target], coverage.held_out.weights_or_ones
    rows = "Held-out rows" if len(widths) <= MOST_SHOWN else f"{MOST_SHOWN} of the held-out rows"
    caption = f"{rows}, each with its {100 * coverage.nominal:g}% interval and its observed value."
    narrow, *_, wide = np.array_split(widths.argsort(kind="stable"), 5)
    if len(widths) >= FEWEST_FOR_FIFTHS and widths[wide].mean() > NOTABLY_WIDER * widths[narrow].mean():
        shares = [
            np.average(coverage.is_inside[part, target], weights=weights[part]) for part in (narrow, wide)
        ]
        caption += " Of all the intervals, the narrowest fifth held {:.0%} and the widest {:.0%}.".format(
            *shares
        )
    return Plot("Prediction intervals", caption, svg(_draw, coverage, target))


def _draw(axes: Axes, coverage: Coverage, target: int) -> None:
    """Draw rows that are evenly spread over the order of the predictions."""
    held_out = coverage.held_out
    order = held_out.predicted["model"][:, target].argsort(kind="stable")
    count = min(len(order), MOST_SHOWN)
    shown, places = order[((np.arange(count) + 0.5) * len(order) / count).astype(int)], np.arange(count)
    low, high = (end[shown, target] for end in coverage.ends)
    observed, is_inside = held_out.observed[shown, target], coverage.is_inside[shown, target]
    edges = (places[:, None] + [-0.5, 0.5]).ravel()
    axes.fill_between(edges, low.repeat(2), high.repeat(2), color=BLUE, alpha=0.25, linewidth=0)
    for is_drawn, colour, label in ((is_inside, BLUE, "inside"), (~is_inside, ORANGE, "outside")):
        dots(axes, places[is_drawn], observed[is_drawn], colour, 3, label=label)
    axes.set(xlabel="rows, by rising prediction", xticks=[])
    axes.set_ylabel(truncate(held_out.schema.targets[target].name))
    axes.legend(loc="upper left")
