import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageDraw
from scipy import ndimage

from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images import reading
from zoo.images.forms import infer_form
from zoo.images.image_set import ImageSet
from zoo.images.reading import pixels
from zoo.settings import Data
from zoo.training.augmentation import Augmentation

GREY, INK = ImageForm(1, 6, 8, ink=False), ImageForm(1, 28, 28, ink=True)
RAMP = (np.arange(48).reshape(6, 8) * 5).astype(np.uint8)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "I;16", "CMYK"])
def test_every_mode_gives_the_same_pixels(tmp_path, mode):
    image = (
        Image.fromarray(RAMP.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(RAMP).convert(mode)
    )
    image.save(file := tmp_path / ("a.tif" if mode == "CMYK" else "a.png"))
    np.testing.assert_array_equal(pixels(file, GREY), RAMP[None])
    np.testing.assert_array_equal(pixels(file, ImageForm(3, 6, 8, False)), [RAMP] * 3)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, -1)])
def test_exif_turns_a_photo_upright(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(RAMP, turns)).save(tmp_path / "a.jpg", exif=exif, quality=100)
    np.testing.assert_allclose(pixels(tmp_path / "a.jpg", GREY)[0], RAMP.astype(int), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16"])
def test_exif_turns_a_tiff_upright(tmp_path, mode, compression, orientation):
    stored = [RAMP, RAMP[:, ::-1], RAMP[::-1, ::-1], RAMP[::-1], RAMP.T]
    stored = [*stored, np.rot90(RAMP), RAMP[::-1, ::-1].T, np.rot90(RAMP, -1)][orientation - 1]
    image = (
        Image.fromarray(stored * np.uint16(257)) if mode == "I;16" else Image.fromarray(stored).convert(mode)
    )
    image.save(
        file := tmp_path / "a.tif", tiffinfo={ExifTags.Base.Orientation: orientation}, compression=compression
    )
    np.testing.assert_array_equal(pixels(file, GREY)[0], RAMP)
    with Image.open(file) as opened_by_the_user:
        np.testing.assert_array_equal(pixels(opened_by_the_user, GREY)[0], RAMP)
    assert infer_form(ImageSet.of(file), Data()).shape == GREY.shape


def test_what_is_transparent_is_white():
    assert (pixels(Image.new("RGBA", (8, 6)), GREY) == 255).all()


def test_an_image_past_the_limit_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_PIXELS", 47)
    Image.fromarray(RAMP).save(tmp_path / "vast.png")
    with pytest.raises(ZooError, match=r"vast\.png has more than"):
        pixels(tmp_path / "vast.png", GREY)


def seven(size=(200, 200), at=(50, 40), scale=1.0, pen=14, ink=0, paper=255, mode="L"):
    image = Image.new(mode, size, paper)
    points = np.array([(0, 0), (80, 0), (25, 120)]) * scale + at
    ImageDraw.Draw(image).line([*map(tuple, points)], ink, round(pen * scale), "curve")
    return image


def photographed():
    """Pencil on grey paper, with a shadow, grain and a speck."""
    page = np.asarray(seven((700, 500), (420, 260), ink=90, paper=200), float)
    page[40:44, 60:64] = 60
    grain = np.random.default_rng(0).normal(0, 4, page.shape)
    return (page * np.linspace(1, 0.55, 700) + grain).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "scan",
    [
        seven(ink=255, paper=0),
        seven((1500, 900), (1100, 80), 2.5),
        seven((40, 36), (3, 4), 0.22),
        seven((104, 140), (10, 10)),
        seven(pen=2),
        seven(ink=(255, 255, 255, 255), paper=(0, 0, 0, 0), mode="RGBA"),
        seven(ink=(0, 0, 0, 255), paper=(0, 0, 0, 0), mode="RGBA"),
        photographed(),
    ],
    ids=["chalk", "in a corner", "small", "cropped", "thin", "light on nothing", "dark on nothing", "photo"],
)
def test_a_symbol_comes_to_mnists_form_however_it_was_scanned(scan):
    (found,), (expected,) = pixels(scan, INK), pixels(seven(), INK)
    blurred = [ndimage.gaussian_filter(image / 255, 1).ravel() for image in (found, expected)]
    assert np.corrcoef(blurred)[0, 1] > 0.8
    assert found.any(1).sum() == 20
    assert found.max() == 255
    np.testing.assert_allclose(ndimage.center_of_mass(found), (14, 14), atol=0.51)


def test_a_blank_page_stays_blank():
    assert not pixels(Image.new("L", (90, 90), 240), INK).any()


def test_augmentation_moves_each_image_by_its_own_amount_within_the_limits():
    dot = torch.zeros(300, 1, 21, 41, dtype=torch.uint8)
    dot[..., 9:12, 27:30] = 255  # eight pixels right of the centre

    def places(**limits):
        moved = Augmentation(**limits)(dot)[:, 0].numpy()
        return np.array([ndimage.center_of_mass(image) for image in moved]).T - [[10], [20]]

    np.testing.assert_allclose(Augmentation()(dot), dot, atol=0.01)
    np.testing.assert_allclose(np.ptp(places(shift=0.1, rotate=1e-6), axis=1), (4.2, 8.2), rtol=0.05)
    assert set(places(shift=0.1)[1].round(3) - 8) == set(range(-4, 5))  # alone, it moves by whole pixels
    down, across = places(stretch=0.2)
    np.testing.assert_allclose([np.ptp(down), across.min(), across.max()], [0, 8 / 1.2, 8 / 0.8], atol=0.15)
    down, across = places(rotate=30)
    np.testing.assert_allclose(np.hypot(down, across), 8, atol=0.1)
    assert 28 < np.degrees(np.abs(np.arctan2(down, across))).max() < 30.5
    assert set(places(flip=True)[1].round()) == {-8, 8}
    np.testing.assert_allclose(places(elastic=0.02, smoothness=0.5).std(1), (0.42, 0.82), rtol=0.15)


def test_elastic_fields_are_as_strong_and_as_smooth_as_simards():
    noise = np.random.default_rng(0).uniform(-1, 1, (300, 60, 60))
    papers = 34 * ndimage.gaussian_filter(noise, 4, axes=(1, 2))[:, 16:44, 16:44]
    torch.manual_seed(0)
    fields = Augmentation(elastic=0.05, smoothness=4 / 28).displacements(torch.zeros(300, 1, 28, 28))
    ours = 28 * fields.flatten(0, 1).numpy()
    np.testing.assert_allclose(ours.std(0), papers.std(), rtol=0.13)  # at the edges too
    for lag in (1, 4, 8, 16):
        correlations = [np.mean(x[..., lag:] * x[..., :-lag]) / x.var() for x in (ours, papers)]
        np.testing.assert_allclose(*correlations, atol=0.06)
