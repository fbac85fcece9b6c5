"""Describes a model as plain data, so that a checkpoint can build it again without naming any code."""

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn

from zoo.errors import choose
from zoo.models.blend import Blend
from zoo.models.ensemble import Ensemble
from zoo.models.image_model import ImageModel
from zoo.models.network import Network, dtype_of, replace_head_of
from zoo.models.pixels import PixelScaling
from zoo.models.readout import Readout
from zoo.models.registry import MODELS, registered_name

DTYPES = {str(dtype): dtype for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)}


class _NotOursError(Exception):
    """A part of the model is not one of the zoo's own classes."""


def describe(module: nn.Module) -> dict[str, Any] | None:
    """Return the JSON data from which `rebuild` makes a model of the same form.

    The result is None for a class that is not the zoo's own, and for a model whose layers were swapped by
    hand, since neither could be built again.

    Example:
        >>> model = MLP(n_inputs=4, n_outputs=2, hidden_sizes=(8,))
        >>> twin = rebuild(describe(model))
        >>> twin.load_state_dict(model.state_dict())
        <All keys matched successfully>
    """
    try:
        description = json.loads(json.dumps(_describe(module), default=_plain))
    except _NotOursError:
        return None
    with torch.random.fork_rng(devices=[]):
        return description if repr(rebuild(description)) == repr(module) else None


def rebuild(description: Mapping[str, Any]) -> nn.Module:
    """Return a new model of the form that `describe` recorded, ready for its `state_dict`."""
    match description["name"]:
        case "ensemble":
            return Ensemble(map(rebuild, description["members"]), **description["arguments"])
        case "blend":
            members, others = (map(rebuild, description[key]) for key in ("members", "others"))
            return Blend(members, others, **description["arguments"])
        case "readout":
            return Readout(rebuild(description["network"]), **description["arguments"])
        case "image_model":
            return ImageModel(rebuild(description["network"]), PixelScaling(**description["arguments"]))
    network = choose("model", description["name"], MODELS)(**description["arguments"])
    if description["head"] not in (None, _head_width(network)):
        replace_head_of(network, description["head"])
    return network.to(choose("dtype", description["dtype"], DTYPES))


def _describe(module: nn.Module) -> dict[str, Any]:
    arguments: dict[str, object]
    if type(module) is Ensemble:
        arguments = {"logits": module.logits, "temperature": module.temperature}
        return {"name": "ensemble", "arguments": arguments, "members": [*map(_describe, module.members)]}
    if type(module) is Blend:
        arguments = {key: getattr(module, key) for key in ("logits", "temperature", "log_rates", "signed")}
        parts = {key: [*map(_describe, getattr(module, key))] for key in ("members", "others")}
        return {"name": "blend", "arguments": arguments, **parts}
    if type(module) is Readout:
        arguments = {"has_steps": module.has_steps, "n_inputs": module.n_inputs}
        return {"name": "readout", "arguments": arguments, "network": _describe(module.network)}
    if type(module) is ImageModel:
        arguments = {"image_shape": module.image_shape, "flat": module.scaling.flat}
        return {"name": "image_model", "arguments": arguments, "network": _describe(module.network)}
    name = registered_name(type(module))
    if name is None or not isinstance(module, Network):
        raise _NotOursError
    call = inspect.signature(type(module)).bind(**module._built_with)
    call.apply_defaults()  # so that a later change of default alters no checkpoint
    head, dtype = _head_width(module), str(dtype_of(module))
    return {"name": name, "arguments": call.arguments, "head": head, "dtype": dtype}


def _head_width(network: nn.Module) -> int | None:
    head = getattr(network, "head", None)
    return head.out_features if isinstance(head, nn.Linear) else None


def _plain(value: object) -> object:
    """Convert an argument that JSON does not know, such as Hydra's list or NumPy's number."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Sequence):
        return list(value)
    raise _NotOursError
