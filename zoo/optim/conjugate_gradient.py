"""Nonlinear conjugate gradient."""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from zoo.optim.flat import add_flat, flat_gradient


class ConjugateGradient(Optimizer):
    """Nonlinear conjugate gradient (Polak and Ribière, 1969), with a strong Wolfe line search.

    A direction restarts when its factor is negative, and a step never raises the loss. As with
    `torch.optim.LBFGS`, `step` needs a closure that clears the gradients, computes the loss on all the rows,
    calls `backward` and returns the loss.

    Args:
        params: The parameters to train, as one group.
        lr: The length of the very first trial step.
        max_iter: The most line searches in one call of `step`.

    Example:
        >>> w = torch.zeros(1, requires_grad=True)
        >>> optimizer = ConjugateGradient([w], max_iter=5)
        >>> def closure():
        ...     optimizer.zero_grad()
        ...     loss = (w - 3).square().sum()
        ...     loss.backward()
        ...     return loss
        >>> first_loss = optimizer.step(closure)
        >>> round(w.item(), 3)
        3.0
    """

    def __init__(self, params: ParamsT, lr: float = 1.0, max_iter: int = 1) -> None:
        if not (lr > 0 and max_iter >= 1):
            raise ValueError(f"Conjugate gradient needs lr > 0 and max_iter >= 1; got {lr} and {max_iter}.")
        super().__init__(params, {"lr": lr, "max_iter": max_iter})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if self.param_groups:
            raise ValueError("Conjugate gradient searches along one direction; give it one parameter group.")
        super().add_param_group(param_group)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        if closure is None:
            raise ValueError("Conjugate gradient evaluates the loss along a line, so step() needs a closure.")
        closure = torch.enable_grad()(closure)
        (group,) = self.param_groups
        parameters, state = group["params"], self.state[group["params"][0]]
        first_loss = closure()
        loss, gradient = float(first_loss), flat_gradient(parameters)

        for _ in range(group["max_iter"]):
            direction = -gradient
            if state:
                beta = gradient @ (gradient - state["gradient"]) / state["gradient"].square().sum()
                conjugate = beta.clamp(min=0) * state["direction"] - gradient
                direction = conjugate if conjugate @ gradient < 0 else direction
            slope = float(direction @ gradient)
            if not slope < 0:
                break
            # First try the length that would gain what the last search gained (Nocedal and Wright, 3.5).
            trial = state["gain"] / slope if state else group["lr"] / float(direction.norm())
            length, loss, new_gradient = _search(parameters, closure, trial * direction, loss, gradient)
            if not length:
                state.clear()  # restart from the steepest descent
                break
            state.update(gradient=gradient, direction=direction, gain=length * trial * slope)
            gradient = new_gradient
        return first_loss


def _search(
    parameters: list[Tensor], closure: Callable[[], Any], direction: Tensor, loss: float, gradient: Tensor
) -> tuple[float, float, Tensor]:
    """Move along `direction`, and return the multiple of it that was taken, the loss and the gradient."""
    start = [parameter.clone() for parameter in parameters]

    def move(length: float) -> None:
        for parameter, value in zip(parameters, start, strict=True):
            parameter.copy_(value)
        if length:
            add_flat(parameters, length * direction)

    @cache
    def at(length: float) -> tuple[float, Tensor]:
        if not length:
            return loss, gradient
        move(length)
        value = float(closure())
        return value if math.isfinite(value) else math.inf, flat_gradient(parameters)

    with warnings.catch_warnings(action="ignore"):  # of a failed search, which is handled below
        length, *_ = scipy.optimize.line_search(
            lambda t: at(float(t[0]))[0],
            lambda t: np.array([float(at(float(t[0]))[1] @ direction)]),
            np.zeros(1),
            np.ones(1),
            c2=0.1,
        )
    if length is None or not at(float(length))[0] < loss:
        length = next((t for t in 0.25 ** np.arange(15) if at(float(t))[0] < loss), 0.0)
    result = at(float(length))
    move(float(length))
    return float(length), *result
