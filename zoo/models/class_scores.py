"""Turning least-squares scores of classes into logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.solving import minimise, summed_cross_entropy

START = (2.0, 0.5)  # the slopes on a score and on its log, which the fit stays near if it has few rows
ANCHOR = 5.0  # times the squared change of the slopes and the bias, in fine-tuning
KNEE, FLOOR = 25.0, 1e-3  # how sharply a score is cut off at zero, and what is added before its log is taken


class ScoresToLogits(nn.Module):
    """Calibrates estimates of 0 or 1, which may lie outside that range: (..., n_outputs) -> (..., n_outputs).

    A logit is linear in the score and in its log. The first alone is Platt's (1999) scaling; the second lets
    a score that is a probability already stay one. A single output is one class's score against the other.

    Args:
        n_outputs: The number of classes, or 1 for two.
    """

    def __init__(self, n_outputs: int) -> None:
        super().__init__()
        self.n_outputs = n_outputs
        self.slopes = nn.Parameter(torch.tensor(START))
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, scores: Tensor) -> Tensor:
        return self._logits(self._terms(scores))

    def fit(self, scores: Tensor, y: Tensor, weights: Tensor, anchored: bool = False) -> None:
        """Minimise the cross-entropy of left-out rows. The scores and the classes are (rows, n_outputs).

        An `anchored` fit stays near the earlier one, unless it has many rows.
        """
        terms, start = self._terms(scores), self.slopes.new_tensor(START)
        earlier = torch.cat([self.slopes, self.bias]).detach()

        def cost() -> Tensor:
            if anchored:
                prior = ANCHOR * (torch.cat([self.slopes, self.bias]) - earlier).square().sum()
            else:
                prior = 0.5 * self.bias.square().sum() + 0.1 * (self.slopes - start).square().sum()
            return (summed_cross_entropy(self._logits(terms), y, weights) + prior) / max(1, len(y))

        minimise(cost, [self.slopes, self.bias])

    def _terms(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        if self.n_outputs == 1:
            return 2.0 * scores - 1.0, _log(scores) - _log(1.0 - scores)
        return scores, _log(scores)

    def _logits(self, terms: tuple[Tensor, Tensor]) -> Tensor:
        return self.slopes[0] * terms[0] + self.slopes[1] * terms[1] + self.bias


def _log(scores: Tensor) -> Tensor:
    steep = KNEE * scores
    softplus = F.relu(steep) + (1.0 + (-steep.abs()).exp()).log()  # ONNX Runtime has none for float64
    return (softplus / KNEE + FLOOR).log()
