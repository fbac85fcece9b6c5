"""The layers of a model that learn without labels, one at a time."""

import warnings
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from zoo.errors import ZooError, ZooWarning
from zoo.models.layered import Layered, Pretrainable

LEAST_START_ROWS = 16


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


def start_new_layers(network: nn.Module, depths: Iterable[int], rows: Tensor) -> None:
    """Set the biases of those layers that have never trained, and so still have zeros, to suit the rows."""
    if isinstance(network, Layered) and network.is_fine_tuned:
        warnings.warn(
            f"This {type(network).__name__} has learnt from labels, and pretraining does not overwrite that. "
            "To fine-tune from the newly pretrained layers, call its unroll() afterwards.",
            ZooWarning,
            stacklevel=2,
        )
    for depth in depths if len(rows) >= LEAST_START_ROWS else ():
        layer = layers_of(network)[depth]
        if isinstance(layer, Pretrainable) and layer.is_new:
            layer.start_from(layer_inputs(network, rows, depth))


def rate_for_width(layers: Iterable[nn.Module], total: float) -> float:
    """Return a rate for Adam, which moves all of a unit's weights at once: `total` over their number.

    Layers count as having at least 64 inputs, so that the rate stays moderate for a narrow table.
    """
    widths = [weight.shape[-1] for layer in layers for weight in layer.parameters() if weight.dim() > 1]
    return total / max([64, *widths])
