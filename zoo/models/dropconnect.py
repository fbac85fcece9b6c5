"""DropConnect: a linear layer that drops single weights in training."""

import math
from collections.abc import Callable

import torch
from numpy.polynomial.hermite_e import hermegauss
from torch import Tensor, nn

from zoo._utils.draws import normal_like, widened
from zoo.models.activations import Activation, Maxout
from zoo.models.normalization import normalized

LEAST_VARIANCE = 1e-8  # the square root has no gradient at 0
NODES, WEIGHTS = (values.tolist() for values in hermegauss(24))  # of Gauss-Hermite quadrature


class DropConnect(nn.Linear):
    """A linear layer that drops weights (Wan et al., 2013): (..., in_features) -> (..., out_features).

    Each example has its own mask, which drops each weight and bias with probability p and divides the others
    by 1 - p. Over the masks, a unit's input u is nearly Gaussian, with mean Wx + b and variance
    p / (1 - p) * (W²x² + b²). Training draws u from that Gaussian, for each example and unit, where the paper
    draws the masks themselves. That takes two matrix products, and no matrix for each example.

    In eval mode, `layer(x, activation)` is the mean of activation(u) over the same Gaussian: the paper's
    moment matching, integrated and not sampled, so that it is deterministic. `layer(x)` is the mean of u.

    Args:
        in_features: The width of a row.
        out_features: The number of units.
        bias: Whether the units have biases.
        p: The share of the weights that is dropped.

    Example:
        >>> layer = DropConnect(784, 800, p=0.5)
        >>> layer(torch.rand(5, 784), nn.ReLU()).shape
        torch.Size([5, 800])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        *,
        p: float = 0.5,
    ) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"DropConnect's share is at least 0 and under 1; got {p=}.")
        super().__init__(in_features, out_features, bias, device, dtype)
        self.p = p

    def forward(
        self,
        x: Tensor,
        activation: Callable[[Tensor], Tensor] | None = None,
        norm: nn.BatchNorm1d | None = None,
    ) -> Tensor:
        """Return activation(norm(u)), or in eval mode its mean. The activation is element-wise, or maxout."""
        mean, variance = self.moments(x)
        if self.training or activation is None:
            u = mean + normal_like(mean) * _deviation(variance).to(mean.dtype) if self.training else mean
            u = normalized(u, norm)
            return u if activation is None else activation(u)
        if norm is not None:  # in eval mode it scales and shifts each unit, so u stays Gaussian
            assert norm.running_var is not None
            mean, variance = normalized(mean, norm), variance * norm.weight**2 / (norm.running_var + norm.eps)
        return gaussian_mean(activation, mean, variance).to(mean.dtype)

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and the variance of each unit's input over all masks, both (..., out_features)."""
        weight = self.weight.transpose(-1, -2)  # by `@`, several members' layers can run as one
        mean, squares = x @ weight, (x * x) @ (weight * weight)
        if self.bias is not None:
            mean, squares = mean + self.bias, squares + self.bias * self.bias
        return mean, self.p / (1 - self.p) * squares

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, p={self.p}"


def gaussian_mean(activation: Callable[[Tensor], Tensor], mean: Tensor, variance: Tensor) -> Tensor:
    """Return the mean of activation(u) for independent Gaussians u.

    ReLU and maxout have a closed form. Any other activation is integrated by Gauss-Hermite quadrature.
    """
    if isinstance(activation, Activation):
        return gaussian_mean(activation.function, activation.slope * mean, activation.slope**2 * variance)
    if isinstance(activation, nn.ReLU):
        return _maximum(mean, variance, 0.0, 0.0)[0]
    if isinstance(activation, Maxout):
        means, variances = activation.by_unit(mean), activation.by_unit(variance)
        mean, variance = means[..., 0], variances[..., 0]
        for piece in range(1, activation.pieces):  # from the third, the maximum so far is taken as Gaussian
            mean, variance = _maximum(mean, variance, means[..., piece], variances[..., piece])
        return mean
    values = activation(mean[..., None] + _deviation(variance)[..., None] * mean.new_tensor(NODES))
    return (values * mean.new_tensor(WEIGHTS)).sum(-1) / sum(WEIGHTS)


def _maximum(
    mean: Tensor, variance: Tensor, other_mean: Tensor | float, other_variance: Tensor | float
) -> tuple[Tensor, Tensor]:
    """Return the mean and the variance of the larger of two independent Gaussians (Clark, 1961)."""
    gap, deviation = mean - other_mean, _deviation(variance + other_variance)
    z = gap / deviation
    wins = (1 + torch.erf(z / math.sqrt(2))) / 2  # the chance that the first is the larger
    excess = gap * wins + deviation * torch.exp(-z * z / 2) / math.sqrt(2 * math.pi)  # over other_mean
    return other_mean + excess, variance * wins + other_variance * (1 - wins) + excess * (gap - excess)


def _deviation(variance: Tensor) -> Tensor:
    return widened(variance).clamp(min=LEAST_VARIANCE).sqrt()
