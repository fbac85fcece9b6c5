"""Optimisers by name."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import optim

import zoo.optim
from zoo.errors import ZooError, check_arguments, choose

T = TypeVar("T")
OptimizerFactory = Callable[..., OptimizerLRScheduler]  # it is called with the parameters
OptimizerChoice = str | Mapping[str, Any] | OptimizerFactory


def subclasses(module: ModuleType, base: type[T]) -> dict[str, type[T]]:
    """Return the module's public subclasses of `base`, by name."""
    classes = inspect.getmembers(module, inspect.isclass)
    return {
        name: cls for name, cls in classes if issubclass(cls, base) and cls is not base and name[0] != "_"
    }


OPTIMIZERS = subclasses(optim, optim.Optimizer) | subclasses(zoo.optim, optim.Optimizer)
LINE_SEARCH = {optim.LBFGS, zoo.optim.ConjugateGradient}
NO_LINE_SEARCH_IN_FLOAT16 = (
    "A line search compares losses that 16 bits cannot tell apart, and cannot work with a scaled loss. "
    "Set the trainer's precision to 32-true, or use Adam or SGD."
)


def named_factory(
    key: str, choice: str | Mapping[str, Any], known: Mapping[str, Callable[..., T]]
) -> partial[T]:
    """Look up a name, or `{"name": ..., **arguments}`. Nothing is imported: a checkpoint may give it."""
    arguments = {"name": choice} if isinstance(choice, str) else dict(choice)
    factory = choose(key, arguments.pop("name", None), known)
    check_arguments(key, factory, arguments)
    return partial(factory, **arguments)


def optimizer_factory(choice: OptimizerChoice) -> OptimizerFactory:
    """Return a function from parameters to an optimiser."""
    if callable(choice):
        return choice
    if not isinstance(choice, str | Mapping):
        raise ZooError(
            "The optimizer is a name such as 'SGD', or a function of the parameters such as "
            f"functools.partial(torch.optim.SGD, momentum=0.9); got a {type(choice).__name__}."
        )
    return named_factory("optimizer", choice, OPTIMIZERS)


def lacks_adam_rate(factory: OptimizerFactory) -> bool:
    """Tell whether it makes Adam or AdamW, and leaves the learning rate to the task."""
    if isinstance(factory, partial):
        return "lr" not in factory.keywords and lacks_adam_rate(factory.func)
    return factory in (optim.Adam, optim.AdamW)


def by_name(choice: OptimizerChoice) -> OptimizerChoice:
    """Spell a known optimiser's class or partial as a name and arguments, which a checkpoint can hold."""
    factory = choice if isinstance(choice, partial) else partial(choice) if callable(choice) else None
    if factory is None or factory.args or factory.func not in OPTIMIZERS.values():
        return choice
    return {"name": factory.func.__name__} | factory.keywords
