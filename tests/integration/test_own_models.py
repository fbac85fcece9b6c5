import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zoo as library
from recipes.config import compose
from zoo.models import registry

pytestmark = pytest.mark.usefixtures("blank_plots", "quick_baselines")
NETS = """
import torch
from torch import nn
from zoo.models import Network

class Normed(nn.Sequential):
    def __init__(self, n_inputs, n_outputs, width=4):
        hidden = nn.Linear(n_inputs, width), nn.BatchNorm1d(width), nn.ReLU()
        super().__init__(*hidden, nn.Linear(width, n_outputs))

class Squeezed(Normed):
    def forward(self, x):
        return super().forward(x)[:, 0]

class Tuned(Network):
    def __init__(self, n_inputs, n_outputs, width=4, dropout=0.0):
        super().__init__()
        norms = nn.BatchNorm1d(width), nn.BatchNorm1d(width, affine=False)
        self.body = nn.Sequential(nn.Linear(n_inputs, width), *norms, nn.Dropout(dropout))
        self.middle, self.head = nn.BatchNorm1d(width), nn.Linear(width, n_outputs)

    def features(self, x):
        return self.middle(self.body(x))

    def forward(self, x):
        return self.head(self.features(x))

class Mixing(nn.Module):
    def __init__(self, n_inputs, n_outputs, way, width=4):
        super().__init__()
        self.way, self.first, self.head = way, nn.Linear(n_inputs, width), nn.Linear(width, n_outputs)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.attention = nn.TransformerEncoderLayer(width, 2, 8)
        self.norm = nn.BatchNorm1d(width, track_running_stats=False)
        if way == "gru_under_zeros":
            nn.init.zeros_(self.head.weight)

    def forward(self, x):
        ways = {
            "gru": lambda x: self.gru(x)[0],
            "gru_under_zeros": lambda x: self.gru(x)[0],
            "attention": self.attention,
            "softmax": lambda x: x.softmax(0),
            "norm": self.norm,
            "position": lambda x: x + torch.arange(len(x))[:, None] / 100,
            "lasting_dropout": lambda x: nn.functional.dropout(x, 0.2),
            "mixup": lambda x: 0.9 * x + 0.1 * x.roll(1, 0) if self.training else x,
        }
        return self.head(ways[self.way](self.first(x)))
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


@pytest.mark.parametrize("way", ["gru", "gru_under_zeros", "attention", "softmax", "norm", "position"])
def test_a_model_that_mixes_rows_is_refused(zoo, way):
    result = zoo(*TRAIN, "model.name=my_nets.Mixing", f"+model.way={way}", "stages.train.epochs=2", "out=run")
    assert "Mixing mixes the rows" in result.err
    assert not Path("run").exists()


@pytest.mark.parametrize("way", ["lasting_dropout", "mixup"])
def test_noise_and_mixing_in_training_alone_are_allowed(zoo, way):
    result = zoo(*TRAIN, "model.name=my_nets.Mixing", f"+model.way={way}", "stages.train.epochs=2")
    assert result.code == 0, result.err


@pytest.mark.parametrize(
    ("freeze", "dropout", "moving"),
    [("body", 0, {"head"}), ("body", 0.1, {"head"}), ("[body.0,body.1,body.2]", 0, {"middle", "head"})],
)
def test_frozen_layers_keep_their_running_statistics(zoo, homes, freeze, dropout, moving):
    quick = ["stages.train.epochs=3", "eval.folds=0"]
    assert zoo(*TRAIN, "model.name=my_nets.Tuned", f"+model.dropout={dropout}", *quick, "out=old").code == 0
    homes.assign(area=homes["area"] + 50).to_csv("new.csv", index=False)
    result = zoo("finetune", "old", "data.path=new.csv", f"stages.train.freeze={freeze}", *quick, "out=new")
    assert result.code == 0, result.err
    old, new = (library.load(run).module.state_dict() for run in ("old", "new"))
    moved = {key for key in old if not torch.equal(old[key], new[key])}
    assert moved == {key for key in old if key.partition(".")[0] in moving}


@pytest.mark.parametrize("recipe", ["published/auto_polynomial", "mnist_dbn"])
def test_the_printed_settings_are_a_recipe(zoo, recipe):
    printed = zoo("train", f"recipe={recipe}", "--cfg", "job").out
    Path("mine/recipe/copy.yaml").write_text(printed)
    assert zoo("train", "--config-dir", "mine", "recipe=copy", "--cfg", "job").out == printed
    assert compose([f"recipe={recipe}"]).model["name"] in printed


@pytest.fixture
def gru():
    """The manual's model of sequences, as `my_nets.GRU`."""
    page = (Path(__file__).parents[2] / "docs/adding-a-model.md").read_text("utf-8")
    Path("mine/my_nets.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1])
    return ["--config-dir", "mine", "model=own", "model.name=my_nets.GRU", "members=2", "out=run"]


def reloaded():
    registry._OWN.clear()
    return library.load("run", module=sys.modules["my_nets"].GRU)


def test_a_users_model_of_sequences_learns_their_order_and_never_sees_padding(zoo, gru):
    rng = np.random.default_rng(0)
    signals = pd.DataFrame({"id": np.repeat(np.arange(80), rng.integers(3, 7, 80))})
    signals["x"] = rng.choice([-1, 1], len(signals)) + rng.normal(0, 0.1, len(signals))
    signals["start"] = np.where(signals.groupby("id")["x"].transform("first") > 0, "high", "low")
    signals.to_csv("signals.csv", index=False)
    data = ["data.path=signals.csv", "data.id=id", "data.target=start", "eval.folds=0"]
    result = zoo("train", "recipe=sequences", *gru, *data, "stages.train.epochs=60")
    assert result.code == 0, result.err

    predictor = reloaded()
    together = predictor.predict(signals)
    assert (together["prediction"] == signals["start"]).mean() > 0.9
    is_shortest = signals["id"] == signals.groupby("id").size().idxmin()
    alone = predictor.predict(signals[is_shortest])
    np.testing.assert_allclose(
        alone.select_dtypes("floating"), together.select_dtypes("floating")[is_shortest], atol=1e-5
    )


def test_a_users_model_of_sequences_forecasts(zoo, gru):
    result = zoo("train", "recipe=ldeaths", *gru, "stages.train.epochs=2", "eval.folds=2")
    assert result.code == 0, result.err
    assert np.isfinite(reloaded().forecast(horizon=3).select_dtypes("number")).all(axis=None)


def test_a_users_model_of_sequences_reads_a_plain_table(zoo, gru, homes):
    result = zoo("train", *gru, *TRAIN[-2:], "stages.train.epochs=40", "eval.folds=0")
    assert result.code == 0, result.err
    assert reloaded().predict(homes)["prediction"].corr(homes["price"]) > 0.8
