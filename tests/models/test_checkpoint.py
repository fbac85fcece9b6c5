"""A model is built again from its description. `test_registry.py` does so for every architecture."""

import copy
import json

import numpy as np
import pytest
import torch
from omegaconf import ListConfig
from torch import nn

from zoo.models import DBN, MLP, RBM, Autoencoder, Ensemble, ImageModel, Jordan, PixelScaling
from zoo.models.checkpoint import describe, rebuild
from zoo.models.readout import Readout


def mlp(**arguments):
    return MLP(**{"n_inputs": 4, "n_outputs": 2, "hidden_sizes": (8,)} | arguments)


def with_head(model):
    model.replace_head(3)
    return model


MODELS = {
    "direct": mlp,
    "foreign arguments": lambda: mlp(hidden_sizes=ListConfig([3]), slope=np.float32(2)),
    "new head": lambda: with_head(mlp(skip=True)),
    "copy": lambda: copy.deepcopy(mlp(activation="tanh")),
    "double": lambda: mlp().double(),
    "rbm with a head": lambda: with_head(RBM(n_visible=4)),
    "dbn of an rbm": lambda: with_head(DBN.of(RBM(n_visible=4, visible="gaussian"))),
    "autoencoder with a head": lambda: with_head(Autoencoder(n_inputs=4)),
    "ensemble": lambda: with_head(Ensemble([mlp(), mlp(slope=2)], logits=True, temperature=2)),
    "readout": lambda: Readout(with_head(Jordan(n_inputs=4, n_outputs=1)), has_steps=False),
    "images": lambda: ImageModel(Ensemble([mlp(), mlp()]), PixelScaling((1, 2, 2), flat=True)),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_rebuilt_model_gives_the_same_outputs(name):
    model = MODELS[name]()
    for parameter in model.parameters():
        nn.init.normal_(parameter)
    x = torch.rand(5, *getattr(model, "image_shape", [4])).to(parameter.dtype)
    twin = rebuild(json.loads(json.dumps(describe(model))))
    twin.load_state_dict(model.state_dict())
    assert torch.equal(twin(x), model(x))


def test_what_cannot_be_built_again_has_no_description():
    class Theirs(MLP):
        pass

    altered = mlp()
    altered.head = nn.Sequential(nn.Linear(8, 2))
    for model in (nn.Linear(4, 2), Theirs(n_inputs=4, n_outputs=2), Ensemble([nn.Linear(4, 2)]), altered):
        assert describe(model) is None


def test_describing_draws_no_random_numbers():
    model, state = mlp(), torch.get_rng_state()
    describe(model)
    assert torch.equal(torch.get_rng_state(), state)
