"""The layers of a model that learn without labels, one at a time."""

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.layered import Layered


def layers_of(network: nn.Module) -> list[nn.Module]:
    """Return the layers of a DBN or an autoencoder, from the inputs up. Any other network is one layer."""
    return list(network.layers) if isinstance(network, Layered) else [network]


def chosen_depths(network: nn.Module, layer: int | None) -> range:
    """Return the positions of the layers that train: the given one, or all."""
    depths = range(len(layers_of(network)))
    if layer is None:
        return depths
    if not isinstance(layer, int) or not -len(depths) <= layer < len(depths):
        raise ZooError(f"This {type(network).__name__} has the layers 0 to {depths[-1]}; got {layer=}.")
    return range(depths[layer], depths[layer] + 1)


def layer_inputs(network: nn.Module, x: Tensor, depth: int) -> Tensor:
    """Return what the layer at `depth` reads: the outputs of the layers under it, which get no gradient."""
    if not (depth and isinstance(network, Layered)):
        return x
    with torch.no_grad():
        return network.encode(x, depth)
