"""The clean-up for handwriting is kept in fine-tuning only for ink on paper."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import zoo as library
from zoo.config import compose
from zoo.data.schema import ImageForm
from zoo.images.forms import adapted_form
from zoo.images.image_set import ImageSet
from zoo.images.named_sets import IMAGE_SETS
from zoo.images.reading import pixels
from zoo.prepare import pose
from zoo.settings import Data

pytestmark = pytest.mark.usefixtures("blank_plots", "quick_baselines")
QUICK = ["stages.train.epochs=1"]


def is_cleaned(images):
    return adapted_form(ImageForm(1, 28, 28, ink=True), ImageSet.of(images), Data()).ink


def scene(rng, side=64):
    shades = ndimage.gaussian_filter(rng.normal(size=(side, side)), side / 20)
    return (255 * (shades - shades.min()) / np.ptp(shades)).astype(np.uint8)


def solid_object(rng):
    image = Image.new("L", (28, 28))
    ImageDraw.Draw(image).ellipse(
        [*rng.integers(2, 8, 2), *rng.integers(20, 26, 2)], int(rng.integers(90, 255))
    )
    return np.asarray(image)


def photographed_letter(rng):
    """Grey on paper that is grainy, and darker towards one side."""
    page = Image.new("L", (320, 240), 210)
    font = ImageFont.load_default(int(rng.integers(40, 160)))
    ImageDraw.Draw(page).text(tuple(rng.integers(10, 60, 2)), rng.choice(list("aBeRx8")), 70, font)
    return (page * np.linspace(0.6, 1, 320) + rng.normal(0, 5, (240, 320))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("make", "is_ink"),
    [
        (photographed_letter, True),
        (lambda rng: 255 - photographed_letter(rng), True),
        (scene, False),
        (lambda rng: scene(rng, 28), False),
        (lambda rng: rng.integers(0, 256, (40, 40), np.uint8), False),
        (solid_object, False),
        (lambda rng: 255 - solid_object(rng), False),
    ],
)
def test_ink_is_told_from_other_pictures(make, is_ink):
    rng = np.random.default_rng(0)
    assert is_cleaned([make(rng) for _ in range(12)]) == is_ink


@pytest.mark.parametrize(("name", "is_ink"), [("mnist", True), ("fashion_mnist", False)])
def test_each_class_of_digits_is_ink_and_none_of_clothes(large_data, name, is_ink):
    large_data("MNIST/raw/t10k-images-idx3-ubyte", "FashionMNIST/raw/t10k-images-idx3-ubyte")
    image_set = IMAGE_SETS[name]()[1]
    images, labels = np.array(image_set.images), np.array(image_set.labels)
    assert {is_cleaned(images[labels == label]) for label in set(labels)} == {is_ink}


@pytest.fixture
def scenes(tmp_path):
    rng = np.random.default_rng(0)
    for i in range(30):
        (folder := tmp_path / "scenes" / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(rng, 28)).save(folder / f"{i:02}.png")
    return tmp_path / "scenes"


def test_every_model_of_the_run_gets_a_photograph_as_it_is(zoo, scenes):
    result = zoo("finetune", "lenet5-mnist", "data.path=scenes", *QUICK, "out=run")
    assert "not ink on paper" in result.out
    assert "scratch" in json.loads(Path("run/metrics.json").read_text())["scores"]
    first = torch.tensor(np.asarray(Image.open(scenes / "a/00.png")))[None]
    torch.testing.assert_close(library.load("run").transform(scenes / "a/00.png"), first / 255)
    dataset = pose(compose(["kind=images", "model=lenet", "source=lenet5-mnist", "data.path=scenes"])).dataset
    assert torch.equal(dataset.rows.numbers[0], first)


@pytest.mark.parametrize(
    ("folder", "key", "is_ink"),
    [("photos", [], True), ("photos", ["data.ink=false"], False), ("scenes", ["data.ink=true"], True)],
)
def test_the_key_is_obeyed_both_ways(zoo, draw, scenes, folder, key, is_ink):
    draw()
    assert zoo("finetune", "lenet5-mnist", f"data.path={folder}", *key, *QUICK, "out=run").code == 0
    assert library.load("run").schema.image.ink == is_ink


def test_a_source_of_colour_can_take_ink_and_still_knows_its_images(zoo, draw):
    draw()
    assert zoo("train", "recipe=images", "data.path=photos", *QUICK, "out=old").code == 0
    tune = ["finetune", "old", "data.path=photos", "data.ink=true", *QUICK]
    assert "was trained on every image" in zoo(*tune).err
    assert zoo(*tune, "eval.folds=0", "out=new").code == 0
    assert library.load("new").schema.image == ImageForm(3, 32, 32, ink=True)


def test_a_symbol_does_not_depend_on_the_images_beside_it():
    rng, form = np.random.default_rng(0), ImageForm(1, 28, 28, ink=True)
    letters = [photographed_letter(rng) for _ in range(6)]
    small = [np.asarray(Image.fromarray(letter).resize((40, 30))) for letter in letters]
    images = [*small, np.full((30, 40), 200, np.uint8), 255 - small[0], *letters, small[1]]
    together = np.stack([*ImageSet.of(images).read(form)])
    assert together.any((1, 2, 3)).tolist() == [i != 6 for i in range(len(images))]
    np.testing.assert_array_equal(together, [pixels(Image.fromarray(image), form) for image in images])
