"""Drawing a network with its weights, if it is small enough to read."""

from dataclasses import dataclass, field

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from torch import Tensor, nn

from zoo.models import MLP, CascadeCorrelation, Linear
from zoo.report.figures import BLUE, GREY, ORANGE, truncate

MOST_UNITS = 24  # in one layer
MOST_WEIGHTS = 700  # in the whole network
MOST_LABELLED = 30  # weights whose values are written out
Unit = tuple[int, int]  # the index of its layer, and its index within that layer


@dataclass
class Diagram:
    """A network as layers of units and the weighted connections between them."""

    sizes: list[int]  # the number of units in each layer, starting with the inputs
    weights: dict[tuple[Unit, Unit], float] = field(default_factory=dict)  # by (from, to)
    biases: dict[Unit, float] = field(default_factory=dict)

    @property
    def shows_biases(self) -> bool:
        return len(self.weights) <= MOST_LABELLED and max(self.sizes) <= 8

    def connect(self, from_layers: list[int], layer: int, weight: Tensor, bias: Tensor | None) -> None:
        """Add the connections from every unit of `from_layers` to every unit of `layer`.

        `weight` is (units of `layer`, units of all `from_layers`). It adds to any connection that exists.
        """
        units = [(from_layer, index) for from_layer in from_layers for index in range(self.sizes[from_layer])]
        for index, row in enumerate(weight.tolist()):
            for unit, value in zip(units, row, strict=False):
                ends = unit, (layer, index)
                self.weights[ends] = self.weights.get(ends, 0) + value
        if bias is not None:
            self.biases |= {(layer, index): value for index, value in enumerate(bias.tolist())}


@torch.no_grad()
def diagram(network: nn.Module) -> Diagram | None:
    """Return the network's diagram, or None if it is too large or not made of plain units and weights."""
    if isinstance(network, MLP) and (network.norms or network.activation.pieces > 1):
        return None
    if isinstance(network, CascadeCorrelation):
        n_hidden = int(network.n_hidden)
        head = network.head
        graph = Diagram([network.n_inputs, *[1] * n_hidden, head.out_features])
        for unit in range(n_hidden):
            weight, bias = network.hidden_weight[[unit]], network.hidden_bias[[unit]]
            graph.connect([*range(unit + 1)], unit + 1, weight, bias)
        graph.connect([*range(n_hidden + 1)], n_hidden + 1, head.weight, head.bias)
    elif isinstance(network, MLP | Linear):
        layers = [*getattr(network, "hidden", []), network.head]
        n_inputs = network.n_inputs if isinstance(network, MLP) else layers[0].in_features  # without ramps
        graph = Diagram([n_inputs, *(layer.out_features for layer in layers)])
        if max(graph.sizes) > MOST_UNITS:
            return None
        for i, layer in enumerate(layers):
            weight = layer.weight
            if isinstance(network, MLP) and i == 0:
                weight = network.scale(weight)  # its input scale is part of the first weights
            graph.connect([i], i + 1, weight, layer.bias)
        if skip := getattr(network, "skip", None):
            graph.connect([0], len(layers), skip.weight, None)
    else:
        return None
    return graph if max(graph.sizes) <= MOST_UNITS and len(graph.weights) <= MOST_WEIGHTS else None


def draw(axes: Axes, graph: Diagram, inputs: list[str], outputs: list[str]) -> None:
    """Draw the diagram from left to right, with the names of its `inputs` and `outputs` at the sides.

    Positive weights are blue and negative ones orange. A line is thicker the larger its weight is within its
    layer.
    """
    last = len(graph.sizes) - 1
    is_cascade = last > 2 and set(graph.sizes[1:-1]) == {1}

    def position(unit: Unit) -> tuple[float, float]:
        layer, index = unit
        height = 1 - (index + 0.5) / graph.sizes[layer]
        if 0 < layer < last and is_cascade:  # on an arch, so that no connection passes through a unit
            height = 0.75 + 0.45 * np.sin(np.pi * layer / last)
        return layer / last, height

    connections = sorted(graph.weights.items(), key=lambda item: abs(item[1]))
    values = np.array([value for _, value in connections])
    layers = np.array([end[0] for (_, end), _ in connections])
    largest = {layer: np.abs(values[layers == layer]).max() or 1 for layer in set(layers)}
    strength = np.abs(values) / [largest[layer] for layer in layers]
    lines = LineCollection(
        [[position(start), position(end)] for (start, end), _ in connections],
        colors=np.where(values >= 0, BLUE, ORANGE),
        linewidths=0.3 + strength * (2.4 if len(values) < 100 else 1.2),
        alpha=0.2 + 0.6 * strength,
    )
    axes.add_collection(lines)

    is_labelled = len(values) <= MOST_LABELLED
    units = [(layer, index) for layer, size in enumerate(graph.sizes) for index in range(size)]
    area = 520 if graph.shows_biases else 70
    unit_x, unit_y = np.transpose([position(unit) for unit in units])
    axes.scatter(unit_x, unit_y, area, "white", edgecolors=GREY, zorder=3)
    if is_labelled:
        backdrop = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.85}
        for (start, end), value in connections:
            # The label goes towards the larger layer, where the lines are further apart.
            share = 0.27 if graph.sizes[start[0]] > graph.sizes[end[0]] else 0.73
            x, y = (1 - share) * np.array(position(start)) + share * np.array(position(end))
            axes.text(x, y, f"{value:.2f}", size=7.5, ha="center", va="center", bbox=backdrop)
    if graph.shows_biases:
        for unit, bias in graph.biases.items():
            axes.text(*position(unit), f"{bias:.1f}", size=7, ha="center", va="center", zorder=4)
    gap = area**0.5 / 2 + 4
    for layer, names, offset, side in ((0, inputs, -gap, "right"), (last, outputs, gap, "left")):
        for index, name in enumerate(names):
            label, point = truncate(name, 20), position((layer, index))
            axes.annotate(
                label, point, (offset, 0), textcoords="offset points", ha=side, va="center", size=8.5
            )
    axes.margins(0.05, 0.07)
    axes.set_axis_off()
