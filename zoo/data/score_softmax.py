"""A text's scores for many classes, turned into probabilities."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

HEIGHT = 3.0  # the input of a class that is certain
STEEPEST = 30.0  # logits for a difference of 1 between two classes' flags
MOST_ROWS = 5000  # that set the two numbers of the softmax


class ScoreSoftmax(nn.Module):
    """Maps a ridge model's scores (rows, classes) to the square roots of probabilities, times `HEIGHT`.

    Every class's score is noisy, and from a few rows of each a network cannot learn to pick the largest.
    After a softmax, all but the likely classes are near zero.
    """

    gain: Tensor
    bias: Tensor

    def __init__(self, n_classes: int) -> None:
        super().__init__()
        self.register_buffer("gain", torch.zeros(n_classes))
        self.register_buffer("bias", torch.zeros(n_classes))

    def fit(self, scores: Tensor, units: Tensor, classes: Tensor) -> None:
        """Fit the softmax's steepness, and the weight of the classes' shares, to cross-fitted scores.

        The scores are in `units` (classes,) of each class's flag, and `classes` holds each row's class index.
        """
        from scipy.optimize import minimize  # here, since predicting need not wait for SciPy

        means, log_counts = scores.mean(0), (classes.bincount(minlength=len(units)) + 0.5).log()
        step = 1 + len(classes) // MOST_ROWS
        flags = ((scores[::step] - means) * units).double()

        def log_loss(weights: np.ndarray) -> float:
            return F.cross_entropy(
                weights[0] * flags + weights[1] * log_counts.double(), classes[::step]
            ).item()

        steepness, trust = minimize(log_loss, [5.0, 0.5], bounds=[(0, STEEPEST), (0, 1)]).x
        self.gain.copy_(steepness * units)
        self.bias.copy_(trust * log_counts - self.gain * means)

    def forward(self, scores: Tensor) -> Tensor:
        return HEIGHT * (scores * self.gain + self.bias).softmax(-1).sqrt()
