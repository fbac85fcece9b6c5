"""Training losses. Each takes outputs and targets of one shape, (..., rows, outputs), and gives (...)."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Loss(nn.Module):
    """Averages `per_row` over the rows: outputs and targets (..., rows, outputs) -> (...).

    A call may give `weights` (..., rows), the rows' shares of the mean. A row of weight 0 does not count.

    Args:
        summed: Whether to sum over the rows instead of averaging.
    """

    takes_logits = False  # for classes: otherwise the targets are -1 and +1
    is_fixed = True  # whether it is one smooth function throughout, as a line search needs

    def __init__(self, *, summed: bool = False) -> None:
        super().__init__()
        self.summed = summed

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return each row's loss: (..., rows, outputs) -> (..., rows)."""
        raise NotImplementedError

    def mean(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """Return the weighted mean of the rows' losses, without checking the shapes."""
        return (self.per_row(outputs, targets) * weights).sum(-1)

    def forward(self, outputs: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
        if outputs.shape != targets.shape or outputs.dim() < 2:  # broadcasting would give a wrong loss
            shapes = f"{tuple(outputs.shape)} and {tuple(targets.shape)}"
            raise ValueError(f"Outputs and targets must both be (..., rows, outputs); got {shapes}.")
        if weights is None:
            weights = outputs.new_full(outputs.shape[:-1], 1 / outputs.shape[-2])
        mean = self.mean(outputs, targets, weights)
        return mean * weights.count_nonzero(-1) if self.summed else mean


class SquaredError(Loss):
    """Half the squared residual, summed over the outputs: (..., rows, outputs) -> (...).

    The classic learning rates assume that half (Rumelhart, Hinton and Williams, 1986).

    Args:
        summed: Whether to sum over the rows instead of averaging.

    Example:
        >>> SquaredError()(torch.tensor([[3.0], [1.0]]), torch.zeros(2, 1))
        tensor(2.5000)
    """

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square().sum(-1) / 2


class LMLS(Loss):
    """Least mean log squares (Liano, 1996), log(1 + r^2 / 2): (..., rows, outputs) -> (...).

    The pull of a gross outlier falls off as 1 / r, where r is its residual.

    Args:
        summed: Whether to sum over the rows instead of averaging.

    Example:
        >>> LMLS()(torch.tensor([[100.0]]), torch.zeros(1, 1))
        tensor(8.5174)
    """

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return ((outputs - targets).square() / 2).log1p().sum(-1)


class TAO(Loss):
    """The squared tau-scale of the residuals (Pernía-Espinoza et al., 2005): (..., rows, outputs) -> (...).

    A gross outlier has no pull. With u = r / scale, the next scale is
    scale * sqrt(mean rho(u, c1) / (c1^2 / 12)), and the loss is its square times mean rho(u, c2). Each call
    in training mode keeps the new scale, one for each leading index.

    Args:
        scale: The first guess of the residuals' scale.
        c1: The cut-off that sets how robust the scale is.
        c2: The cut-off that sets how efficient the loss is on normal residuals.

    Example:
        >>> far, farther = torch.tensor([[0.1], [50.0]]), torch.tensor([[0.1], [5000.0]])
        >>> TAO()(far, torch.zeros(2, 1)) == TAO()(farther, torch.zeros(2, 1))
        tensor(True)
    """

    is_fixed = False

    def __init__(self, *, scale: float = 1.0, c1: float = 1.56, c2: float = 6.08) -> None:
        super().__init__()
        self.c1, self.c2 = c1, c2
        self.scale: Tensor
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float64))

    @staticmethod
    def rho(u: Tensor, c: float) -> Tensor:
        """Return Tukey's bisquare, which is u^2 / 2 near zero and constant beyond c."""
        return c**2 / 6 * (1 - (1 - (u / c).square().clamp(max=1)) ** 3)

    def mean(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        scale = self.scale.to(outputs)
        u = (outputs - targets) / scale[..., None, None]
        narrow, wide = ((self.rho(u, c).mean(-1) * weights).sum(-1) for c in (self.c1, self.c2))
        variance = scale**2 * narrow / (self.c1**2 / 12)
        if self.training:
            self.scale = variance.detach().sqrt().clamp(min=1e-8)
        return variance * wide


class Poisson(Loss):
    """Half the Poisson deviance (Nelder and Wedderburn, 1972) of log rates: (..., rows, outputs) -> (...).

    The outputs are the logs of the means, and the targets are counts or other amounts from 0. It suits
    effects that multiply, and noise that grows with the mean.

    Args:
        summed: Whether to sum over the rows instead of averaging.

    Example:
        >>> Poisson()(torch.zeros(2, 1), torch.tensor([[1.0], [0.0]]))
        tensor(0.5000)
    """

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs.exp() - targets * (1 + outputs) + torch.xlogy(targets, targets)).sum(-1)


class CrossEntropy(Loss):
    """Cross-entropy (Bridle, 1990) of logits against probabilities: (..., rows, outputs) -> (...).

    It is logistic with one output, and softmax with more.

    Args:
        summed: Whether to sum over the rows instead of averaging.
        temperature: What the logits are divided by. Above 1 it softens the probabilities.

    Example:
        >>> CrossEntropy()(torch.zeros(1, 2), torch.tensor([[0.0, 1.0]]))  # log 2
        tensor(0.6931)
    """

    takes_logits = True

    def __init__(self, *, summed: bool = False, temperature: float = 1.0) -> None:
        super().__init__(summed=summed)
        if not temperature > 0:
            raise ValueError(f"The temperature must be positive; got {temperature}.")
        self.temperature = temperature

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        logits = outputs if self.temperature == 1 else outputs / self.temperature
        if logits.shape[-1] == 1:
            return F.binary_cross_entropy_with_logits(logits, targets, reduction="none").squeeze(-1)
        return -(targets * torch.log_softmax(logits, -1)).sum(-1)


class PerceptronRule(Loss):
    """Counts the mistakes of threshold units (Rosenblatt, 1958): (..., rows, outputs) -> (...).

    A gradient step on it is Rosenblatt's rule, w += rate * y * x. The targets are 0 or 1, and y is -1 or +1.
    A score of exactly zero is a mistake, so that zero weights move.

    Args:
        summed: Whether to sum over the rows instead of averaging.

    Example:
        >>> PerceptronRule()(torch.tensor([[2.0], [-1.0]]), torch.ones(2, 1))
        tensor(0.5000)
    """

    takes_logits = True
    is_fixed = False

    def per_row(self, outputs: Tensor, targets: Tensor) -> Tensor:
        margin = (2 * targets - 1) * outputs
        return ((margin <= 0) * (1 - (margin - margin.detach()))).sum(-1)


def kl_sparsity(means: Tensor, target: float) -> Tensor:
    """Return the sparsity penalty of an autoencoder (Ng, 2011): (..., units) -> (...).

    It sums, over the units, KL(target || mean activation), with both taken as a coin's chance of heads.

    Args:
        means: Each unit's mean activation over the rows, from 0 to 1.
        target: The mean activation that is wanted.

    Example:
        >>> kl_sparsity(torch.tensor([0.1, 0.1]), target=0.1).item() < 1e-6
        True
    """
    means = means.clamp(1e-6, 1 - 1e-6)
    return (target * (target / means).log() + (1 - target) * ((1 - target) / (1 - means)).log()).sum(-1)


LOSSES: dict[str, Callable[..., Loss]] = {
    "squared_error": SquaredError,
    "summed_squared_error": partial(SquaredError, summed=True),
    "lmls": LMLS,
    "tao": TAO,
    "poisson": Poisson,
    "cross_entropy": CrossEntropy,
    "summed_cross_entropy": partial(CrossEntropy, summed=True),
    "perceptron": PerceptronRule,
}
