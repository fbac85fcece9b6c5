"""Clipping each member's gradient on its own, so that the members of a stack stay independent."""

import lightning as L
import torch
from torch import Tensor

from zoo.tasks.stack import Stack


def member_gradients(stack: Stack) -> list[Tensor]:
    """Return views of the gradients, each (members, values)."""
    return [stack.by_member(parameter.grad) for parameter in stack.parameters() if parameter.grad is not None]


class MemberClipping(L.Callback):
    """Limit each entry of a member's gradient to `value`, and then its length to `norm`."""

    def __init__(self, stack: Stack, value: float | None, norm: float | None) -> None:
        self.stack, self.value, self.norm = stack, value, norm

    def on_before_optimizer_step(self, *_: object) -> None:
        gradients = member_gradients(self.stack)
        if self.value:
            for gradient in gradients:
                gradient.clamp_(-self.value, self.value)
        if self.norm:
            factors = (self.norm / torch.cat(gradients, 1).norm(dim=1, keepdim=True)).clamp(max=1)
            for gradient in gradients:
                gradient.mul_(factors)
