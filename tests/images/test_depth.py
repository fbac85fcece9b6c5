"""Images of more than 8 bits."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import zoo as library
from zoo.data.schema import ImageForm
from zoo.errors import ZooError, ZooWarning
from zoo.images.forms import adapted_form, infer_form
from zoo.images.image_set import ImageSet
from zoo.settings import Data

SHADES = np.random.default_rng(0).integers(0, 128, (30, 12, 12)) + 128 * (np.arange(30) % 2)[:, None, None]


def read(images):
    image_set = ImageSet.of(images)
    return np.array(list(image_set.read(infer_form(image_set, Data()))), int)


def write_colour_png(file, values):
    """Pillow cannot write 16-bit colour."""

    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    file.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("dtype", "black", "step", "ending"),
    [
        ("uint16", 30_000, 1, "png"),
        ("uint16", 0, 16, "tif"),
        (">u2", 500, 1, "tif"),
        ("int32", -1000, 2, "tif"),
        ("int32", 2_000_000_000, 1, "tif"),
        ("float32", 0.5, 1e-5, "tif"),
        ("float32", -3e6, 1e4, "tif"),
    ],
)
def test_one_scale_brings_back_the_shades_of_the_whole_set(tmp_path, dtype, black, step, ending):
    for i, shades in enumerate(SHADES):
        Image.fromarray((black + step * shades).astype(dtype)).save(tmp_path / f"{i:02}.{ending}")
    np.testing.assert_allclose(read(tmp_path)[:, 0], SHADES, atol=1)


@pytest.mark.parametrize("channels", [3, 4])
def test_colour_keeps_its_low_bytes(tmp_path, channels):
    colours = np.stack([SHADES, 255 - SHADES, SHADES // 2], -1)
    for i, shades in enumerate(colours):
        opaque = np.full((12, 12, channels - 3), 65535)
        write_colour_png(tmp_path / f"{i:02}.png", np.concatenate([1000 + shades, opaque], -1))
    np.testing.assert_array_equal(read(tmp_path), colours.transpose(0, 3, 1, 2))


def test_stuck_pixels_missing_values_and_an_overexposed_image_leave_the_contrast():
    values = (1000 + SHADES).astype(np.float32)
    values[:, 0, 0], values[:, 0, 2], values[:, 0, 4:8], values[0] = 65535, np.nan, -3.4e38, 65535
    shades = read([Image.fromarray(image) for image in values])[1:, 0, 1:]
    assert np.corrcoef(shades.ravel(), SHADES[1:, 1:].ravel())[0, 1] > 0.999
    assert np.ptp(shades) > 100


def test_a_set_that_fills_its_format_agrees_with_its_8_bit_copy():
    shades = SHADES.clip(20, 230)
    np.testing.assert_array_equal(read(list((257 * shades).astype(np.uint16)))[:, 0], shades)


@pytest.mark.parametrize(
    ("old", "new"),
    [([900, 1400], [900, 1400]), ([0, 65535], [1000, 1255]), ([5, 90], [1000, 1255]), (None, [1000, 1255])],
)
def test_fine_tuning_keeps_the_scale_only_if_it_suits_the_new_images(old, new):
    images = ImageSet.of(list((1000 + SHADES).astype(np.uint16)))
    assert adapted_form(ImageForm(1, 12, 12, False, old), images, Data()).value_range == new


def test_the_model_saves_its_scale_and_reads_one_image_by_it(zoo):
    for i, shades in enumerate(SHADES):
        (folder := Path("scans", ["dim", "bright"][i % 2])).mkdir(parents=True, exist_ok=True)
        Image.fromarray((30_000 + shades // 4).astype(np.uint16)).save(folder / f"{i:02}.png")
    result = zoo(
        "train", "recipe=images", "data.path=scans", "model=linear", "stages.train.epochs=40", "out=run"
    )
    assert "from 30000 (black) to 30063 (white)" in result.out
    predictor = library.load("run")
    for name in ("dim/00.png", "bright/01.png"):
        assert predictor.predict(Path("scans", name))["prediction"].item() == Path(name).parent.name
    with pytest.warns(ZooWarning, match="run from 500 to 755"):
        predictor.predict(list((500 + SHADES).astype(np.uint16)))


def test_the_shipped_weights_read_a_scan_of_a_narrow_range():
    page = Image.new("L", (120, 120), 255)
    ImageDraw.Draw(page).text((30, 10), "3", 0, ImageFont.load_default(80))
    scans = [page, 2000 + np.asarray(page, np.uint16)]
    plain, narrow = library.load("lenet5-mnist").predict(scans).to_numpy(float)
    np.testing.assert_allclose(narrow, plain, atol=1e-6)


def test_a_tiff_of_16_bit_colour_planes_is_refused_and_not_scrambled(tmp_path):
    tags = [(256, 3, 1, 4), (257, 3, 1, 4), (258, 3, 3, 104), (259, 3, 1, 1), (262, 3, 1, 2)]
    tags += [(273, 4, 3, 110), (277, 3, 1, 3), (278, 3, 1, 4), (279, 4, 3, 122), (284, 3, 1, 2)]
    planes = np.arange(48, dtype="<u2").tobytes() + struct.pack("<3H6I", 16, 16, 16, 8, 40, 72, 32, 32, 32)
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
    (tmp_path / "planes.tif").write_bytes(b"II*\0" + struct.pack("<I", 134) + planes + directory + bytes(4))
    with pytest.raises(ZooError, match="separate planes"):
        library.load("lenet5-mnist").predict(tmp_path / "planes.tif")
