import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import ToTensor

import zoo
from zoo.errors import ZooError
from zoo.images.named_sets import IMAGE_SETS
from zoo.models import MLP, MODELS
from zoo.pretrained import cards

ROOT = Path(__file__).parents[1]
CLASSIFIERS = ["lenet5-mnist", "mlp-mnist", "dbn-mnist", "sda-mnist"]


@pytest.fixture(scope="module")
def digits():
    """scikit-learn's small digits, enlarged to about MNIST's form, with their labels."""
    (small,) = IMAGE_SETS["digits"]()
    enlarged = [np.pad(Image.fromarray(x).resize((20, 20)), 4) for x in small.images[:200]]
    return [Image.fromarray(x) for x in enlarged], torch.tensor(list(map(int, small.labels[:200])))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_pretrained_weights_score_their_card_on_to_tensor_images(name, large_data):
    large_data("MNIST/raw/t10k-images-idx3-ubyte")
    test = IMAGE_SETS["mnist"]()[1]
    with torch.no_grad():
        logits = zoo.create_model(name)(torch.stack([ToTensor()(image.copy()) for image in test.images]))
    accuracy = np.mean(logits.argmax(1).numpy() == np.array(test.labels, int))
    assert accuracy == pytest.approx(cards()[name]["score"]["value"], abs=3e-4)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_module_after_the_transform_gives_what_predict_gives(name, digits):
    predictor, (images, labels) = zoo.load(name), digits
    transform = pickle.loads(pickle.dumps(predictor.transform))  # as a DataLoader's workers get it
    batch = torch.stack([transform(image) for image in images])
    assert (batch.shape, batch.min(), batch.max()) == ((200, 1, 28, 28), 0, 1)
    probabilities = predictor.module(batch).softmax(1).detach()
    np.testing.assert_allclose(probabilities, predictor.predict(images).iloc[:, 1:], atol=1e-5)
    assert (probabilities.argmax(1) == labels).float().mean() > 0.7


@pytest.mark.parametrize("name", [*CLASSIFIERS, "rbm-mnist"])
def test_a_new_head_keeps_the_body(name):
    x, old, new = torch.rand(5, 1, 28, 28), zoo.create_model(name), zoo.create_model(name, n_outputs=3)
    assert not any(module.training for model in (old, new) for module in model.modules())
    assert new(x).shape == (5, 3)
    torch.testing.assert_close(new.features(x), old.features(x))


def test_the_same_number_of_outputs_keeps_the_head():
    x = torch.rand(5, 1, 28, 28)
    assert torch.equal(zoo.create_model("mlp-mnist", n_outputs=10)(x), zoo.create_model("mlp-mnist")(x))


def test_a_run_folder_gives_its_ensemble(homes, train, tmp_path):
    predictor = train(homes, "colour").predictor
    predictor.save(tmp_path / "run/model")
    x = predictor.transform(homes)
    probabilities = zoo.create_model(tmp_path / "run")(x).sigmoid().detach()
    np.testing.assert_allclose(probabilities[:, 0], predictor.predict(homes)["p_red"], atol=1e-6)
    assert zoo.create_model(str(tmp_path / "run"), n_outputs=4)(x).shape == (120, 4)


@pytest.mark.parametrize(
    "name",
    sorted(
        set(MODELS)
        - {
            "backbone",
            "restorer",
            "convnet",
            "lenet",
            "forecaster",
            "elman",
            "jordan",
            "gru",
            "lstm",
            "knn",
            "grnn",
            "pnn",
        }
    ),
)
def test_a_new_model_takes_the_usual_sizes(name):
    assert zoo.create_model(name, n_inputs=4, n_outputs=2)(torch.rand(3, 4)).shape == (3, 2)


def test_the_forecaster_comes_with_its_weights():
    history, model = torch.rand(2, 40), torch.hub.load(str(ROOT), "forecaster", source="local")
    assert torch.equal(model(history, 6, 12), zoo.load("forecaster").module(history, 6, 12))


def test_the_lists_of_names():
    assert sorted(zoo.list_models()) == sorted({*zoo.list_models(pretrained=True), *MODELS})
    assert "lenet5-mnist" in zoo.list_models(pretrained=True)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("lenet5-mnst", {}, "Did you mean 'lenet5-mnist'"),
        ("mlp", {"n_outputs": 1}, "n_inputs"),
        ("mlp", {"n_inputs": 1, "n_outputs": 1, "hidden_size": [2]}, "'hidden_sizes'"),
        ("mlp-mnist", {"dropout": 0.5}, "keeps its architecture"),
        ("mlp-mnist", {"n_outputs": 0}, "1 or more"),
        (ROOT / "tests/formats/1/knn", {"n_outputs": 7}, "head"),
        ("forecaster", {"n_outputs": 3}, "its own quantiles"),
        ("runs/nowhere", {}, "no saved model"),
    ],
)
def test_mistakes(name, arguments, message):
    with pytest.raises(ZooError, match=message):
        zoo.create_model(name, **arguments)


def test_torch_hub_loads_from_a_local_clone():
    x = torch.rand(2, 1, 28, 28)
    lenet = torch.hub.load(str(ROOT), "lenet5_mnist", source="local")
    assert torch.equal(lenet(x), zoo.create_model("lenet5-mnist")(x))
    assert torch.hub.load(str(ROOT), "lenet5_mnist", source="local", n_outputs=3)(x).shape == (2, 3)
    assert isinstance(torch.hub.load(str(ROOT), "mlp", source="local", n_inputs=4, n_outputs=2), MLP)
