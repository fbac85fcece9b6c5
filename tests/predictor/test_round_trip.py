"""A module that was changed by hand is either saved as it now is, or not saved."""

from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import zoo
from zoo.errors import ZooError

SAVED = sorted(file.parent for file in Path(__file__).parents[1].glob("formats/1/*/model.json"))
CHANGES = {
    "new head": lambda model: model.replace_head(3),
    "no head": lambda model: setattr(model, "head", nn.Identity()),
    "pruning": lambda model: prune.l1_unstructured(model.head, "weight", 0.5),
    "activation": lambda model: setattr(model, "activation", nn.Softsign()),
    "hook": lambda model: model.head.register_forward_hook(lambda _, __, outputs: 2 * outputs),
    "scaling": lambda model: model.scaling.gain.mul_(2),
    "network": lambda model: setattr(model, "network", zoo.create_model("lenet", n_outputs=10)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_would_be_lost_is_refused(tmp_path, change):
    predictor = zoo.load("lenet5-mnist")
    CHANGES[change](predictor.module)
    with pytest.raises(ZooError, match=r"not saved.*zoo finetune"):
        predictor.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: folder.name)
def test_every_kind_is_saved_again_but_not_with_other_outputs(tmp_path, folder):
    predictor = zoo.load(folder)
    predictor.save(tmp_path / "same")
    predictor.module.register_forward_hook(lambda _, __, y: (y[0] if isinstance(y, tuple) else y) + 1)
    with pytest.raises(ZooError, match="other outputs"):
        predictor.save(tmp_path / "other")


def test_an_ensemble_that_has_lost_a_member_is_refused(homes, train, tmp_path):
    predictor = train(homes, "price", stage={"epochs": 1}).predictor
    del predictor.module.members[1]
    with pytest.raises(ZooError, match="would not load"):
        predictor.save(tmp_path / "model")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
def test_new_weights_are_saved_and_the_module_is_left_as_it_was(tmp_path, dtype):
    predictor, images = zoo.load("lenet5-mnist"), torch.rand(4, 1, 28, 28)
    module = predictor.module.train().to(dtype)
    module.head = nn.Linear(84, 10, dtype=dtype)
    random_state = torch.get_rng_state()
    predictor.save(tmp_path)
    assert module.network.training
    assert torch.equal(torch.get_rng_state(), random_state)
    loaded = zoo.create_model(tmp_path)
    torch.testing.assert_close(loaded(images).float(), module.eval()(images).float(), rtol=0, atol=0.01)
