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


class Activation(nn.Module):
    """Applies f(slope * x) element-wise, where f is named in `ACTIVATIONS`.

    The classic texts use the slope to steepen logistic and tanh units.
    """

    def __init__(self, name: str, slope: float = 1.0) -> None:
        super().__init__()
        if not slope > 0:
            raise ValueError(f"The slope must be positive; got {slope=}.")
        self.function = choose("activation", name, ACTIVATIONS)()
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x if self.slope == 1 else self.slope * x)
