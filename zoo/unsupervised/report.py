"""The pictures for a network that learnt without labels: its reconstructions, samples and codes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.images.report import NARROW, WIDE
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.report import tiles
from zoo.report.figures import BLUE, GREY, Plot, short, svg

if TYPE_CHECKING:
    from zoo.report.page import Report

MOST_POINTS, MOST_INPUTS, MOST_UNITS, MOST_COLOURS, SHOWN = 2000, 20, 32, 10, 16


def pictures(report: Report) -> Iterator[Plot]:
    predictor, schema = report.predictor, report.predictor.schema
    model = UnsupervisedModel(predictor.model.inputs, predictor.model.networks[0])
    rows, groups = _sample(report)
    with torch.no_grad():
        x = torch.cat(list(model.batches(rows)))
        again = model.network.eval().reconstruct(x)
    codes, errors = model.encode(rows)
    can_sample = hasattr(model.network, "sample")

    if schema.image:
        pairs = model.inputs.inverse(torch.cat([x[:SHOWN], again[:SHOWN]])).numpy()
        picture = svg(tiles.draw, pairs, len(pairs) // 2, size=tiles.size(len(pairs), len(pairs) // 2, WIDE))
        yield Plot("Reconstructions", "Images above, and what their codes give back below.", picture, True)
        if can_sample:
            picture = svg(tiles.draw, predictor.sample(48), 8, size=tiles.size(48, 8, NARROW))
            yield Plot("Samples", "Drawn from the model, as the mean shades of the last step.", picture)
    else:
        names = model.inputs.names(schema)
        weights = next(model.network.parameters()).detach().numpy()
        caption = "The first layer's weights. Blue ones are positive and red ones negative."
        yield Plot("Filters", caption, svg(_weights, weights[:MOST_UNITS, :MOST_INPUTS], names))
        caption = (
            "How much of each input's variance its reconstruction accounts for; the worst, if there are many."
        )
        yield Plot("Reconstructions", caption, svg(_explained, x.numpy(), again.numpy(), names))
        if can_sample:
            with seeded():
                drawn = model.network.sample(1000, steps=300).numpy()
            caption = (
                "Each dot is a pair of inputs. On the line, the model's samples relate them as the data do."
            )
            yield Plot("Samples", caption, svg(_correlations, x.numpy(), drawn))

    how = "The codes' two principal components." if codes.shape[1] > 2 else "The codes."
    colour = "" if groups is not None else " Darker is a larger reconstruction error."
    yield Plot("Map of the codes", how + colour, svg(_map, codes, groups, errors))


def _sample(report: Report) -> tuple[Rows, np.ndarray | None]:
    """Some rows, and each one's group or target. They are test rows if there are any."""
    own = report.run.dataset if report.run else report.assessment
    splits, schema = own.protocol.splits, report.predictor.schema
    pool = splits[0].test if len(splits) == 1 and len(splits[0].test) >= 200 else np.arange(len(own.rows))
    groups = getattr(own, "groups", None)
    if schema.targets:
        groups = own.rows.targets[:, 0].numpy()
        groups = (
            pd.Series(groups).map(dict(enumerate(schema.labels))).to_numpy(object)
            if schema.labels
            else groups
        )
    chosen = np.random.default_rng(0).permutation(pool)[:MOST_POINTS]
    if groups is None or chosen.max() >= len(groups) or len(set(groups[chosen])) < 2:
        return own.rows[chosen], None
    return own.rows[chosen], groups[chosen]


def _weights(axes: Axes, weights: np.ndarray, names: list[str]) -> None:
    largest = np.abs(weights).max()
    axes.imshow(weights.T, cmap="RdBu", vmin=-largest, vmax=largest, aspect="auto", interpolation="none")
    axes.set_yticks(range(weights.shape[1]), [short(name, 20) for name in names[: weights.shape[1]]], size=8)
    axes.set(xlabel="hidden unit", xticks=[])
    axes.spines[:].set_visible(False)


def _explained(axes: Axes, x: np.ndarray, again: np.ndarray, names: list[str]) -> None:
    varies = np.flatnonzero(x.var(0) > 0)
    shares = 1 - ((again - x)[:, varies] ** 2).mean(0) / x.var(0)[varies]
    worst = np.argsort(shares)[:MOST_INPUTS]
    axes.barh(range(len(worst)), shares[worst].clip(0), color=BLUE, height=0.65)
    axes.set_yticks(range(len(worst)), [short(names[i], 20) for i in varies[worst]], size=8)
    axes.set(xlabel="R²", xlim=(0, 1))


@np.errstate(divide="ignore", invalid="ignore")
def _correlations(axes: Axes, x: np.ndarray, drawn: np.ndarray) -> None:
    pairs = np.triu_indices(min(x.shape[1], 60), 1)
    axes.plot([-1, 1], [-1, 1], color=GREY, linewidth=1)
    observed, sampled = (np.atleast_2d(np.corrcoef(own[:, :60].T))[pairs] for own in (x, drawn))
    axes.scatter(observed, sampled, 14, BLUE, alpha=0.7, lw=0)
    axes.set(xlabel="correlation in the data", ylabel="correlation in the samples")


def _map(axes: Axes, codes: np.ndarray, groups: np.ndarray | None, errors: np.ndarray) -> None:
    is_wide = min(codes.shape) > 2 and codes.var(0).any()
    x, y = (PCA(2, random_state=0).fit_transform(codes) if is_wide else np.c_[codes, errors][:, :2]).T
    dots: dict[str, Any] = {"s": 9, "linewidths": 0, "rasterized": True}
    labels = pd.Series(groups)
    numbers = pd.to_numeric(labels, errors="coerce")
    if groups is None:
        axes.scatter(x, y, c=errors.argsort().argsort(), cmap="viridis_r", **dots)
    elif labels.nunique() > MOST_COLOURS and numbers.nunique() > MOST_COLOURS:
        axes.figure.colorbar(axes.scatter(x, y, c=numbers, **dots))
    else:
        commonest = sorted(labels.value_counts().index[:MOST_COLOURS], key=str)
        axes.scatter(x[~labels.isin(commonest)], y[~labels.isin(commonest)], color=GREY, **dots)
        drawn = [axes.scatter(x[labels == own], y[labels == own], **dots) for own in commonest]
        axes.legend(
            drawn,
            [short(own, 14) for own in commonest],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            markerscale=2,
        )
    axes.set(xticks=[], yticks=[], ylabel="" if codes.shape[1] > 1 else "reconstruction error")
