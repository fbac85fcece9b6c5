"""The base class of the architectures: a body that makes features, under a head that can be replaced."""

from copy import deepcopy
from itertools import chain
from typing import Self

import torch
from torch import Tensor, nn

from zoo.errors import ZooError

HEADS = ("head", "skip")  # the layers that write to the outputs


class Network(nn.Module):
    """A body that makes `features`, and a linear `head` that reads them.

    Subclass it to let `zoo finetune` put a new head on a model of your own.

    Example:
        >>> class Shallow(Network):
        ...     def __init__(self, n_inputs, n_outputs):
        ...         super().__init__()
        ...         self.body, self.head = nn.Linear(n_inputs, 8), nn.Linear(8, n_outputs)
        ...     def features(self, x):
        ...         return self.body(x).tanh()
        ...     def forward(self, x):
        ...         return self.head(self.features(x))
        >>> model = Shallow(4, 2)
        >>> model.replace_head(3)
        >>> model(torch.rand(5, 4)).shape
        torch.Size([5, 3])
    """

    _built_with: dict[str, object]

    def __new__(cls, *positional: object, **keywords: object) -> Self:
        """Remember the constructor's keywords, from which `zoo.models.checkpoint` builds it again."""
        network = super().__new__(cls)
        if cls.__module__.startswith(
            "zoo.models."
        ):  # a user's subclass may take things that cannot be copied
            network._built_with = deepcopy(keywords)
        return network

    def features(self, x: Tensor) -> Tensor:
        """Return what the head reads: the last hidden layer or, if there is none, the inputs."""
        raise NotImplementedError

    def heads(self) -> dict[str, nn.Linear]:
        """Return the head, and the `skip` path from the inputs if there is one, by name."""
        return {name: layer for name in HEADS if isinstance(layer := getattr(self, name, None), nn.Linear)}

    def replace_head(self, n_outputs: int) -> None:
        """Keep the body, under new outputs. They start at zero, so that no noise flows back into it."""
        for name, old in self.heads().items():
            setattr(self, name, zero_layer(old.in_features, n_outputs, old.weight, old.bias is not None))


def zero_layer(n_inputs: int, n_outputs: int, like: Tensor, bias: bool = True) -> nn.Linear:
    """Return a linear layer of zeros, on the device and with the dtype of `like`."""
    if n_outputs < 1:
        raise ZooError(f"A layer needs a unit; got {n_outputs=}.")
    layer = nn.Linear(n_inputs, n_outputs, bias, like.device, like.dtype)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def is_head(parameter_name: str) -> bool:
    """Return whether the parameter of that name belongs to a layer that writes to the outputs."""
    parts = parameter_name.split(".")
    return "body" not in parts and any(part in HEADS for part in parts)  # timm's bodies end in a `head` too


def features_of(model: nn.Module, x: Tensor, **options: Tensor) -> Tensor:
    """Return `model.features(x)` for a wrapped model, which may be a user's that has none."""
    if not callable(features := getattr(model, "features", None)):
        raise ZooError(f"{type(model).__name__} has no features. Make it a subclass of zoo.models.Network.")
    return features(x, **options)


def replace_head_of(model: nn.Module, n_outputs: int) -> None:
    """Call `model.replace_head(n_outputs)` on a wrapped model, which may be a user's that has none."""
    if not callable(replace_head := getattr(model, "replace_head", None)):
        raise ZooError(f"A new head needs {type(model).__name__} to be a subclass of zoo.models.Network.")
    replace_head(n_outputs)


def dtype_of(model: nn.Module) -> torch.dtype:
    """Return the type of number that a model computes in, going by its weights."""
    tensors = chain(model.parameters(), model.buffers())
    return next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), torch.get_default_dtype())
