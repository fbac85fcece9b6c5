"""What every registered architecture must do."""

import copy
import json
import subprocess
import sys

import lightning as L
import pytest
import torch
from torch.utils.data import DataLoader

from zoo.errors import ZooError
from zoo.models import MODELS
from zoo.models.checkpoint import describe, rebuild
from zoo.models.recurrent import Readout
from zoo.models.registry import build, build_for_examples, complete
from zoo.models.spec import spec_of
from zoo.tasks.stack import Stack


def shape(name, width=3):
    """Of one input."""
    return (width, 6, 5) if name == "lenet" else (width,)


def inputs(name, *rows):
    return torch.randn(*rows, *shape(name)).double()


def randomised(name, **arguments):
    model = build_for_examples(complete({"name": name, **arguments}, shape(name), 2), False).double().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    if hasattr(model, "fit"):
        model.fit(torch.randn(20, 3).double(), torch.randn(20, 2).double())
    return model


@pytest.mark.parametrize("name", MODELS)
class TestEveryModel:
    @pytest.mark.parametrize("rows", [1, 7])
    def test_keeps_the_row_axis(self, name, rows):
        assert randomised(name)(inputs(name, rows)).shape == (rows, 64 if name == "rbm" else 2)

    def test_is_rebuilt_from_json_and_weights(self, name):
        model, x = randomised(name), inputs(name, 5)
        twin = (
            build_for_examples(json.loads(json.dumps(complete({"name": name}, shape(name), 2))), False)
            .double()
            .eval()
        )
        twin.load_state_dict(model.state_dict())
        assert torch.equal(twin(x), model(x))
        assert torch.equal(copy.deepcopy(model)(x), model(x))

    def test_is_rebuilt_from_its_description(self, name):
        model, x = randomised(name), inputs(name, 5)
        twin = rebuild(describe(model)).eval()
        twin.load_state_dict(model.state_dict())
        assert torch.equal(twin(x), model(x))

    def test_compiles(self, name):
        model, x = randomised(name).to(torch.float32), inputs(name, 5).float()
        torch.compiler.reset()
        torch.testing.assert_close(torch.compile(model, backend="eager")(x), model(x))

    def test_learns_in_a_strangers_lightning_module(self, name):
        model, x = randomised(name).train(), inputs(name, 16)
        if name == "knn":
            assert not list(model.parameters())
            return

        class Theirs(L.LightningModule):
            def training_step(self, x):
                return (self.network(x) - 0.5).square().mean()

            def configure_optimizers(self):
                return torch.optim.Adam(self.parameters(), 0.02)

        theirs = Theirs()
        theirs.network = model
        before = theirs.training_step(x).item()
        off = dict.fromkeys(
            ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
        )
        L.Trainer(accelerator="cpu", max_epochs=10, **off).fit(theirs, DataLoader(x, 16))
        assert theirs.training_step(x).item() < before

    def test_refuses_an_empty_layer(self, name):
        with pytest.raises(ZooError, match=r"=0|\[0,"):
            build(complete({"name": name}, shape(name, 0), 1))


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"knn"}))  # it has neither layers nor a head
def test_every_network_keeps_its_features_under_a_new_head(name):
    model, x = randomised(name), inputs(name, 7)
    network, steps = (model.network, x[:, None]) if isinstance(model, Readout) else (model, x)
    features = network.features(steps)
    network.replace_head(5)
    assert torch.equal(network.features(steps), features)
    assert torch.equal(model(x), torch.zeros(7, 5).double())

    torch.nn.init.normal_(network.head.weight)
    expected = features.view(7, -1) @ network.head.weight[:, : features.shape[-1]].T
    torch.testing.assert_close(model(x), expected)
    twin = build_for_examples(complete({"name": name}, shape(name), 5), False).double().eval()
    if name == "rbm":  # it is built without a head
        twin.replace_head(5)
    twin.load_state_dict(model.state_dict())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, {}) for name, model in MODELS.items() if spec_of(model).stackable]
    + [
        ("rbm", {"visible": "gaussian"}),
        ("autoencoder", {"tied": True}),
        ("mlp", {"skip": True, "input_scale": True, "hidden_sizes": [3, 3]}),
    ],
)
def test_a_stack_computes_what_its_members_do(name, arguments):
    members, x = [randomised(name, **arguments) for _ in range(3)], torch.randn(3, 5, 3).double()
    expected = torch.stack([member(rows) for member, rows in zip(members, x, strict=True)])
    torch.testing.assert_close(Stack(members)(x), expected)


def test_a_mistyped_argument_gets_the_nearest():
    with pytest.raises(ZooError, match="'hidden_sizes'"):
        complete({"name": "mlp", "hidden_size": [3]}, (3,), 1)


def test_importing_models_loads_nothing_heavier_than_torch_and_changes_nothing():
    code = """
import logging, os, sys, torch, warnings
def state():
    own = torch.get_rng_state().tolist(), torch.get_default_dtype(), torch.get_num_threads()
    return own, dict(os.environ), list(warnings.filters), list(logging.root.handlers), list(sys.path)
before = state()
import zoo.models
sys.exit(state() != before or bool({'lightning', 'hydra', 'pandas'} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
