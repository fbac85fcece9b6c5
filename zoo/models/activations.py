"""Activation functions by name."""

from collections.abc import Callable

from torch import Tensor, nn

from zoo.errors import choose

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "logistic": nn.Sigmoid,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "softplus": nn.Softplus,
    "linear": nn.Identity,
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "mish": nn.Mish,
}


class Maxout(nn.Module):
    """Takes each unit's largest piece (Goodfellow et al., 2013): (..., units × pieces) -> (..., units)."""

    def __init__(self, pieces: int = 2) -> None:
        super().__init__()
        if not (isinstance(pieces, int) and pieces >= 2):
            raise ValueError(f"A maxout unit has two or more pieces; got {pieces=}.")
        self.pieces = pieces

    def by_unit(self, x: Tensor) -> Tensor:
        """Group neighbouring values: (..., units × pieces) -> (..., units, pieces)."""
        return x.unflatten(-1, (-1, self.pieces))

    def forward(self, x: Tensor) -> Tensor:
        return self.by_unit(x).max(-1).values


class Activation(nn.Module):
    """Applies f(slope * x) element-wise, where f is named in `ACTIVATIONS`.

    The classic texts use the slope to steepen logistic and tanh units. A model that gives `pieces` also
    offers "maxout", and must then supply `self.pieces` values for each unit.
    """

    def __init__(self, name: str, slope: float = 1.0, pieces: int | None = None) -> None:
        super().__init__()
        if not slope > 0:
            raise ValueError(f"The slope must be positive; got {slope=}.")
        maxout = {} if pieces is None else {"maxout": lambda: Maxout(pieces)}
        self.function = choose("activation", name, ACTIVATIONS | maxout)()
        self.pieces = self.function.pieces if isinstance(self.function, Maxout) else 1
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x if self.slope == 1 else self.slope * x)
