"""The plots for a network that learnt without labels: its reconstructions, samples and codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes

from zoo._utils.seeding import seeded
from zoo.data.dataset import ExampleDataset
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.rows import Rows
from zoo.evaluation.assessment import ExampleAssessment
from zoo.images.preprocessing import ImagePreprocessor
from zoo.predictor.examples import ExamplePredictor
from zoo.report.contents import Report
from zoo.report.figures import BLUE, GREY, Plot, legend_beside, svg, truncate
from zoo.report.tiles import tiles

MOST_POINTS, MOST_INPUTS, MOST_UNITS, MOST_COLOURS, SHOWN = 2000, 20, 32, 10, 16


def code_plots(report: Report) -> Iterator[Plot]:
    """Draw what the first member's layers have learnt without labels."""
    predictor = report.predictor
    assert isinstance(predictor, ExamplePredictor)
    model = predictor.first_member
    rows, labels = _some_rows(report)
    with torch.no_grad():
        x = torch.cat(list(model.batches(rows)))
        reconstructed = model.network.eval().reconstruct(x)
    if isinstance(model.inputs, ImagePreprocessor):
        yield from _image_plots(
            predictor, model.inputs.inverse(torch.cat([x[:SHOWN], reconstructed[:SHOWN]]))
        )
    elif isinstance(model.inputs, TablePreprocessor):
        yield from _table_plots(
            predictor, model.inputs.names(predictor.schema), x.numpy(), reconstructed.numpy()
        )

    codes, errors = model.encode(rows)
    caption = "The codes' two principal components." if codes.shape[1] > 2 else "The codes."
    if labels is None:
        caption += " Darker is a larger reconstruction error."
    yield Plot("Map of the codes", caption, svg(_map, codes, labels, errors))


def _image_plots(predictor: ExamplePredictor, pairs: torch.Tensor) -> Iterator[Plot]:
    """`pairs` holds some images, and then their reconstructions."""
    drawing = tiles(pairs.numpy(), len(pairs) // 2)
    yield Plot("Reconstructions", "Images above, and what their codes give back below.", drawing, True)
    if predictor.can("sample"):
        drawing = tiles(np.asarray(predictor.sample(48)), 8)
        yield Plot("Samples", "Drawn from the model, as the mean shades of the last step.", drawing)


def _table_plots(
    predictor: ExamplePredictor, names: list[str], x: np.ndarray, reconstructed: np.ndarray
) -> Iterator[Plot]:
    model = predictor.first_member
    weights = next(model.network.parameters()).detach().numpy()
    caption = "The first layer's weights. Blue ones are positive and red ones negative."
    yield Plot("Filters", caption, svg(_weights, weights[:MOST_UNITS, :MOST_INPUTS], names))
    caption = (
        "How much of each input's variance its reconstruction accounts for; the worst, if there are many."
    )
    yield Plot("Reconstructions", caption, svg(_explained, x, reconstructed, names))
    if predictor.can("sample"):
        with seeded():
            drawn = model.sample(1000, steps=300).numpy()
        caption = "Each dot is a pair of inputs. On the line, the model's samples relate them as the data do."
        yield Plot("Samples", caption, svg(_correlations, x, drawn))


def _some_rows(report: Report) -> tuple[Rows, np.ndarray | None]:
    """Pick the rows to draw, test rows if there are enough, and the labels that colour them."""
    data = report.training.dataset if report.training else report.assessment
    assert isinstance(data, ExampleDataset | ExampleAssessment)
    splits, schema = data.protocol.splits, report.predictor.schema
    labels = data.map_labels if isinstance(data, ExampleDataset) else None
    if schema.targets:
        labels = data.rows.targets[:, 0].numpy()
    if schema.labels:
        labels = pd.Series(labels).map(dict(enumerate(schema.labels))).to_numpy(object)
    pool = splits[0].test if len(splits) == 1 and len(splits[0].test) >= 200 else np.arange(len(data.rows))
    chosen = np.random.default_rng(0).permutation(pool)[:MOST_POINTS]
    if labels is None or chosen.max() >= len(labels) or len(set(labels[chosen])) < 2:
        return data.rows[chosen], None
    return data.rows[chosen], labels[chosen]


def _weights(axes: Axes, weights: np.ndarray, names: list[str]) -> None:
    largest = np.abs(weights).max()
    axes.imshow(weights.T, cmap="RdBu", vmin=-largest, vmax=largest, aspect="auto", interpolation="none")
    axes.set_yticks(
        range(weights.shape[1]), [truncate(name, 20) for name in names[: weights.shape[1]]], size=8
    )
    axes.set(xlabel="hidden unit", xticks=[])
    axes.spines[:].set_visible(False)


def _explained(axes: Axes, x: np.ndarray, reconstructed: np.ndarray, names: list[str]) -> None:
    varies = np.flatnonzero(x.var(0) > 0)
    shares = 1 - ((reconstructed - x)[:, varies] ** 2).mean(0) / x.var(0)[varies]
    worst = np.argsort(shares)[:MOST_INPUTS]
    axes.barh(range(len(worst)), shares[worst].clip(0), color=BLUE, height=0.65)
    axes.set_yticks(range(len(worst)), [truncate(names[i], 20) for i in varies[worst]], size=8)
    axes.set(xlabel="R²", xlim=(0, 1))


@np.errstate(divide="ignore", invalid="ignore")
def _correlations(axes: Axes, x: np.ndarray, drawn: np.ndarray) -> None:
    pairs = np.triu_indices(min(x.shape[1], 60), 1)
    axes.plot([-1, 1], [-1, 1], color=GREY, linewidth=1)
    observed, sampled = (np.atleast_2d(np.corrcoef(rows[:, :60].T))[pairs] for rows in (x, drawn))
    axes.scatter(observed, sampled, 14, BLUE, alpha=0.7, lw=0)
    axes.set(xlabel="correlation in the data", ylabel="correlation in the samples")
    axes.locator_params(nbins=5)


def _map(axes: Axes, codes: np.ndarray, colouring: np.ndarray | None, errors: np.ndarray) -> None:
    from sklearn.decomposition import PCA  # here, so that the summary of the data need not wait for it

    is_wide = min(codes.shape) > 2 and codes.var(0).any()
    x, y = (PCA(2, random_state=0).fit_transform(codes) if is_wide else np.c_[codes, errors][:, :2]).T
    dots: dict[str, Any] = {"s": 9, "linewidths": 0, "rasterized": True}
    labels = pd.Series(colouring)
    numbers = pd.to_numeric(labels, errors="coerce")
    if colouring is None:
        axes.scatter(x, y, c=errors.argsort().argsort(), cmap="viridis_r", **dots)
    elif labels.nunique() > MOST_COLOURS and numbers.nunique() > MOST_COLOURS:
        axes.figure.colorbar(axes.scatter(x, y, c=numbers, **dots))
    else:
        commonest = sorted(labels.value_counts().index[:MOST_COLOURS], key=str)
        axes.scatter(x[~labels.isin(commonest)], y[~labels.isin(commonest)], color=GREY, **dots)
        drawn = [axes.scatter(x[labels == label], y[labels == label], **dots) for label in commonest]
        legend_beside(axes, drawn, commonest, markerscale=2)
    axes.set(xticks=[], yticks=[], ylabel="" if codes.shape[1] > 1 else "reconstruction error")
