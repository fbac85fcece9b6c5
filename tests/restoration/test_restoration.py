"""Learning to restore images, from pairs of folders or from a corruption."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from torch.nn import functional as F

import zoo as library
from zoo.images.image_set import ImageSet
from zoo.models import Restorer
from zoo.models.checkpoint import describe, rebuild
from zoo.restoration.baselines import LinearFilter
from zoo.restoration.pairs import matched
from zoo.tasks import Reconstruction

PAIRS = ["data.path=foggy", "data.clean_path=clean"]
SAVED = Path(__file__).parents[1] / "formats/2"


@pytest.fixture
def folders(tmp_path):
    """Blotches of colour, and the same under fog of varying thickness, with another ending."""
    rng = np.random.default_rng(0)
    for i in range(30):
        clean = np.asarray(Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize((8, 8)))
        fog = rng.uniform(0.3, 0.6)
        for file, image in ((f"clean/a/{i}.png", clean), (f"foggy/a/{i}.bmp", (1 - fog) * clean + 255 * fog)):
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.astype(np.uint8)).save(tmp_path / file)


def randomised():
    model = Restorer(in_channels=3, image_size=(9, 11), channels=[4, 4]).double()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return model


def test_a_restorer_starts_as_the_identity():
    x = torch.rand(2, 1, 5, 7)
    torch.testing.assert_close(Restorer(in_channels=1)(x), x)


def test_tiles_traces_and_copies_give_what_the_whole_network_does(monkeypatch):
    model, x = randomised(), torch.rand(2, 3, 9, 11).double()
    monkeypatch.setattr("zoo.models.restorer.TILE", 4)
    twin = rebuild(describe(model))
    twin.load_state_dict(model.state_dict())
    for other in (model.restore, torch.fx.symbolic_trace(model), twin):
        torch.testing.assert_close(other(x), model(x))


def test_the_linear_baseline_finds_a_filter():
    x, kernel = torch.rand(8, 3, 9, 9), torch.rand(3, 3, 5, 5) / 75
    y = F.conv2d(F.pad(x, [2] * 4, "replicate"), kernel) + 0.1
    torch.testing.assert_close(LinearFilter(3).fit([(x[:4], y[:4])])(x[4:]), y[4:], atol=1e-3, rtol=0)


def test_a_paired_batch_is_scored_against_its_second_half():
    model, (x, y) = randomised(), torch.rand(2, 4, 3, 9, 11).double()
    task = Reconstruction(model, paired=True)
    task.score_numbers = lambda *_: None
    torch.testing.assert_close(task.plain_loss(x, y), (model(x) - y).square().sum() / 2 / len(x))


def test_fog_is_taken_out_of_new_images_of_another_size(zoo, folders, blank_plots):
    quick = ["stages.train.epochs=30", "stages.train.optimizer.lr=0.02", "model.channels=[4]"]
    assert zoo("train", "recipe=restore", *PAIRS, *quick, "eval.holdout=10", "out=run").code == 0
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert metrics["comparisons"]["spoiled"]["outcome"] == "better" and "filter" in metrics["scores"]
    assert "Spoiled, restored and clean" in Path("run/report.html").read_text("utf-8")

    blotches = np.random.default_rng(1).integers(0, 256, (4, 4, 3), np.uint8)
    clean = np.asarray(Image.fromarray(blotches).resize((50, 30)), float)
    Image.fromarray((clean / 2 + 127).astype(np.uint8)).save("new.png")
    assert zoo("reconstruct", "run", "new.png", "-o", "clear").code == 0
    before, after = (np.abs(np.asarray(Image.open(f)) - clean).mean() for f in ("new.png", "clear/new.png"))
    assert after < before / 3

    assert zoo("evaluate", "run", "foggy", "data.clean_path=clean").code == 0
    pairs = ([Image.open(f"foggy/a/{i}.bmp"), Image.open(f"clean/a/{i}.png")] for i in range(30))
    expected = np.mean([np.sqrt(np.square(np.diff(np.array(pair, float), axis=0)).mean()) for pair in pairs])
    scores = json.loads(Path("scores/metrics.json").read_text())["scores"]
    assert scores["spoiled"]["rmse"]["value"] == pytest.approx(expected, rel=1e-5)


def test_a_stack_of_autoencoders_learns_the_clean_half_of_pairs(zoo, tmp_path):
    for i in range(12):
        for folder, shade in (("foggy", 220 - i), ("clean", 30 + i)):
            Path(folder).mkdir(exist_ok=True)
            Image.new("L", (4, 4), shade).save(f"{folder}/{i}.png")
    settings = {"kind": "images", "data.clean_path": "clean", "model.hidden_sizes": [4, 2], "eval.folds": 2}
    settings |= {"stages.pretrain.epochs": 2, "stages.train.epochs": 40, "stages.train.augment.flip": True}
    run = library.train("foggy", recipe="stacked_autoencoder", settings=settings)
    assert run.scores.loc["model", "rmse"] < 20
    run.predictor.save("saved")
    model = library.load("saved")
    np.testing.assert_allclose(255 * model.decode(model.encode("foggy")), 35, atol=20)


def test_an_exported_restorer_gives_the_restored_pixels(tmp_path):
    model, images = library.load(SAVED / "restorer"), SAVED / "scans"
    model.export(tmp_path / "model.onnx")
    pixels = model.reader.examples(images, labelled=False).rows.numbers.float().numpy()
    (restored,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["restored"], {"pixels": pixels})
    np.testing.assert_allclose(restored, 255 * model.reconstruct(images), atol=1e-2)


def test_names_match_exactly_before_they_match_without_their_endings(tmp_path):
    for name in ("x/a.jpg", "x/a.png", "x/b.jpg", "y/a.bmp", "y/a.jpg", "y/b.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    spoiled = matched(ImageSet.of(tmp_path / "x"), ImageSet.of(tmp_path / "y"))
    assert [file.name for file in spoiled.images] == ["a.png", "a.jpg", "b.jpg"]


def test_unmatched_files_are_named(zoo, folders):
    Path("clean/a/3.png").rename("clean/3.png")
    error = " ".join(zoo("train", "recipe=restore", *PAIRS).err.split())
    assert "foggy has 1 image that the other folder lacks: 'a/3.bmp'" in error and "lacks: '3.png'" in error


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "recipe=restore", "data.path=clean"], "needs something to undo"),
        (["train", "recipe=restore", "data.path=clean", "data.clean_path=clean"], "folders apart"),
        (["train", "recipe=restore", *PAIRS, "data.ink=true"], "no longer line up"),
        (["train", "recipe=rbm", "kind=images", *PAIRS], "Only a new restorer or autoencoder"),
        (["train", "recipe=images", *PAIRS], "Only a new restorer or autoencoder"),
        (["train", "model=restorer", "data=boston"], "recipe=restore"),
        (["finetune", SAVED / "restorer", "data.path=clean"], "cannot be fine-tuned"),
        (["encode", SAVED / "restorer", "clean"], "has no code"),
        (["evaluate", SAVED / "restorer", "foggy"], "data.clean_path=FOLDER"),
    ],
)
def test_what_cannot_work_is_refused(zoo, folders, words, message):
    assert message in " ".join(zoo(*words).err.split())
