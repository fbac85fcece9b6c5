"""`zoo list`, `show` and `cp`, `--cfg job`, and classes that a recipe names."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from zoo._utils.config_files import ConfigFiles
from zoo.config import compose, from_yaml, load_settings

pytestmark = pytest.mark.usefixtures("blank_plots", "quick_baselines")
RECIPES = list(ConfigFiles().options("recipe"))
MANUAL = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")
QUICK = ["recipe=bodyfat", "stages.train.epochs=2", "members=1"]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_is_shown_copied_and_printed(zoo, recipe):
    settings, shown = load_settings(recipe), zoo("show", recipe).out
    assert len(shown.splitlines()) <= 24
    assert re.search(
        rf"zoo train recipe={recipe}.*Data.*Model +{settings.model['name']}.*Scoring", shown, re.S
    )

    assert "zoo train recipe=new/folder/copy.yaml" in zoo("cp", recipe, "new/folder/copy.yaml").out
    assert load_settings("new/folder/copy.yaml") == settings
    assert not re.search(r"published:|measure:", Path("new/folder/copy.yaml").read_text("utf-8"))

    Path("printed.yaml").write_text(zoo("train", f"recipe={recipe}", "--cfg", "job").out, "utf-8")
    assert load_settings("printed.yaml") == settings


@pytest.mark.parametrize(
    "words",
    [
        "kind=images model=knn",
        "kind=series model=cascade",
        "kind=images model=classic",
        "kind=images stages.train.optimizer._target_=torch.optim.Rprop",
        "model=dbn ~stages.train",
        "+stages.polish.epochs=2 data.target=${x} stages.train.momentum_schedule={1:0.5}",
    ],
)
def test_the_printed_recipe_gives_the_same_settings(zoo, words):
    Path("printed.yaml").write_text(zoo("train", *words.split(), "--cfg", "job").out)
    assert load_settings("printed.yaml") == compose(words.split())


def test_the_printed_recipe_has_only_keys_that_apply(zoo):
    def printed(*words):
        return yaml.safe_load(zoo("train", *words, "--cfg", "job").out)

    knn, dbn, series = (
        printed("recipe=published/adult_knn"),
        printed("recipe=mnist_dbn"),
        printed("kind=series"),
    )
    assert "published" not in knn
    assert set(knn["stages"]["train"]) == {"task", "class_weight"}
    assert not {"season", "ink", "horizon"} & {*knn["data"], *knn["eval"]}
    assert not {"target", "sheet"} & set(dbn["data"])
    assert {"sampler", "noise", "loss"} & set(dbn["stages"]["pretrain"]) == {"sampler"}
    assert {"sampler", "noise", "loss"} & set(dbn["stages"]["train"]) == {"loss"}
    assert {"season", "ink", "horizon"} & {*series["data"], *series["eval"]} == {"season", "horizon"}
    assert printed("model=knn", "-p", "model") == {"name": "knn", "k": 5}


def test_hydras_own_settings_and_information_are_printed(zoo):
    assert "dir: ." in zoo("train", "--cfg", "all", "-p", "hydra.run").out
    assert {"hydra", "model"} <= set(yaml.safe_load(zoo("train", "--cfg", "all").out))
    # In a process of its own, because --info turns on debug logging for good.
    info = [sys.executable, "-m", "recipes", "train", "recipe=boston", "--info", "defaults"]
    assert b"recipe/boston" in subprocess.run(info, capture_output=True).stdout
    assert "Unknown hydra/launcher 'jobib'" in zoo("train", "-m", "seed=1,2", "hydra/launcher=jobib").err


def test_a_printed_recipe_takes_another_model_with_its_training(zoo):
    for name in ("dbn", "knn"):
        Path("saved.yaml").write_text(zoo("train", "recipe=digits", f"model={name}", "--cfg", "job").out)
        assert compose(["recipe=saved.yaml", "model=convnet"]) == compose(["recipe=digits"])


@pytest.mark.parametrize("file", ["mine/recipe/boston.yaml", "boston", "año (2)/a b.txt"])
def test_the_command_that_cp_prints_runs_the_copy_which_is_never_overwritten(zoo, file):
    command = shlex.split(zoo("cp", "boston", file).out.splitlines()[-1])
    Path(file).write_text(edited := Path(file).read_text("utf-8") + "seed: 9\n", "utf-8")
    assert compose(command[2:]) == compose(["recipe=boston", "seed=9"])
    assert "not overwritten" in zoo("cp", "pima", file).err
    assert Path(file).read_text("utf-8") == edited


def test_users_recipes_are_listed_shown_and_copied_with_what_they_inherit(zoo):
    Path("mine/recipe").mkdir(parents=True)
    Path("mine/recipe/bare.yaml").write_text("defaults: [mnist_dbn]\nmodel: {dropout: 0.3}")
    Path("mine/recipe/boston.yaml").write_text("# My own Boston.\nmodel: {name: '???'}")
    listed = zoo("list", "--config-dir", "mine").out
    assert re.search(r"bare +\(mine/recipe/bare\.yaml\)", listed)
    assert "My own Boston." in listed
    assert "House prices" not in listed
    assert "My own Boston." in zoo("show", "boston", "--config-dir", "mine").out
    assert "dropout=0.3" in zoo("show", "--config-dir", "mine", "bare").out

    zoo("cp", "mine/recipe/bare.yaml", "elsewhere/mnist_dbn.yaml")
    assert load_settings("elsewhere/mnist_dbn.yaml") == compose(["recipe=mnist_dbn", "model.dropout=0.3"])
    assert "there is none at" in zoo("list", "--config-dir", "absent").err


def test_a_recipe_names_classes_and_the_saved_model_names_none(zoo):
    Path("mine").mkdir()
    Path("mine/parts.py").write_text(
        "import lightning, pathlib, torch\n"
        "class Plain(torch.nn.Linear):\n"
        "    def __init__(self, n_inputs, n_outputs): super().__init__(n_inputs, n_outputs)\n"
        "class Note(lightning.Callback):\n"
        "    def __init__(self, file): self.file = pathlib.Path(file)\n"
        "    def on_train_end(self, trainer, _):\n"
        "        parts = trainer.optimizers[0], trainer.lr_scheduler_configs[0].scheduler\n"
        "        self.file.write_text(' '.join(type(part).__name__ for part in parts))\n"
    )
    Path("mine/noted.yaml").write_text(
        "defaults: [bodyfat]\n"
        "model: {_target_: parts.Plain}\n"
        "stages:\n"
        "  train:\n"
        "    optimizer: {_target_: torch.optim.NAdam, _partial_: true}\n"
        "    schedule: {_target_: torch.optim.lr_scheduler.StepLR, step_size: 1}\n"
        "trainer: {logger: {_target_: lightning.pytorch.loggers.CSVLogger, save_dir: logged}}\n"
    )
    callbacks = "[{_target_:parts.Note,file:seen},{_target_:lightning.pytorch.callbacks.LearningRateMonitor}]"
    result = zoo(
        "train", *QUICK, "recipe=mine/noted.yaml", f"trainer.callbacks={callbacks}", "eval.folds=0", "out=run"
    )
    assert result.code == 0, result.err
    assert Path("seen").read_text() == "NAdam StepLR"
    assert "lr-NAdam" in pd.read_csv(next(Path("logged").rglob("metrics.csv")))
    assert from_yaml("run/config.yaml").trainer["callbacks"][0] == {"_target_": "parts.Note", "file": "seen"}
    assert json.loads(Path("run/model/model.json").read_text())["architecture"]["name"] == "own/Plain"


def test_a_recipe_can_configure_hydra_and_a_sweep_can_go_over_files(zoo):
    sweeper = "hydra: {sweeper: {params: {model.k: '1,3'}}}"
    Path("a.yaml").write_text(
        f"defaults: [bodyfat, override /model: knn, override /hydra/launcher: basic]\n{sweeper}"
    )
    Path("b.yaml").write_text("defaults: [a]\nmodel: {k: 2}")
    assert zoo("train", "-m", "recipe=a.yaml", "out=params").code == 0
    assert zoo("train", "-m", "recipe=a.yaml,b.yaml", "out=files").code == 0
    for sweep, expected in {"params": [1, 3], "files": [5, 2]}.items():
        assert [from_yaml(f"{sweep}/{job}/config.yaml").model["k"] for job in (0, 1)] == expected


def test_the_page_on_recipes_runs(zoo):
    exec(*blocks("python"), {})
    for line in "".join(blocks("sh")).splitlines():
        words = shlex.split(line)[1:]
        result = zoo(*words, *([*QUICK[1:], "eval.folds=0"] if words[0] == "train" else []))
        assert result.code == 0, result.err
    Path("mine/model").mkdir()
    for file, text in zip(["mine/lean.yaml", "mine/model/wide.yaml"], blocks("yaml"), strict=True):
        Path(file).write_text(text)
    assert compose(["--config-dir", "mine", "recipe=lean"]).last_stage.optimizer["name"] == "SGD"
    assert compose(["--config-dir", "mine", "model=wide", "kind=images"]).model["hidden_sizes"] == [1024]
