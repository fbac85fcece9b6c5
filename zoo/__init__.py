"""The classic neural networks as plain PyTorch modules, and a pipeline that scores them honestly."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from zoo.predictor.examples import SupervisedPredictor
    from zoo.series.predictor import Forecaster
    from zoo.unsupervised.predictor import Encoder


def load(path: str | Path, module: type | None = None) -> SupervisedPredictor | Forecaster | Encoder:
    """Open a saved model, given its run folder, its model folder or a pretrained name.

    If its architecture is your own, give that class as `module`.
    """
    from zoo.predictor.storage import load  # here, so that importing zoo does not import torch

    return load(path, module)
