"""The Elman network, whose context copies its hidden layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.recurrent import SimpleRecurrent, cut, remember


class Elman(SimpleRecurrent):
    """Elman network (Elman, 1990): each hidden layer has a context that copies it.

        h(t) = f(W x(t) + U c(t) + b)      c(t+1) = self_weight * c(t) + h(t)      y(t) = V h(t) + a

    It maps (batch, steps, n_inputs) to (batch, steps, n_outputs) and the state (layers, batch, widest layer).
    With tanh and no self-weight, its layers are those of `nn.RNN`.

    Args:
        n_inputs: The width of one step.
        n_outputs: The number of outputs at each step, which are linear.
        hidden_sizes: The units in each hidden layer. `SimpleRecurrent` describes the other arguments.

    Example:
        >>> outputs, state = Elman(n_inputs=3, n_outputs=1, hidden_sizes=[8])(torch.rand(5, 20, 3))
        >>> outputs.shape, state.shape
        (torch.Size([5, 20, 1]), torch.Size([1, 5, 8]))
    """

    def context_shapes(self) -> list[tuple[int, int]]:
        return [(size, size) for size in self.hidden_sizes]

    def features(self, x: Tensor) -> Tensor:
        return self._unroll(x, None)[0]

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden, state = self._unroll(x, state)
        return self.head(hidden) + self.skip(x) if self.skip else self.head(hidden), state

    def _unroll(self, x: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the last hidden layer at each step, and the final state."""
        state, hidden, contexts = self.start(x, state), x, []
        for i, (layer, feedback) in enumerate(zip(self.hidden, self.context, strict=True)):
            context = state[i, ..., : self.hidden_sizes[i]]
            drives = layer(hidden)  # one product for all the steps' inputs
            hidden, context = _run_layer(
                drives, context, feedback, self.activation, self.self_weight, self.truncate
            )
            contexts.append(F.pad(context, (0, max(self.hidden_sizes) - self.hidden_sizes[i])))
        return hidden, torch.stack(contexts)


@torch.fx.wrap  # so that a trace takes sequences of any length
def _run_layer(
    drives: Tensor,
    context: Tensor,
    feedback: nn.Module,
    activation: nn.Module,
    self_weight: float,
    truncate: int | None,
) -> tuple[Tensor, Tensor]:
    """Return one layer's units at each step, and its final context."""
    steps = []
    for t, drive in enumerate(drives.unbind(-2)):
        context = cut(context, t, truncate)
        steps.append(activation(drive + feedback(context)))
        context = remember(context, steps[-1], self_weight)
    return torch.stack(steps, -2), context
