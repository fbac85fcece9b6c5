import numpy as np
import pytest
import torch
from scipy import ndimage, signal

from zoo.errors import ZooError
from zoo.models import ConvNet, DropConnect
from zoo.models.preparation import MOST_STRETCH, WIDTHS, Preparation


def trained_a_little(**arguments):
    """Its running statistics are no longer 0 and 1."""
    torch.manual_seed(0)
    model = ConvNet(**arguments).double()
    model(3 * torch.rand(6, *model.shape).double())
    return model.eval()


def test_it_computes_what_scipy_does():
    model = trained_a_little(n_outputs=2, image_size=(6, 4), channels=[2, 3], depth=1, pooling="average")
    x = torch.randn(1, 1, 6, 4).double()
    maps = x[0].numpy()
    for i, stage in enumerate(model.convolutions):
        kernels, norm = stage[0].weight.detach().numpy(), stage[-2]
        maps = np.array([sum(map(signal.correlate2d, maps, kernel, ["same"] * 9)) for kernel in kernels])
        maps = maps.reshape(2, 3, 2, 2, 2).mean((2, 4)) if i == 0 else maps
        mean, variance = (x.numpy()[:, None, None] for x in (norm.running_mean, norm.running_var))
        maps = np.maximum((maps - mean) / np.sqrt(variance + norm.eps), 0)
    np.testing.assert_allclose(model.features(x)[0].detach(), maps.transpose(1, 2, 0).ravel())


@pytest.mark.parametrize("size", [(3, 3), (8, 8), (28, 28), (33, 5), (224, 160)])
def test_any_size_trains_on_one_image_and_keeps_a_small_head(size):
    model = ConvNet(in_channels=3, image_size=size)
    model(torch.rand(1, 3, *size)).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert model.head.in_features <= 128 * 8 * 8


def test_the_default_stages_stay_as_saved_models_need_them():
    for side, channels in {8: [32, 64], 16: [32, 64], 28: [16, 32, 64], 96: [16, 32, 64, 128, 128]}.items():
        assert [stage[0].out_channels for stage in ConvNet(image_size=side).convolutions] == channels


def test_averaging_over_flips_and_shifts_happens_only_in_eval_mode():
    plain, averaged = (
        trained_a_little(image_size=9),
        trained_a_little(image_size=9, test_flip=True, test_shift=True),
    )
    x = torch.zeros(2, 1, 9, 9).double()
    x[..., 2:7, 2:7] = torch.rand(2, 1, 5, 5)
    views = [x.roll((shift, shift), (2, 3)) for shift in (-1, 0, 1)]
    views += [view.flip(-1) for view in views]
    torch.testing.assert_close(averaged(x), sum(map(plain, views)) / 6)
    assert torch.equal(averaged.train()(x), plain.train()(x))


def test_drop_connect_is_random_in_training_alone():
    model, x = ConvNet(image_size=8, hidden_sizes=[5], drop_connect=0.5), torch.rand(4, 1, 8, 8)
    assert isinstance(model.hidden[0], DropConnect)
    assert not torch.equal(model(x), model(x))
    assert torch.equal(model.eval()(x), model(x))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"channels": 6}, "lists"),
        ({"depth": [1, 2]}, "list of 3"),
        ({"depth": 0}, "1 or more"),
        ({"channels": [4] * 6}, "fewer channels"),
        ({"drop_connect": 0.5}, "dense layers"),
        ({"preparations": "upright"}, "a list"),
        ({"preparations": ["uprigth"]}, "'upright'"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    with pytest.raises((ValueError, ZooError), match=cause):
        ConvNet(**arguments)


def blot(across, down, slant=0.0):
    """A Gaussian of those deviations in pixels, off the centre of an oblong, dark-on-light image."""
    y, x = np.mgrid[:60, :80] - np.array([28, 44])[:, None, None]
    return 1 - torch.tensor(np.exp(-(((x - slant * y) / across) ** 2 + (y / down) ** 2) / 2))[None, None]


@pytest.mark.parametrize("slant", [-0.4, 0.7])
def test_upright_takes_out_the_slant(slant):
    torch.testing.assert_close(Preparation(["upright"])(blot(4, 6, slant)), blot(4, 6), atol=0.02, rtol=0)


@pytest.mark.parametrize("name", WIDTHS)
def test_a_symbol_gets_its_width_and_a_thin_one_stays_thin(name):
    prepare = Preparation([name])
    torch.testing.assert_close(prepare(blot(3.8, 6)), blot(6 * WIDTHS[name], 6), atol=0.02, rtol=0)
    torch.testing.assert_close(prepare(blot(1.5, 7)), blot(1.5 * MOST_STRETCH, 7), atol=0.06, rtol=0)


def test_contrast_ignores_the_exposure_and_a_blank_image_stays_blank():
    x = torch.tensor(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(1, 3, 9, 9)), 0.5))
    torch.testing.assert_close(
        Preparation(["contrast"])(3 * x + 1), (x - x.mean()) / x.std(correction=0), atol=1e-4, rtol=0
    )
    for name in ("upright", "wide", "contrast"):
        torch.testing.assert_close(Preparation([name])(0 * x), 0 * x)
