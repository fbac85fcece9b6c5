"""Merging one layer of settings, as nested dictionaries, onto the layers below it."""

from collections.abc import Mapping, Sequence
from typing import Any

from zoo.errors import ZooError

MISSING = "???"  # OmegaConf's mark for a value that is still to be given
STAGE_PARTS = ("optimizer", "schedule", "noise", "sampler", "top_sampler")  # each a name and its arguments


def nested(path: Sequence[str], value: Any) -> Any:
    """Return `{"a": {"b": value}}` for the path `["a", "b"]`."""
    return {path[0]: nested(path[1:], value)} if path else value


def select(values: Any, key: str) -> Any:
    """Return the value at a dotted key, or None if there is none."""
    for part in key.split("."):
        values = values.get(part) if isinstance(values, dict) else None
    return values


def remove(values: dict[str, Any], key: str) -> bool:
    """Remove the value at a dotted key, and return whether there was one."""
    parent, _, name = key.rpartition(".")
    section = select(values, parent) if parent else values
    if is_there := isinstance(section, dict) and name in section:
        del section[name]
    return is_there


def with_name(key: str, part: Mapping[str, Any]) -> dict[str, Any]:
    """Turn Hydra's `_target_` into `name`. The zoo always adds arguments, so `_partial_` says nothing new."""
    arguments = {name: value for name, value in part.items() if name not in ("_partial_", "_convert_")}
    names = [arguments.pop(spelling) for spelling in ("name", "_target_") if spelling in arguments]
    if len(names) > 1:
        raise ZooError(f"{key} has both a name and a _target_, which say the same thing. Give only one.")
    return {"name": names[0], **arguments} if names else arguments


def merged(lower: Any, upper: Any, path: tuple[str, ...] = ()) -> Any:
    """Return `lower` with the changes of `upper`. Dictionaries are merged; other values are replaced.

    A `_target_`, or another name for the model, starts afresh: the arguments below were for something else.
    """
    if not isinstance(upper, dict):
        return lower if isinstance(upper, str) and upper == MISSING and lower is not None else upper
    if isinstance(lower, list) and upper and all(str(index).isdecimal() for index in upper):
        if max(map(int, upper)) >= len(lower):
            raise ZooError(f"Cannot set {'.'.join(path)}.{max(map(int, upper))}: the list is not that long.")
        changes = {int(index): value for index, value in upper.items()}
        return [
            merged(item, changes[i], (*path, str(i))) if i in changes else item
            for i, item in enumerate(lower)
        ]
    is_renamed = path == ("model",) and is_other_model(select(lower, "name"), upper.get("name"))
    if not isinstance(lower, dict) or "_target_" in upper or is_renamed:
        lower = {}
    if path == ("model",) or (len(path) == 3 and path[0] == "stages" and path[2] in STAGE_PARTS):
        upper = with_name(".".join(path), upper)
    return lower | {key: merged(lower.get(key), value, (*path, str(key))) for key, value in upper.items()}


def is_other_model(old_name: object, new_name: object) -> bool:
    """Return whether a new `model.name` makes the arguments and the training of the old one unfit.

    Two classes of the user's are taken to be alike, so that one recipe can serve both.
    """
    if old_name in (None, MISSING) or new_name in (None, MISSING):
        return False
    old, new = str(old_name).lower(), str(new_name).lower()
    return old != new and not ("." in old and "." in new)
