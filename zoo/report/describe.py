"""Data decisions and scores in words, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from torch import nn

from zoo.data.schema import Column, ImageForm, Schema, SequenceForm
from zoo.errors import counted, listed
from zoo.evaluation.assessment import metric_name
from zoo.evaluation.scores import Interval, Scores
from zoo.models import KNN, CascadeCorrelation
from zoo.models.layered import Layered
from zoo.series.backtest import Backtest
from zoo.series.decomposition import Decomposer
from zoo.series.history import Series
from zoo.series.layout import Layout
from zoo.series.model import Method
from zoo.training.transfer import keeps_head

HEADLINE = ["rmse", "mae", "mase", "r2", "accuracy", "log_loss", "auc"]
HEADLINE += ["log_likelihood", "reconstruction_error"]


def number(value: float, like: float | None = None) -> str:
    """Three or four significant digits, with as many decimals as `like` would get."""
    if not math.isfinite(value):
        return "–"
    size = abs(value if like is None else like)
    if not (size == 0 or 1e-4 <= size < 1e12):
        return f"{value:.3g}"
    decimals = 3 if size == 0 or 0.01 <= size < 1 else max(0, 2 - math.floor(math.log10(size)))
    return f"{value:z,.{decimals}f}"


def interval(score: Interval, like: float | None = None) -> tuple[str, str]:
    """The value, and its range in brackets."""
    like = like or max((abs(x) for x in score if math.isfinite(x)), default=0)
    value, low, high = (number(x, like) for x in score)
    return value, f"[{low}, {high}]" if math.isfinite(score.low) else ""


def score_cells(scores: Scores, metric: str) -> list[tuple[str, str]]:
    """One metric for the model and each baseline, to the same decimals."""
    is_share = not metric.startswith(("rmse", "mae", "mase", "log_", "reconstruction"))
    like = 0.5 if is_share else scores.table["model"][metric].value
    return [interval(row[metric], like if math.isfinite(like) else None) for row in scores.table.values()]


def metric_label(metric: str, schema: Schema) -> str:
    for target in schema.targets if len(schema.targets) > 1 else []:
        if (base := metric.removesuffix(f"_{target.name}")) in HEADLINE and base != metric:
            return f"{metric_name(base)} of {target.name}"
    return capitalised(metric_name(metric))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def share(value: float) -> str:
    """To four decimals, as caret prints them."""
    return "–" if math.isnan(value) else f"{value:z.4f}"


def p_value(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else share(p)


def task(schema: Schema, forecasts: bool = False) -> str:
    names = ", ".join(target.name for target in schema.targets)
    if not names:
        return "none: it learns the inputs themselves"
    if not schema.labels:
        return f"{names}: {'forecast' if forecasts else 'regression'}"
    positive = f"; positive class {schema.labels[schema.positive]!r}" if len(schema.labels) == 2 else ""
    return f"{names}: classification into {listed(schema.labels)}{positive}"


def order(order: SequenceForm) -> str:
    by = f"by {order.id}, " * bool(order.id) + f"in the order of {order.time or 'the file'}"
    if order.is_whole:
        return f"{by}; one answer for each, of up to {counted(order.steps, 'row')}"
    return f"{by}; an answer for each row, from it and the {order.steps - 1} before it"


def images(form: ImageForm) -> str:
    text = f"{form.width} × {form.height} pixels, {'colour' if form.channels > 1 else 'grey'}"
    return text + "; each symbol is found, made light on black and centred" * form.ink


def source(path: str, old: Schema, new: Schema) -> str:
    return f"{path}, {'with its outputs' if keeps_head(old, new) else 'under a new head'}"


def series(layout: Layout, found: list[Series], method: Method) -> list[tuple[str, str]]:
    """What was made of a series' times, as titled lines."""
    calendar, seasons = layout.calendar, " and ".join(f"{season:g}" for season in method.seasons)
    first, last = calendar.labels([min(own.start for own in found), max(own.end for own in found) - 1])
    span = f"{layout.time}: {first} to {last}, {calendar.frequency}"
    lines = [("Time", span if layout.time else "the order of the rows")]
    if layout.id:
        lines.append(("Series", f"{len(found)}, by {layout.id}: {names([own.name for own in found], 6)}"))
    lines += [("Season", f"{seasons} steps" if seasons else "none (data.season sets one)")]
    read = f", read over a window of {method.window.steps} steps" if method.window.steps else ""
    return [*lines, ("Lags", f"{method.window.lags}{read}")]


def intervals(backtest: Backtest) -> str:
    aim = f"{100 * backtest.coverage:g}% prediction intervals"
    if backtest.given_bands == []:
        return "The model has no prediction intervals, since it was not backtested when it was trained."
    if math.isnan(backtest.measured_coverage):
        return f"There are too few origins to measure how well the {aim} hold."
    return f"The {aim} held {backtest.measured_coverage:.0%} of the backtest's values."


def likelihood(how: dict[str, Any]) -> str:
    text = "The log-likelihood is in nats, and exact."
    if how["method"] == "AIS":
        text = (
            f"The log-likelihood is in nats, by AIS in {how['steps']:,} steps, which tends to flatter. "
            f"Reverse AIS, which tends to the opposite, gives {number(how['reverse_ais'])}."
        )
    return text + " Each shade was taken as the chance of a 1, and drawn once." * how["binarised"]


def decomposition(own: Decomposer) -> str:
    steps = ["logs"] * own.log
    if not own.smoothing:
        return ", ".join([*steps, "standardised"])
    steps += [f"season of {season:g} taken out" for season in own.seasons]
    return ", ".join([*steps, f"trend taken out, level smoothed at {own.smoothing:g}"])


def column(column: Column) -> str:
    """What was seen in a column at training, and what is done with it."""
    if column.kind == "number":
        text = f"{column.low:,.6g} to {column.high:,.6g}" + ("; logs are taken" if column.log else "")
    elif column.kind == "date":
        first, last = (f"{pd.Timestamp(day, unit='D'):%Y-%m-%d}" for day in (column.low, column.high))
        text = f"{first} to {last}; as a trend" + "".join(
            f", place in the {cycle}" for cycle in column.cycles
        )
    elif column.kind == "ordered":
        text = " < ".join(column.levels)
    else:
        text = f"{counted(len(column.levels), 'level')}: {listed(column.levels)}"
    return text + ("; some missing" if column.has_missing else "")


def size(networks: Sequence[nn.Module]) -> str:
    first = networks[0]
    if isinstance(first, KNN):
        return f"{counted(len(first.points), 'stored row')}"
    members = counted(len(networks), "member")
    if isinstance(first, CascadeCorrelation):
        grown = [str(network.get_buffer("n_hidden").item()) for network in networks]
        return f"{members} with {', '.join(grown)} hidden units"
    # Under a head, a pretrained stack's `layers` are kept beside the copy that predicts.
    spare = "layers." if isinstance(first, Layered) and first.head else "-"
    count = sum(own.numel() for name, own in first.named_parameters() if not name.startswith(spare))
    return f"{members} of {counted(count, 'weight')}"


def names(columns: list[str], most: int = 12) -> str:
    return ", ".join(columns[:most]) + (f" and {len(columns) - most} more" if len(columns) > most else "")


def arguments(settings: Any) -> str:
    """A mapping or a dataclass as `name(key=value, ...)`, without what is off."""
    values = dict(settings if isinstance(settings, dict) else vars(settings))
    name = values.pop("name", None)
    text = ", ".join(f"{key}={arguments(x) if isinstance(x, dict) else x}" for key, x in values.items() if x)
    return f"{name}({text})" if name and text else name or text
