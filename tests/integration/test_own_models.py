import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo as library
from recipes.config import compose
from zoo.models import registry

NETS = """
from torch import nn

class Normed(nn.Sequential):
    def __init__(self, n_inputs, n_outputs, width=4):
        hidden = nn.Linear(n_inputs, width), nn.BatchNorm1d(width), nn.ReLU()
        super().__init__(*hidden, nn.Linear(width, n_outputs))

class Squeezed(Normed):
    def forward(self, x):
        return super().forward(x)[:, 0]
"""
RECIPE = """# @package _global_
defaults: [override /model: own]
model: { name: my_nets.Normed, width: 16 }
members: 1
eval: { folds: 2 }
stages: { train: { epochs: 40, batch_size: 32 } }
"""
TRAIN = ["train", "--config-dir", "mine", "recipe=normed", "data.path=homes.csv", "data.target=price"]


@pytest.fixture(autouse=True)
def mine(tmp_path, homes, monkeypatch):
    (tmp_path / "mine/recipe").mkdir(parents=True)
    (tmp_path / "mine/my_nets.py").write_text(NETS)
    (tmp_path / "mine/recipe/normed.yaml").write_text(RECIPE)
    homes.to_csv(tmp_path / "homes.csv", index=False)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    registry._OWN.clear()
    sys.modules.pop("my_nets", None)


def test_a_users_module_trains_and_loads_only_when_it_is_given(zoo, homes):
    assert "better than a constant" in zoo(*TRAIN, "out=run").out
    assert "my_nets" not in Path("run/model/model.json").read_text()
    registry._OWN.clear()
    assert "--module" in zoo("predict", "run", "homes.csv").err
    assert zoo("predict", "run", "homes.csv", "--module", "my_nets.Normed").code == 0
    registry._OWN.clear()
    loaded = library.load("run", module=sys.modules["my_nets"].Normed)
    np.testing.assert_allclose(
        loaded.predict(homes)["prediction"], pd.read_csv("predictions.csv")["prediction"]
    )

    description = json.loads(Path("run/model/model.json").read_text())
    description["architecture"]["name"] = "my_nets.Normed"
    Path("run/model/model.json").write_text(json.dumps(description))
    assert "not in the zoo" in zoo("predict", "run", "homes.csv").err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_nets.Squeezed", "must give (24, 1), but gave (24,)"),
        ("my_nets.Nrmed", "Cannot import"),
        ("json.loads", "subclass of nn.Module"),
    ],
)
def test_a_module_that_does_not_fit(zoo, name, message):
    assert message in zoo(*TRAIN, f"model.name={name}").err


@pytest.mark.parametrize("recipe", ["published/auto_polynomial", "mnist_dbn"])
def test_the_printed_settings_are_a_recipe(zoo, recipe):
    printed = zoo("train", f"recipe={recipe}", "--cfg", "job").out
    Path("mine/recipe/copy.yaml").write_text(printed)
    assert zoo("train", "--config-dir", "mine", "recipe=copy", "--cfg", "job").out == printed
    assert compose([f"recipe={recipe}"]).model["name"] in printed
