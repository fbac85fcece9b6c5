"""Architectures by name. A saved model holds such a name, never an import path."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from zoo.errors import ZooError, check_arguments, choose
from zoo.models.autoencoder import Autoencoder, StackedAutoencoder
from zoo.models.cascade import CascadeCorrelation
from zoo.models.dbn import DBN
from zoo.models.elman import Elman
from zoo.models.jordan import Jordan
from zoo.models.knn import KNN
from zoo.models.lenet import LeNet5
from zoo.models.linear import Linear
from zoo.models.mlp import MLP
from zoo.models.perceptron import Perceptron
from zoo.models.polynomial import Polynomial
from zoo.models.rbm import RBM
from zoo.models.recurrent import Readout, SimpleRecurrent

MODELS: dict[str, type[nn.Module]] = {
    "autoencoder": Autoencoder,
    "cascade": CascadeCorrelation,
    "dbn": DBN,
    "elman": Elman,
    "jordan": Jordan,
    "knn": KNN,
    "lenet": LeNet5,
    "linear": Linear,
    "mlp": MLP,
    "perceptron": Perceptron,
    "polynomial": Polynomial,
    "rbm": RBM,
    "stacked_autoencoder": StackedAutoencoder,
}
FROM_DATA = ("n_inputs", "n_visible", "in_channels", "image_size", "n_outputs")


def architecture_of(spec: Mapping[str, Any]) -> type[nn.Module]:
    return choose("model", spec.get("name"), MODELS)


def complete(spec: Mapping[str, Any], shape: Sequence[int], n_outputs: int) -> dict[str, Any]:
    """The name and every argument, defaults too, so that a later change of default alters no saved model.

    `shape` is that of one input: (n_inputs,), or (channels, height, width) for a convolutional network.
    """
    architecture, arguments = architecture_of(spec), _arguments(spec)
    check_arguments("model", architecture, arguments)
    if given := sorted(arguments.keys() & FROM_DATA):
        raise ZooError(f"model.{given[0]} comes from the data; leave it out.")
    sizes = dict(zip(FROM_DATA, (shape[0], shape[0], shape[0], list(shape[1:]), n_outputs), strict=True))
    signature = inspect.signature(architecture)
    bound = signature.bind(**arguments, **{key: sizes[key] for key in sizes if key in signature.parameters})
    bound.apply_defaults()
    return {"name": str(spec["name"]).lower(), **bound.arguments}


def build(spec: Mapping[str, Any]) -> nn.Module:
    """A new network from `{"name": ..., **arguments}`."""
    architecture, arguments = architecture_of(spec), _arguments(spec)
    try:
        return architecture(**arguments)
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot build the model {spec['name']}: {error}") from error


def is_recurrent(spec: Mapping[str, Any]) -> bool:
    return issubclass(architecture_of(spec), SimpleRecurrent)


def is_convolutional(spec: Mapping[str, Any]) -> bool:
    return architecture_of(spec) is LeNet5


def able_to(method: str) -> list[str]:
    """The names of the models that have it."""
    return [name for name, architecture in MODELS.items() if hasattr(architecture, method)]


def build_for_examples(spec: Mapping[str, Any], has_steps: bool) -> nn.Module:
    """A new network that gives one output for each example: a row or, with `has_steps`, a sequence."""
    network = build(spec)
    return Readout(network, has_steps) if isinstance(network, SimpleRecurrent) else network


def _arguments(spec: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key != "name"}
