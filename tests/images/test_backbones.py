"""Pretrained backbones, tried with a tiny untrained one. Nothing here uses the network."""

import json
import re
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import timm
import torch
import torchvision
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegression
from torchvision import transforms

from recipes.config import compose
from zoo import create_model, load, train
from zoo.config import from_yaml
from zoo.data.grouping import Grouping
from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images import head_first, image_set
from zoo.images.linear_probe import LinearProbe
from zoo.images.reading import pixels
from zoo.models import Backbone
from zoo.models.checkpoint import describe, rebuild
from zoo.models.network import is_head
from zoo.models.solving import class_logits
from zoo.predictor import storage
from zoo.prepare import pose
from zoo.training.context import RunContext
from zoo.training.curve import Divergence

TINY = {"architecture": "timm/test_resnet", "options": {"channels": [8, 8, 8, 8], "stem_width": 4}}
OWN = {"input_size": [3, 32, 32], "crop_pct": 0.8, "mean": [0.3, 0.4, 0.5], "std": [0.2, 0.3, 0.4]}
OWN |= {"interpolation": "bicubic", "classifier": "fc"}
QUICK = {"stages.train.epochs": 1, "eval.folds": 0}

pytestmark = pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    def refuse(*arguments, **options):
        raise ConnectionError("no connection")

    for owner, name in [
        (socket.socket, "connect"),
        (huggingface_hub, "hf_hub_download"),
        (torch.hub, "download_url_to_file"),
    ]:
        monkeypatch.setattr(owner, name, refuse)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setenv("ZOO_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))


def write_timm(folder, architecture="test_resnet", options=TINY["options"], n_classes=5, **own):
    network = timm.create_model(architecture, num_classes=n_classes, **options)
    network(torch.randn(8, 3, 32, 32))  # so that it has running statistics of its own
    config = {"architecture": architecture, "num_classes": n_classes, "model_args": options}
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": OWN | own}))
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    return network.eval()


@pytest.fixture
def tiny(tmp_path):
    write_timm(tmp_path / "tiny")
    return tmp_path / "tiny"


def photo(width, height, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


@pytest.fixture
def photos(tmp_path):
    """Write photographs that are tinted by their class."""

    def photos(folder="photos", classes=("red", "blue"), count=10, tint=0.6, size=(90, 70), seed=0):
        for k, name in enumerate(classes):
            (tmp_path / folder / name).mkdir(parents=True)
            for i in range(count):
                image = Image.blend(photo(*size, [seed, k, i]), Image.new("RGB", size, name), tint)
                image.save(tmp_path / folder / name / f"{i}.jpg")
        return tmp_path / folder

    return photos


def finetune(source, data, **settings):
    return train(data, recipe="photos", settings={"source": str(source), **settings})


def changed_tensors(source, predictor):
    before, after = (each.module.body.state_dict() for each in (load(source), predictor))
    return {key for key in before if not torch.equal(before[key], after[key])}


@pytest.mark.parametrize(
    ("architecture", "options", "own"),
    [
        ("test_resnet", TINY["options"], {}),
        ("test_convnext", {"dims": [8, 8, 8, 8]}, {"crop_mode": "squash"}),
        ("test_vit", {"img_size": 32, "depth": 1}, {"fixed_input_size": True, "interpolation": "bilinear"}),
    ],
)
def test_a_timm_folder_answers_as_timm_does(tmp_path, architecture, options, own):
    theirs = write_timm(tmp_path / "net", architecture, options, **own)
    config = {key: x for key, x in (OWN | own).items() if key not in ("classifier", "fixed_input_size")}
    their_transform, image = timm.data.create_transform(**config), photo(131, 77)
    ours = load(tmp_path / "net")
    scaled = ours.module.preprocess(ours.transform(image)[None])
    torch.testing.assert_close(scaled[0], their_transform(image), atol=0.021, rtol=0)  # one shade
    torch.testing.assert_close(ours.module(ours.transform(image)[None]), theirs(scaled))
    assert [name for name, _ in ours.module.named_parameters() if is_head(name)] == [
        "network.head.weight",
        "network.head.bias",
    ]


@pytest.mark.parametrize("size", [(300, 200), (57, 401), (9, 7), (3000, 2)])
def test_the_crop_is_torchvisions(size):
    steps = transforms.Compose([transforms.Resize(29), transforms.CenterCrop(24), transforms.PILToTensor()])
    ours = pixels(photo(*size), ImageForm(3, 24, 24, False, squeeze=False, crop=24 / 29))
    np.testing.assert_allclose(ours.astype(int), steps(photo(*size)), atol=1)


def test_a_large_grey_turned_jpeg_is_read_upright(tiny, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo(1200, 800).convert("L").save(tmp_path / "turned.jpg", exif=exif)
    upright, transform = ImageOps.exif_transpose(Image.open(tmp_path / "turned.jpg")), load(tiny).transform
    assert upright.size == (800, 1200)
    torch.testing.assert_close(transform(tmp_path / "turned.jpg"), transform(upright), atol=0.02, rtol=0)


def test_create_model_gives_a_new_head_on_any_size(tiny, tmp_path):
    assert create_model(tiny, n_outputs=3)(torch.rand(2, 3, 40, 48)).shape == (2, 3)
    write_timm(tmp_path / "headless", n_classes=0)
    assert create_model(tmp_path / "headless")(torch.rand(2, 3, 32, 32)).shape == (2, 8)
    assert create_model(tmp_path / "headless", n_outputs=3)(torch.rand(2, 3, 32, 32)).shape == (2, 3)
    with pytest.raises(ZooError, match=r"shape \(images, 3"):
        create_model(tiny)(torch.rand(2, 1, 32, 32))


def test_a_backbone_is_rebuilt_from_its_description():
    model, x = Backbone(**TINY, image_size=32).eval(), torch.rand(2, 3, 32, 32)
    model.replace_head(4)
    torch.nn.init.normal_(model.head.weight)
    twin = rebuild(describe(model)).eval()
    twin.load_state_dict(model.state_dict())
    assert torch.equal(twin(x), model(x))


def test_with_no_connection_it_says_what_to_fetch_and_then_finds_it(tiny):
    with pytest.raises(
        ZooError, match=r"config.json and model.safetensors from \S+timm/resnet18.a1"
    ) as error:
        load("timm/resnet18")
    shutil.copytree(tiny, re.search(r"in the folder (.+)\.$", str(error.value))[1])
    assert load("timm/resnet18.a1_in1k").architecture["architecture"] == TINY["architecture"]


def test_a_hub_name_is_downloaded(tiny, monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *x: asked.append(x) or str(tiny / x[1]))
    assert load("hf-hub:someone/birds").module.head.out_features == 5
    assert asked == [("someone/birds", "config.json"), ("someone/birds", "model.safetensors")]


def test_torchvisions_weights_are_found_where_the_error_says():
    with pytest.raises(ZooError, match=r"Fetch https://download.pytorch.org/\S+, and save") as error:
        load("torchvision/shufflenet_v2_x0_5")
    theirs, image = torchvision.models.shufflenet_v2_x0_5(), photo(300, 260)
    torch.nn.init.normal_(theirs.fc.weight, std=100)
    torch.save(theirs.state_dict(), re.search(r"save it as (.+)\.$", str(error.value))[1])
    ours, steps = (
        load("torchvision/shufflenet_v2_x0_5"),
        torchvision.models.ShuffleNet_V2_X0_5_Weights.DEFAULT,
    )
    scaled = ours.module.preprocess(ours.transform(image)[None])
    torch.testing.assert_close(scaled[0], steps.transforms()(image), atol=0.018, rtol=0)
    torch.testing.assert_close(ours.module.network(scaled), theirs.eval()(scaled), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"architecture": "hf-hub:timm/resnet18.a1_in1k"}, "timm/NAME or torchvision/NAME"),
        ({"architecture": "timm/hf-hub:someone/else"}, "timm/NAME or torchvision/NAME"),
        ({"architecture": "os/system"}, "Unknown library"),
        ({"architecture": "torchvision/fcn_resnet50", "options": None}, "no classifier"),
        ({"architecture": "torchvision/resnet18", "options": {"weights": "DEFAULT"}}, "Only timm's"),
        ({"options": {"pretrained": True}}, "cannot name weights"),
    ],
)
def test_a_saved_file_cannot_cause_a_download(tmp_path, change, message):
    state = storage.read(Path(__file__).parents[1] / "formats/2/backbone")
    state.description["architecture"] |= change
    storage.write(state, tmp_path / "edited")
    with pytest.raises(ZooError, match=message):
        load(tmp_path / "edited")


def test_without_timm_it_says_what_to_install(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(ZooError, match="pip install timm"):
        load(tiny)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_probe_is_logistic_regression(monkeypatch, n_classes):
    monkeypatch.setattr("zoo.images.linear_probe.BIAS_PENALTY", 0)
    x, classes = 7 + 3 * torch.randn(60, 5), torch.arange(60) % n_classes
    x[:, 0] += 2 * classes
    probe = LinearProbe(x, classes, torch.zeros(60, 1 if n_classes == 2 else n_classes))
    scaled = x / x.var(0, correction=0).sum().sqrt()
    theirs = LogisticRegression(C=1 / 0.3, tol=1e-8, max_iter=999).fit(scaled.double(), classes)
    ours = class_logits(probe.outputs(probe.solve(0.3))).softmax(1)
    np.testing.assert_allclose(ours, theirs.predict_proba(scaled.double()), atol=3e-3)


def test_the_penalty_is_strong_on_noise_and_weak_on_a_signal():
    x, classes, grouping = torch.randn(60, 40), torch.arange(60) % 2, Grouping.independent(60)
    on_noise, left_out = LinearProbe(x, classes, torch.zeros(60, 1)).cross_validate(grouping)
    on_signal, _ = LinearProbe(x + classes[:, None], classes, torch.zeros(60, 1)).cross_validate(grouping)
    assert on_noise >= 3 and on_signal <= 0.03
    assert ((left_out[:, 0] > 0) == classes).float().mean() < 0.65


def test_all_the_folds_read_each_image_once(tiny, photos, monkeypatch):
    seen, features = [], Backbone.features
    monkeypatch.setattr(Backbone, "features", lambda self, x: seen.append(len(x)) or features(self, x))
    monkeypatch.setattr(image_set, "MOST_IN_MEMORY", 0)
    run = finetune(tiny, folder := photos(), **{"eval.folds": 4})
    assert sum(count for count in seen if count > 1) == 20
    assert list(run.scores.index) == ["model", "constant", "linear"]
    assert run.scores.loc["model", "accuracy"] >= 0.9 and "stays as it was" in run.notes[1]
    assert not changed_tensors(tiny, run.predictor)
    assert run.predictor.baselines["linear"].network.head.in_features == 3 * 16 * 16
    for split, models in zip(run.dataset.protocol.splits, run.assessment.models, strict=True):
        rows = run.dataset.rows[split.test]
        np.testing.assert_allclose(
            models["model"].predict(rows), models["model"].model.predict(rows), atol=1e-3
        )
    assert list(run.predictor.predict(folder / "red")["prediction"]) == ["red"] * 10


def test_the_scored_images_have_no_part_in_training(tiny, photos):
    folder = photos(tint=0.1)
    runs = [finetune(tiny, folder, **{"data.test_path": photos(f"test{i}", count=3, seed=i)}) for i in (1, 2)]
    assert runs[0].notes == runs[1].notes
    torch.testing.assert_close(*(run.predictor.module.head.weight for run in runs))


def test_fine_tuning_moves_the_weights_but_not_the_statistics(tiny, photos):
    run = finetune(tiny, photos(), **QUICK, **{"stages.train.trial": False})
    changed = changed_tensors(tiny, run.predictor)
    assert "conv1.0.weight" in changed and not any("running" in key for key in changed)


@pytest.mark.parametrize(
    ("mended", "spoilt", "is_gain"), [(0, 0, False), (1, 0, False), (2, 0, True), (6, 3, False), (7, 3, True)]
)
def test_a_gain_must_exceed_its_standard_error(mended, spoilt, is_gain):
    before = torch.tensor([True] * mended + [False] * spoilt + [True, False])
    after = torch.tensor([False] * mended + [True] * spoilt + [True, False])
    assert head_first.is_clear_gain(before, after) == is_gain


@pytest.mark.parametrize("outcome", ["kept", "dropped", "diverged"])
def test_a_trial_is_kept_only_if_it_pays(tiny, photos, monkeypatch, outcome):
    def train_somehow(settings, schema, setups, rows, context):
        (setup,) = setups
        assert settings.last_stage.validation == 0.2
        setup.networks[0].body.bn1.bias.data += 1
        if outcome == "diverged":
            raise Divergence("diverged")
        signs = 2.0 * torch.tensor(setup.classes[setup.validating(0.2)[0]]) - 1
        setup.networks[0].forward = lambda x: (9 if outcome == "kept" else -9) * signs[:, None]
        return [{"train": []}]

    monkeypatch.setattr(head_first, "run_stages", train_somehow)
    monkeypatch.setattr(head_first, "FEWEST_TO_MEND", 1)
    problem = pose(compose(["recipe=photos", f"source={tiny}", f"data.path={photos(count=25, tint=0)}"]))
    first, second = problem.fit([np.arange(50)] * 2, RunContext(), [0])
    assert outcome in first.notes[1] and first.notes == second.notes
    shift = first.model.network.body.bn1.bias - problem.source.module.body.bn1.bias
    assert shift.tolist() == [float(outcome == "kept")] * len(shift)


def test_the_saved_model_is_whole(zoo, tiny, photos, blank_plots, monkeypatch):
    monkeypatch.setattr(head_first, "FEWEST_TO_MEND", 0)
    folder = photos(classes=("red", "blue", "green"), count=6)
    result = zoo("finetune", tiny, f"data.path={folder}", "stages.train.epochs=1", "eval.folds=0", "out=run")
    assert "Fine-tuning the body was tried" in result.out, result.err
    assert (
        "was tried" in Path("run/report.html").read_text()
        and "was tried" in Path("run/metrics.json").read_text()
    )
    assert pose(saved := from_yaml(Path("run/config.yaml"))).settings == saved  # as resuming needs
    shutil.rmtree(tiny)
    assert str(tiny) not in Path("run/model/model.json").read_text()

    predictor = load("run")
    predicted = predictor.predict(folder).filter(like="p_")
    images = torch.stack([predictor.transform(file) for file in sorted(folder.glob("*/*"))])
    np.testing.assert_allclose(predictor.module(images).softmax(1).detach(), predicted, atol=1e-4)
    assert "40 × 40" in predictor.export("model.onnx")["outside_the_graph"]
    (exported,) = onnxruntime.InferenceSession("model.onnx").run(None, {"pixels": 255 * images.numpy()})
    np.testing.assert_allclose(exported, predicted, atol=1e-3)


def test_a_saved_backbone_is_fine_tuned_again_from_its_own_head(zoo, tiny, photos, blank_plots):
    first = finetune(tiny, folder := photos(classes=("red", "blue", "lime"), tint=0.9), **QUICK).predictor
    first.save("first")
    more = photos("more", ("red", "blue"), count=3, tint=0.9, seed=1)
    result = zoo(
        "finetune", "first", f"data.path={more}", "stages.train.freeze=body", "eval.folds=0", "out=run"
    )
    assert "frozen, as asked" in result.out, result.err
    assert set(load("run").predict(folder / "lime")["prediction"]) == {"lime"}


@pytest.mark.parametrize(
    ("own", "size", "words", "expected"),
    [
        ({"test_input_size": [3, 40, 40], "test_crop_pct": 1}, 90, [], (40, 1, False)),
        ({"test_input_size": [3, 288, 288]}, 90, [], (32, 0.8, False)),
        ({"input_size": [3, 384, 384]}, 90, [], (384, 0.8, False)),
        ({}, 90, ["data.image_size=48", "data.crop=false"], (48, 1, True)),
        ({"input_size": [3, 224, 224]}, 20, [], (96, 1, True)),
    ],
)
def test_the_form_of_the_images(tmp_path, photos, own, size, words, expected):
    write_timm(tmp_path / "net", **own)
    folder = photos(count=3, size=(size, size))
    problem = pose(compose(["recipe=images", f"source={tmp_path / 'net'}", f"data.path={folder}", *words]))
    form = problem.dataset.schema.image
    assert (form.height, form.crop, form.squeeze) == expected and problem.settings.last_stage.trial


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("finetune timm/resnet18.a1_in1", "Did you mean 'resnet18.a1_in1k'"),
        ("finetune torchvision/resnet19", "Did you mean 'resnet18'"),
        ("finetune torchvision/resnet18.V9", "IMAGENET1K_V1"),
        ("finetune vit data.image_size=64", "cannot take images of 64 × 64"),
        ("finetune broken", "Cannot read the timm model in broken"),
        ("finetune vit stages.train.freeze=stem", "no layer 'stem'"),
        ("finetune vit stages.train.loss=squared_error", "softmax"),
        ("train recipe=images model=backbone", "source=timm/NAME"),
        ("train recipe=photos source=vit model.architecture=timm/resnet50", "chosen by its weights"),
        ("train recipe=photos source=vit model.dropout=0.5", "Leave out model.dropout"),
        ("train recipe=photos source=vit members=3", "Leave out members"),
        ("train recipe=photos source=vit data.scaling=min_max", "Leave out data.scaling"),
        ("train recipe=photos model=mlp stages.train.trial=true", "trial is for a backbone"),
        ("train recipe=photos model=timm/resnet18", "source=timm/resnet18"),
        ("predict vit photos -o answers.csv", "zoo finetune vit"),
    ],
)
def test_a_mistake_is_named(zoo, photos, command, message):
    write_timm(Path("vit"), "test_vit", {"img_size": 32, "depth": 1, "dynamic_img_size": False})
    shutil.copytree("vit", "broken")
    Path("broken/model.safetensors").write_text("cut off")
    photos(count=3)
    result = zoo(*command.split(), *["data.path=photos"] * (not command.startswith("predict")))
    assert result.code == 1 and message in result.err


def test_a_source_that_is_no_backbone_brings_its_own_training(photos):
    stage = pose(
        compose(["recipe=photos", "source=lenet5-mnist", f"data.path={photos(count=3)}"])
    ).settings.last_stage
    assert stage == replace(compose(["recipe=images", "model=lenet"]).last_stage, task="supervised")


def test_a_run_says_when_the_head_alone_leaves_unlabelled_images_unused(tiny, photos):
    semi = {"stages.train.task": "semi_supervised", "data.unlabelled_path": photos("more", count=2, seed=1)}
    assert "no label were not used" in finetune(tiny, photos(count=4), **semi, **QUICK).notes[-1]
