"""Rows given back by `reconstruct` and `decode`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo as library
from zoo.data.column import Column
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.io.table import Table
from zoo.tables.decoding import decoded_rows

pytestmark = pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
SAVED = Path(__file__).parents[1] / "formats/2"
ROWS = SAVED / "rows.csv"


def test_decoding_undoes_the_preprocessing_of_every_kind_of_column():
    frame = pd.DataFrame(
        {
            "id": ["a", "b", "c"],
            "Mass": [0.002, 30.0, 1500.0],
            "when": pd.to_datetime(["2020-01-01 06:30", "2020-01-02 18:00", "2020-01-05 00:00"]),
            "size": ["small", "large", "small"],
            "zone": [7, 9, 7],
            "paid": [True, False, True],
            "ticked": ["x", None, "x"],
        }
    )
    columns = [
        Column("mass", "number", low=0.002, high=1500, log=True),
        Column("when", "date", low=18262.27, high=18266, cycles=["day"]),
        Column("size", "ordered", levels=["small", "large"]),
        Column("zone", "category", levels=["7", "9"]),
        Column("paid", "category", levels=["False", "True"]),
        Column("ticked", "category", has_missing=True, levels=["x"]),
    ]
    schema = Schema(columns, [])
    rows, _ = schema.encode(Table(frame))
    inputs = TablePreprocessor(schema).fit(rows, "standard")
    shuffled = frame.iloc[[1, 2, 0]].assign(
        id=frame["id"].to_numpy()
    )  # so that nothing can be copied from it
    decoded = decoded_rows(inputs, schema, inputs(rows.numbers, rows.categories), shuffled)
    pd.testing.assert_frame_equal(decoded, frame, check_dtype=False, rtol=1e-5)


@pytest.mark.parametrize("name", ["autoencoder", "rbm"])
def test_encode_then_decode_is_reconstruct(zoo, monkeypatch, name):
    given = pd.read_csv(ROWS).assign(code_0="mine", code_3="also mine")
    given.to_csv("rows.csv", index=False)
    monkeypatch.setattr("zoo.io.grid.SAMPLE_ROWS", 4)
    monkeypatch.setattr("zoo.io.grid.CHUNK_ROWS", 4)
    assert (
        zoo("reconstruct", SAVED / name, "rows.csv").code == zoo("encode", SAVED / name, "rows.csv").code == 0
    )
    assert zoo("decode", SAVED / name, "features.csv").code == 0
    assert Path("decoded.csv").read_text() == Path("reconstructed.csv").read_text()

    rows, inputs = pd.read_csv("decoded.csv"), ["day", "size", "age", "colour", "clock", "wait"]
    assert list(rows) == list(given) and given["age"].hasnans and rows[inputs].notna().all(axis=None)
    assert set(rows["colour"]) <= {"red", "blue", "green"} and not rows["size"].equals(given["size"])
    pd.testing.assert_frame_equal(rows.drop(columns=inputs), given.drop(columns=inputs))


def test_codes_are_read_after_a_spreadsheet_saved_them(zoo):
    model = library.load(SAVED / "autoencoder")
    codes, expected = model.encode(ROWS), model.reconstruct(ROWS)["size"]
    codes.iloc[:, ::-1].to_csv("comma.csv", sep=";", decimal=",", float_format="%.5E", encoding="utf-8-sig")
    codes.to_excel("book.xlsx", index=False)
    for given in ("comma.csv", "book.xlsx", codes.filter(like="code_").to_numpy()):
        np.testing.assert_allclose(model.decode(given)["size"], expected, rtol=1e-3)


def test_blanks_are_guessed_from_the_other_cells():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 200)
    frame = pd.DataFrame(
        {"a": 50 + 10 * x, "b": 3 - x, "c": 900 * x, "d": x, "side": np.where(x > 0, "r", "l")}
    )
    settings = {"eval.folds": 0, "stages.train.epochs": 40, "model.hidden_sizes": [16, 2]}
    model = library.train(frame, recipe="denoising_autoencoder", settings=settings).predictor
    truth = frame[abs(x) > 0.4].iloc[::-1]
    holes = truth.assign(
        a=truth["a"].mask(truth.index % 2 == 0), side=truth["side"].mask(truth.index % 2 == 1)
    )
    filled = model.fill_blanks(holes)
    pd.testing.assert_frame_equal(filled.mask(holes.isna()), holes, check_dtype=False)
    assert (filled["a"] - truth["a"]).abs().max() < 3  # the median is 4 to 10 away
    assert (filled["side"] == truth["side"]).mean() > 0.9


def test_filling_gives_a_file_one_decimal_mark(zoo):
    given = pd.read_csv(ROWS)
    given.to_csv("comma.csv", sep=";", decimal=",", index=False)
    assert zoo("reconstruct", SAVED / "autoencoder", "comma.csv", "--only-blanks").code == 0
    filled, inputs = pd.read_csv("reconstructed.csv"), ["day", "size", "age", "colour", "clock", "wait"]
    assert filled[inputs].notna().all(axis=None)
    pd.testing.assert_frame_equal(filled[inputs].mask(given[inputs].isna()), given[inputs])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_filling_keeps_what_a_float_or_a_plain_date_cannot_hold(zoo, ending):
    given = pd.read_csv(ROWS, dtype=str).dropna().head(4).reset_index(drop=True)
    given["day"] = ["2024-03-17T07:10:05-05:00", "2024-03-18T07:10:05.250", "2024-03-19", None]
    given["size"] = ["9007199254740993", "2", None, "3"]
    given.to_csv("rows.csv", index=False)
    assert (
        zoo("reconstruct", SAVED / "autoencoder", "rows.csv", "--only-blanks", "-o", f"out.{ending}").code
        == 0
    )
    filled = pd.read_csv("out.csv", dtype=str) if ending == "csv" else pd.read_parquet("out.parquet")
    assert filled["day"][:2].tolist() == given["day"][:2].tolist() and filled["size"][0] == given["size"][0]
    assert filled[["day", "size"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda codes: codes.drop(columns="code_2"), "3 numbers wide.*code_0 to code_1"),
        (lambda codes: codes.assign(code_3=0.0), "3 numbers wide.*code_0 to code_3"),
        (lambda codes: codes.add_prefix("x"), "no column 'code_0'"),
        (lambda codes: codes.assign(code_1=codes["code_1"].shift()), "'code_1' has 'nan' in row 0"),
        (lambda codes: codes.assign(code_1=1e300), "finite number"),
        (lambda codes: codes["code_0"].to_numpy(), "array .rows, width."),
    ],
)
def test_wrong_codes_are_refused(change, message):
    model = library.load(SAVED / "autoencoder")
    with pytest.raises(ZooError, match=message):
        model.decode(change(model.encode(ROWS)))


@pytest.mark.parametrize(
    ("command", "name", "message"),
    [
        ("reconstruct", "linear", "cannot reconstruct. These can: 'autoencoder', 'dbn', 'rbm', 'stacked"),
        ("decode", "jordan_series", "cannot decode"),
        ("decode", "stacked_autoencoder", "fine-tuned on labels"),
        ("reconstruct", "autoencoder", "would overwrite the input"),
    ],
)
def test_what_has_no_meaning_is_refused(zoo, command, name, message):
    Path("rows.csv").write_bytes(ROWS.read_bytes())
    assert message in " ".join(zoo(command, SAVED / name, "rows.csv", "-o", "rows.csv").err.split())
    assert Path("rows.csv").read_bytes() == ROWS.read_bytes()


def test_a_network_under_a_head_decodes_while_its_codes_are_the_pretrained_ones():
    model = library.load(SAVED / "stacked_autoencoder")
    expected = model.reconstruct(ROWS)["size"]
    model.model.networks[0].unroll()
    np.testing.assert_allclose(model.decode(model.encode(ROWS))["size"], expected, rtol=1e-4)
