"""Resilient backpropagation, as in R's neuralnet and with its defaults.

Each weight moves against the sign of its gradient by a step of its own, which grows while that sign holds
and shrinks when it flips. `torch.optim.Rprop` is none of these four: it is Igel and Hüsken's iRprop-.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from zoo.optim.flat import add_flat, flat_gradient

Group = dict[str, Any]  # a parameter group, as torch keeps it
State = dict[str, Tensor]


class _Rprop(Optimizer):
    """Adapts each weight's step. A subclass says how the weights then move."""

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.1,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-10, 0.1),
    ) -> None:
        if not (lr > 0 and 0 < etas[0] < 1 < etas[1] and 0 <= step_sizes[0] <= step_sizes[1]):
            raise ValueError(
                "Rprop needs lr > 0, etas either side of 1 and rising step_sizes; "
                f"got {lr}, {etas} and {step_sizes}."
            )
        super().__init__(params, {"lr": lr, "etas": etas, "step_sizes": step_sizes})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            gradient, state = flat_gradient(group["params"]), self.state[group["params"][0]]
            if not state:
                state.update(steps=torch.full_like(gradient, group["lr"]), sign=torch.zeros_like(gradient))
            agreement = gradient.sign() * state["sign"]
            (shrink, grow), (least, most) = group["etas"], group["step_sizes"]
            steps = torch.where(agreement > 0, (state["steps"] * grow).clamp(max=most), state["steps"])
            steps = torch.where(agreement < 0, (steps * shrink).clamp(min=least), steps)
            add_flat(group["params"], self._move(group, state, gradient, steps, agreement < 0))
            state["steps"] = steps
        return loss

    def _move(self, group: Group, state: State, gradient: Tensor, steps: Tensor, flipped: Tensor) -> Tensor:
        """Return the weights' change. `steps` are already adapted; `state["steps"]` are the last ones."""
        state["sign"] = gradient.sign()
        return -state["sign"] * steps


class RpropMinus(_Rprop):
    """Rprop without weight backtracking (Riedmiller, 1994): after a flip, go on with the smaller step.

    Args:
        params: The parameters to train, on the gradient of all the rows.
        lr: The size of every weight's first step.
        etas: The factors that shrink a step after its gradient's sign flips, and grow it otherwise.
        step_sizes: The least and the greatest step.

    Example:
        >>> w = torch.zeros(2, requires_grad=True)
        >>> optimizer = RpropMinus([w])
        >>> (w - 3).square().sum().backward()
        >>> optimizer.step()
        >>> round(w[1].item(), 3)
        0.1
    """


class RpropPlus(_Rprop):
    """Rprop with weight backtracking (Riedmiller and Braun, 1993): after a flip, undo the last move.

    Args:
        params: The parameters to train. `RpropMinus` describes the other arguments, and shows a step.

    Example:
        >>> optimizer = RpropPlus(MLP(n_inputs=4, n_outputs=1).parameters(), lr=0.05)
    """

    def _move(self, group: Group, state: State, gradient: Tensor, steps: Tensor, flipped: Tensor) -> Tensor:
        undo = state["sign"] * state["steps"]
        state["sign"] = gradient.sign().masked_fill(flipped, 0)
        return torch.where(flipped, undo, -state["sign"] * steps)


class _GloballyConvergent(_Rprop):
    """Rprop- in which one weight's step is set from all the others' (Anastasiadis et al., 2005)."""

    def add_param_group(self, param_group: Group) -> None:
        if self.param_groups:
            raise ValueError(
                f"{type(self).__name__} picks one weight of the whole network; give it one group."
            )
        super().add_param_group(param_group)

    def _size(self, gradient: Tensor, steps: Tensor) -> Tensor:
        """Return a number for each weight. The weight with the smallest is picked."""
        raise NotImplementedError

    def _move(self, group: Group, state: State, gradient: Tensor, steps: Tensor, flipped: Tensor) -> Tensor:
        if gradient.any():
            order = _unit_order(group["params"])
            k = order[self._size(gradient, steps).masked_fill(gradient == 0, torch.inf)[order].argmin()]
            steps[k] = 0
            steps[k] = (-(steps @ gradient + 1e-6) / gradient[k]).clamp(*group["step_sizes"])
        return super()._move(group, state, gradient, steps, flipped)


class RpropSag(_GloballyConvergent):
    """Globally convergent Rprop (Anastasiadis et al., 2005) that adjusts the weight of smallest gradient.

    Args:
        params: The parameters to train. `RpropMinus` describes the other arguments, and shows a step.

    Example:
        >>> optimizer = RpropSag(MLP(n_inputs=4, n_outputs=1).parameters(), lr=0.05)
    """

    def _size(self, gradient: Tensor, steps: Tensor) -> Tensor:
        return gradient.abs()


class RpropSlr(_GloballyConvergent):
    """Globally convergent Rprop (Anastasiadis et al., 2005) that adjusts the weight of smallest step.

    Args:
        params: The parameters to train. `RpropMinus` describes the other arguments, and shows a step.

    Example:
        >>> optimizer = RpropSlr(MLP(n_inputs=4, n_outputs=1).parameters(), lr=0.05)
    """

    def _size(self, gradient: Tensor, steps: Tensor) -> Tensor:
        return steps


def _unit_order(parameters: Sequence[Tensor]) -> Tensor:
    """Return the flat positions in neuralnet's order, which breaks ties: by layer, by unit, bias first."""
    sizes = [parameter.numel() for parameter in parameters]
    blocks: list[Tensor] = []
    for parameter, positions in zip(parameters, torch.arange(sum(sizes)).split(sizes), strict=True):
        is_bias = (
            parameter.dim() == 1 and blocks and blocks[-1].dim() == 2 and len(blocks[-1]) == len(parameter)
        )
        block = positions.view(parameter.shape)
        blocks.append(torch.cat([block[:, None], blocks.pop()], 1).flatten() if is_bias else block)
    return torch.cat([block.flatten() for block in blocks]).to(parameters[0].device)
