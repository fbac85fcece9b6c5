"""Fine-tuning starts from the pretrained layers by itself, and what it learns is never overwritten."""

import copy

import pytest
import torch
from torch import nn

from zoo.models import DBN, StackedAutoencoder
from zoo.tasks.stack import Stack

X = torch.linspace(0, 1, 48).view(8, 6)


@pytest.fixture(params=["dbn", "gaussian dbn", "stacked autoencoder"])
def new(request):
    sizes = {"n_inputs": 6, "n_outputs": 2, "hidden_sizes": [5, 4]}
    if request.param == "stacked autoencoder":
        return lambda: StackedAutoencoder(**sizes)
    return lambda: DBN(**sizes, visible="gaussian" if "gaussian" in request.param else "binary")


def pretrain(model):
    """Change the layers in the least visible way: through `.data`, which no version counter sees."""
    for parameter in model.layers.parameters():
        parameter.data += torch.randn_like(parameter)
    return model


def fine_tune(model, optimizer=None):
    optimizer = optimizer or torch.optim.Adam(model.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        (model(X) - 1).square().mean().backward()
        optimizer.step()
    return model


def follows(model, x=X):
    return torch.allclose(model.features(x), model.encode(x), atol=1e-5)


def loaded(model, state):
    model.load_state_dict(state)
    return model


def test_an_unpretrained_network_keeps_its_start(new):
    model = new()
    start = copy.deepcopy(model.hidden.state_dict())
    for same in (model, copy.deepcopy(model).double().float(), loaded(new(), model.state_dict())):
        same.eval()(X)
        torch.testing.assert_close(same.hidden.state_dict(), start)


def test_it_follows_every_round_of_pretraining(new):
    model = new()
    assert follows(pretrain(model))
    with torch.inference_mode():
        assert follows(pretrain(model))
    assert follows(pretrain(model).double(), X.double())


def test_an_optimiser_that_was_made_beforehand_fine_tunes_the_pretrained_weights(new):
    model = new()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    told = copy.deepcopy(pretrain(model))
    told.unroll()
    code = model.encode(X)
    fine_tune(model, optimizer), fine_tune(told, torch.optim.SGD(told.parameters(), 0.1))
    assert torch.equal(model(X), told(X))
    assert torch.equal(model.encode(X), code) and not follows(model)


def test_layers_that_were_loaded_count_as_pretrained(new):
    source, by_layer, partly = pretrain(new()), new(), new()
    by_layer.layers.load_state_dict(source.layers.state_dict())
    partly.load_state_dict(source.layers.state_dict(prefix="layers."), strict=False)
    assert follows(by_layer) and follows(partly) and follows(loaded(new(), source.state_dict()))


def test_pretraining_may_go_on_after_loading(new):
    for saved in (new(), pretrain(new())):
        assert follows(pretrain(loaded(new(), saved.state_dict())))
        assert follows(pretrain(loaded(fine_tune(new()), saved.state_dict())))


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_fine_tuned_weights_are_never_overwritten(new, is_pretrained):
    model = fine_tune(pretrain(new()) if is_pretrained else new())
    features = model.features(X)
    model.replace_head(2)
    for same in (copy.deepcopy(model), loaded(new(), model.state_dict()), model):
        assert torch.equal(pretrain(same).features(X), features)


@pytest.mark.parametrize(
    "convert",
    [
        torch.fx.symbolic_trace,
        lambda model: torch.compile(model, backend="eager"),
        lambda model: torch.export.export(model.eval(), (X,)).module(),
        lambda model: lambda x: Stack([model, copy.deepcopy(model)])(x.expand(2, -1, -1))[0],
        lambda model: torch.vmap(model),
    ],
    ids=["fx", "compile", "export", "stack", "vmap"],
)
def test_the_pretrained_layers_reach_a_converted_network(new, convert):
    model = pretrain(new())
    nn.init.normal_(model.head.weight)
    torch.compiler.reset()
    torch.testing.assert_close(convert(model)(X), model.head(model.encode(X)))
