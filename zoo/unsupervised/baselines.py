"""What a model with no target has to beat: PCA and the column means, or independent units.

Each is a plain case of the models that it stands beside, so it is scored and saved as they are.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.models import RBM, Autoencoder
from zoo.predictor.unsupervised_model import UnsupervisedModel


def new_baseline(name: str, model: UnsupervisedModel) -> UnsupervisedModel:
    """Build an unfitted baseline. It shares the model's preprocessing, so that their errors share a unit."""
    width = model.inputs.width
    with seeded():
        if name == "independent":
            rbm = RBM(n_visible=width, n_hidden=1, visible=model.rbm.visible.name)
            return UnsupervisedModel(model.inputs, rbm)
        size = 1 if name == "mean" else min(width, model.code_width)
        autoencoder = Autoencoder(n_inputs=width, hidden_sizes=[size], activation="linear", tied=True)
        return UnsupervisedModel(model.inputs, autoencoder)


@torch.no_grad()
def fit_baselines(model: UnsupervisedModel, rows: Rows) -> dict[str, UnsupervisedModel]:
    """Fit the baselines that suit the model on its training rows, and return them by name."""
    mean = torch.stack([(x * weights).sum(0) for x, weights in _weighted(model, rows)]).sum(0) / len(rows)
    # Scaled by the root of its weight, a row adds that weight's share to every sum of squares.
    centred = ((x - mean.to(x.dtype)) * weights.sqrt().to(x.dtype) for x, weights in _weighted(model, rows))
    if model.has_likelihood:
        variance = torch.zeros((), dtype=model.dtype)
        for x in centred:
            variance = variance + x.square().sum(0)
        independent = new_baseline("independent", model)
        independent.rbm.weight.zero_()
        independent.rbm.start_as(mean, variance / len(rows), len(rows))
        independent.normalise(independent.rbm.visible_bias, 0)
        return {"independent": independent}

    if len(rows) < model.inputs.width:  # then the rows themselves are the smaller problem
        axes = torch.linalg.svd(torch.cat(list(centred)).double(), full_matrices=False).Vh
    else:
        axes = torch.linalg.eigh(sum((x.T @ x).double() for x in centred)).eigenvectors.T.flip(0)
    return {"mean": _projection("mean", model, mean, axes[:0]), "pca": _projection("pca", model, mean, axes)}


def _weighted(model: UnsupervisedModel, rows: Rows) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the model's inputs in batches (rows, width), each with its float64 weights (rows, 1)."""
    weights, start = rows.relative_weights, 0
    weights = torch.ones(len(rows), dtype=torch.float64) if weights is None else weights
    for x in model.batches(rows):
        yield x, weights[start : (start := start + len(x)), None]


def _projection(name: str, model: UnsupervisedModel, mean: Tensor, axes: Tensor) -> UnsupervisedModel:
    """Return the linear autoencoder that projects on as many of the `axes` through `mean` as it has units."""
    baseline = new_baseline(name, model)
    weight, bias, decoder_bias = (
        baseline.network.get_parameter(f"layers.0.{key}") for key in ("weight", "bias", "decoder_bias")
    )
    weight.zero_()[: len(axes)] = axes[: len(weight)]
    if len(axes):
        bias.copy_(-weight.double() @ mean)
    decoder_bias.copy_(mean)
    return baseline
