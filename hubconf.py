"""Entry points for `torch.hub.load`: each name of `zoo.list_models()`, with "_" in place of "-"."""

from collections.abc import Callable
from typing import Any

from torch import nn

import zoo

dependencies = ["torch", "safetensors", "pandas", "pyarrow", "PIL"]


def _entry_point(name: str) -> Callable[..., nn.Module]:
    def create(**arguments: Any) -> nn.Module:
        return zoo.create_model(name, **arguments)

    create.__doc__ = f"Return `zoo.create_model({name!r}, **arguments)`."
    return create


globals().update({name.replace("-", "_"): _entry_point(name) for name in zoo.list_models()})
