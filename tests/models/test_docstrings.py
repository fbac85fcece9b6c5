"""The examples in the docstrings of the models, optimisers, losses and samplers run as written."""

import doctest
import importlib
import inspect
import pkgutil

import pytest
import torch

from zoo import losses, models, optim, sampling

MODULES = [losses] + [
    importlib.import_module(module.name)
    for package in (models, optim, sampling)
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_the_examples_run(module):
    public = {name: getattr(package, name) for package in (models, sampling) for name in package.__all__}
    assert not doctest.testmod(module, extraglobs={"torch": torch, **public}).failed


def test_every_model_optimiser_loss_and_sampler_has_arguments_and_an_example():
    classes = [*models.MODELS.values(), *sampling.SAMPLERS.values(), *losses.LOSSES.values()]
    classes += [getattr(optim, name) for name in optim.__all__]
    docstrings = {each.__name__: each.__doc__ for each in classes if inspect.isclass(each)}
    assert [name for name, text in docstrings.items() if "Args:" not in text or ">>>" not in text] == []
