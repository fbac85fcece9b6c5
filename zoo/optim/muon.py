"""Muon, which trains convolutions in far fewer steps than Adam does."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

# Each round maps a singular value s to as + bs³ + cs⁵, which lifts small ones fast and keeps all near 1.
A, B, C = 3.4445, -4.775, 2.0315
ROUNDS = 4


class Muon(Optimizer):
    """Muon (Jordan et al., 2024) for convolutions' kernels, and AdamW for all other weights.

    A kernel's step is its Nesterov momentum, as a matrix with a row for each map, with the singular values
    brought near 1. So rare directions are learnt as fast as common ones. `torch.optim.Muon` takes neither
    kernels nor biases, and computes in bfloat16, which most processors are slow at.

    Args:
        params: The parameters, or groups of them. Those with more than two axes count as kernels.
        lr: AdamW's learning rate.
        kernel_rate: The kernels' learning rate is so many times `lr`.
        betas: As for AdamW. The first is also the kernels' momentum.
        eps: As for AdamW.
        weight_decay: Each step shrinks a weight by this share of its learning rate.

    Example:
        >>> optimizer = Muon(ConvNet().parameters(), lr=0.004)
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.004,
        kernel_rate: float = 5.0,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.02,
    ) -> None:
        if min(lr, kernel_rate, eps, weight_decay) < 0 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError("Muon's settings are 0 or more, and its betas are under 1.")
        defaults = {"lr": lr, "kernel_rate": kernel_rate, "betas": betas, "eps": eps}
        super().__init__(params, defaults | {"weight_decay": weight_decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one step, and return the closure's loss if there is one."""
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group)
        return loss

    @torch.no_grad()
    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, lr, (first, second) = self.state[weight], group["lr"], group["betas"]
        if not state:
            state.update(step=0, mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
        state["step"] += 1
        mean = state["mean"].lerp_(gradient, 1 - first)
        if weight.dim() > 2:
            lr *= group["kernel_rate"]
            direction = orthogonalised(gradient.lerp(mean, first).flatten(1)).view_as(weight)
        else:
            square = state["square"].lerp_(gradient.square(), 1 - second) / (1 - second ** state["step"])
            direction = mean / (1 - first ** state["step"]) / (square.sqrt() + group["eps"])
        weight.mul_(1 - lr * group["weight_decay"]).sub_(direction, alpha=lr)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1 by Newton-Schulz rounds, or as far as gives rows of length 1."""
    rows, columns = matrix.shape
    if rows > columns:  # the Gram matrix of the shorter side is the cheaper one
        return orthogonalised(matrix.T).T * (rows / columns) ** 0.5
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(ROUNDS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=B, alpha=C), x, beta=A)
    return x
