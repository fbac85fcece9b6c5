"""Architectures by name. A saved model holds such a name, never an import path."""

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from zoo._utils.lookup import imported
from zoo.errors import ZooError, check_arguments, choose
from zoo.models.autoencoder import Autoencoder, StackedAutoencoder
from zoo.models.backbone import Backbone
from zoo.models.cascade import CascadeCorrelation
from zoo.models.convnet import ConvNet
from zoo.models.dbn import DBN
from zoo.models.elman import Elman
from zoo.models.forecaster import QuantileForecaster
from zoo.models.gru import GRU
from zoo.models.jordan import Jordan
from zoo.models.knn import KNN
from zoo.models.lenet import LeNet5
from zoo.models.linear import Linear
from zoo.models.lstm import LSTM
from zoo.models.mlp import MLP
from zoo.models.parzen import GRNN, PNN
from zoo.models.perceptron import Perceptron
from zoo.models.polynomial import Polynomial
from zoo.models.rbf import RBFNetwork
from zoo.models.rbm import RBM
from zoo.models.readout import Readout
from zoo.models.restorer import Restorer
from zoo.models.spec import ModelSpec, spec_of

MODELS: dict[str, type[nn.Module]] = {
    "autoencoder": Autoencoder,
    "backbone": Backbone,
    "cascade": CascadeCorrelation,
    "convnet": ConvNet,
    "dbn": DBN,
    "elman": Elman,
    "forecaster": QuantileForecaster,
    "grnn": GRNN,
    "gru": GRU,
    "jordan": Jordan,
    "knn": KNN,
    "lenet": LeNet5,
    "linear": Linear,
    "lstm": LSTM,
    "mlp": MLP,
    "perceptron": Perceptron,
    "pnn": PNN,
    "polynomial": Polynomial,
    "rbf": RBFNetwork,
    "rbm": RBM,
    "restorer": Restorer,
    "stacked_autoencoder": StackedAutoencoder,
}
FROM_DATA = ("n_inputs", "n_visible", "in_channels", "image_size", "n_outputs")
FACTS = ("n_values", "columns", "classes")  # these come from the data too, but only for the zoo's own models


_OWN: dict[str, type[nn.Module]] = {}  # users' own classes, which this process has been given


def register(model_class: type[nn.Module] | str, name: str | None = None) -> str:
    """Make a user's class, or the one at an import path, known by the name that its saved models hold."""
    if isinstance(model_class, str):
        model_class = imported("model", model_class)
    if not (isinstance(model_class, type) and issubclass(model_class, nn.Module)):
        raise ZooError(f"A model is a subclass of nn.Module, not an instance of one; got {model_class!r}.")
    if name is None and (registered := registered_name(model_class)):
        return registered
    name = (name or f"own/{model_class.__name__}").replace(".", "_")
    _OWN[name] = model_class
    return name


def registered_name(model_class: type) -> str | None:
    """Return the name of one of the zoo's own classes, and None for any other, a subclass included."""
    return next((name for name, registered in MODELS.items() if registered is model_class), None)


def is_known(name: str) -> bool:
    """Return whether a name is one of the zoo's, or that of a class which the user has registered."""
    return name in MODELS or name in _OWN


def name_of(architecture: Mapping[str, Any]) -> str:
    """Return the name to save an architecture under. Its `name` may also be an import path or a class."""
    name = architecture.get("name")
    if isinstance(name, type) or (isinstance(name, str) and "." in name):
        return register(name)
    return name if name in _OWN else choose("model", name, {key: key for key in MODELS})


def class_of(architecture: Mapping[str, Any]) -> type[nn.Module]:
    """Return the class that `{"name": ..., **arguments}` names."""
    name = name_of(architecture)
    return MODELS.get(name) or _OWN[name]


def complete(
    architecture: Mapping[str, Any], shape: Sequence[int], n_outputs: int, **facts: object
) -> dict[str, Any]:
    """Return the name and every argument, so that a later change of default alters no saved model.

    `shape` is that of one input: (n_inputs,), or (channels, height, width) for a convolutional network.
    The `facts` about the data go to the zoo's models that take them.
    """
    model_class, arguments = class_of(architecture), _arguments(architecture)
    check_arguments("model", model_class, arguments)
    if given := sorted(arguments.keys() - chosen_by_user(architecture).keys()):
        raise ZooError(f"model.{given[0]} comes from the data; leave it out.")
    sizes = dict(zip(FROM_DATA, (shape[0], shape[0], shape[0], list(shape[1:]), n_outputs), strict=True))
    signature = inspect.signature(model_class)
    sizes |= facts if registered_name(model_class) else {}
    sizes = {key: size for key, size in sizes.items() if key in signature.parameters}
    if not sizes and spec_of(model_class).input != "history":
        raise ZooError(f"{model_class.__name__} must take n_inputs and n_outputs, which come from the data.")
    try:
        signature.bind(**arguments, **sizes)
    except TypeError as error:
        raise ZooError(f"Cannot build the model {model_class.__name__}: {error}.") from error
    defaults = {key: p.default for key, p in signature.parameters.items() if p.default is not p.empty}
    completed = {"name": name_of(architecture), **sizes, **defaults} | arguments | sizes
    try:
        return json.loads(json.dumps(completed))
    except TypeError as error:
        raise ZooError(
            f"A model's arguments are saved, so they must be numbers, text or lists: {error}."
        ) from error


def chosen_by_user(architecture: Mapping[str, Any]) -> dict[str, Any]:
    """Return the name and the arguments, without those that come from the data."""
    from_data = (*FROM_DATA, *FACTS) if registered_name(class_of(architecture)) else FROM_DATA
    return {key: value for key, value in architecture.items() if key not in from_data}


def build(architecture: Mapping[str, Any]) -> nn.Module:
    """Return a new network from `{"name": ..., **arguments}`."""
    model_class, arguments = class_of(architecture), _arguments(architecture)
    try:
        return model_class(**arguments)
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot build the model {architecture['name']}: {error}") from error


def build_saved(architecture: Mapping[str, Any]) -> nn.Module:
    """Return a new network for a table, from an architecture in a file, which must not cause an import."""
    choose("model", architecture["name"], MODELS)
    return build_for_examples(architecture, has_steps=False)


def model_spec(architecture: Mapping[str, Any]) -> ModelSpec:
    """Return what the class of `{"name": ..., **arguments}` declares."""
    return spec_of(class_of(architecture))


def pretrained_by(*tasks: str) -> list[str]:
    """Return the names of the models that one of these tasks can teach a code, without labels."""
    specs = {name: spec_of(model_class) for name, model_class in MODELS.items()}
    return [name for name, spec in specs.items() if spec.pretraining in tasks and spec.has_code]


def has_binary_inputs(architecture: Mapping[str, Any]) -> bool:
    """Say whether it is a Boltzmann machine with binary visible units, which need inputs from 0 to 1."""
    is_boltzmann = model_spec(architecture).pretraining == "energy"
    return is_boltzmann and str(architecture.get("visible", "binary")).lower() == "binary"


def build_for_examples(architecture: Mapping[str, Any], has_steps: bool) -> nn.Module:
    """Return a new network that gives one answer for each row or, with `has_steps`, for each sequence."""
    network = build(architecture)
    spec = spec_of(network)
    if spec.input != "sequence":
        return network
    if spec.fit != "gradient" or "n_inputs" not in architecture:
        raise ZooError(
            f"{type(network).__name__} reads sequences, so it must take n_inputs and have no fit method."
        )
    return Readout(network, has_steps, architecture["n_inputs"])


def _arguments(architecture: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in architecture.items() if key != "name"}
