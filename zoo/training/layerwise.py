"""One layer of each member's network as a member of its own, for stages that learn without labels."""

import math
from dataclasses import replace
from functools import partial

from zoo.data.rows import Rows
from zoo.models.layered import Pretrainable
from zoo.tasks.layers import layer_inputs, layers_of
from zoo.training.members import Member
from zoo.training.precomputing import network_inputs

START_ROWS = 10_000


def layer_member(member: Member, depth: int) -> Member:
    """Return the layer at `depth`, as a member that reads the outputs of the layers under it."""
    layers = layers_of(member.network)
    fixed_layers = partial(layer_inputs, member.network, depth=depth) if depth else None
    return replace(
        member, network=layers[depth], fixed_layers=fixed_layers, is_top_layer=depth == len(layers) - 1
    )


def start_from_data(layer: Member, data: Rows) -> None:
    """Set a new layer's biases from a sample of its training rows."""
    if isinstance(layer.network, Pretrainable):
        sample = layer.train[:: math.ceil(len(layer.train) / START_ROWS)]
        layer.network.start_from(network_inputs(layer, data, sample))
