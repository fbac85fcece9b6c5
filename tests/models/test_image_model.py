"""An image model takes `ToTensor()` batches, and gives what its network gives on preprocessed pixels."""

import copy
import pickle

import pytest
import torch
from torch import nn

import zoo
from zoo.data.rows import Rows
from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.preprocessing import ImagePreprocessor
from zoo.models import DBN, KNN, MLP, RBM, Autoencoder, Ensemble, LeNet5
from zoo.tasks.stack import Stack

PIXELS = torch.arange(6 * 3 * 64).mul(37).remainder(256).to(torch.uint8).view(6, 3, 8, 8)  # every value
IMAGES, NONE = PIXELS / 255, torch.empty(6, 0)


def fitted(scaling="standard", flat=True):
    return ImagePreprocessor(ImageForm(3, 8, 8, ink=False), flat).fit(Rows(PIXELS, NONE, NONE), scaling)


def lenet():
    return LeNet5(in_channels=3, image_size=8).eval()


@pytest.mark.parametrize("scaling", ["standard", "min_max", "binary"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("flat", [True, False])
def test_gives_exactly_what_the_network_gives(scaling, dtype, flat):
    inputs, network = fitted(scaling, flat), (MLP(n_inputs=192, n_outputs=2) if flat else lenet()).to(dtype)
    model, x = inputs.wrap(network), inputs(PIXELS, NONE, dtype)
    assert torch.equal(model(IMAGES), network(x))
    assert torch.equal(model.features(IMAGES), network.features(x))
    assert torch.equal(copy.deepcopy(model)(IMAGES), network(x))
    assert torch.equal(pickle.loads(pickle.dumps(model))(IMAGES), network(x))
    assert list(inputs.state_dict()) == ["centre", "gain", "threshold"]


@pytest.mark.parametrize("scaling", ["standard", "binary"])
def test_the_scalings_of_several_folds_run_as_one_stack(scaling):
    inputs = fitted(scaling)
    both = Stack([inputs, fitted(scaling)])(torch.stack([PIXELS, PIXELS]), torch.stack([NONE, NONE]))
    assert torch.equal(both[1], inputs(PIXELS, NONE))


def test_standard_scaling_standardises_each_channel():
    spread, mean = torch.std_mean(fitted(flat=False).wrap(lenet()).preprocess(IMAGES), (0, 2, 3))
    torch.testing.assert_close((spread, mean), (torch.ones(3), torch.zeros(3)))


def test_layers_are_the_networks_own():
    network = lenet()
    model = fitted(flat=False).wrap(network)
    assert model.convolutions is network.convolutions and not model.training
    model.replace_head(3)
    assert model.head is network.head and model(IMAGES).shape == (6, 3)
    model.head = nn.Linear(84, 4)
    assert model(IMAGES).shape == (6, 4)
    assert not hasattr(model, "members") and not hasattr(model, "encode")


def test_members_take_images():
    model = fitted(flat=False).wrap(Ensemble([lenet(), lenet()]))
    torch.testing.assert_close(sum(member(IMAGES) for member in model.members) / 2, model(IMAGES))


@pytest.mark.parametrize("network", [Autoencoder(n_inputs=192), DBN(n_inputs=192), RBM(n_visible=192)])
def test_codes_come_from_images_and_go_back_to_images(network):
    model = fitted("min_max").wrap(network)
    code = model.encode(IMAGES)
    torch.testing.assert_close(code, network.encode(IMAGES.flatten(1)))
    torch.testing.assert_close(model.decode(code), network.decode(code).view(6, 3, 8, 8).clamp(0, 1))
    assert torch.equal(model.reconstruct(IMAGES), model.decode(code))


def test_an_rbm_samples_and_scores_images():
    model = fitted("binary").wrap(RBM(n_visible=192))
    assert model.sample(2, steps=3).shape == (2, 3, 8, 8)
    assert torch.equal(model.free_energy(IMAGES), model.network.free_energy(IMAGES.flatten(1).round()))


def test_no_method_takes_unscaled_input():
    with pytest.raises(AttributeError, match=r"model.network.neighbours.*preprocess"):
        fitted().wrap(KNN(n_inputs=192, n_outputs=1)).neighbours(IMAGES)


@pytest.mark.parametrize(
    ("images", "problem"),
    [
        (PIXELS, "torch.uint8"),
        (PIXELS.float(), "values up to 255"),
        (IMAGES[0], "Add a batch axis"),
        (IMAGES.flatten(1), r"\(6, 192\)"),
        (IMAGES.numpy(), "ndarray"),
    ],
)
def test_wrong_input_is_told_what_was_expected(images, problem):
    with pytest.raises(ZooError, match=rf"0 to 1 of shape \(images, 3, 8, 8\).*{problem}"):
        fitted(flat=False).wrap(lenet())(images)


def test_gradients_vmap_and_compilation_pass_through_the_checks():
    model = fitted().wrap(MLP(n_inputs=192, n_outputs=2))
    assert torch.func.grad(lambda images: model(images).sum())(IMAGES).any()
    torch.testing.assert_close(torch.vmap(model)(IMAGES[:, None])[:, 0], model(IMAGES))
    assert torch.equal(torch.compile(model, backend="eager", fullgraph=True)(IMAGES), model(IMAGES))
    assert model(IMAGES[:0]).shape == (0, 2)


def test_normalised_images_are_refused_and_noise_is_not():
    model, images = zoo.create_model("lenet5-mnist"), torch.zeros(2, 1, 28, 28)
    images[..., 4:24, 12:16] = 1
    for normalised in ((images - 0.1307) / 0.3081, 2 * images - 1):
        with pytest.raises(ZooError, match="Leave out Normalize"):
            model(normalised)
    assert model(images + torch.randn(2, 1, 28, 28)).shape == (2, 10)
