"""The deep belief network: a stack of restricted Boltzmann machines."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from zoo.models.layered import Layered, layer_sizes
from zoo.models.rbm import RBM
from zoo.models.spec import ModelSpec


class DBN(Layered[RBM]):
    """Deep belief network (Hinton, Osindero and Teh, 2006): (..., n_inputs) -> (..., n_outputs).

    Its `layers` are RBMs, each trained on the hidden means of the one below.

    Args:
        n_inputs: The width of a row.
        n_outputs: The width of a head for numbers or logits. With 0 there is none, and the network gives its
            reconstruction. `Layered` describes fine-tuning.
        hidden_sizes: The hidden units of each RBM.
        visible: The kind of the input units: "binary", "gaussian" or "relu".
        hidden: The kind of all the other units.
        dropout: The share of each hidden layer that is dropped while labels are learnt.
        input_dropout: The same for the inputs.

    Example:
        >>> model = DBN(n_inputs=10, n_outputs=3, hidden_sizes=[6, 4])
        >>> model(torch.rand(5, 10)).shape, model.sample(2, steps=10).shape
        (torch.Size([5, 3]), torch.Size([2, 10]))
    """

    spec = ModelSpec(pretraining="energy", stackable=True)

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int = 0,
        hidden_sizes: Sequence[int] = (64, 64),
        visible: str = "binary",
        hidden: str = "binary",
        dropout: float = 0.0,
        input_dropout: float = 0.0,
    ) -> None:
        sizes = layer_sizes(n_inputs, hidden_sizes)
        layers = [
            RBM(n_visible=n_in, n_hidden=n_out, visible=hidden if depth else visible, hidden=hidden)
            for depth, (n_in, n_out) in enumerate(pairwise(sizes))
        ]
        activations = [layer.hidden.activation for layer in layers]
        super().__init__(layers, sizes, activations, n_outputs, dropout, input_dropout)

    @classmethod
    def of(cls, rbm: RBM) -> "DBN":
        """Return a network whose one layer is that RBM. The two share their weights."""
        network = cls(
            n_inputs=rbm.n_visible,
            hidden_sizes=[rbm.n_hidden],
            visible=rbm.visible.name,
            hidden=rbm.hidden.name,
        )
        network.layers[0] = rbm
        return network

    @torch.no_grad()
    def sample(self, count: int, steps: int = 1000, means: bool = False) -> Tensor:
        """Draw rows (count, n_inputs) by Gibbs steps in the top RBM, then one draw down through each layer.

        With `means`, the last draw is left out, and the visible units' means are returned.
        """
        *lower, top = self.layers
        x = top.sample(count, steps, means and not lower)
        for layer in reversed(lower):
            x = layer.decode(x) if means and layer is lower[0] else layer.sample_visible(x)
        return x
