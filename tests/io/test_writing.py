"""The user's own columns pass through `zoo predict` unchanged, or the true cause is named."""

import csv
import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from zoo.io import grid, writing

LARGE = 2**53 + 1


@pytest.fixture
def predict(zoo, homes, train, save_once, monkeypatch):
    """Predict the homes, in several pieces, with one more column that repeats these cells."""
    save_once(lambda: train(homes, "price", stage={"epochs": 1}).predictor, "model")
    monkeypatch.setattr(grid, "CHUNK_ROWS", 50)

    def predict(cells, out, arrow_type=None):
        extra = pa.array(cells * (120 // len(cells)), arrow_type)
        parquet.write_table(pa.Table.from_pandas(homes).append_column("extra", extra), "new.parquet")
        return zoo("predict", "model", "new.parquet", "-o", out)

    return predict


def csv_cells(path):
    with Path(path).open(newline="") as file:
        return [row["extra"] for row in csv.DictReader(file)]


def sheet_cells(path):
    return next(
        cells[1:] for cells in openpyxl.load_workbook(path).active.columns if cells[0].value == "extra"
    )


def test_large_whole_numbers_keep_their_digits(predict):
    cells = [LARGE] * 118 + [7, None]
    for out in ("p.csv", "p.parquet", "p.xlsx"):
        assert predict(cells, out).code == 0
    assert csv_cells("p.csv") == [str(LARGE)] * 118 + ["7", ""]
    assert pd.read_parquet("p.parquet")["extra"].dropna().tolist() == cells[:-1]
    assert [cell.value for cell in sheet_cells("p.xlsx")] == [str(LARGE)] * 118 + [7, None]


@pytest.mark.parametrize(
    ("cells", "arrow_type"),
    [
        ([Decimal("1.50")] * 119 + [Decimal("12345678901234567890.25")], None),
        ([None] * 119 + [True], None),
        ([None] * 119 + [datetime.date(2024, 1, 2)], None),
        ([2**64 - 1, None], pa.uint64()),
        ([b"\xff\x00", b"text", None], None),
        ([[LARGE, None], [], None], None),
        ([{"a": 1}, None], None),
        ([datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC), None], None),
        ([datetime.time(14, 16), None], None),
        ([datetime.timedelta(hours=30), None], None),
        (["a", "b", None], pa.dictionary(pa.int8(), pa.string())),
    ],
)
def test_any_column_passes_through(predict, cells, arrow_type):
    for out in ("p.csv", "p.parquet", "p.xlsx"):
        assert predict(cells, out, arrow_type).code == 0
    cells = cells * (120 // len(cells))
    assert parquet.read_table("p.parquet")["extra"].to_pylist() == cells
    is_blank = [cell is None for cell in cells]
    assert pd.read_parquet("p.parquet")["extra"].isna().tolist() == is_blank
    assert [cell == "" for cell in csv_cells("p.csv")] == is_blank
    assert [cell.value is None for cell in sheet_cells("p.xlsx")] == is_blank


@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_bytes_are_written_as_text_and_train_as_a_category(predict, zoo):
    predict([b"\xff\x00", b"text"], "p.csv")
    assert csv_cells("p.csv")[:2] == ["0xff00", "text"]
    quick = ["stages.train.epochs=1", "eval.folds=0"]
    assert "colour, extra" in zoo("train", "data.path=new.parquet", "data.target=price", *quick).out


def test_a_huge_cell_and_a_carriage_return_survive_a_csv_file(predict, zoo):
    cells = ["x" * 200_000, "one\rtwo", *["plain"] * 118]
    predict(cells, "p.csv")
    assert zoo("predict", "model", "p.csv", "-o", "again.csv").code == 0
    assert csv_cells("again.csv") == cells


def test_text_stays_text_in_a_workbook(predict):
    cells = ["#N/A", "=1+1", "007", "1-2"]
    predict(cells, "p.xlsx")
    assert [(cell.value, cell.data_type) for cell in sheet_cells("p.xlsx")[:4]] == [(c, "s") for c in cells]


@pytest.mark.parametrize(
    ("cell", "most_rows", "cause"),
    [
        ("x" * 40_000, 121, "'extra' has more than 32,767 characters in row 3"),
        ("bell\a", 121, "'extra' has a control character in row 3"),
        ("fine", 120, "at most 120 rows"),
    ],
    ids=["long", "control", "rows"],
)
def test_what_a_workbook_cannot_hold_is_named(predict, monkeypatch, cell, most_rows, cause):
    monkeypatch.setattr(writing, "SHEET_ROWS", most_rows)
    assert cause in " ".join(predict(["fine", cell], "p.xlsx").err.split())
    assert not list(Path().glob("*p.xlsx"))


@pytest.mark.parametrize("separator", [",", "\t"])
def test_csv_is_what_pandas_writes(separator):
    rng = np.random.default_rng(0)
    floats = [*rng.normal(size=300) * 10.0 ** rng.integers(-20, 20, 300), -0.0, 3.0, 1e16, -np.inf, np.nan]
    text = np.resize(["a,b", 'a "b"', "a\tb", "a\nb", " é ", "", None, "-1.5"], len(floats))
    frame = pd.DataFrame(
        {"x": floats, "a, b": text, "single": np.float32(floats), "n": 7, "label": text[::-1]}
    )
    for part in (frame, frame[["x"]], frame[["label"]], frame[:0]):
        expected = part.to_csv(index=False, sep=separator, lineterminator="\n")
        assert writing.to_csv(part, separator).decode() == expected
