"""The Jordan network, whose context copies its outputs."""

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.network import zero_layer
from zoo.models.recurrent import SimpleRecurrent, cut, remember


class Jordan(SimpleRecurrent):
    """Jordan network (Jordan, 1986): one context copies the outputs, and feeds the first hidden layer.

        h(t) = f(W x(t) + U c(t) + b)      y(t) = V h(t) + a      c(t+1) = self_weight * c(t) + y(t)

    It maps (batch, steps, n_inputs) to (batch, steps, n_outputs) and the state (1, batch, n_outputs). If it
    is called with a `teacher` of the outputs' shape, the context copies that instead.

    Args:
        n_inputs: The width of one step.
        n_outputs: The number of outputs at each step, which are linear.
        hidden_sizes: The units in each hidden layer. `SimpleRecurrent` describes the other arguments.

    Example:
        >>> outputs, state = Jordan(n_inputs=3, n_outputs=2)(torch.rand(5, 20, 3))
        >>> outputs.shape, state.shape
        (torch.Size([5, 20, 2]), torch.Size([1, 5, 2]))
    """

    copies_outputs = True

    def context_shapes(self) -> list[tuple[int, int]]:
        return [(self.n_outputs, self.hidden_sizes[0])]

    def replace_head(self, n_outputs: int) -> None:
        """Keep the hidden layers, under new outputs. The context copies those, so its weights are new too."""
        super().replace_head(n_outputs)
        self.context[0] = zero_layer(n_outputs, self.hidden_sizes[0], self.head.weight, bias=False)

    def features(self, x: Tensor) -> Tensor:
        return torch.stack(self._unroll(x, None, None)[0], -2)

    def forward(
        self, x: Tensor, state: Tensor | None = None, teacher: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        _, outputs, context = self._unroll(x, state, teacher)
        return torch.stack(outputs, -2), context[None]

    def _unroll(
        self, x: Tensor, state: Tensor | None, teacher: Tensor | None
    ) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Return each step's last hidden layer and outputs, and the final context."""
        context, (first, *deeper) = self.start(x, state)[0], self.hidden
        skipped = self.skip(x) if self.skip else None
        layers = (self.context[0], deeper, self.activation, self.head)
        return _run(first(x), skipped, context, teacher, *layers, self.self_weight, self.truncate)


@torch.fx.wrap  # so that a trace takes sequences of any length
def _run(
    drives: Tensor,
    skipped: Tensor | None,
    context: Tensor,
    teacher: Tensor | None,
    feedback: nn.Module,
    deeper: list[nn.Module],
    activation: nn.Module,
    head: nn.Module,
    self_weight: float,
    truncate: int | None,
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """Go through the steps, given what the inputs add to the first layer (`drives`) and to the outputs."""
    if teacher is not None and teacher.shape != (shape := (*drives.shape[:-1], context.shape[-1])):
        raise ZooError(f"The teacher must be {shape} for this input; got {tuple(teacher.shape)}.")
    skips, features, outputs = None if skipped is None else skipped.unbind(-2), [], []
    for t, drive in enumerate(drives.unbind(-2)):
        context = cut(context, t, truncate)
        hidden = activation(drive + feedback(context))
        for layer in deeper:
            hidden = activation(layer(hidden))
        features.append(hidden)
        outputs.append(head(hidden) + skips[t] if skips else head(hidden))
        context = remember(context, outputs[-1] if teacher is None else teacher[..., t, :], self_weight)
    return features, outputs, context
