"""Weight decay for the members of a stack."""

import torch
from torch import Tensor, nn


class WeightDecay(nn.Module):
    """Adds rate / 2 * |W|^2 to each member's loss, for all its weights that train and none of its biases.

    Args:
        network: The stack whose weights decay.
        rates: Each member's rate, (members,).
        anchored: Whether W is the change from the present weights, so that they decay towards those.
    """

    rates: Tensor

    def __init__(self, network: nn.Module, rates: Tensor, anchored: bool = False) -> None:
        super().__init__()
        self.register_buffer("rates", rates, persistent=False)
        self.weights = [
            weight
            for name, weight in network.named_parameters()
            if name.endswith("weight") and weight.requires_grad
        ]
        self.anchors = [weight.detach().clone() for weight in self.weights] if anchored else []

    def offsets(self) -> list[Tensor]:
        """Return how far each weight is from where the decay draws it."""
        weights = [weight.detach() for weight in self.weights]
        if not self.anchors:
            return weights
        self.anchors = [anchor.to(self.rates.device) for anchor in self.anchors]
        return list(map(torch.sub, weights, self.anchors))

    def penalty(self) -> Tensor:
        """Return the penalty's value for a stack of one member, with no gradient."""
        return self.rates / 2 * sum(offset.square().sum() for offset in self.offsets())

    def add_gradient(self, rates: Tensor) -> None:
        """Add the penalty's gradient at these rates. Through autograd it would cost a fifth of a step."""
        for weight, offset in zip(self.weights, self.offsets(), strict=True):
            if weight.grad is not None:
                weight.grad.addcmul_(offset, rates.view(-1, *[1] * (weight.dim() - 1)))
