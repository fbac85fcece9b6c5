"""A picture of a network that is small enough to read, with its weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from torch import Tensor, nn

from zoo.models import MLP, CascadeCorrelation, Linear
from zoo.report.figures import BLUE, GREY, ORANGE, short

MOST_UNITS, MOST_WEIGHTS = 24, 700  # in one layer; in all
MOST_LABELLED = 30  # weights whose values are written out
Unit = tuple[int, int]  # its layer, and its place there


@dataclass
class Diagram:
    sizes: list[int]  # the inputs first
    weights: dict[tuple[Unit, Unit], float] = field(default_factory=dict)
    biases: dict[Unit, float] = field(default_factory=dict)

    @property
    def shows_biases(self) -> bool:
        return len(self.weights) <= MOST_LABELLED and max(self.sizes) <= 8

    def connect(self, sources: list[int], layer: int, weight: Tensor, bias: Tensor | None) -> None:
        """`weight` is (the layer's units, the units of all the source layers)."""
        units = [(source, place) for source in sources for place in range(self.sizes[source])]
        for place, row in enumerate(weight.tolist()):
            for unit, value in zip(units, row, strict=False):
                ends = unit, (layer, place)
                self.weights[ends] = self.weights.get(ends, 0) + value
        if bias is not None:
            self.biases |= {(layer, place): value for place, value in enumerate(bias.tolist())}


@torch.no_grad()
def diagram(network: nn.Module) -> Diagram | None:
    """None for a network that is too large, or that is not made of units and weights."""
    if isinstance(network, CascadeCorrelation):
        n_hidden, head = int(network.n_hidden), network.head
        found = Diagram([network.n_inputs, *[1] * n_hidden, head.out_features])
        for unit in range(n_hidden):
            own = network.hidden_weight[[unit]], network.hidden_bias[[unit]]
            found.connect([*range(unit + 1)], unit + 1, *own)
        found.connect([*range(n_hidden + 1)], n_hidden + 1, head.weight, head.bias)
    elif isinstance(network, MLP | Linear):
        layers = [*getattr(network, "hidden", []), network.head]
        found = Diagram([layers[0].in_features, *(layer.out_features for layer in layers)])
        if max(found.sizes) > MOST_UNITS:
            return None
        for i, layer in enumerate(layers):
            weight = layer.weight
            if isinstance(network, MLP) and i == 0:
                weight = network.scale(weight)  # its input scale is part of the first weights
            found.connect([i], i + 1, weight, layer.bias)
        if skip := getattr(network, "skip", None):
            found.connect([0], len(layers), skip.weight, None)
    else:
        return None
    return found if max(found.sizes) <= MOST_UNITS and len(found.weights) <= MOST_WEIGHTS else None


def draw(axes: Axes, found: Diagram, inputs: list[str], outputs: list[str]) -> None:
    last = len(found.sizes) - 1
    is_cascade = last > 2 and set(found.sizes[1:-1]) == {1}

    def at(unit: Unit) -> tuple[float, float]:
        layer, place = unit
        height = 1 - (place + 0.5) / found.sizes[layer]
        if 0 < layer < last and is_cascade:  # on an arch, so that no connection passes through a unit
            height = 0.75 + 0.45 * np.sin(np.pi * layer / last)
        return layer / last, height

    ordered = sorted(found.weights.items(), key=lambda item: abs(item[1]))
    values = np.array([value for _, value in ordered])
    layers = np.array([target[0] for (_, target), _ in ordered])
    largest = {layer: np.abs(values[layers == layer]).max() or 1 for layer in set(layers)}
    strength = np.abs(values) / [largest[layer] for layer in layers]
    lines = LineCollection(
        [[at(source), at(target)] for (source, target), _ in ordered],
        colors=np.where(values >= 0, BLUE, ORANGE),
        linewidths=0.3 + strength * (2.4 if len(values) < 100 else 1.2),
        alpha=0.2 + 0.6 * strength,
    )
    axes.add_collection(lines)

    is_labelled = len(values) <= MOST_LABELLED
    units = [(layer, place) for layer, size in enumerate(found.sizes) for place in range(size)]
    area = 520 if found.shows_biases else 70
    across, up = np.transpose([at(unit) for unit in units])
    axes.scatter(across, up, area, "white", edgecolors=GREY, zorder=3)
    if is_labelled:
        paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.85}
        for (source, target), value in ordered:
            share = 0.27 if found.sizes[source[0]] > found.sizes[target[0]] else 0.73  # where lines spread
            x, y = (1 - share) * np.array(at(source)) + share * np.array(at(target))
            axes.text(x, y, f"{value:.2f}", size=7.5, ha="center", va="center", bbox=paper)
    for unit, bias in found.biases.items() if found.shows_biases else ():
        axes.text(*at(unit), f"{bias:.1f}", size=7, ha="center", va="center", zorder=4)
    gap = area**0.5 / 2 + 4
    for layer, names, offset, side in ((0, inputs, -gap, "right"), (last, outputs, gap, "left")):
        for place, name in enumerate(names):
            how: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "center", "size": 8.5}
            axes.annotate(short(name, 20), at((layer, place)), (offset, 0), **how)
    axes.margins(0.05, 0.07)
    axes.set_axis_off()
