"""Layers that a stage leaves as they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from torch import nn

from zoo.errors import ZooError, suggestion
from zoo.models.network import is_head


def frozen_parameters(network: nn.Module, layers: Sequence[str]) -> list[nn.Parameter]:
    """Return these layers' parameters. Each is a name such as `hidden.0`, or `body`: all but the head."""
    parameters = {name.removeprefix("network."): parameter for name, parameter in network.named_parameters()}
    groups = {"body": [name for name in parameters if not is_head(name)]}
    for name in parameters:
        parts = name.split(".")
        for depth in range(1, len(parts)):
            groups.setdefault(".".join(parts[:depth]), []).append(name)
    for layer in layers:
        if layer not in groups:
            raise ZooError(f"The model has no layer {layer!r} to freeze. {suggestion(layer, groups)}")
    names = {name for layer in layers for name in groups[layer]}
    if layers and names == set(parameters):
        raise ZooError("The stage freezes every layer, so nothing would train.")
    return [parameters[name] for name in names]


@contextmanager
def frozen(networks: Sequence[nn.Module], layers: Sequence[str]) -> Iterator[None]:
    """Keep those layers of each network from training, within the block."""
    parameters = [parameter for network in networks for parameter in frozen_parameters(network, layers)]
    for parameter in parameters:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in parameters:
            parameter.requires_grad_(True)
