"""Architectures by name. A saved model holds such a name, never an import path."""

import inspect
from collections.abc import Mapping
from typing import Any

from torch import nn

from zoo.errors import ZooError, check_arguments, choose
from zoo.models.cascade import CascadeCorrelation
from zoo.models.elman import Elman
from zoo.models.jordan import Jordan
from zoo.models.knn import KNN
from zoo.models.linear import Linear
from zoo.models.mlp import MLP
from zoo.models.perceptron import Perceptron
from zoo.models.polynomial import Polynomial
from zoo.models.recurrent import Readout, SimpleRecurrent

MODELS: dict[str, type[nn.Module]] = {
    "cascade": CascadeCorrelation,
    "elman": Elman,
    "jordan": Jordan,
    "knn": KNN,
    "linear": Linear,
    "mlp": MLP,
    "perceptron": Perceptron,
    "polynomial": Polynomial,
}


def architecture_of(spec: Mapping[str, Any]) -> type[nn.Module]:
    return choose("model", spec.get("name"), MODELS)


def complete(spec: Mapping[str, Any], n_inputs: int, n_outputs: int) -> dict[str, Any]:
    """The name and every argument, defaults too, so that a later change of default alters no saved model."""
    architecture, arguments = architecture_of(spec), _arguments(spec)
    check_arguments("model", architecture, arguments)
    if arguments.keys() & {"n_inputs", "n_outputs"}:
        raise ZooError("model.n_inputs and model.n_outputs come from the data; leave them out.")
    bound = inspect.signature(architecture).bind(**arguments, n_inputs=n_inputs, n_outputs=n_outputs)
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


def build_for_examples(spec: Mapping[str, Any], has_steps: bool) -> nn.Module:
    """A new network that gives one output for each example: a row or, with `has_steps`, a sequence."""
    network = build(spec)
    return Readout(network, has_steps) if isinstance(network, SimpleRecurrent) else network


def _arguments(spec: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key != "name"}
