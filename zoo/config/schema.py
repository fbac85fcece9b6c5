"""From merged dictionaries to `Settings`. OmegaConf checks the types and fills in `${interpolations}`."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from zoo._utils.merging import MISSING
from zoo.config.keys import GROUPS, check_key
from zoo.errors import ZooError
from zoo.settings import Data, Evaluation, Settings, Stage


@dataclass
class _Verbatim:
    """A value that OmegaConf must not see: a Python object, or a column that is really called `???`."""

    value: object


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Return plain dictionaries and lists, with `function` applied to all else.

    Tuples and arrays become lists, NumPy's numbers become Python's, and paths become text.
    """
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, Settings | Data | Evaluation | Stage):
        value = vars(value)
    if OmegaConf.is_config(value):
        value = OmegaConf.to_container(value, resolve=True)
    if isinstance(value, Mapping):
        return {map_leaves(lambda key: key, key): map_leaves(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [map_leaves(function, item) for item in value]
    return function(os.fspath(value) if isinstance(value, os.PathLike) else value)


def is_plain(value: object) -> bool:
    """Return whether YAML can hold this single value."""
    return value is None or type(value) in (str, int, float, bool)


def escaped(value: Any) -> Any:
    """Keep `${` in a text from being read as an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def literal(value: Any) -> Any:
    """Mark a Python value so that it reaches the settings as it is."""
    return map_leaves(
        lambda leaf: escaped(leaf) if is_plain(leaf) and leaf != MISSING else _Verbatim(leaf), value
    )


def missing_as_text(values: Any) -> Any:
    """Mark each `???` as a text, which would otherwise be refused as a value that is still to be given."""
    return map_leaves(lambda leaf: _Verbatim(leaf) if leaf == MISSING else leaf, values)


def to_settings(values: Mapping[str, Any]) -> Settings:
    """Check the merged values against the dataclasses, and build them."""
    hidden: dict[str, object] = {}

    def hide(leaf: Any) -> Any:
        if not isinstance(leaf, _Verbatim):
            return leaf
        hidden[token := f"<{type(leaf.value).__name__} {len(hidden)}>"] = leaf.value
        return token

    defaults: dict[str, Any] = {"members": None, "eval": {}, "model": {}, "stages": {}, "blend": []}
    _refuse_groups_as_keys(values)
    try:
        typed = OmegaConf.structured(Settings)
        typed.merge_with(map_leaves(hide, defaults | dict(values)))
        _refuse_missing(values)
        checked = OmegaConf.to_container(typed, resolve=True, throw_on_missing=True)
    except (OmegaConfBaseException, TypeError) as error:
        _check_keys(values)
        key = getattr(error, "full_key", None) or "the settings"
        raise ZooError(f"Cannot set {key}: {str(error).splitlines()[0]}") from error
    sections = map_leaves(lambda leaf: hidden.get(leaf, leaf), checked)
    sections["data"], sections["eval"] = Data(**sections["data"]), Evaluation(**sections["eval"])
    sections["stages"] = {name: Stage(**stage) for name, stage in sections["stages"].items()}
    return Settings(**sections)


def _refuse_groups_as_keys(values: Mapping[str, Any]) -> None:
    for group in sorted(values.keys() & GROUPS):
        if not (group in ("data", "model", "trainer") and isinstance(values[group], dict)):
            raise ZooError(
                f"{group} is a group, so it takes one name. In a recipe, choose it with "
                f"`defaults: [override /{group}: NAME]`."
            )


def _refuse_missing(values: Mapping[str, Any], prefix: str = "") -> None:
    for key, value in values.items():
        if isinstance(value, dict):
            _refuse_missing(value, f"{prefix}{key}.")
        elif value == MISSING:
            raise ZooError(f"{prefix}{key} has no value yet. Give it one, as in {prefix}{key}=VALUE.")


def _check_keys(values: Mapping[str, Any], prefix: str = "") -> None:
    """Give a key that is mistyped in a file the answer that it would get on the command line."""
    for name, value in values.items():
        check_key(key := f"{prefix}{name}")
        if isinstance(value, dict) and re.fullmatch(r"data|eval|stages(\.\w+)?", key):
            _check_keys(value, f"{key}.")
