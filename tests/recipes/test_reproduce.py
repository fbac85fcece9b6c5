import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from recipes.measures import MEASURES
from zoo import pipeline
from zoo._utils.config_files import ConfigFiles
from zoo.config import compose
from zoo.config.published import published_figures
from zoo.data.named_tables import ADULT, LOGO, MOBILITY, PINES, SALARY
from zoo.errors import ZooError
from zoo.prepare import pose, prepare

PUBLISHED = [name for name in ConfigFiles().options("recipe") if name.startswith("published/")]
LARGE = {"published/adult": ADULT.path, "salary": SALARY.path, "logo": LOGO.path, "indian_pines": PINES.path}
LARGE |= dict.fromkeys(["published/mobility", "published/mobility_of_six"], MOBILITY.path)


def prepared(recipe, large_data, *changes):
    settings = compose([f"recipe={recipe}", *changes])
    large_data(*[path for name, path in LARGE.items() if name == settings.data.name])
    return settings, prepare(settings)


@pytest.mark.parametrize("recipe", PUBLISHED)
@pytest.mark.usefixtures("quick_baselines")
def test_every_published_recipe_trains_and_is_measured(recipe, large_data):
    settings = compose([f"recipe={recipe}"])
    quick = {"knn": [], "polynomial": [], "cascade": ["model.max_hidden=1"]}.get(
        settings.model["name"], [f"stages.{stage}.epochs=1" for stage in settings.stages]
    )
    quick += ["data.name=digits"] * (settings.data.name == "mnist")
    (assessment,) = pipeline.score_seeds(pose(*prepared(recipe, large_data, *quick)), [0])
    figures = published_figures(recipe)
    assert figures
    for figure in figures:
        compose([f"recipe={recipe}", *figure.set])
        assert np.isfinite(MEASURES[figure.measure].of(assessment, "model", 0))


@pytest.mark.parametrize(
    ("recipe", "sizes", "target_sum"),
    [
        ("boston_rprop", (400, 106), 2396.8),
        ("pima_robust", (600, 124), 36),
        ("bodyfat_rprop", (50, 21), 1804.2),
    ],
)
def test_the_sources_own_rows_are_used(recipe, sizes, target_sum, large_data):
    _, dataset = prepared(f"published/{recipe}", large_data)
    (split,) = dataset.protocol.splits
    assert (len(split.train), len(split.test)) == sizes
    assert dataset.rows.targets[split.test, 0].sum().item() == pytest.approx(target_sum)


@pytest.mark.parametrize(
    ("recipe", "peer"),
    [("cancer_logistic", LogisticRegression(max_iter=1000)), ("adult_knn", KNeighborsClassifier(5))],
)
def test_within_half_a_point_of_scikit_learn(recipe, peer, large_data):
    settings, dataset = prepared(f"published/{recipe}", large_data)
    (assessment,), (split,) = pipeline.score_seeds(pose(settings, dataset), [0]), dataset.protocol.splits
    x = assessment.models[0]["model"].inputs(dataset.rows.numbers, dataset.rows.categories).numpy()
    y = dataset.rows.targets[:, 0].numpy()
    expected = peer.fit(x[split.train], y[split.train]).score(x[split.test], y[split.test])
    assert MEASURES["accuracy"].of(assessment, "model", 0) == pytest.approx(expected, abs=0.005)


def test_reproduce_prints_every_column_and_writes_the_table(zoo):
    result = zoo("reproduce", "bodyfat_rprop", "--seeds", "2", "-o", "table.md")
    assert (result.code, result.err) == (0, "")
    assert re.search(r"waistcirc +0\.538 +0\.398 ± 0\.114 +([\d.]+ ± [\d.]+ +){2}0\.1\d\d", result.out)
    assert Path("table.md").read_text().count("\n") == 4
    assert "not overwritten" in zoo("reproduce", "square", "-o", "table.md").err


def test_the_polynomial_recipe_gives_the_published_errors(large_data):
    for figure in published_figures("published/auto_polynomial")[:10:9]:
        (assessment,) = pipeline.score_seeds(
            pose(*prepared("published/auto_polynomial", large_data, *figure.set)), [0]
        )
        assert f"{MEASURES['mse'].of(assessment, 'model', 0):.5f}" == figure.figure


def test_a_missing_data_set_does_not_stop_the_other_experiments(zoo, monkeypatch):
    def no_network(download):
        raise ZooError(f"Could not download {download.path}.")

    monkeypatch.setattr("zoo.io.downloads.Download.fetch", no_network)
    result = zoo("reproduce", "adult_knn", "published/bodyfat_rprop", "--seeds", "1")
    assert result.code == 1
    assert "adult_knn: Could not download adult/adult.data" in result.err
    assert "hipcirc" in result.out


def test_a_mistyped_experiment_gets_the_nearest(zoo):
    assert "Did you mean 'boston_rprop'" in zoo("reproduce", "boston_rpop").err


def test_the_records_run_only_if_they_are_named(zoo, monkeypatch):
    monkeypatch.setattr("recipes.reproducing._rows", lambda *_: [("accuracy",) * 6])
    printed = zoo("reproduce").out
    assert "mnist_lenet: " in printed
    assert "mnist_committee: " not in printed
    assert "name them: mnist_committee" in printed
    assert "mnist_committee: " in zoo("reproduce", "mnist_committee").out
