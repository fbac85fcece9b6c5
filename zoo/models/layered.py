"""What autoencoders and deep belief networks share: layers that learn without labels, under a head."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from zoo.models.activations import Activation
from zoo.models.network import Network, zero_layer


class Dropout(nn.Dropout):
    """The same in half the time on a CPU, where torch's own costs as much as the layer before it."""

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.rand_like(x).ge_(self.p).div_(1 - self.p) if self.training and self.p else x


class Layered(Network):
    """Layers that each `encode` their input and `decode` it again: (..., n_inputs) -> (..., n_outputs).

    With no outputs, `forward` gives the reconstruction. With a head, it runs `hidden`, a feed-forward copy of
    the layers that `unroll` makes. Learning labels trains that copy, so the layers go on reconstructing and
    sampling as they were pretrained to. The dropouts act on the copy alone.
    """

    def __init__(
        self,
        layers: Sequence[nn.Module],
        sizes: Sequence[int],
        activations: Sequence[str],
        n_outputs: int,
        dropout: float,
        input_dropout: float,
    ) -> None:
        super().__init__()
        if not (0 <= dropout < 1 and 0 <= input_dropout < 1):
            raise ValueError(f"Dropout is at least 0 and under 1; got {dropout=}, {input_dropout=}.")
        self.layers: Any = nn.ModuleList(layers)
        self.sizes, self.activations = tuple(sizes), nn.ModuleList(map(Activation, activations))
        self.dropout, self.input_dropout = Dropout(dropout), Dropout(input_dropout)
        self.hidden: Any = nn.ModuleList()
        self.head: nn.Linear | None = None
        if n_outputs:
            self._add_hidden()
            self.replace_head(n_outputs)

    def encode(self, x: Tensor, depth: int | None = None) -> Tensor:
        """The outputs of the first `depth` layers, or of all: the code."""
        for layer in self.layers[:depth]:
            x = layer.encode(x)
        return x

    def decode(self, code: Tensor) -> Tensor:
        for layer in reversed(self.layers):
            code = layer.decode(code)
        return code

    def reconstruct(self, x: Tensor) -> Tensor:
        return self.decode(self.encode(x))

    def features(self, x: Tensor) -> Tensor:
        if not self.head:
            return self.encode(x)
        x = self.input_dropout(x)
        for layer, activation in zip(self.hidden, self.activations, strict=True):
            x = self.dropout(activation(layer(x)))
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x)) if self.head else self.reconstruct(x)

    def replace_head(self, n_outputs: int) -> None:
        if not self.hidden:
            self._add_hidden()
            self.unroll()
        self.head = zero_layer(self.sizes[-1], n_outputs, self.hidden[-1].weight)

    @torch.no_grad()
    def unroll(self) -> None:
        """Copy the layers' weights into `hidden`. Call it after pretraining."""
        for copy, layer in zip(self.hidden, self.layers, strict=False):
            for parameter, value in zip((copy.weight, copy.bias), layer.encoder(), strict=True):
                parameter.copy_(value)

    def _add_hidden(self) -> None:
        """With a start that suits training from scratch, centred on what logistic units give."""
        like, is_logistic = next(self.parameters()), False
        for (n_in, n_out), activation in zip(pairwise(self.sizes), self.activations, strict=True):
            self.hidden.append(layer := zero_layer(n_in, n_out, like))
            draw_weights(layer.weight, activation)
            if is_logistic:
                layer.bias.data = -layer.weight.data.sum(1) / 2
            is_logistic = isinstance(activation.function, nn.Sigmoid)


def draw_weights(weight: Tensor, activation: Any) -> None:
    """Glorot and Bengio's (2010) start, four times as wide for logistic units."""
    nn.init.xavier_uniform_(weight, 4 if isinstance(activation.function, nn.Sigmoid) else 1)


def layer_sizes(n_inputs: int, hidden_sizes: Sequence[int]) -> list[int]:
    if not isinstance(hidden_sizes, Sequence) or isinstance(hidden_sizes, str) or not hidden_sizes:
        raise ValueError(f"hidden_sizes is a list such as [64,8]; got {hidden_sizes!r}.")
    if not all(isinstance(size, int) and size > 0 for size in [n_inputs, *hidden_sizes]):
        raise ValueError(f"Every layer needs a unit; got {n_inputs=}, {hidden_sizes=}.")
    return [n_inputs, *hidden_sizes]
