"""Every format gives what the clean CSV file gives, through each command."""

import csv
import json
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from zoo._utils import limits
from zoo.errors import ZooError
from zoo.io import grid
from zoo.io.table import Table
from zoo.prepare import prepare
from zoo.settings import Data, Settings


def dated(frame):
    return frame.assign(sold=pd.to_datetime(frame["sold"]))


def write_xls(frame, path):
    xlwt = pytest.importorskip("xlwt")
    pytest.importorskip("python_calamine")
    book, date_style = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    sheet = book.add_sheet("homes")
    for i, row in enumerate([frame.columns, *dated(frame).itertuples(index=False)]):
        for j, cell in enumerate(row):
            if pd.notna(cell):
                sheet.write(i, j, cell, *[date_style] * isinstance(cell, pd.Timestamp))
    book.save(path)


def write_spss(frame, path):
    coded = dated(frame).assign(colour=(frame["colour"] == "red") + 1.0, age=frame["age"].fillna(999))
    labels = {"colour": {1: "blue", 2: "red"}, "age": {0: "new"}}
    pytest.importorskip("pyreadstat").write_sav(
        coded, path, variable_value_labels=labels, missing_ranges={"age": [999]}
    )


def write_stata(frame, path):
    coded = dated(frame).astype({"colour": "category"})
    coded.to_stata(path, write_index=False, convert_dates={"sold": "td"}, value_labels={"age": {0: "new"}})


def write_like_r(frame, path, names="{}", **options):
    named = frame.set_axis([names.format(i + 1) for i in frame.index])
    options = {"sep": " ", "quoting": csv.QUOTE_NONNUMERIC} | options
    named.to_csv(path, index_label=False, na_rep="NA", **options)


def write_zip_with_extras(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data/homes.csv", frame.to_csv(index=False))
        archive.writestr("__MACOSX/data/._homes.csv", "\0")
        archive.writestr("README.txt", "Homes sold")


def write_csv(frame, path, **options):
    frame.to_csv(path, index=False, **options)


def write_json(frame, path, layout):
    path.write_text(json.dumps(layout(json.loads(frame.to_json(orient="records", date_format="iso")))))


def in_milliseconds(frame):
    return frame.assign(sold=dated(frame)["sold"].dt.as_unit("ms").astype(int))


WRITERS = {
    **dict.fromkeys(["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.zip", "a.csv.zip"], write_csv),
    "extras.zip": write_zip_with_extras,
    "utf16.txt": lambda f, path: write_csv(f, path, sep="\t", encoding="utf-16"),
    "utf16.csv.gz": lambda f, path: write_csv(f, path, encoding="utf-16"),
    "big-endian.csv": lambda f, path: path.write_bytes(
        ("\ufeff" + f.to_csv(index=False)).encode("utf-16-be")
    ),
    **{
        f"{orient}.json": lambda f, path, orient=orient: f.to_json(
            path, orient=orient, index=orient in ("columns", "index")
        )
        for orient in ("records", "columns", "index", "split", "table")
    },
    "milliseconds.json": lambda f, path: in_milliseconds(f).to_json(path),
    "envelope.json": lambda f, path: write_json(f, path, lambda rows: {"count": len(rows), "results": rows}),
    "lists.json": lambda f, path: write_json(f, path, lambda rows: {n: [r[n] for r in rows] for n in f}),
    "absent keys.json": lambda f, path: write_json(
        f, path, lambda rows: [{k: v for k, v in row.items() if v is not None} for row in rows]
    ),
    **dict.fromkeys(
        ["a.jsonl", "a.jsonl.gz", "lines.json"], lambda f, path: f.to_json(path, orient="records", lines=True)
    ),
    "a.feather": lambda f, path: dated(f).to_feather(path),
    "a.dta": write_stata,
    "a.dta.gz": write_stata,
    "a.sav": write_spss,
    "a.xls": write_xls,
    "r.txt": write_like_r,
    "r-names.txt": lambda f, path: write_like_r(f, path, "Home no {}"),
    "r-commas.txt": lambda f, path: write_like_r(f, path, "h{}", sep=","),
    "r-unquoted.tsv": lambda f, path: write_like_r(f, path, "h{}", sep="\t", quoting=csv.QUOTE_MINIMAL),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_rows_of_the_csv_file(homes, tmp_path, name):
    write_csv(homes, tmp_path / "clean.csv")
    WRITERS[name](homes, tmp_path / name)
    clean, other = (
        prepare(Settings(data=Data(path=str(tmp_path / file), target="price")))
        for file in ("clean.csv", name)
    )
    assert [column.levels for column in other.schema.inputs] == [[], [], ["blue", "red"], []]
    torch.testing.assert_close(other.rows.tensors, clean.rows.tensors, equal_nan=True, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl", "a.feather", "a.dta", "a.sav", "a.xls", "r.txt"])
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_a_format_is_predicted_and_evaluated(zoo, homes, train, name):
    predictor = train(homes, "price", stage={"epochs": 2}).predictor
    predictor.save("model")
    WRITERS[name](homes, Path(name))
    expected = predictor.predict(homes)["prediction"]
    np.testing.assert_array_equal(predictor.predict(name)["prediction"], expected)
    read_xlsx = partial(pd.read_excel, engine="openpyxl")
    for out, read in (("p.csv", pd.read_csv), ("p.parquet", pd.read_parquet), ("p.xlsx", read_xlsx)):
        assert zoo("predict", "model", name, "-o", out).code == 0
        assert read(out)[["id", "colour"]].equals(homes[["id", "colour"]])
        np.testing.assert_allclose(read(out)["prediction"], expected, rtol=1e-6)
    assert zoo("evaluate", "model", name).code == 0


def test_r_writes_decimal_commas_and_quotation_marks_its_own_way(tmp_path):
    (tmp_path / "r.txt").write_text('"size" "mass"\n"a" "5\\" disk" 1,5\n"b" "tape" 2,5\n')
    table = Table(tmp_path / "r.txt")
    assert table.text("size").tolist() == ['5" disk', "tape"]
    assert table.numbers("mass")[0].tolist() == [1.5, 2.5]


def test_merged_cells_of_an_old_workbook_fill_their_rows(tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("homes")
    sheet.write(1, 1, "region")
    sheet.write_merge(2, 3, 1, 1, "north")
    for row, cell in enumerate(["area", 1, 2, 3], start=1):
        sheet.write(row, 2, cell)
    book.save(tmp_path / "a.xls")
    assert Table(tmp_path / "a.xls").text("region").to_dict() == {3: "north", 4: "north"}


def test_a_stata_column_whose_labels_repeat_keeps_its_numbers(tmp_path):
    labels = {"a": {1: "low", 2: "low"}, "b": {1: "no", 2: "yes"}}
    pd.DataFrame({"a": [1, 2], "b": [1, 2]}).to_stata(tmp_path / "a.dta", value_labels=labels)
    assert Table(tmp_path / "a.dta").frame[["a", "b"]].to_numpy().tolist() == [[1, "no"], [2, "yes"]]


def test_records_within_records_become_columns(tmp_path):
    (tmp_path / "a.json").write_text('[{"n": 9007199254740993, "at": {"city": "Hull"}}, {"tags": [1, 2]}]')
    table = Table(tmp_path / "a.json")
    assert {name: table.text(name).to_dict() for name in table.columns} == {
        "n": {1: "9007199254740993"},
        "at.city": {1: "Hull"},
        "tags": {2: "[1, 2]"},
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *((f"a.csv.{ending}", "a,b\n1,2\n", "damaged, or is not") for ending in ("gz", "bz2", "xz", "zip")),
        *(
            (f"a.{ending}", "a,b\n1,2\n", "not a readable")
            for ending in ("parquet", "feather", "dta", "xlsx")
        ),
        *((f"a.{ending}", "a,b\n1,2\n", "not a readable|pip install") for ending in ("sav", "xls")),
        ("a.tar.gz", "", "Unpack it"),
        ("a.rds", "", "save it as CSV"),
        ("a.json", '[{"a": 1},', "not valid JSON.*line 1"),
        ("a.json", "[]", "no rows"),
        ("a.json", "[1, 2]", "Row 1.*not a record"),
        ("a.json", '{"train": [{"a": 1}], "test": [{"a": 2}]}', "one table"),
        ("a.jsonl", '{"a": 1}\n\n{"a":\n', "Line 3"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ZooError, match=message):
        Table(tmp_path / name)


def test_an_archive_of_several_tables_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("train.csv", "test.csv"):
            archive.writestr(name, "a,b\n1,2\n")
    with pytest.raises(ZooError, match=r"'train\.csv', 'test\.csv'"):
        Table(tmp_path / "a.zip")


@pytest.mark.parametrize(("name", "package"), [("a.xls", "python-calamine"), ("a.sav", "pyreadstat")])
def test_an_absent_extra_gives_the_install_command(tmp_path, monkeypatch, name, package):
    monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)
    (tmp_path / name).write_bytes(b"")
    with pytest.raises(ZooError, match=f"pip install {package}"):
        Table(tmp_path / name)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_too_many_rows_are_refused_before_they_are_parsed(tmp_path, monkeypatch, name):
    monkeypatch.setattr(grid, "CHUNK_ROWS", 200)
    frame = pd.DataFrame({"a": range(1000), "note": "two\nlines"})
    write_csv(frame, tmp_path / name, lineterminator="\r\n")
    monkeypatch.setitem(limits.LIMITS, "rows", 1000)
    assert len(Table(tmp_path / name)) == 1000
    lines = ["a b", *["1 2"] * 300, "parsing would stop here", *["1 2"] * 700]
    write_csv(pd.Series(lines), tmp_path / name, header=False)
    with pytest.raises(ZooError, match="more than 1,000 rows"):
        Table(tmp_path / name)
