"""Keeping probabilities true to how common each class is, whatever the training does about rare ones."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from zoo.data.preprocessing import TargetTransform
from zoo.data.rows import Rows
from zoo.models import Network
from zoo.models.readout import Readout
from zoo.predictor.fitted_model import BATCH_ROWS, SupervisedModel
from zoo.settings import Stage

ROUNDS = 50


def without_default_smoothing(stage: Stage) -> Stage:
    """Turn the default label smoothing off: its floor under each probability would swamp a rare class."""
    return replace(stage, label_smoothing=0.0) if stage.label_smoothing == Stage.label_smoothing else stage


@torch.no_grad()
def start_at_class_shares(
    network: nn.Module, classes: np.ndarray, targets: TargetTransform, weights: np.ndarray | None = None
) -> None:
    """Set the bias of a new network's head so that it starts by giving each class its share of `classes`.

    From even odds, a network would spend its first steps, and its hidden units, on learning that a class is
    rare. A user's module that is no `Network` is left as it is.
    """
    log_counts = np.log(np.bincount(classes, weights, minlength=targets.n_classes).clip(0.5))
    logits = np.diff(log_counts) if targets.n_classes == 2 else log_counts - log_counts.mean()
    network = network.network if isinstance(network, Readout) else network
    head = network.heads().get("head") if isinstance(network, Network) else None
    if head is not None and head.bias is not None and head.out_features == len(logits):
        head.bias.copy_(torch.from_numpy(targets.temperature * logits))


def prior_correction(model: SupervisedModel, data: Rows, training_set: np.ndarray) -> list[float]:
    """Return the factors that restore the probabilities of a model that was trained on balanced samples.

    By Bayes' rule they are the classes' shares of the training set. A network is seldom so exact, so they
    are then adjusted until the mean probability of each class is its share.
    """
    parts = np.split(training_set, range(BATCH_ROWS, len(training_set), BATCH_ROWS))  # images may be on disk
    probabilities = np.concatenate([model.predict(data[part], cross_fitted=True) for part in parts])
    probabilities = probabilities.clip(1e-300)
    classes, weights = data.targets[training_set, 0].long().numpy(), data.weights_at(training_set)
    counts = np.bincount(classes, weights, minlength=probabilities.shape[1])
    shares = counts.clip(1e-6) / len(training_set)
    factors = shares.copy()
    for _ in range(ROUNDS):
        corrected = probabilities * factors
        means = np.average(corrected / corrected.sum(1, keepdims=True), 0, weights)
        factors *= (shares / means).clip(0.5, 2)
    return (factors / factors.max()).tolist()
