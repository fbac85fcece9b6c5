"""Autoencoders, shallow and stacked."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zoo.models.activations import Activation
from zoo.models.layered import Layered, Pretrainable, draw_weights, layer_sizes
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec


class MirroredLayer(Pretrainable):
    """A shallow autoencoder: h = f(Wx + b) and x' = g(V'h + c). If it is `tied`, V is W."""

    spec = ModelSpec(pretraining="reconstruction", stackable=True)

    def __init__(self, n_inputs: int, n_hidden: int, activation: str, output: str, tied: bool) -> None:
        super().__init__()
        self.n_inputs, self.n_hidden = n_inputs, n_hidden
        self.activation, self.output = Activation(activation), Activation(output)
        self.weight = nn.Parameter(torch.empty(n_hidden, n_inputs))
        self.bias = nn.Parameter(torch.zeros(n_hidden))
        self.decoder_bias = nn.Parameter(torch.zeros(n_inputs))
        draw_weights(self.weight, self.activation)
        # Untied, it still starts as the mirror image, which already reconstructs a little.
        self.decoder_weight = None if tied else nn.Parameter(self.weight.detach().clone())

    def extra_repr(self) -> str:
        return f"n_inputs={self.n_inputs}, n_hidden={self.n_hidden}, tied={self.decoder_weight is None}"

    def encode(self, x: Tensor) -> Tensor:
        check_width(x, self.n_inputs)
        return self.activation(x @ self.weight.mT + self.bias)

    def decode(self, h: Tensor, logits: bool = False) -> Tensor:
        """Return the row that each code stands for or, with `logits`, its value before the activation."""
        check_width(h, self.n_hidden, "code")
        total = h @ (self.weight if self.decoder_weight is None else self.decoder_weight) + self.decoder_bias
        return total if logits else self.output(total)

    def encoder(self) -> tuple[Tensor, Tensor]:
        return self.weight, self.bias

    @torch.no_grad()
    def start_from(self, x: Tensor) -> None:
        """Centre the hidden units on the rows, and make the decoder give their mean."""
        self.bias.copy_(-(self.weight @ x.mean(0)))
        mean = x.mean(0).logit(0.01) if isinstance(self.output.function, nn.Sigmoid) else x.mean(0)
        self.decoder_bias.add_(mean - self.decode(self.encode(x), logits=True).mean(0))


class Autoencoder(Layered[MirroredLayer]):
    """Autoencoder (Rumelhart, Hinton and Williams, 1986): (..., n_inputs) -> (..., n_inputs).

    Sparsity and denoising are ways to train it: see `zoo.losses.kl_sparsity` and `zoo.corruption`.

    Args:
        n_inputs: The width of a row.
        n_outputs: The width of a head for numbers or logits. With 0 there is none, and the network gives its
            reconstruction. `Layered` describes fine-tuning.
        hidden_sizes: The encoder's layers, of which the last is the code. The decoder mirrors them. They may
            be wider than the input.
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`.
        code_activation: The function of the code's units, if it is another.
        output: "linear", or "logistic" for inputs from 0 to 1.
        tied: Whether the decoder shares the encoder's weights.
        dropout: The share of each hidden layer that is dropped while labels are learnt.
        input_dropout: The same for the inputs.

    Example:
        >>> model = Autoencoder(n_inputs=10, hidden_sizes=[6, 2])
        >>> code = model.encode(torch.rand(5, 10))
        >>> code.shape, model.decode(code).shape
        (torch.Size([5, 2]), torch.Size([5, 10]))
    """

    spec = ModelSpec(pretraining="reconstruction", stackable=True)

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int = 0,
        hidden_sizes: Sequence[int] = (32,),
        activation: str = "logistic",
        code_activation: str | None = None,
        output: str = "linear",
        tied: bool = False,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
    ) -> None:
        sizes = layer_sizes(n_inputs, hidden_sizes)
        kinds = [output, *[activation] * (len(hidden_sizes) - 1), code_activation or activation]
        layers = [
            MirroredLayer(*pair, kind, below, tied)
            for pair, (below, kind) in zip(pairwise(sizes), pairwise(kinds), strict=True)
        ]
        super().__init__(layers, sizes, kinds[1:], n_outputs, dropout, input_dropout)


class StackedAutoencoder(Autoencoder):
    """Stacked autoencoders (Bengio et al., 2007; Vincent et al., 2010): (..., n_inputs) -> (..., n_outputs).

    Each of `layers` is first trained alone on the codes of those below it. Then all are fine-tuned together.

    Args:
        n_inputs: The width of a row.
        n_outputs: The width of a head for numbers or logits. With 0, it is one deep autoencoder.
        hidden_sizes: The units in each layer. `Autoencoder` describes the other arguments.

    Example:
        >>> model = StackedAutoencoder(n_inputs=10, n_outputs=3, hidden_sizes=[6, 4])
        >>> len(model.layers), model(torch.rand(5, 10)).shape
        (2, torch.Size([5, 3]))
    """
