import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.models.recurrent import SimpleRecurrent


class Elman(SimpleRecurrent):
    """Elman network (Elman, 1990): each hidden layer has a context that copies it.

        h(t) = f(W x(t) + U c(t) + b)      c(t+1) = self_weight * c(t) + h(t)      y(t) = V h(t) + a

    (batch, steps, n_inputs) -> (batch, steps, n_outputs), and the state (layers, batch, widest layer).
    With tanh and no self-weight, its layers are `nn.RNN`'s. `SimpleRecurrent` describes the arguments.
    """

    def context_shapes(self) -> list[tuple[int, int]]:
        return [(size, size) for size in self.hidden_sizes]

    def features(self, x: Tensor) -> Tensor:
        return self._unroll(x, None)[0]

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden, state = self._unroll(x, state)
        return self.head(hidden) + self.skip(x) if self.skip else self.head(hidden), state

    def _unroll(self, x: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The last hidden layer at each step, and the final state."""
        state, hidden, contexts = self.start(x, state), x, []
        for i, (layer, feedback) in enumerate(zip(self.hidden, self.context, strict=True)):
            context, steps = state[i, ..., : self.hidden_sizes[i]], []
            for t, drive in enumerate(layer(hidden).unbind(-2)):  # one product for all the steps' inputs
                context = self.cut(context, t)
                steps.append(self.activation(drive + feedback(context)))
                context = self.remember(context, steps[-1])
            hidden = torch.stack(steps, -2)
            contexts.append(F.pad(context, (0, state.shape[-1] - context.shape[-1])))
        return hidden, torch.stack(contexts)
