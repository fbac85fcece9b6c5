"""Softmax regression on fixed features, with the penalty that cross-validation on its own rows prefers."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.data.grouping import Grouping
from zoo.data.splits import inner_folds
from zoo.models.solving import class_logits

# Strongest first. Each weighs against the loss summed over rows, for features with a total variance of 1.
PENALTIES = (30.0, 3.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
BIAS_PENALTY = 0.01  # of a new head; it only keeps the bias of a class with no rows finite
ENOUGH_LEFT_OUT = 1000  # rows, beyond which a further fold is not worth its time
MOST_ITERATIONS, FINE, ROUGH = 200, 1e-6, 1e-4  # the rough tolerance is enough to compare penalties


def mistakes(outputs: Tensor, classes: Tensor) -> Tensor:
    """Say for each row of the outputs (rows, n_outputs) whether its likeliest class is wrong."""
    return class_logits(outputs).argmax(1) != classes


@dataclass
class LinearProbe:
    """Fits a change to a head's weights. The penalty is on that change, so a trained head keeps what it knew.

    Args:
        features: (rows, n_features).
        classes: Each row's class index, (rows,).
        start: The outputs of the head as it is, (rows, n_outputs). They are zeros for a new head.
    """

    features: Tensor
    classes: Tensor
    start: Tensor

    def __getitem__(self, rows: np.ndarray) -> "LinearProbe":
        return replace(self, features=self.features[rows], classes=self.classes[rows], start=self.start[rows])

    def cross_validate(self, grouping: Grouping) -> tuple[float, Tensor]:
        """Return the best penalty, and under it each row's outputs by a fit without it; NaN if none."""
        splits, n_left_out = [], 0
        for split in inner_folds(grouping, self.classes.numpy()):
            if n_left_out < ENOUGH_LEFT_OUT:
                splits.append(split)
                n_left_out += len(split.test)
        solutions: list[Tensor | None] = [None] * len(splits)
        best_loss, best = np.inf, (PENALTIES[0], self.start)
        for penalty in PENALTIES:
            outputs = torch.full_like(self.start, torch.nan)
            for i, split in enumerate(splits):
                solutions[i] = solution = self[split.train].solve(penalty, solutions[i], ROUGH)
                outputs[split.test] = self[split.test].outputs(solution)
            is_known = ~outputs[:, 0].isnan()
            loss = F.cross_entropy(class_logits(outputs[is_known]), self.classes[is_known]).item()
            if loss > 1.02 * best_loss:  # past the minimum, and weak penalties are the slow ones to solve
                break
            if loss < best_loss:
                best_loss, best = loss, (penalty, outputs)
        return best

    def solve(self, penalty: float, guess: Tensor | None = None, tolerance: float = FINE) -> Tensor:
        """Return the change to the head, (n_outputs, n_features + 1), with the biases in the last column."""
        centre, spread = self.features.mean(0), self.features.var(0, correction=0).sum().sqrt()
        spread = spread if spread > 1e-5 * centre.norm() else torch.tensor(1.0)  # all the rows may be alike
        x = F.pad((self.features - centre) / spread, (0, 1), value=1.0)
        n_outputs = self.start.shape[1]
        wanted = F.one_hot(self.classes, max(2, n_outputs))[:, -n_outputs:]
        of_bias = penalty if self.start.any() else BIAS_PENALTY
        penalties = F.pad(torch.full((len(centre),), penalty), (0, 1), value=of_bias).double()

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = torch.from_numpy(flat).view(n_outputs, -1)
            logits = class_logits(self.start + x @ weights.to(x.dtype).T).double()
            loss = F.cross_entropy(logits, self.classes, reduction="sum") + (penalties * weights**2).sum() / 2
            gradient = (logits.softmax(1)[:, -n_outputs:] - wanted).to(x.dtype).T @ x + penalties * weights
            return loss.item(), gradient.flatten().numpy()

        first = torch.zeros(n_outputs, x.shape[1])
        if guess is not None:
            first = torch.column_stack([guess[:, :-1] * spread, guess[:, -1] + guess[:, :-1] @ centre])
        limits = {"maxiter": MOST_ITERATIONS, "ftol": tolerance}
        found = minimize(objective, first.double().flatten(), jac=True, method="L-BFGS-B", options=limits)
        scaled = torch.from_numpy(found.x).view(n_outputs, -1).to(x.dtype)
        weights = scaled[:, :-1] / spread
        return torch.column_stack([weights, scaled[:, -1] - weights @ centre])

    def outputs(self, change: Tensor) -> Tensor:
        """Return the outputs of the head after that change, (rows, n_outputs)."""
        return self.start + F.linear(self.features, change[:, :-1], change[:, -1])


@torch.no_grad()
def apply_change(head: nn.Linear, change: Tensor) -> None:
    """Add what `LinearProbe.solve` found to the head."""
    head.weight.add_(change[:, :-1])
    head.bias.add_(change[:, -1])
