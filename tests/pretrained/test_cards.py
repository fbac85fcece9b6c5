import hashlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont

import zoo as library
from recipes.config import compose
from zoo import pretrained
from zoo.data.named_tables import bundled
from zoo.images.named_sets import IMAGE_SETS

CARDS = pretrained.cards()
MNIST = [f"{name}-mnist" for name in ("convnet", "lenet5", "mlp", "rbm", "dbn", "sda", "autoencoder")]


@pytest.fixture
def test_set(large_data):
    large_data("MNIST/raw/t10k-images-idx3-ubyte")
    return IMAGE_SETS["mnist"]()[1]


@pytest.fixture
def scans(tmp_path):
    """Printed digits, dark on white, off centre and of many sizes."""
    (tmp_path / "scans").mkdir()
    for digit in range(10):
        page, font = (
            Image.new("RGB", (300 + 20 * digit, 260), "ivory"),
            ImageFont.load_default(60 + 12 * digit),
        )
        ImageDraw.Draw(page).text((10 + 25 * digit, 30), str(digit), "navy", font)
        page.save(tmp_path / f"scans/{digit}.jpg")


def test_all_are_listed_and_small(zoo):
    assert set(CARDS) == {*MNIST, "convnet-fashion", "forecaster"}
    assert all(name in zoo("list").out for name in CARDS)
    assert sum(file.stat().st_size for file in pretrained.FOLDER.glob("*/*")) < 25_000_000
    assert sum(file.stat().st_size for file in (pretrained.FOLDER / "forecaster").iterdir()) < 6_000_000
    assert "'lenet5-mnist'" in zoo("predict", "lenet-mnist", "scans").err


@pytest.mark.parametrize("name", CARDS)
def test_a_card_describes_its_files_and_its_recipe(name):
    card, model = CARDS[name], library.load(name)
    assert (
        hashlib.sha256((pretrained.FOLDER / name / "model.safetensors").read_bytes()).hexdigest()
        == card["sha256"]
    )
    assert card.get("labels", []) == model.schema.labels
    recipe = compose(card["command"].split()[2:]).model
    assert all(value in (model.architecture[key], "auto") for key, value in recipe.items())


@pytest.mark.parametrize("name", [*MNIST, "convnet-fashion"])
def test_a_cards_score_is_that_of_the_test_set(name, test_set, large_data):
    if name == "convnet-fashion":
        large_data("FashionMNIST/raw/t10k-images-idx3-ubyte")
        test_set = IMAGE_SETS["fashion_mnist"]()[1]
    model, score = library.load(name), CARDS[name]["score"]
    rows = model.reader.examples(model.open(test_set), labelled=True).rows
    if score["metric"] == "accuracy":
        found = np.mean(model.model.predict(rows).argmax(1) == rows.targets[:, 0].numpy())
    else:
        found = model.model.measure(rows)[score["metric"]].mean()
    assert found == pytest.approx(score["value"], rel=3e-4)


def test_the_forecaster_beats_the_last_season_on_real_temperatures():
    values = bundled("nottem").iloc[:, -1].to_numpy(dtype=float)
    years = [(str(year), value) for year in range(10, 20) for value in values[: 12 * year]]
    future = library.load("forecaster").forecast(pd.DataFrame(years), 12, id=0, target=1, season=12)
    assert np.abs(future["prediction"] - values[120:]).mean() < np.abs(values[108:-12] - values[120:]).mean()


@pytest.mark.parametrize("name", ["convnet-mnist", "lenet5-mnist"])
def test_they_read_scans(zoo, scans, name):
    assert zoo("predict", name, "scans", "-o", "digits.csv").code == 0
    assert (pd.read_csv("digits.csv")["prediction"] == np.arange(10)).sum() >= 9  # a 1 can pass for a 7


def test_lenet_reads_test_digits_on_paper_as_well_as_it_reads_them_plain(test_set):
    model, digits = library.load("lenet5-mnist"), test_set.images[:300]
    pages = [
        Image.fromarray(np.pad(255 - x, ((2, 14), (20, 1)), constant_values=255)).resize((245, 220))
        for x in digits
    ]
    assert (model.predict(pages)["prediction"] == list(map(int, test_set.labels[:300]))).mean() > 0.97


@pytest.mark.parametrize("name", ["lenet5-mnist", "dbn-mnist"])
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_fine_tuning_on_new_symbols(zoo, draw, name):
    draw("symbols", ["ring", "box", "slash"], count=8)
    result = zoo("finetune", name, "data.path=symbols", "stages.train.epochs=25", "out=run")
    assert "under a new head" in result.out
    assert (
        library.load("run")
        .evaluate(draw("new", ["ring", "box", "slash"], 4, seed=1))
        .scores.table["model"]["accuracy"]
        .value
        > 0.75
    )


@pytest.mark.parametrize("name", ["rbm-mnist", "dbn-mnist"])
def test_samples_look_like_digits(name):
    images = (255 * library.load(name).sample(24)[:, 0]).astype(np.uint8)
    read = library.load("lenet5-mnist").predict(images)
    assert read.filter(like="p_").max(axis=1).median() > 0.7
    assert read["prediction"].nunique() > 3
