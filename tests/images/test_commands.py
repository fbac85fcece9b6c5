import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import zoo as library
from recipes.config import compose
from zoo import pipeline
from zoo.errors import ZooError
from zoo.images import image_set
from zoo.images.pixel_file import PixelFile
from zoo.prepare import pose, prepare

TRAIN = ["train", "recipe=images", "data.path=photos", "stages.train.epochs=25"]


def test_the_image_job(zoo, draw):
    photos = draw()
    shutil.copytree(photos / "ring", photos / ".ipynb_checkpoints")
    (photos / "notes.txt").write_text("no class")
    (photos / "ring/._00.JPG").write_text("left by a Mac")
    trained = zoo(*TRAIN, "out=run")
    assert trained.code == 0
    assert "'ring', 'slash';" in trained.out
    assert "32 × 32 pixels, colour" in trained.out
    assert "1 file of other kinds ('.txt')" in trained.err
    assert list(json.loads(Path("run/metrics.json").read_text())["scores"]) == ["model", "constant", "linear"]
    scored = pd.read_csv("run/predictions.csv")
    assert [Path(file).parent.name for file in scored["file"]] == scored["observed"].tolist()
    assert "Filters" in Path("run/report.html").read_text()

    new = draw("new", seed=1, count=6)
    assert zoo("predict", "run", "new").code == 0
    predictions = pd.read_csv("predictions.csv")
    assert list(predictions) == ["file", "prediction", "p_ring", "p_slash"]
    assert predictions["prediction"].tolist() == ["ring"] * 6 + ["slash"] * 6
    with Image.open(predictions["file"][0]) as first:
        alone = library.load("run").predict([first, np.asarray(first), predictions["file"][0]])
    np.testing.assert_allclose(alone["p_ring"], predictions["p_ring"][0], atol=1e-5)

    (new / "ring/00.JPG").rename(new / "slash/mislabelled.jpg")
    assert zoo("evaluate", "run", "new").code == 0
    assert "The worst mistakes" in Path("scores/report.html").read_text()
    assert "also training images" in zoo("evaluate", "run", "photos").err
    assert "needs an image" in zoo("predict", "run", "scores/predictions.csv").err
    assert "class 'box'" in zoo("evaluate", "run", draw("other", ["box"])).err


def test_a_streamed_folder_trains_the_same_model(draw, monkeypatch):
    settings = compose(
        ["recipe=images", f"data.path={draw()}", "stages.train.epochs=2", "stages.train.batch_size=8"]
    )
    held = pipeline.score_seeds(pose(settings), [0])[0].held_out.predicted
    monkeypatch.setattr(image_set, "MOST_IN_MEMORY", 1000)
    dataset = prepare(settings)
    assert isinstance(dataset.rows.numbers, PixelFile)
    np.testing.assert_equal(pipeline.score_seeds(pose(settings, dataset), [0])[0].held_out.predicted, held)


def test_train_size_limits_the_labels_of_the_model_and_the_baselines_alike():
    settings = compose(["recipe=digits", "model=knn", "model.k=1", "data.train_size=30"])
    (assessment,) = pipeline.score_seeds(pose(settings), [0])
    assert assessment.models[0]["model"].network.targets.argmax(1).bincount().tolist() == [3] * 10
    assert 0.6 < assessment.scores.table["linear"]["accuracy"].value < 0.9


@pytest.mark.usefixtures("quick_baselines")
def test_a_hold_out_leaves_the_test_set_unread(large_data):
    large_data("MNIST/raw/train-images-idx3-ubyte", "FashionMNIST/raw/train-images-idx3-ubyte")
    assert len(prepare(compose(["recipe=mnist_mlp", "eval.holdout=5000"])).rows) == 60_000
    fashion = prepare(compose(["recipe=images", "data=fashion_mnist"]))
    assert fashion.protocol.splits[0].test.tolist() == list(range(60_000, 70_000))
    assert fashion.schema.labels[int(fashion.rows.targets[0])] == "Ankle boot"


def cut_short(photos):
    file = photos / "slash/01.png"
    file.write_bytes(file.read_bytes()[:90])


def split_in_two(photos):
    shutil.move(photos, "all")
    for name in ("train", "test"):
        shutil.copytree("all", photos / name)


def test_a_named_set_of_images_under_a_recipe_for_tables_is_told_the_key_that_reads_it():
    words = ["recipe=rbm", "data=digits"]
    with pytest.raises(ZooError, match=r"digits holds images\. Add kind=images"):
        prepare(compose(words))
    assert prepare(compose([*words, "kind=images"])).schema.image


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (cut_short, [], "slash/01.png"),
        (lambda photos: (photos / "ring/a.jpg").write_text("<html>"), [], "a.jpg: it is no image"),
        (lambda photos: shutil.rmtree(photos / "ring"), [], "only the class 'slash'"),
        (lambda photos: [file.unlink() for file in photos.glob("*/*")], [], "has no PNG or JPEG"),
        (split_in_two, [], "data.test_path=photos/test"),
        (None, ["data.path=photos/ring"], "one folder a class"),
        (None, ["data.target=label"], "no meaning for recipe=images"),
        (None, ["data.image_size=3", "model=lenet"], "needs 4 pixels"),
        (None, ["data.image_size=2"], "leave one pixel"),
        (None, ["stages.train.augment.rotation=3"], "'rotate'"),
        (None, ["optimizer=lbfgs"], "augmentation draws a new one"),
    ],
)
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_bad_input(zoo, draw, spoil, settings, message):
    photos = draw(count=4)
    if spoil:
        spoil(photos)
    result = zoo(*TRAIN, *settings)
    assert result.code == 1
    assert message in result.err


def test_tables_and_images_are_not_mixed_up(zoo, draw):
    draw(count=1)
    assert "recipe=images" in zoo("train", "data.path=photos", "data.target=y").err
    assert "recipe=images" in zoo("train", "data.path=photos/ring/00.JPG", "data.target=y").err
    assert "reads images" in zoo("train", "recipe=auto", "model=lenet").err
