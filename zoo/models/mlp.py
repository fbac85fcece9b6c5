"""The multilayer perceptron."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from itertools import pairwise, zip_longest
from typing import Self, cast

import torch
from torch import Tensor, nn

from zoo.errors import choose
from zoo.models.activations import Activation
from zoo.models.dropconnect import DropConnect
from zoo.models.embedding import PiecewiseLinear, soft_clip
from zoo.models.network import Network
from zoo.models.normalization import normalized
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
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`, or
            "maxout" (Goodfellow et al., 2013): each unit is then the largest of several linear pieces.
        pieces: The number of pieces of a maxout unit.
        slope: A factor that steepens the activation.
        batch_norm: Whether to normalise each hidden layer's Wx over the batch (Ioffe and Szegedy, 2015). The
            learnt scale and shift are in `norms`, and the shift takes the place of b.
        dropout: The share of each hidden layer that is dropped in training (Srivastava et al., 2014).
        input_dropout: The same for the inputs.
        drop_connect: The share of each hidden layer's weights that is dropped; see `DropConnect`.
        input_clip: A value c tames outliers as x / sqrt(1 + (x / c)^2) (Holzmüller et al., 2024).
        input_scale: Whether to learn a factor for each input, a soft way to select them (same paper).
        bins: Each input also enters as so many ramps. Set their edges with `model.fit_embedding(x, y)`; see
            `PiecewiseLinear`. An input's ramps share one learnt factor.
        n_values: How many different values each input has, if that is known. It saves needless ramps.
        skip: Whether to add a linear path from the inputs to the outputs, so that the layers need only learn
            what a linear model misses. Both paths then start at zero.
        init: "he" (He et al., 2015), "xavier" (Glorot and Bengio, 2010), or the classic "normal" or
            "uniform" draw of every weight and bias.
        init_scale: The standard deviation or bound of a classic draw, or a factor on He's or Xavier's.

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
        pieces: int = 2,
        slope: float = 1.0,
        batch_norm: bool = False,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        drop_connect: float = 0.0,
        input_clip: float | None = None,
        input_scale: bool = False,
        bins: int = 0,
        n_values: Sequence[int] | None = None,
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
        if not 0 <= drop_connect < 1:
            raise ValueError(f"drop_connect is at least 0 and under 1; got {drop_connect}.")
        units = Activation(activation, slope, pieces)
        if pieces not in (2, units.pieces):
            raise ValueError(f"pieces is for activation=maxout; got {pieces=}, {activation=}.")

        if batch_norm:  # a stack pads its members' batches, and the padding would enter the statistics
            self.stackable = False
        self.n_inputs, self.input_clip = n_inputs, input_clip
        self.input_dropout = nn.Dropout(input_dropout)
        self.embedding = PiecewiseLinear(n_inputs, bins, n_values) if bins else None
        self.reads_embedded = False
        sources = self.embedding.source if self.embedding else None
        self.scale = InputScale(n_inputs, sources) if input_scale else nn.Identity()
        sizes[0] = self.embedding.width if self.embedding else n_inputs
        linear = partial(DropConnect, p=drop_connect) if drop_connect else nn.Linear
        layers = [linear(n_in, n_out * units.pieces, bias=not batch_norm) for n_in, n_out in pairwise(sizes)]
        self.hidden = nn.ModuleList(layers)
        self.norms = nn.ModuleList(nn.BatchNorm1d(layer.out_features) for layer in layers if batch_norm)
        self.activation = units
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(sizes[-1], n_outputs)
        self.skip = nn.Linear(n_inputs, n_outputs, bias=False) if skip else None
        draw = choose("init", init, INITS)
        if init == "he" and units.pieces > 1:  # He doubles the variance that ReLU halves, and maxout keeps
            init_scale /= 2**0.5
        for layer in layers if init == "he" else [*layers, self.head]:
            draw(layer, init_scale)
        if self.skip:
            for parameter in (self.skip.weight, self.head.weight, self.head.bias):
                nn.init.zeros_(parameter)

    def features(self, x: Tensor) -> Tensor:
        return self._hidden(self._inputs(x))

    def forward(self, x: Tensor) -> Tensor:
        return self._outputs(self._inputs(x))

    def fit_embedding(self, x: Tensor, y: Tensor | None = None) -> None:
        """Set the ramps' edges from training rows, x (rows, n_inputs) and y (rows, n_outputs)."""
        if self.embedding:
            self.embedding.fit(self._clipped(x), y)

    def embed(self, x: Tensor) -> Tensor:
        """Apply the steps that do not learn: (..., n_inputs) -> (..., n_inputs + n_ramps)."""
        check_width(x, self.n_inputs)
        return self.embedding(self._clipped(x)) if self.embedding else self._clipped(x)

    def after_embedding(self) -> Self:
        """Return a network that shares these weights and reads what `embed` gave, to save repeating that."""
        rest = copy(self)
        rest.reads_embedded = True
        return rest

    def _clipped(self, x: Tensor) -> Tensor:
        return soft_clip(x, self.input_clip) if self.input_clip else x

    def _inputs(self, x: Tensor) -> Tensor:
        return _dropped(x if self.reads_embedded else self.embed(x), self.input_dropout)

    def _outputs(self, x: Tensor) -> Tensor:
        outputs, skip = self.head(self._hidden(x)), self.skip
        return outputs + skip(x[..., : self.n_inputs]) if skip else outputs

    def _hidden(self, x: Tensor) -> Tensor:
        layers: list[Callable[[Tensor], Tensor]] = list(self.hidden)
        scale, activation, dropout = self.scale, self.activation, self.dropout
        if layers and isinstance(scale, InputScale) and hasattr(layers[0], "on_scaled"):
            layers[0] = partial(layers[0].on_scaled, scale.factors())  # a stack has a faster way
        else:
            x = scale(x)
        for layer, norm in zip_longest(layers, cast(Iterable[nn.BatchNorm1d], self.norms)):
            if isinstance(layer, DropConnect):  # it averages the activation when it predicts
                x = _dropped(layer(x, activation, norm), dropout)
            else:
                x = _dropped(activation(normalized(layer(x), norm)), dropout)
        return x


def outputs_of_each(networks: Sequence[nn.Module], x: Tensor) -> list[Tensor]:
    """Return each network's outputs. In inference on a CPU, MLPs that embed alike share that step."""
    is_traced = torch.compiler.is_compiling() or not isinstance(x, Tensor)  # a graph cannot compare edges
    if not is_traced and x.is_cpu and torch.is_inference_mode_enabled() and _embed_alike(networks):
        mlps = cast(Sequence[MLP], networks)
        x = mlps[0].embed(x)
        return [mlp._outputs(_dropped(x, mlp.input_dropout)) for mlp in mlps]
    return [network(x) for network in networks]


def _embed_alike(networks: Sequence[nn.Module]) -> bool:
    """Return whether all are plain MLPs with the same clipping and ramps. A user may have changed one."""
    clips, edges = set(), []
    for mlp in networks:
        if type(mlp) is not MLP or mlp.training or mlp._forward_hooks or mlp._forward_pre_hooks:
            return False
        if not (embedding := mlp.embedding):
            return False
        clips.add(mlp.input_clip)
        edges.append(cast(Iterable[Tensor], embedding._buffers.values()))
    return len(clips) == 1 and all(all(map(torch.equal, edges[0], other)) for other in edges[1:])


def _dropped(x: Tensor, dropout: nn.Module) -> Tensor:
    """Skip a dropout of nothing, whose call costs as much as a layer's on a few rows."""
    return x if isinstance(dropout, nn.Dropout) and not dropout.p else dropout(x)


class InputScale(nn.Module):
    """Multiplies each input by 1 + 6s, where s is learnt. The 6 makes s learn faster than other weights.

    Args:
        n_inputs: The width of a row.
        sources: For each of the ramps that follow the inputs, the input that it reads.
    """

    GAIN = 6.0  # torch 2.10 cannot export this as a whole number
    owners: Tensor | None

    def __init__(self, n_inputs: int, sources: Tensor | None = None) -> None:
        super().__init__()
        has_ramps = sources is not None and len(sources) > 0
        self.change = nn.Parameter(torch.zeros(2 * n_inputs if has_ramps else n_inputs))
        owners = (
            torch.cat([torch.arange(n_inputs), n_inputs + sources])
            if sources is not None and has_ramps
            else None
        )
        self.register_buffer("owners", owners, persistent=False)

    def factors(self) -> Tensor:
        """Return the factor of each input and of each ramp."""
        factors, owners = 1.0 + self.GAIN * self.change, self.owners
        if owners is None:
            return factors
        # Each way sums its gradient in a fixed order on only one kind of device.
        return factors[..., owners] if owners.is_cuda else factors.index_select(-1, owners)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factors()
