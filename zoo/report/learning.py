"""The learning curves: the loss by epoch and, beside it, the accuracy or the error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from zoo.models.registry import model_spec
from zoo.report.figures import BLUE, NARROW, ORANGE, WIDE, Plot, legend_above, svg, truncate

if TYPE_CHECKING:
    from zoo.report.contents import Report
    from zoo.training.curve import Curve

MOST_MEMBERS, MOST_SCORES = 10, 2
MOST_DOTTED = 3  # epochs; a line through so few is hard to see
HEIGHT = 3.2  # inches


def learning_curves(report: Report) -> Iterator[Plot]:
    """Draw the curves of each stage that trained the saved model."""
    if not report.training:
        return
    for name, curves in report.training.curves.items():
        title = f"Learning curves: {name}" if len(report.training.curves) > 1 else "Learning curves"
        task = report.training.settings.stages[name.partition(",")[0]].task
        labels = ["loss", *(_score_labels(report) if curves[0].train_score is not None else [])]
        is_wide = len(labels) > 1
        size = (WIDE if is_wide else NARROW, HEIGHT)
        drawing = svg(_draw, curves[:MOST_MEMBERS], labels, grows(report), size=size, grid=(1, len(labels)))
        yield Plot(title, _caption(report, curves, task), drawing, is_wide)


def grows(report: Report) -> bool:
    """Say whether each of the model's epochs but the first adds a hidden unit."""
    return model_spec(report.predictor.architecture).fit == "growth"


def left_out_of_blend(report: Report) -> str:
    """Return a sentence on the parts of a blend that a picture of its networks does not show, if any."""
    others = [other.architecture["name"] for other in getattr(report.predictor.model, "others", ())]
    return f" The blend's other part, {' and '.join(others)}, is not drawn." if others else ""


def _score_labels(report: Report) -> list[str]:
    schema = report.predictor.schema
    if schema.labels:
        return ["accuracy"]
    units = "scaled " if _is_series(report) else ""
    return [f"RMSE of {units}{truncate(target.name, 20)}" for target in schema.targets[:MOST_SCORES]]


def _is_series(report: Report) -> bool:
    return report.training is not None and report.training.settings.data.kind == "series"


def _caption(report: Report, curves: Sequence[Curve], task: str | None) -> str:
    name, count = report.predictor.architecture["name"], len(curves)
    some = f"{MOST_MEMBERS} of the" if count > MOST_MEMBERS else "The"
    members = f"{some} saved model's {count} members ({name}), a line each."
    caption = members if count > 1 else f"The saved model ({name})."
    caption += left_out_of_blend(report)
    if task == "energy":
        caption += " The loss is the negative pseudo-likelihood or, unless all units are binary, "
        caption += "half the squared reconstruction error."
    if curves[0].train_score is not None and not grows(report):
        caption += " Training figures are gathered as the weights move, under any dropout or distortions."
    if curves[0].train_score is not None and _is_series(report):
        caption += " The error is one step ahead, on each series' own scale. Near 1, the network adds little."
    if curves[0].train_score is not None and report.assessment and report.assessment.held_out.rare_classes:
        caption += " Accuracy says little about a rare class."
    if np.isfinite(curves[0].validation).any():
        caption += " Validation rows come from the training rows. A dot marks the weights that were kept."
    return caption


def _draw(panels: np.ndarray, curves: Sequence[Curve], labels: list[str], by_units: bool) -> None:
    """Draw the loss on the first panel, and a score on each of the others."""
    for position, (axes, label) in enumerate(zip(panels.flat, labels, strict=True)):
        for curve in curves:
            x, alpha = curve.epochs - by_units, 0.6 if len(curves) > 1 else 1
            style = {"linewidth": 1.2, "alpha": alpha, "marker": "." if len(x) <= MOST_DOTTED else ""}
            train, validation = _values(curve, position)
            lines = axes.plot(x, train, color=BLUE, **style)
            if np.isfinite(validation).any():
                lines += axes.plot(x, validation, color=ORANGE, **style)
                kept = curve.epochs == curve.kept_epoch
                axes.plot(x[kept], validation[kept], "o", color=ORANGE, markersize=5)
        if position == 0:
            legend_above(axes, lines, ["training", "validation"][: len(lines)])
        if label == "accuracy":
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%" if share < 1 + 1e-9 else "")
        else:
            _use_logs_if_steep(axes, np.concatenate([_values(curve, position)[0] for curve in curves]))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
        axes.set(xlabel="hidden units added" if by_units else "epoch", ylabel=label)


def _values(curve: Curve, position: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and validation values for that panel. Those that do not exist are NaN."""
    if position == 0 or curve.train_score is None:
        return curve.train, curve.validation
    train = curve.train_score[:, position - 1]
    return train, train * np.nan if curve.validation_score is None else curve.validation_score[
        :, position - 1
    ]


def _use_logs_if_steep(axes: Axes, values: np.ndarray) -> None:
    if len(values) and values.max() > 20 * values.min() > 0:
        axes.set_yscale("log")
        axes.minorticks_off()
        low, high = axes.get_ylim()
        if high < 1000 * low:  # powers of ten alone might leave a single tick
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
