"""Data decisions and scores in words, for the terminal and the report alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from torch import nn

from zoo.data.column import Column
from zoo.data.schema import Schema
from zoo.errors import counted, listed
from zoo.evaluation.assessment import Assessment, metric_name
from zoo.evaluation.metrics import LOWER_IS_BETTER
from zoo.evaluation.scores import Interval, Scores
from zoo.models import CascadeCorrelation, RBFNetwork
from zoo.models.layered import Layered
from zoo.models.parzen import ParzenNetwork
from zoo.models.registry import model_spec
from zoo.models.stored_rows import StoredRows
from zoo.predictor.base import Predictor
from zoo.settings import Stage
from zoo.tasks.registry import stage_keys

HEADLINE = ["rmse", "mae", "mase", "r2", "accuracy", "log_loss", "auc"]
HEADLINE += ["log_likelihood", "reconstruction_error"]
OF_EACH_INPUT = ("n_values", "columns")  # arguments that come from the data, and are too long to show


def number(value: float, like: float | None = None) -> str:
    """Write three or four significant digits, with as many decimals as `like` would get."""
    if not math.isfinite(value):
        return "–"
    size = abs(value if like is None else like)
    if not (size == 0 or 1e-4 <= size < 1e12):
        return f"{value:.3g}"
    decimals = 3 if size == 0 or 0.01 <= size < 1 else max(0, 2 - math.floor(math.log10(size)))
    return f"{value:z,.{decimals}f}"


def interval(score: Interval, like: float | None = None) -> tuple[str, str]:
    """Write a score's value, and its range in brackets."""
    like = like or max((abs(x) for x in score if math.isfinite(x)), default=0)
    value, low, high = (number(x, like) for x in score)
    return value, f"[{low}, {high}]" if math.isfinite(score.low) else ""


def headline_metrics(assessment: Assessment) -> list[str]:
    """Pick the few metrics of a short table. The one that the verdict rests on is among them.

    Accuracy says little about a rare class, so it then has a companion, or gives way.
    """
    scores, schema, rare = assessment.scores, assessment.held_out.schema, assessment.held_out.rare_classes
    if not rare:
        metrics = [name for name in HEADLINE if name in scores.table["model"]]
    elif len(schema.labels) > 2:
        metrics = ["accuracy", "balanced_accuracy", "log_loss"]
    elif schema.positive in rare:
        metrics = ["average_precision", "f1", "log_loss"]
    else:
        metrics = ["balanced_accuracy", "auc", "log_loss"]
    return metrics if scores.metric in metrics else [*metrics[:2], scores.metric]


class ScoreCell(NamedTuple):
    """One score as it stands in a table."""

    value: str
    ends: str  # of its interval
    is_best: bool  # among the model and the baselines; scores that read the same share the mark


def score_cells(scores: Scores, metric: str) -> list[ScoreCell]:
    """Write one metric for the model and each baseline, to the same decimals."""
    is_share = not metric.startswith(("rmse", "mae", "mase", "log_", "reconstruction", "cost"))
    like = 0.5 if is_share else scores.table["model"][metric].value
    texts = [interval(row[metric], like if math.isfinite(like) else None) for row in scores.table.values()]
    values = [row[metric].value for row in scores.table.values()]
    ranked = sorted((x, text) for x, (text, _) in zip(values, texts, strict=True) if math.isfinite(x))
    best = None
    if len({text for _, text in ranked}) > 1:
        _, best = ranked[0 if metric.startswith(LOWER_IS_BETTER) else -1]
    return [ScoreCell(text, ends, text == best) for text, ends in texts]


def metric_label(metric: str, schema: Schema) -> str:
    """Name a metric as a heading, with its target if there are several."""
    for target in schema.targets if len(schema.targets) > 1 else []:
        base = metric.removesuffix(f"_{target.name}")
        if base in HEADLINE and base != metric:
            return f"{metric_name(base)} of {target.name}"
    return capitalised(metric_name(metric))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def share(value: float) -> str:
    """Write a share to four decimals, as R's caret does."""
    return "–" if math.isnan(value) else f"{value:z.4f}"


def p_value(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else share(p)


def task(schema: Schema, numbers: str = "regression") -> str:
    """Say what is predicted. `numbers` is the word for predicting a numeric target."""
    targets = ", ".join(target.name for target in schema.targets)
    if not targets:
        return "none: it learns the inputs themselves"
    if not schema.labels:
        return f"{targets}: {numbers}"
    positive = f"; positive class {schema.labels[schema.positive]!r}" if len(schema.labels) == 2 else ""
    return f"{targets}: classification into {listed(schema.labels)}{positive}"


def column(column: Column) -> str:
    """Say what was seen in a column at training, and what is done with it."""
    if column.kind == "number":
        text = f"{column.low:,.6g} to {column.high:,.6g}" + ("; logs are taken" if column.log else "")
    elif column.kind == "date":
        cycles = "".join(f", place in the {cycle}" for cycle in column.cycles)
        text = f"{column.spell(column.low)} to {column.spell(column.high)}; as a trend{cycles}"
    elif column.kind in ("time", "duration"):
        text = f"{column.spell(column.low)} to {column.spell(column.high)}"
    elif column.kind == "text":
        text = "read as words, pairs of words and pieces of words"
    elif column.kind == "ordered":
        text = " < ".join(column.levels)
    else:
        text = f"{counted(len(column.levels), 'level')}: {listed(column.levels)}"
    return text + ("; some missing" if column.has_missing else "")


def model(predictor: Predictor) -> str:
    """Name the model and say how large it is. Of a blend, also say what share each part has."""
    fitted = predictor.model
    if not fitted.others:
        return f"{predictor.architecture['name']}, {size(fitted.networks)}"
    parts = [f"{predictor.architecture['name']} ({size(fitted.networks)})"]
    parts += [f"{other.architecture['name']} ({size([other.network])})" for other in fitted.others]
    return "a blend of " + " and ".join(
        f"{x:.0%} {part}" for x, part in zip(fitted.shares, parts, strict=True)
    )


def size(networks: Sequence[nn.Module]) -> str:
    """Say how many members a model has, and how large they are."""
    first = networks[0]
    if isinstance(first, StoredRows):
        kernel = f", under a bandwidth of {first.bandwidth:.3g}" if isinstance(first, ParzenNetwork) else ""
        return counted(len(first.points), "stored row") + kernel
    if isinstance(first, RBFNetwork):
        return counted(len(first.centres), "centre")
    members = counted(len(networks), "member")
    if isinstance(first, CascadeCorrelation):
        grown = [str(network.get_buffer("n_hidden").item()) for network in networks]
        return f"{members} with {', '.join(grown)} hidden units"
    count = sum(parameter.numel() for parameter in first.parameters())
    if (
        isinstance(first, Layered) and first.head
    ):  # its pretrained layers are kept beside the copy that predicts
        count -= sum(parameter.numel() for parameter in first.get_submodule("layers").parameters())
    return f"{members} of {counted(count, 'weight')}"


def names(columns: list[str], most: int = 12) -> str:
    """List the first names, and count the rest."""
    return ", ".join(columns[:most]) + (f" and {len(columns) - most} more" if len(columns) > most else "")


def stage(stage: Stage, predictor: Predictor) -> str:
    """Write the settings of a stage that had an effect on this model."""
    keys = set(stage_keys(stage, model_spec(predictor.architecture)))
    keys -= set() if predictor.schema.labels else {"label_smoothing", "temperature"}
    keys -= {"budget"} if stage.epochs else set()
    return arguments({key: value for key, value in vars(stage).items() if key in keys})


def arguments(settings: Mapping[str, Any]) -> str:
    """Write an architecture or a stage as `name(key=value, ...)`, without what is off."""
    values = {key: x for key, x in settings.items() if key not in OF_EACH_INPUT}
    name = values.pop("name", None)
    name = getattr(name, "__name__", name)  # a user's model may be given as its class
    text = ", ".join(f"{key}={_nested(x) if isinstance(x, dict) else x}" for key, x in values.items() if x)
    return f"{name}({text})" if name and text else name or text


def _nested(settings: Mapping[str, Any]) -> str:
    return arguments(settings) if "name" in settings else f"({arguments(settings)})"
