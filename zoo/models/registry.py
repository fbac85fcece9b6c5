"""Architectures by name. A saved model holds such a name, never an import path."""

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from zoo.errors import ZooError, check_arguments, choose
from zoo.lookup import imported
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


_OWN: dict[str, type[nn.Module]] = {}  # users' architectures, which this process has been given


def register(architecture: type[nn.Module] | str, name: str | None = None) -> str:
    """Make a user's class, or the one at an import path, known by the name that its saved models hold."""
    found = imported("model", architecture) if isinstance(architecture, str) else architecture
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise ZooError(f"A model is a subclass of nn.Module, not an instance of one; got {found!r}.")
    name = (name or f"own/{found.__name__}").replace(".", "_")
    _OWN[name] = found
    return name


def is_known(name: str) -> bool:
    return name in MODELS or name in _OWN


def name_of(spec: Mapping[str, Any]) -> str:
    """The spec's `name` may be a registered one, an import path or a class."""
    name = spec.get("name")
    if isinstance(name, type) or (isinstance(name, str) and "." in name):
        return register(name)
    return name if name in _OWN else choose("model", name, {key: key for key in MODELS})


def architecture_of(spec: Mapping[str, Any]) -> type[nn.Module]:
    name = name_of(spec)
    return MODELS.get(name) or _OWN[name]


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
    sizes = {key: size for key, size in sizes.items() if key in signature.parameters}
    if not sizes:
        raise ZooError(f"{architecture.__name__} must take n_inputs and n_outputs, which come from the data.")
    try:
        signature.bind(**arguments, **sizes)
    except TypeError as error:
        raise ZooError(f"Cannot build the model {architecture.__name__}: {error}.") from error
    defaults = {key: own.default for key, own in signature.parameters.items() if own.default is not own.empty}
    found = {"name": name_of(spec), **sizes, **defaults} | arguments | sizes
    try:
        return json.loads(json.dumps(found))
    except TypeError as error:
        raise ZooError(
            f"A model's arguments are saved, so they must be numbers, text or lists: {error}."
        ) from error


def build(spec: Mapping[str, Any]) -> nn.Module:
    """A new network from `{"name": ..., **arguments}`."""
    architecture, arguments = architecture_of(spec), _arguments(spec)
    try:
        return architecture(**arguments)
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot build the model {spec['name']}: {error}") from error


def is_recurrent(spec: Mapping[str, Any]) -> bool:
    return issubclass(architecture_of(spec), SimpleRecurrent)


def is_direct(spec: Mapping[str, Any]) -> bool:
    """Whether it is solved for by its own `fit`, and not trained."""
    return hasattr(architecture_of(spec), "fit")


def is_convolutional(spec: Mapping[str, Any]) -> bool:
    return "in_channels" in inspect.signature(architecture_of(spec)).parameters


def able_to(method: str) -> list[str]:
    """The names of the models that have it."""
    return [name for name, architecture in MODELS.items() if hasattr(architecture, method)]


def build_for_examples(spec: Mapping[str, Any], has_steps: bool) -> nn.Module:
    """A new network that gives one output for each example: a row or, with `has_steps`, a sequence."""
    network = build(spec)
    return Readout(network, has_steps) if isinstance(network, SimpleRecurrent) else network


def _arguments(spec: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key != "name"}
