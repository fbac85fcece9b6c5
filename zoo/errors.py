"""Mistakes that the user can mend, and the words that help to mend them."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


class ZooError(ValueError):
    """A problem with the user's data or settings. The message names the cause and the way out."""


class ZooWarning(UserWarning):
    """Something about the data that did not stop the work but bears on its result."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """'a', 'b', 'c' and 12 more."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: object, valid: Iterable[str]) -> str:
    """A sentence with the valid names nearest to a mistyped one, or with all of them if none is near."""
    by_lower_case = {option.lower(): option for option in valid}
    if near := difflib.get_close_matches(str(name).lower(), by_lower_case):
        return f"Did you mean {' or '.join(repr(by_lower_case[option]) for option in near)}?"
    return f"Choose from {listed(by_lower_case.values(), most=25)}."


def choose(key: str, name: object, options: Mapping[str, T]) -> T:
    """The option that the setting `key` names, in any letter case."""
    for option, value in options.items():
        if option.lower() == str(name).lower():
            return value
    raise ZooError(f"Unknown {key} {name!r}. {suggestion(name, options)}")


def check_arguments(key: str, function: Callable[..., Any], arguments: Iterable[str]) -> None:
    """Refuse a setting under `key` that `function` does not take."""
    parameters = inspect.signature(function).parameters
    if any(own.kind is own.VAR_KEYWORD for own in parameters.values()):
        return
    valid = [name for name in parameters if name not in {"params", "optimizer"}]
    for name in arguments:
        if name not in valid:
            raise ZooError(f"Unknown key {key}.{name} for {function.__name__}. {suggestion(name, valid)}")
