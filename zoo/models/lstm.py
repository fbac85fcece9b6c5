"""The long short-term memory network."""

import torch
from torch import Tensor

from zoo.models.gated import GatedLayer, GatedRecurrent


class LSTMLayer(GatedLayer):
    """Memory cells, whose state is their output and their content."""

    n_gates, n_states = 4, 2

    def step(self, drive: Tensor, feedback: Tensor, state: list[Tensor]) -> list[Tensor]:
        write, forget, candidate, read = (drive + feedback).chunk(4, -1)
        cell = torch.addcmul(forget.sigmoid() * state[1], write.sigmoid(), candidate.tanh())
        return [read.sigmoid() * cell.tanh(), cell]


class LSTM(GatedRecurrent[tuple[Tensor, Tensor]]):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997) with a forget gate (Gers et al., 2000).

        i, f, o = σ(W x(t) + U h(t-1) + b)      g = tanh(W' x(t) + U' h(t-1) + b')
        c(t) = f * c(t-1) + i * g      h(t) = o * tanh(c(t))      y(t) = V h(t) + a

    It maps (batch, steps, n_inputs) to (batch, steps, n_outputs) and the state (h, c), each (layers ×
    directions, batch, widest layer). Its layers are those of `nn.LSTM`.

    Args:
        n_inputs: The width of one step.
        n_outputs: The number of outputs at each step, which are linear.
        hidden_sizes: The units in each hidden layer. `GatedRecurrent` describes the other arguments.

    Example:
        >>> model = LSTM(n_inputs=3, n_outputs=1, hidden_sizes=[8], bidirectional=True)
        >>> outputs, (h, c) = model(torch.rand(2, 20, 3), lengths=torch.tensor([20, 12]))
        >>> outputs.shape, h.shape
        (torch.Size([2, 20, 1]), torch.Size([2, 2, 8]))
    """

    layer_class = LSTMLayer
