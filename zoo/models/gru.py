"""The network of gated recurrent units."""

import torch
from torch import Tensor

from zoo.models.gated import GatedLayer, GatedRecurrent


class GRULayer(GatedLayer):
    """Gated recurrent units, whose state is their output."""

    n_gates, n_states = 3, 1

    def step(self, drive: Tensor, feedback: Tensor, state: list[Tensor]) -> list[Tensor]:
        gates, candidate = drive.split(2 * self.n_units, -1)
        to_gates, to_candidate = feedback.split(2 * self.n_units, -1)
        reset, update = (gates + to_gates).sigmoid().chunk(2, -1)
        candidate = torch.addcmul(candidate, reset, to_candidate).tanh()
        return [torch.addcmul(candidate, update, state[0] - candidate)]


class GRU(GatedRecurrent[Tensor]):
    """Gated recurrent units (Cho et al., 2014): a gate z decides how much of its state each unit keeps.

        r, z = σ(W x(t) + U h(t-1) + b)      n = tanh(W' x(t) + b' + r * (U' h(t-1) + b''))
        h(t) = z * h(t-1) + (1 - z) * n      y(t) = V h(t) + a

    It maps (batch, steps, n_inputs) to (batch, steps, n_outputs) and the state h, (layers × directions,
    batch, widest layer). Its layers are those of `nn.GRU`: r acts after U', where the paper has it before.

    Args:
        n_inputs: The width of one step.
        n_outputs: The number of outputs at each step, which are linear.
        hidden_sizes: The units in each hidden layer. `GatedRecurrent` describes the other arguments.

    Example:
        >>> outputs, state = GRU(n_inputs=3, n_outputs=1, hidden_sizes=[8])(torch.rand(5, 20, 3))
        >>> outputs.shape, state.shape
        (torch.Size([5, 20, 1]), torch.Size([1, 5, 8]))
    """

    layer_class = GRULayer
