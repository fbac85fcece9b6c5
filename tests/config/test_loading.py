"""The loader, as Python and the terminal call it."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import pytest
import torch
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from lightning.pytorch.callbacks import LearningRateMonitor

from zoo.config import compose, from_yaml, load_settings, to_yaml
from zoo.errors import ZooError
from zoo.models import LeNet5
from zoo.settings import Settings, Stage


class Net(torch.nn.Linear):
    pass


def test_python_values_give_what_the_terminals_words_give():
    changes = {
        "kind": "sequences",
        "model": "jordan",
        "optimizer": "sgd",
        "model.hidden_sizes": (np.int64(3), 4),
        "data.path": Path("año (2).csv"),
        "data.features": pd.Index(["a", "1.10"]),
        "data.drop": "id",
        "data.ordered.size.cm": ["S", "M"],
        "stages.train.optimizer": {"lr": np.float64(0.5)},
        "+stages.polish.epochs": np.int32(2),
    }
    words = "kind=sequences|model=jordan|optimizer=sgd|model.hidden_sizes=[3,4]|data.path=año (2).csv"
    words += "|data.features=[a,1.10]|data.drop=id|data.ordered.size.cm=[S,M]|stages.train.optimizer.lr=0.5"
    settings = load_settings(changes=changes)
    assert settings == compose([*words.split("|"), "+stages.polish.epochs=2"])
    assert settings.stages["train"].optimizer == {"name": "SGD", "lr": 0.5, "momentum": 0.9}
    assert settings.data.ordered == {"size.cm": ["S", "M"]}


@pytest.mark.parametrize("name", ["${x}", "???", "\\${x}", "${", "null", "1.10", "no", "a.b"])
def test_any_name_of_a_column_survives_composing_and_saving(name, tmp_path):
    changes = {"data.target": name, "data.drop": [name], "data.ordered": {name: [name]}}
    settings = load_settings("boston", changes)
    assert (settings.data.target, settings.data.drop, settings.data.ordered) == tuple(changes.values())
    assert compose([f"data.target={name}"]).data.target == name
    (tmp_path / "config.yaml").write_text(to_yaml(settings))
    assert from_yaml(tmp_path / "config.yaml") == settings


def test_classes_and_objects_arrive_as_they_are_and_can_be_written():
    callback = LearningRateMonitor()
    settings = load_settings(changes={"model.name": Net, "trainer.callbacks": [callback]})
    assert settings.model == {"name": Net}
    assert settings.trainer["callbacks"][0] is callback
    assert f"name: {__name__}.Net\n" in to_yaml(settings)
    assert "LearningRateMonitor object>" in to_yaml(settings)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("epochs", 3, "Did you mean 'stages.train.epochs'?"),
        ("data.targt", "y", "Did you mean 'data.target'"),
        ("stages.trian.epochs", 3, "To add a stage, write +stages.trian.KEY=VALUE."),
        ("stages.trian.freeze", "body", "Unknown stage 'trian'"),
        ("model", "knnn", "Unknown model 'knnn'. Did you mean 'knn'?"),
        ("model", "own", "model.name has no value yet"),
        ("recipe", "bostn", "Did you mean 'boston'?"),
        ("recipe", "absent.yaml", "There is no recipe file at"),
        ("seed", "x", "Cannot set seed"),
        ("stages.train.epochs", "x", "Cannot set stages.train.epochs"),
        ("data.kind", "sound", "Unknown data.kind 'sound'"),
        ("+stages", 3, "Cannot set stages"),
        ("~kind", "table", "kind takes one name"),
        ("~stages.pretrain", "x", "Cannot remove stages.pretrain"),
    ],
)
def test_a_mistake_gets_the_same_answer_in_python_and_on_the_terminal(key, value, message):
    with pytest.raises(ZooError, match=re.escape(message)) as in_python:
        load_settings(changes={key: value})
    with pytest.raises(ZooError) as on_terminal:
        compose([f"{key}={value}"])
    assert str(in_python.value) == str(on_terminal.value)


def test_hydras_grammar_removes_interpolates_and_indexes():
    words = ["model=dbn", "~stages.pretrain", "seed=4", "eval.seed=${seed}", "model.hidden_sizes.1=5"]
    settings = compose(words)
    assert (list(settings.stages), settings.eval.seed, settings.model["hidden_sizes"]) == (
        ["train"],
        4,
        [64, 5],
    )


def test_a_group_that_is_removed_goes_back_to_its_default():
    assert compose(["recipe=dbn", "~model", "~trainer"]) == Settings()


def test_it_works_inside_a_users_hydra_and_leaves_that_as_it_was(tmp_path):
    (tmp_path / "config.yaml").write_text("model: theirs")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        before = GlobalHydra.instance().hydra, ConfigStore.instance().list("")
        assert load_settings("pima", {"optimizer": "slr", "model": "linear"}).data.target == "diabetes"
        assert (GlobalHydra.instance().hydra, ConfigStore.instance().list("")) == before
        assert hydra.compose("config") == {"model": "theirs"}


def test_threads_do_not_see_each_others_changes(tmp_path):
    (recipe := tmp_path / "mine.yaml").write_text("defaults: [boston]")

    def load(seed):
        return load_settings(
            recipe, {"seed": seed, "data.target": f"y{seed}", "model": ("knn", "dbn")[seed % 2]}
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(load, range(16))) == list(map(load, range(16)))


def test_it_loads_no_torch():
    code = "import sys, zoo.config; zoo.config.load_settings('mnist_dbn'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("partial", [{}, {"_partial_": True}])
@pytest.mark.parametrize(
    ("recipe", "part"),
    [
        ("published/boston_backprop", "optimizer"),
        ("images", "optimizer"),
        ("published/mnist_lenet", "schedule"),
        ("denoising_autoencoder", "noise"),
        ("rbm", "sampler"),
    ],
)
def test_a_target_replaces_the_name_and_arguments_below_it(recipe, part, partial, tmp_path):
    key, given = f"stages.train.{part}", {"size": 2, "_target_": "my.Class", **partial}
    (file := tmp_path / "mine.yaml").write_text(
        f"defaults: [{recipe}]\nstages: {{train: {{{part}: {given}}}}}"
    )
    for stage in (
        load_settings(file).last_stage,
        load_settings(recipe, {key: given}).last_stage,
        compose([f"recipe={recipe}", *(f"{key}.{name}={value}" for name, value in given.items())]).last_stage,
        Stage(**{part: given}),
    ):
        assert getattr(stage, part) == {"name": "my.Class", "size": 2}


def test_a_models_target_brings_none_of_another_models_arguments_or_stages():
    settings = compose(["recipe=dbn", "model._target_=nets.Gated", "model.width=3"])
    assert settings == Settings(model={"_target_": "nets.Gated", "width": 3})
    assert (settings.model, list(settings.stages)) == ({"name": "nets.Gated", "width": 3}, ["train"])
    with pytest.raises(ZooError, match="both a name and a _target_"):
        compose(["model._target_=nets.Gated", "model.name=mlp"])


def test_one_of_the_zoos_classes_brings_its_training():
    assert compose(["model._target_=zoo.models.DBN"]).stages == compose(["model=dbn"]).stages
    assert load_settings("mnist_mlp", {"model.name": LeNet5}).last_stage.augment["rotate"] == 10


def test_a_loggers_target_is_kept_and_replaces_the_groups_name():
    settings = compose(["logger=tensorboard", "trainer.logger._target_=my.Logger"])
    assert settings.trainer == {"logger": {"_target_": "my.Logger"}}
