"""What a setting names: one of ours, or the user's own by import path. A saved model names no code."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, check_arguments, choose


def imported(key: str, path: str) -> Any:
    """`module.name`. The module may be in the folder that the user runs from."""
    sys.path.append(here := str(Path.cwd()))
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ZooError(f"Cannot import the {key} {path!r}: {error}.") from error
    finally:
        sys.path.remove(here)


def resolve(key: str, spec: Mapping[str, Any], known: Mapping[str, Any]) -> tuple[Callable, dict[str, Any]]:
    """What the spec's `name` stands for, and its other entries as arguments."""
    arguments = dict(spec)
    name = str(arguments.pop("name"))
    factory = imported(key, name) if "." in name else choose(key, name, known)
    check_arguments(key, factory, arguments.keys() - {"interval"})
    return factory, arguments
