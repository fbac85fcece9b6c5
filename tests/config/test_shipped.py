import json
from dataclasses import replace
from pathlib import Path

import pytest

from recipes.config import compose
from zoo._utils.config_files import ConfigFiles
from zoo.models import MODELS
from zoo.models.registry import model_spec
from zoo.prepare import prepare
from zoo.resolving import with_tasks
from zoo.settings import KINDS, Data, Settings, Stage
from zoo.tasks.registry import stage_keys
from zoo.training.stages import StageRunner

pytestmark = pytest.mark.usefixtures("quick_baselines")
USERS_KINDS = [kind for kind in KINDS if kind != "simulated"]  # each has a recipe of its name
ROWS_AND_INPUTS = {
    "boston": (506, 9),
    "pima": (768, 8),
    "bodyfat": (71, 9),
    "ozone": (345, 3),
    "auto": (392, 7),
    "abalone": (4177, 8),
    "breast_cancer": (569, 30),
}


@pytest.mark.parametrize("kind", USERS_KINDS)
def test_the_terminal_and_python_share_their_defaults(kind):
    settings = Settings(data=Data(kind=kind))
    assert settings.model["name"] == {"table": "mlp", "images": "convnet"}.get(kind, "elman")
    for key in ("recipe", "kind", "data.kind"):
        assert compose([f"{key}={kind}"]) == settings


@pytest.mark.parametrize("kind", USERS_KINDS)
@pytest.mark.parametrize("name", MODELS)
def test_a_models_name_brings_its_training(kind, name):
    chosen = compose([f"kind={kind}", f"model={name}"])
    assert compose([f"kind={kind}", f"model.name={name}"]) == chosen
    assert Settings(data=Data(kind=kind), model=chosen.model) == chosen


def test_what_is_given_is_kept_and_no_settings_share_their_defaults():
    stages = {"only": Stage(epochs=3)}
    settings = Settings(data=Data(kind="images"), model={"name": "dbn"}, members=None, stages=stages)
    assert (settings.model, settings.members, settings.stages) == ({"name": "dbn"}, None, stages)
    assert replace(settings, seed=1).members is None
    assert settings.eval.folds == 1

    changed = Settings()
    changed.model["hidden_sizes"].append(1)
    changed.stages["train"].epochs = 1
    assert Settings().model["hidden_sizes"] == [64, 64, 64]
    assert Settings().stages["train"].epochs is None


@pytest.mark.parametrize("kind", USERS_KINDS)
@pytest.mark.parametrize("name", ["knn", "polynomial", "cascade"])
def test_a_model_without_gradient_steps_gets_no_settings_for_them(kind, name):
    settings = with_tasks(compose([f"kind={kind}", f"model={name}", f"finetune={kind}"]))
    stage = settings.stages["train"]
    changed = {key for key, value in vars(stage).items() if value != getattr(Stage(), key)}
    assert changed <= stage_keys(stage, model_spec(settings.model))


@pytest.mark.parametrize("recipe", ROWS_AND_INPUTS)
def test_recipes_bring_their_data(recipe):
    dataset = prepare(compose([f"recipe={recipe}"]))
    assert (dataset.n_train, len(dataset.schema.inputs)) == ROWS_AND_INPUTS[recipe]
    assert dataset.warnings == []


def test_every_model_has_a_configuration():
    assert {
        compose([f"model={name}"]).model["name"] for name in ConfigFiles().options("model") if name != "own"
    } == set(MODELS)


@pytest.mark.parametrize("name", ConfigFiles().options("optimizer"))
def test_every_optimiser_learns(train, homes, name):
    stage = compose([f"optimizer={name}", "stages.train.epochs=40"]).stages["train"]
    assert train(homes, "price", stages={"train": stage}, members=1).curves["train"][0].train[-1] < 0.25


@pytest.mark.parametrize("recipe", ["images", "photos", "mnist_convnet", "table"])
@pytest.mark.parametrize(("option", "name"), [("adam", "Adam"), ("sgd", "SGD")])
def test_the_chosen_optimiser_takes_the_place_of_the_models(recipe, option, name):
    assert (
        StageRunner(compose([f"recipe={recipe}", f"optimizer={option}"]).last_stage, {}).optimization.name
        == name
    )


def test_naming_another_optimiser_drops_the_defaults_arguments():
    stage = compose(["stages.train.optimizer.name=SGD", "stages.train.optimizer.momentum=0.5"]).stages[
        "train"
    ]
    assert StageRunner(stage, {}).optimization.optimizer_arguments == {"momentum": 0.5}


def test_lists_and_mappings_of_users_text():
    settings = compose(
        [
            "data.target=[größe, 'a,b']",
            "data.drop=2024",
            "data.ordered.size (é)=[no,on,010]",
            "stages.train.class_weight.>50K=3",
            "+stages.polish.epochs=2",
        ]
    )
    assert (settings.data.target, settings.data.drop) == (["größe", "a,b"], ["2024"])
    assert settings.data.ordered == {"size (é)": ["no", "on", "010"]}
    assert settings.stages["train"].class_weight == {">50K": 3}
    assert list(settings.stages) == ["train", "polish"]


def test_a_users_own_recipe(zoo):
    Path("mine/recipe").mkdir(parents=True)
    recipe = "# @package _global_\ndefaults: [bodyfat, override /model: linear]\neval: {folds: 0}\n"
    Path("mine/recipe/lean.yaml").write_text(recipe)
    assert "target: DEXfat" in zoo("train", "--config-dir", "mine", "recipe=lean", "--cfg", "job").out
    assert zoo("train", "--config-dir", "mine", "recipe=lean", "trainer.max_epochs=2", "out=run").code == 0
    assert json.loads(Path("run/model/model.json").read_text())["architecture"]["name"] == "linear"
