"""Architectures by name. A saved model holds such a name, never an import path."""

import inspect
from collections.abc import Mapping
from typing import Any

from torch import nn

from zoo.errors import ZooError, check_arguments, choose
from zoo.models.linear import Linear
from zoo.models.mlp import MLP

MODELS: dict[str, type[nn.Module]] = {"linear": Linear, "mlp": MLP}


def complete(spec: Mapping[str, Any], n_inputs: int, n_outputs: int) -> dict[str, Any]:
    """The name and every argument, defaults too, so that a later change of default alters no saved model."""
    arguments = dict(spec)
    architecture = choose("model", arguments.pop("name", None), MODELS)
    check_arguments("model", architecture, arguments)
    if arguments.keys() & {"n_inputs", "n_outputs"}:
        raise ZooError("model.n_inputs and model.n_outputs come from the data; leave them out.")
    bound = inspect.signature(architecture).bind(**arguments, n_inputs=n_inputs, n_outputs=n_outputs)
    bound.apply_defaults()
    return {"name": str(spec["name"]).lower(), **bound.arguments}


def build(spec: Mapping[str, Any]) -> nn.Module:
    """A new network from `{"name": ..., **arguments}`."""
    arguments = dict(spec)
    architecture = choose("model", arguments.pop("name"), MODELS)
    try:
        return architecture(**arguments)
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot build the model {spec['name']}: {error}") from error
