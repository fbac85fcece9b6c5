"""Starting weights by name, for linear and convolutional layers."""

from torch import nn

Layer = nn.Linear | nn.Conv2d


def _he(layer: Layer, scale: float) -> None:
    """Draw He et al.'s (2015) weights. With torch's smaller default, a deep network starts almost linear."""
    bound = scale * (6 / layer.weight[0].numel()) ** 0.5
    nn.init.uniform_(layer.weight, -bound, bound)


def _xavier(layer: Layer, scale: float) -> None:
    """Draw Glorot and Bengio's (2010) weights, of variance 2 / (fan-in + fan-out). The biases are zero."""
    nn.init.xavier_uniform_(layer.weight, gain=scale)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def _normal(layer: Layer, scale: float) -> None:
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=scale)


def _uniform(layer: Layer, scale: float) -> None:
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -scale, scale)


INITS = {"he": _he, "xavier": _xavier, "normal": _normal, "uniform": _uniform}
