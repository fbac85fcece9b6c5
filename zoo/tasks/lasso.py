"""The lasso for the members of a stack."""

import torch
from torch import Tensor, nn

from zoo.models import MLP, Linear
from zoo.models.mlp import InputScale

MEMORY = 0.98  # of the running mean of the gradient


class Lasso(nn.Module):
    """Adds rate × |w| to each member's loss (Tibshirani, 1996), where w is how much an input counts.

    Those are an MLP's input scales, or a linear model's coefficients. A plain gradient would leave them
    trembling around zero. So, as in Andrew and Gao (2007), a step stops at zero, and a weight stays there
    while the loss pulls on it less than the penalty does.

    Args:
        network: A network for which `has_lasso_weights` holds, or the module of a stack of them.
        rates: Each member's rate, (members,).
    """

    rates: Tensor
    pull: Tensor

    def __init__(self, network: nn.Module, rates: Tensor) -> None:
        super().__init__()
        is_scale = isinstance(network, MLP)
        weights = network.get_parameter("scale.change" if is_scale else "head.weight")
        gain = InputScale.GAIN if is_scale else 1.0
        self.penalised, self.zero = (
            [weights],
            -1 / gain if is_scale else 0.0,
        )  # a list: they are not ours to save
        self.register_buffer("rates", gain * rates.view(-1, *[1] * (weights.dim() - 1)), persistent=False)
        self.register_buffer("pull", torch.zeros_like(weights))
        self.signs = self.is_held = torch.empty(0)

    @torch.no_grad()
    def before_step(self, factor: Tensor | None = None) -> None:
        """Add the penalty's gradient. `factor` multiplies each member's rate, (members,)."""
        (weights,) = self.penalised
        if weights.grad is None:
            return
        rates = self.rates if factor is None else self.rates * factor.view_as(self.rates)
        self.pull.lerp_(weights.grad, 1 - MEMORY)
        self.signs = (weights - self.zero).sign()
        is_zero = self.signs == 0
        self.is_held = is_zero & (self.pull.abs() <= rates)
        weights.grad += torch.where(is_zero, -self.pull.clamp(-rates, rates), self.signs * rates)

    @torch.no_grad()
    def after_step(self) -> None:
        """Set to zero the weights that have crossed it, and those that are held there."""
        (weights,) = self.penalised
        if self.signs.numel():
            weights.masked_fill_(self.is_held | ((weights - self.zero) * self.signs < 0), self.zero)


def has_lasso_weights(network: nn.Module) -> bool:
    return isinstance(network, Linear) or (isinstance(network, MLP) and isinstance(network.scale, InputScale))
