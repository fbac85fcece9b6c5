"""The multilayer perceptron."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zoo.errors import choose
from zoo.models.activations import Activation
from zoo.models.network import Network
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec
from zoo.models.starts import INITS


class MLP(Network):
    """Multilayer perceptron (Rumelhart, Hinton and Williams, 1986): (..., n_inputs) -> (..., n_outputs).

    Each hidden layer is f(slope * (Wx + b)).

    Args:
        n_inputs: The width of a row.
        n_outputs: The number of outputs, which are linear: numbers, or logits.
        hidden_sizes: The units in each hidden layer.
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`.
        slope: A factor that steepens the activation.
        dropout: The share of each hidden layer that is dropped in training (Srivastava et al., 2014).
        input_dropout: The same for the inputs.
        input_clip: A value c tames outliers as x / sqrt(1 + (x / c)^2) (Holzmüller et al., 2024).
        input_scale: Whether to learn a factor for each input, a soft way to select them (same paper).
        skip: Whether to add a linear path from the inputs to the outputs, so that the layers need only learn
            what a linear model misses. Both paths then start at zero.
        init: "he" (He et al., 2015), or the classic "normal" or "uniform" draw of every weight and bias.
        init_scale: The standard deviation or bound of a classic draw, or a factor on He's.

    Example:
        >>> model = MLP(n_inputs=4, n_outputs=3, hidden_sizes=[16, 8])
        >>> model(torch.rand(5, 4)).shape, model.features(torch.rand(5, 4)).shape
        (torch.Size([5, 3]), torch.Size([5, 8]))
    """

    spec = ModelSpec(stackable=True)

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int,
        hidden_sizes: Sequence[int] = (64, 64),
        activation: str = "relu",
        slope: float = 1.0,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        input_clip: float | None = None,
        input_scale: bool = False,
        skip: bool = False,
        init: str = "he",
        init_scale: float = 1.0,
    ) -> None:
        super().__init__()
        if not isinstance(hidden_sizes, Sequence) or isinstance(hidden_sizes, str):
            raise ValueError(f"hidden_sizes is a list such as [64,64]; got {hidden_sizes!r}.")
        sizes = [n_inputs, *hidden_sizes]
        if not all(isinstance(size, int) and size > 0 for size in [*sizes, n_outputs]):
            raise ValueError(f"Every layer needs a unit; got {n_inputs=}, {hidden_sizes=}, {n_outputs=}.")
        if not (0 <= dropout < 1 and 0 <= input_dropout < 1):
            raise ValueError(f"Dropout is at least 0 and under 1; got {dropout=}, {input_dropout=}.")

        self.n_inputs, self.input_clip = n_inputs, input_clip
        self.input_dropout = nn.Dropout(input_dropout)
        self.scale = InputScale(n_inputs) if input_scale else nn.Identity()
        layers = [nn.Linear(n_in, n_out) for n_in, n_out in pairwise(sizes)]
        self.hidden = nn.ModuleList(layers)
        self.activation = Activation(activation, slope)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(sizes[-1], n_outputs)
        self.skip = nn.Linear(n_inputs, n_outputs, bias=False) if skip else None
        draw = choose("init", init, INITS)
        for layer in layers if init == "he" else [*layers, self.head]:
            draw(layer, init_scale)
        if self.skip:
            for parameter in (self.skip.weight, self.head.weight, self.head.bias):
                nn.init.zeros_(parameter)

    def features(self, x: Tensor) -> Tensor:
        return self._hidden(self._inputs(x))

    def forward(self, x: Tensor) -> Tensor:
        x = self._inputs(x)
        outputs = self.head(self._hidden(x))
        return outputs + self.skip(x) if self.skip else outputs

    def _inputs(self, x: Tensor) -> Tensor:
        check_width(x, self.n_inputs)
        if self.input_clip:
            x = x * (1 + (x / self.input_clip).square()).rsqrt()
        return self.input_dropout(x)

    def _hidden(self, x: Tensor) -> Tensor:
        hidden = self.scale(x)
        for layer in self.hidden:
            hidden = self.dropout(self.activation(layer(hidden)))
        return hidden


class InputScale(nn.Module):
    """Multiplies each input by 1 + 6s, where s is learnt. The 6 makes s learn faster than other weights."""

    def __init__(self, n_inputs: int) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(n_inputs))

    def forward(self, x: Tensor) -> Tensor:
        return x * (1.0 + 6.0 * self.change)  # torch 2.10 cannot export this with whole numbers
