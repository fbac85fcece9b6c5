"""Users' own recipes, models and data files."""

import re
from pathlib import Path

import pytest

from zoo.config import compose, load_settings
from zoo.errors import ZooError

PRINTED_BY_0_1 = Path(__file__).parent / "printed_by_0_1"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, "utf-8")

    return write


def mine(*words):
    return compose(["--config-dir", "mine", *words])


@pytest.mark.parametrize("path", ["mine/recipe/boston.yaml", "mine/recipes/boston.yml", "mine/boston.yaml"])
@pytest.mark.parametrize("header", ["# @package _global_\n", "", "\ufeff# @package _global_\n"])
def test_a_users_recipe_wins_and_can_inherit_from_the_one_that_it_hides(write, path, header):
    write(path, f"{header}seed: 7")
    assert mine("recipe=boston") == compose(["seed=7"])
    write(path, f"{header}defaults: [boston]\nseed: 7")
    assert mine("recipe=boston") == load_settings(path) == compose(["recipe=boston", "seed=7"])


def test_a_users_model_and_data_files_win_over_the_zoos_and_their_tuning(write):
    write("mine/model/mlp.yaml", "defaults: [mlp]\nhidden_sizes: [3]")
    write("mine/model/knn.yaml", "model: {name: knn, k: 2}")
    write("mine/data/boston.yaml", "defaults: [boston]\ntarget: nox")
    write("mine/recipe/published/ozone.yaml", "defaults: [published/ozone]\nseed: 1")
    assert mine("recipe=boston") == compose(["recipe=boston", "model.hidden_sizes=[3]", "data.target=nox"])
    assert mine("recipe=mnist_mlp") == compose(["recipe=mnist_mlp", "model.hidden_sizes=[3]"])
    assert mine("model=knn").model == {"name": "knn", "k": 2}
    assert mine("recipe=published/ozone") == compose(["recipe=published/ozone", "seed=1"])


def test_a_recipe_by_its_path_finds_its_neighbours(write):
    write("my (2)/recipe/base.yaml", "defaults: [override /model: wide]\nseed: 2")
    write("my (2)/recipe/a,b.yaml", "defaults: [base]\nmembers: 4")
    write("my (2)/model/wide.yaml", "defaults: [mlp]\nhidden_sizes: [256]")
    expected = compose(["model=mlp", "seed=2", "members=4", "model.hidden_sizes=[256]"])
    assert compose(["recipe=my (2)/recipe/a,b.yaml"]) == expected


def test_a_group_of_the_users_own(write):
    write("mine/experiment/short.yaml", "# @package _global_\nstages: {train: {epochs: 2}}")
    assert mine("+experiment=short") == compose(["stages.train.epochs=2"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: {targt: y}", "Unknown key 'data.targt'. Did you mean 'data.target'"),
        ("stages: {train: {epoch: 1}}", "Did you mean 'stages.train.epochs'"),
        ("epochs: 1", "Did you mean 'stages.train.epochs'"),
        ("model: knn", "defaults: [override /model: NAME]"),
        ("optimizer: {lr: 1}", "optimizer is a group"),
        ("defaults: [override /model: knnn]", "Unknown model 'knnn'. Did you mean 'knn'?"),
        ("defaults: [bostn]", "Did you mean 'boston'?"),
        ("defaults: [other]", "in a circle"),
        ("defaults: boston", "must be a list"),
        ("defaults: [3]", "Unsupported type in defaults"),
        ("stages: [train]", "Cannot set"),
        ("data: 3", "data is a group"),
        ("eval: 3", "Cannot set"),
        ("by_kind: {imges: {seed: 1}}", "Did you mean 'images'?"),
        ("by_kind: 3", "by_kind"),
        ("seed: ${absent}", "Cannot set seed"),
        ("- seed", "key: value"),
        ("seed: [", "Cannot read"),
        ("3", "Cannot read"),
    ],
)
def test_a_faulty_recipe_says_what_is_wrong(write, text, message):
    write("mine/recipe/faulty.yaml", text)
    write("mine/recipe/other.yaml", "defaults: [faulty]")
    with pytest.raises(ZooError, match=re.escape(message)):
        mine("recipe=faulty")


def test_recipes_that_release_0_1_printed_still_compose():
    assert load_settings(PRINTED_BY_0_1 / "mnist_dbn.yaml") == load_settings("mnist_dbn")
    printed = load_settings(PRINTED_BY_0_1 / "auto_polynomial.yaml")
    assert printed == load_settings("published/auto_polynomial", {"stages.train.weight_decay": 0})


@pytest.mark.parametrize("key", ["model", "model.name"])
def test_another_model_takes_the_place_of_one_that_is_spelled_out(key):
    saved = PRINTED_BY_0_1 / "mnist_dbn.yaml"
    assert load_settings(saved, {key: "convnet"}) == compose(["recipe=images", "data=mnist"])
    assert load_settings(saved, {key: "dbn"}) == load_settings(saved)


def test_other_groups_take_the_place_of_what_is_spelled_out():
    saved = PRINTED_BY_0_1 / "mnist_dbn.yaml"
    settings = load_settings(saved, {"optimizer": "sgd", "data": "digits"})
    assert settings.last_stage.optimizer == {"name": "SGD", "lr": 0.005, "momentum": 0.9}  # it sets only lr
    named = load_settings("published/boston_backprop", {"optimizer": "rprop_plus"})
    assert named.last_stage.optimizer == {"name": "RpropPlus"}
    assert (settings.data, settings.last_stage.epochs) == (load_settings("digits").data, 40)
    with pytest.raises(ZooError, match=r"kind=table contradicts data\.kind=images"):
        load_settings(saved, {"kind": "table"})


def test_one_recipe_serves_two_classes_of_the_users(write):
    write("gated.yaml", "model: {name: nets.Gated, width: 3}\nmembers: 2")
    settings = load_settings("gated.yaml", {"model.name": "nets.Other"})
    assert (settings.model, settings.members) == ({"name": "nets.Other", "width": 3}, 2)
