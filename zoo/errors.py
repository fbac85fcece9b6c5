"""Errors and warnings about the user's data or settings, and helpers that word their messages."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


class ZooError(ValueError):
    """A problem with the user's data or settings. The message names the cause and the way out."""


class ZooWarning(UserWarning):
    """A warning about the data that does not stop the work but may affect its result."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote and join the first `most` names, and count the rest, as in "'a', 'b' and 12 more"."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Return the count with its noun in the singular or plural, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: object, valid: Iterable[str]) -> str:
    """Return a sentence with the valid names nearest to a mistyped one, or all of them if none is near."""
    by_lower_case = {option.lower(): option for option in valid}
    if nearest := difflib.get_close_matches(str(name).lower(), by_lower_case):
        return f"Did you mean {' or '.join(repr(by_lower_case[option]) for option in nearest)}?"
    return f"Choose from {listed(by_lower_case.values(), most=25)}."


def choose(key: str, name: object, options: Mapping[str, T]) -> T:
    """Return the value in `options` whose key is `name`, ignoring letter case.

    An unknown name raises a `ZooError` that mentions the setting `key` and suggests valid names.
    """
    for option, value in options.items():
        if option.lower() == str(name).lower():
            return value
    raise ZooError(f"Unknown {key} {name!r}. {suggestion(name, options)}")


def check_arguments(key: str, function: Callable[..., object], arguments: Iterable[str]) -> None:
    """Raise a `ZooError` if `function` does not take one of the `arguments` given under the setting `key`."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    # The training code passes these two to an optimiser or a scheduler itself.
    valid = [name for name in parameters if name not in {"params", "optimizer"}]
    for name in arguments:
        if name not in valid:
            raise ZooError(f"Unknown key {key}.{name} for {function.__name__}. {suggestion(name, valid)}")


def joined(parts: list[str], last: str) -> str:
    """Join with commas, and with `last` before the last part."""
    return last.join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]
