from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from zoo.models.layered import Layered, layer_sizes
from zoo.models.rbm import RBM
from zoo.models.spec import ModelSpec


class DBN(Layered[RBM]):
    """Deep belief network (Hinton, Osindero and Teh, 2006): (..., n_inputs) -> (..., n_outputs).

    Its `layers` are RBMs, each trained on the hidden means of the one below. `visible` is the kind of the
    input units, and `hidden` that of all the others. `Layered` describes the head and fine-tuning.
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
        """A network whose one layer is that RBM."""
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
        """(count, n_inputs): Gibbs sampling in the top RBM, then one draw down through each layer below."""
        *lower, top = self.layers
        x = top.sample(count, steps, means and not lower)
        for layer in reversed(lower):
            x = layer.decode(x) if means and layer is lower[0] else layer.sample_visible(x)
        return x
