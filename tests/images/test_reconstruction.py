"""Images given back by `reconstruct` and `decode`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont

import zoo as library
from zoo.data.schema import ImageForm
from zoo.images.layout import Layout
from zoo.images.reading import page, pixels

MODEL = "autoencoder-mnist"
RAMP = np.add.outer(np.linspace(0.1, 0.5, 24), np.linspace(0, 0.4, 40))


def files(folder):
    found = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def scan(digit, ink="navy", paper="ivory"):
    page = Image.new("RGB", (150, 100), paper)
    ImageDraw.Draw(page).text((85, 20), digit, ink, ImageFont.load_default(60), stroke_width=1)
    return page


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans/deep").mkdir(parents=True)
    for digit, name in zip("2357", ["a.png", "a.jpg", "deep/a.png", "=é  1.bmp"], strict=True):
        scan(digit).save(tmp_path / "scans" / name)


@pytest.mark.parametrize(
    ("values", "value_range", "tolerance"),
    [
        ((255 * RAMP).astype(np.uint8), None, 3),
        ((255 * np.dstack([RAMP, 1 - RAMP, RAMP / 2])).astype(np.uint8), None, 3),
        ((1000 + 300 * RAMP).astype(np.uint16), [1000, 1300], 4),
        ((65535 * RAMP).astype(np.uint16), None, 800),
        ((200_000 * RAMP - 90_000).astype(np.int32), [-90_000, 110_000], 2400),
        ((RAMP / 1e6).astype(np.float32), [0, 1e-6], 1.2e-8),
        (np.indices(RAMP.shape)[1] >= 20, None, 0),
    ],
    ids=["grey", "colour", "narrow", "16 bits", "integers", "floats", "bilevel"],
)
def test_a_layout_undoes_the_reading(values, value_range, tolerance):
    image, form = Image.fromarray(values), ImageForm(3, 20, 20, False, value_range)
    back = np.asarray(Layout.parse(str(Layout.of(image, form))).render(pixels(image, form) / 255))
    assert back.dtype == values.dtype
    np.testing.assert_allclose(back.astype(float), values, atol=tolerance, rtol=0)


@pytest.mark.parametrize("ending", ["jpg", "tif"])
def test_a_turned_image_comes_back_upright(tmp_path, ending):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (40, 24)).save(file := tmp_path / f"turned.{ending}", exif=exif)
    assert str(Layout.of(file, ImageForm(1, 8, 8, False))) == "24x40 grey"


def test_a_cropped_image_keeps_its_proportions():
    assert str(Layout.of(Image.new("L", (48, 24)), ImageForm(1, 8, 8, False, squeeze=False))) == "24x24 grey"


@pytest.mark.parametrize("colours", [("navy", "ivory"), ("yellow", "darkgreen")])
def test_a_symbol_comes_back_in_its_place_and_colours(colours):
    page = scan("3", *colours)
    (back,) = library.load(MODEL).reconstruct([page], as_images=True)
    given, got = (np.asarray(image, float) for image in (page, back))
    assert (got[:, :70] == given[0, 0]).all()
    assert np.square(got - given).sum() < 0.15 * np.square(given[0, 0] - given).sum()


def test_encode_then_decode_writes_the_same_files_as_reconstruct(zoo, scans):
    assert zoo("reconstruct", MODEL, "scans").code == zoo("encode", MODEL, "scans").code == 0
    names = files("scans").keys()
    Path("scans").rename("gone")
    pd.read_csv("features.csv", dtype=str).to_excel("codes.xlsx", index=False)
    Path("decoded").mkdir()
    assert zoo("decode", MODEL, "codes.xlsx").code == 0
    assert files("decoded") == files("reconstructed") and files("decoded").keys() == names
    assert Image.open("decoded/a.jpg").format == "JPEG"

    predictor = library.load(MODEL)
    shades = predictor.reconstruct("gone")
    assert shades.shape == (4, 1, 28, 28)
    np.testing.assert_array_equal(predictor.decode(predictor.encode("gone")), shades)


def test_images_are_written_a_batch_at_a_time(zoo, scans, monkeypatch):
    monkeypatch.setattr("zoo.predictor.unsupervised_model.BATCH_VALUES", 1)
    monkeypatch.setattr("zoo.images.reading.INK_AT_ONCE", 1)
    written = []

    def read(*arguments):
        written.append(len(list(Path().glob(".*reconstructed/**/*.*"))))
        return page(*arguments)

    monkeypatch.setattr("zoo.images.reading.page", read)
    assert zoo("reconstruct", MODEL, "scans").code == 0
    assert sorted(set(written)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("data", "out", "message"),
    [
        ("scans", "scans", "would overwrite the input"),
        ("scans", "scans/deep", "is not empty"),
        ("scans/a.png", "scans/a.jpg", "never overwritten"),
        ("scans", "one.png", "must be a folder"),
        ("scans", "rows.csv", "not a table"),
    ],
)
def test_no_image_is_overwritten(zoo, scans, data, out, message):
    before = files(".")
    assert message in zoo("reconstruct", MODEL, data, "-o", out).err
    assert files(".") == before


def codes(**columns):
    pd.DataFrame(np.zeros((2, 30))).add_prefix("code_").assign(**columns).to_csv("codes.csv", index=False)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": ["a.png", "../b.png"]}, "inside the output folder"),
        ({"name": ["a.png", "{here}/b.png"]}, "inside the output folder"),
        ({"name": ["a.png", "./a"]}, "Two images"),
        ({"name": ["a.png", "a.png/b.png"]}, "Two images"),
        ({"layout": ["9x9 grey", "large"]}, "'large' in row 3"),
        ({"layout": ["9x9 grey", "99999x99999 grey"]}, "million pixels"),
        ({"name": ["a.png", "b.jpg"], "layout": ["", "9x9 float32 range=0:1"]}, "JPEG cannot hold"),
    ],
)
def test_a_bad_name_or_layout_writes_nothing(zoo, tmp_path, columns, message):
    codes(**{key: [cell.format(here=tmp_path) for cell in cells] for key, cells in columns.items()})
    assert message in " ".join(zoo("decode", MODEL, "codes.csv").err.split())
    assert list(files(".")) == ["codes.csv"]


def test_codes_without_names_and_a_single_image(zoo, scans):
    codes(file=["../old/a.png", ""])
    assert zoo("decode", MODEL, "codes.csv").code == 0
    assert set(files("decoded")) == {"old/a.png", "000002.png"}
    assert Image.open("decoded/000002.png").size == (28, 28)
    assert zoo("reconstruct", "dbn-mnist", "scans/a.jpg", "-o", "b.png").code == 0
    assert Image.open("b.png").size == (150, 100)
