"""Finding what a setting names: one of the zoo's classes, or the user's own by its import path."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, check_arguments, choose


def imported(key: str, path: str) -> Any:
    """Import `module.name` for the setting `key`. The module may be in the folder that the user runs from."""
    sys.path.append(here := str(Path.cwd()))
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ZooError(f"Cannot import the {key} {path!r}: {error}.") from error
    finally:
        sys.path.remove(here)


def resolve(key: str, spec: Mapping[str, Any], known: Mapping[str, Any]) -> tuple[Callable, dict[str, Any]]:
    """Return the class or function that `spec["name"]` stands for, and the other entries as its arguments.

    The name is one of those `known`, an import path, or the class or function itself.
    """
    arguments = dict(spec)
    factory = name = arguments.pop("name")
    if not callable(name):
        factory = imported(key, name) if "." in str(name) else choose(key, name, known)
    check_arguments(key, factory, arguments.keys() - {"interval"})
    return factory, arguments
