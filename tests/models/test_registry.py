"""What every registered architecture must do."""

import copy
import json
import subprocess
import sys

import lightning as L
import pytest
import torch
from torch.utils.data import DataLoader
from torchvision.models.feature_extraction import create_feature_extractor

from zoo.errors import ZooError
from zoo.losses import CrossEntropy
from zoo.models import MODELS, Ensemble, ImageModel, PixelScaling
from zoo.models.checkpoint import describe, rebuild
from zoo.models.readout import Readout
from zoo.models.registry import build, build_for_examples, complete
from zoo.models.spec import spec_of
from zoo.tasks.stack import Stack

# The forecaster reads raw histories of any length, and has its own tests.
OF_EXAMPLES = [name for name, model in MODELS.items() if spec_of(model).input != "history"]
OF_EXAMPLES.remove("backbone")  # so has this, whose default is too large for these
OF_EXAMPLES.remove("restorer")  # and this, which gives images and has no head
OF_IMAGES = [name for name, model in MODELS.items() if spec_of(model).input == "image"]
STORE_ROWS = {"knn", "grnn", "pnn"}


def shape(name, width=3):
    """Of one input."""
    return (width, 6, 5) if name in OF_IMAGES else (width,)


def inputs(name, *rows):
    return torch.randn(*rows, *shape(name)).double()


def randomised(name, **arguments):
    model = build_for_examples(complete({"name": name, **arguments}, shape(name), 2), False).double().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    if hasattr(model, "fit"):
        model.fit(torch.randn(20, 3).double(), torch.randn(20, 2).double().softmax(1))  # these suit PNN too
    return model


@pytest.mark.parametrize("name", OF_EXAMPLES)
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

    @pytest.mark.parametrize("together", [False, True])
    def test_traces_under_fx(self, name, together):
        model = Ensemble([randomised(name), randomised(name)], logits=True) if together else randomised(name)
        traced = torch.fx.symbolic_trace(model)
        for x in (inputs(name, 1), inputs(name, 7)):
            assert torch.equal(traced(x), model(x))

    def test_traces_with_the_scaling_of_images_inside(self, name):
        scaling = PixelScaling(shape(name) if name in OF_IMAGES else (3, 1, 1), flat=name not in OF_IMAGES)
        model, images = ImageModel(randomised(name), scaling), torch.rand(4, *scaling.image_shape)
        traced = torch.fx.symbolic_trace(model)
        assert torch.equal(traced(images), model(images))
        with pytest.raises(ZooError, match="from 0 to 1"):
            traced(images.byte())

    def test_a_wrong_shape_is_told_the_right_one(self, name):
        model, x = randomised(name), torch.randn(5, *shape(name, 4)).double()
        methods = ["forward", "features", "encode", "reconstruct", "free_energy"]
        for method in [getattr(model, method) for method in methods if hasattr(model, method)]:
            with pytest.raises(ZooError, match=r"must be .*\b3\b.*; got \(5, 4"):
                method(x)

    def test_its_class_or_path_is_saved_under_its_name(self, name):
        for given in (MODELS[name], f"zoo.models.{MODELS[name].__name__}"):
            assert complete({"name": given}, shape(name), 2)["name"] == name

    def test_compiles(self, name):
        model, x = randomised(name).to(torch.float32), inputs(name, 5).float()
        torch.compiler.reset()
        torch.testing.assert_close(torch.compile(model, backend="eager")(x), model(x))

    def test_learns_in_a_strangers_lightning_module(self, name):
        model, x = randomised(name).train(), inputs(name, 16)
        if name in STORE_ROWS:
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


@pytest.mark.parametrize("name", sorted(set(OF_EXAMPLES) - STORE_ROWS))  # they have neither layers nor a head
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


@pytest.mark.parametrize("name", ["elman", "jordan"])
def test_a_traced_recurrent_network_takes_any_length_and_a_state(name):
    network = randomised(name, hidden_sizes=[4, 3], skip=True, self_weight=0.5).network
    readout = Readout(network, has_steps=True)
    traced, traced_readout = map(torch.fx.symbolic_trace, (network, readout))
    for x in (inputs(name, 2, 3), inputs(name, 5, 8)):
        torch.testing.assert_close(traced(x), network(x))
        torch.testing.assert_close(traced(x, state := network(x)[1]), network(x, state))
        weighted = torch.cat([x, x[..., :1]], -1)
        assert torch.equal(traced_readout(weighted), readout(weighted))


def test_torchvision_extracts_features():
    lenet, images = randomised("lenet"), inputs("lenet", 2).sigmoid()
    model = ImageModel(lenet, PixelScaling(shape("lenet"), flat=False))
    for module, node in ((lenet, "convolutions.0"), (model, "network.convolutions.0")):
        maps = create_feature_extractor(module, [node])(images)[node]
        torch.testing.assert_close(maps, lenet.convolutions[0](images), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", ["mlp", "jordan", "dbn"])
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_an_ensemble_learns_under_a_new_head(name, n_outputs):
    model, x = Ensemble([randomised(name), randomised(name)], logits=True), inputs(name, 8)
    features = model.features(x)
    model.replace_head(n_outputs)
    assert torch.equal(model.features(x), features) and features.dim() == 2

    targets = torch.eye(n_outputs).double()[0].expand(8, -1)
    optimizer, before = torch.optim.Adam(model.parameters(), 1e-3), CrossEntropy()(model(x), targets)
    before.backward()
    optimizer.step()
    assert CrossEntropy()(model(x), targets) < before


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
