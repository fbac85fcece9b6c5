"""A file as people save it gives the clean file's numbers, or a message that names the cause."""

from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch

from zoo.errors import ZooError
from zoo.io.table import Table
from zoo.io.writing import write_frame
from zoo.prepare import prepare
from zoo.settings import Data, FileFormat, Settings


def encoded(path, **data):
    rows = prepare(Settings(data=Data(path=str(path), target="price", **data))).rows
    return torch.cat([rows.numbers, rows.categories, rows.targets], 1)


def dated(frame, pattern):
    return frame.assign(sold=pd.to_datetime(frame["sold"]).dt.strftime(pattern)).to_csv(index=False)


VARIANTS = {
    "tabs": lambda f: f.to_csv(index=False, sep="\t"),
    "pipes": lambda f: f.to_csv(index=False, sep="|"),
    "spaces": lambda f: f.to_csv(index=False, sep=" ", na_rep="NA"),
    "semicolons and decimal commas": lambda f: f.to_csv(index=False, sep=";", decimal=","),
    "thousands": lambda f: f.assign(price=f["price"].map("{:,.0f}".format)).to_csv(index=False),
    "thousands with points": lambda f: f.assign(
        price=f["price"].map(lambda x: f"{x:,.0f}".replace(",", "."))
    ).to_csv(index=False, sep=";", decimal=","),
    "currency": lambda f: f.assign(price=f["price"].map("${:,.2f}".format)).to_csv(index=False),
    "byte-order mark": lambda f: "\ufeff" + f[f.columns[::-1][:1].append(f.columns[:-1])].to_csv(index=False),
    "windows line ends": lambda f: f.to_csv(index=False, lineterminator="\r\n"),
    "old mac line ends": lambda f: f.to_csv(index=False, lineterminator="\r"),
    "title": lambda f: "Homes sold, by date\n\n" + f.to_csv(index=False),
    "padded title": lambda f: "Homes,,,,,\n,,,,,\n" + f.to_csv(index=False),
    "empty rows": lambda f: f.to_csv(index=False).replace("\nH01", "\n\n,,,,,\nH01") + "\n\n",
    "trailing separator": lambda f: f.to_csv(index=False).replace("\n", ",\n").replace("price,", "price"),
    "spaces and capitals": lambda f: f.to_csv(index=False).upper().replace(",", " , "),
    "mixed-case labels": lambda f: f.to_csv(index=False).replace("red", "Red", 9),
    "padded with NUL": lambda f: f.to_csv(index=False).replace("red", "red\0\0", 9),
    "question marks": lambda f: f.to_csv(index=False, na_rep="?"),
    "spreadsheet errors": lambda f: f.to_csv(index=False, na_rep="#DIV/0!"),
    "infinity": lambda f: f.to_csv(index=False, na_rep="inf"),
    "pandas index": lambda f: f.to_csv(),
    "day first": lambda f: dated(f, "%d/%m/%Y"),
    "month first": lambda f: dated(f, "%m/%d/%y"),
    "dotted dates": lambda f: dated(f, "%d.%m.%Y"),
    "named months": lambda f: dated(f, "%B %d, %Y"),
    "short months": lambda f: dated(f, "%d-%b-%y"),
    "errors in German": lambda f: f.to_csv(index=False, na_rep="#WERT!"),
    "files joined end to end": lambda f: f[:70].to_csv(index=False) + f[70:].to_csv(index=False),
    "groups above the header": lambda f: "Home,,,,Sale,In euros\n" + f.to_csv(index=False),
    "R's row numbers": lambda f: f.set_axis(f.index + 1).to_csv(sep="\t", index_label=False),
    "a filtered pandas index": lambda f: f.set_axis(f.index**2).to_csv(),
    "one padded number": lambda f: f.assign(
        price=[f"0{f['price'][0]:.0f}", *f["price"][1:].map(lambda x: f"{x:.0f}")]
    ).to_csv(index=False),
    "midnight": lambda f: dated(f, "%Y-%m-%dT00:00:00+02:00"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_equal_the_clean_file(homes, tmp_path, variant):
    homes.to_csv(tmp_path / "clean.csv", index=False)
    (tmp_path / "variant.csv").write_bytes(VARIANTS[variant](homes).encode())
    clean = encoded(tmp_path / "clean.csv")
    assert clean[:, 0].tolist() == homes["area"].tolist()
    torch.testing.assert_close(encoded(tmp_path / "variant.csv"), clean, equal_nan=True, rtol=0, atol=0)


@pytest.mark.parametrize("ending", ["tsv", "parquet", "xlsx"])
def test_formats_equal_csv(homes, tmp_path, ending):
    homes.to_csv(tmp_path / "a.csv", index=False)
    write_frame(homes.assign(sold=pd.to_datetime(homes["sold"])), tmp_path / f"a.{ending}")
    torch.testing.assert_close(encoded(tmp_path / f"a.{ending}"), encoded(tmp_path / "a.csv"), equal_nan=True)


@pytest.fixture
def table(tmp_path):
    def table(content, **form):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(tmp_path / "t.csv", FileFormat(**form))

    return table


def test_one_column_is_not_split_and_keeps_its_blank(table):
    read = table("level\n1\n\n3\n")
    assert read.columns == ["level"]
    np.testing.assert_equal(read.numbers("level")[0], [1, np.nan, 3])


def test_semicolons_with_decimal_commas(table):
    read = table("a;b\n1,5;2,5\n")
    assert [read.numbers(name)[0][0] for name in "ab"] == [1.5, 2.5]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("12%|7.5 %", [0.12, 0.075]),
        ("(3)|−4", [-3, -4]),
        ("1 234,5|1e+05", [1234.5, 1e5]),
        ("1'000|.5", [1e3, 0.5]),
        ("$-|$2.50", [0, 2.5]),
        ("0.125|2.375", [0.125, 2.375]),
    ],
)
def test_number_spellings(table, cells, values):
    text = "a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells.split("|"))
    assert table(text).numbers("a")[0].tolist() == values


def test_an_ambiguous_mark_needs_the_users_word(table):
    text = "a;b\n1,234;x\n5,678;y\n"
    with pytest.raises(ZooError, match=r"'1,234' in row 2.*data\.decimal"):
        table(text).numbers("a")
    assert table(text, decimal="comma").numbers("a")[0][0] == 1.234
    assert table(text, decimal="point").numbers("a")[0][0] == 1234
    with pytest.raises(ZooError, match=r"data\.decimal"):  # in the training file, points grouped thousands
        table("a;b\n1.234;x\n").numbers("a", training_format=",")


@pytest.mark.parametrize(
    "text",
    [
        "a;b\n8.969;x\n12.400;y\n",
        "a\tb\n8.969\tx\n12.400\ty\n",
        "a|b\n8.969|x\n12.400|y\n",
        "a,b\n8.969,x\n950,y\n",
        "price,b\n8.969,x\n12.400,y\n",
    ],
)
def test_a_point_that_may_group_thousands_needs_it_too(table, text):
    name = table(text).columns[0]
    with pytest.raises(ZooError, match=r"'8\.969' in row 2.*data\.decimal"):
        table(text).numbers(name)
    assert table(text, decimal="comma").numbers(name)[0][0] == 8969


@pytest.mark.parametrize("text", ["a,b\n1.125,x\n2.375,y\n", "a\tb\n1.125\t0.5\n2.375\t1\n"])
def test_commas_between_cells_or_another_column_show_a_decimal_point(table, text):
    assert table(text).numbers("a")[0].tolist() == [1.125, 2.375]


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_typed_numbers_are_never_parsed_again(tmp_path, decimal):
    frame = pd.DataFrame({"a": [1.125, "n/a", 2.375], "b": ["1,2", "3,4", "5"], "c": [1.125, "2,5", 3]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame[["b"]].assign(a=[Decimal("1.125"), None, Decimal("2.375")]).to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.xlsx", tmp_path / "t.parquet", frame):
        read = Table(source, FileFormat(decimal=decimal))
        np.testing.assert_equal(read.numbers("a")[0], [1.125, np.nan, 2.375])
        assert read.numbers("b")[0].tolist() == [1.2, 3.4, 5]
    assert read.numbers("c")[0].tolist() == [1.125, 2.5, 3]


def test_typed_dates_are_never_parsed_again():
    frame = pd.DataFrame({"day": [pd.Timestamp("1970-01-02").date(), "1970-03-01"]})
    assert Table(frame, FileFormat(date_format="%Y-%d-%m")).dates("day")[0].tolist() == [1, 2]


def test_a_point_is_doubted_where_training_saw_large_whole_numbers(homes, table):
    dataset = prepare(Settings(data=Data(target="area")), homes)
    (price,) = (column for column in dataset.schema.inputs if column.name == "price")
    with pytest.raises(ZooError, match=r"data\.decimal"):
        price.read(table("price,b\n208.969,x\n"), "price")


def years(table, cells, **form):
    days = table("\n".join(["born", *cells]), separator="tab", **form).dates("born")[0]
    return pd.to_datetime(days, unit="D").year.tolist()


@pytest.mark.parametrize("form", ["25/12/{}", "25-Dec-{}", "Dec-{}"])
def test_the_century_of_a_short_year_is_asked_for_where_both_are_likely(table, form):
    assert years(table, map(form.format, ["70", "39"])) == [1970, 2039]
    with pytest.raises(ZooError, match=r"row 3.*1955 or 2055.*data\.first_year"):
        years(table, map(form.format, ["99", "55"]))
    assert years(table, map(form.format, ["31", "29"]), first_year=1930) == [1931, 2029]
    assert years(table, map(form.format, ["20", "72"])) == [2020, 1972]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m-%d-%y %I:%M %p", "%d.%m.%Y, %I:%M:%S%p"])
def test_a_date_that_ends_in_its_year_keeps_its_time(table, form):
    times = pd.to_datetime(["2024-01-13 00:05", "1999-02-01 12:30", "2000-02-29 23:59", "1999-02-01 12:30"])
    days = table("\n".join(["at", *times.strftime(form)]), separator="tab").dates("at")[0]
    assert pd.to_datetime(days, unit="D").round("s").tolist() == times.tolist()


@pytest.mark.parametrize("cell", ["-nan", "0x1F", "1_000", "1e"])
def test_what_only_a_program_takes_for_a_number_is_refused(table, cell):
    with pytest.raises(ZooError, match="row 3, where a number is expected"):
        table(f"a,b\n1.5,1\n{cell},2\n").numbers("a")


def test_days_with_no_year_are_not_taken_for_months(table):
    with pytest.raises(ZooError, match="a day with no year"):
        years(table, ["Dec-18", "Dec-19", "Dec-20", "Dec-21"])


def test_ambiguous_dates_need_the_users_word(table):
    text = "day,x\n01/03/2031,1\n02/03/2031,2\n03/03/2031,3\n"
    with pytest.raises(ZooError, match=r"01/03/2031.*data\.date_format"):
        table(text).dates("day")
    assert np.diff(table(text, date_format="day_first").dates("day")[0]).tolist() == [1, 1]
    assert np.diff(table(text, date_format="%m/%d/%Y").dates("day")[0]).tolist() == [31, 28]
    assert np.diff(table(text).dates("day", training_format="day_first")[0]).tolist() == [1, 1]


def test_dates_in_both_orders_are_refused(table):
    with pytest.raises(ZooError, match="row"):
        table("day,x\n13/03/2031,1\n03/14/2031,2\n").dates("day")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "More than one column.*'a'"),
        ("a,b\n1,2\n3,4\n1,2,3\n", "Row 4.*3 cells"),
        ("a,b,c\n1,2,3\n1,2\n4,5,6\n", "Row 3.*2 cells"),
        ("a,b\nr1,1,2\nr2,3,4\n", "2 names.*3 cells"),
        ('a,b\n1,"x\n2,y\n', "quotation"),
        ("a,b\ncafé,1\n".encode("cp1252"), r"data\.encoding"),
        ("a,b\n1,x\ry\n2,z\n", "Row 3.*line break"),
        ("a,b\nx,1\n".encode("utf-16-le"), r"data\.encoding"),
    ],
)
def test_broken_files_name_the_cause(table, content, message):
    with pytest.raises(ZooError, match=message):
        table(content)


def test_a_named_encoding_and_no_header(table):
    read = table("café,1\nthé,2\n".encode("cp1252"), encoding="cp1252", header=False)
    assert read.text("column_1").tolist() == ["café", "thé"]


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for year in (2023, 2024):
            pd.DataFrame({"a": [year], "b": [1]}).to_excel(
                book, sheet_name=str(year), index=False, startrow=2
            )
    with pytest.raises(ZooError, match=r"'2023', '2024'.*data\.sheet"):
        Table(tmp_path / "a.xlsx")
    assert Table(tmp_path / "a.xlsx", FileFormat(sheet="2024")).numbers("a")[0].tolist() == [2024]


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Homes": ["Prices are in euros."]}).to_excel(book, sheet_name="Read me", index=False)
        pd.DataFrame({"a": [1, 2]}).to_excel(book, sheet_name="Data", index=False)
    assert Table(tmp_path / "a.xlsx").columns == ["a"]


def test_cells_that_only_seem_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in [["region", "a"], ["north", 1], [None, 2], [None, 3], ["south", 4]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    assert Table(tmp_path / "a.xlsx").text("region").to_dict() == {2: "north", 3: "north", 5: "south"}
    book.active["B3"] = "=B2+1"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ZooError, match="B3, have no saved values"):
        Table(tmp_path / "a.xlsx")


def test_written_text_is_never_a_formula(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-5", "+cmd|x", "-"], "n": [-1.5] * 5})
    write_frame(frame, tmp_path / "a.csv")
    first = [line.split(",")[0] for line in (tmp_path / "a.csv").read_text().splitlines()]
    assert first == ["'=a", "'=1+1", "'@x", "-5", "'+cmd|x", "-"]
    assert Table(tmp_path / "a.csv").text("=a").tolist() == frame["=a"].tolist()
    write_frame(frame, tmp_path / "a.xlsx")
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]} == {"s"}


@pytest.mark.parametrize("title", ["", "Readings\n"])
def test_without_a_header_a_first_row_that_ends_in_a_blank_is_data(tmp_path, title):
    (tmp_path / "t.csv").write_text(title + "0.5,1.5,\n" + "1,2,3\n" * 4)
    assert Table(tmp_path / "t.csv", FileFormat(header=False)).numbers("column_1")[0].tolist() == [
        0.5,
        1,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("cells", "odd"),
    [(["5%", "0", "7", "8%"], "'7'"), (["$5", "6", "€7", "$8"], "'€7'"), (["1", "2", "7%"], "'7%'")],
)
def test_a_cell_in_other_units_is_named(table, cells, odd):
    with pytest.raises(ZooError, match=f"{odd} in row 4, unlike most"):
        table("\n".join(["a", *cells])).numbers("a")


def test_only_a_whole_repeat_of_the_header_is_left_out(table):
    read = table("text,spam\nhello,ham\nbuy now,spam\n\ufefftext,spam\nsee you,ham\n")
    assert read.text("text").tolist() == ["hello", "buy now", "see you"]


@pytest.mark.parametrize(
    ("cells", "trained", "expected", "order"),
    [
        (["01/02/2024 06:53", None], "day_first", ["2024-02-01 06:53", "NaT"], "day_first"),
        (["01.02.2024", "2024-03-04"], "month_first", ["2024-01-02", "2024-03-04"], "month_first"),
        (["02/02/2024"], "month_first", ["2024-02-02"], "month_first"),
        (["01/02/2024", "01/13/2024"], "day_first", ["2024-01-02", "2024-01-13"], "month_first"),
        (["2024-03-04"], "day_first", ["2024-03-04"], None),
    ],
)
def test_dates_take_the_training_order_unless_they_rule_it_out(cells, trained, expected, order):
    days, used = Table(pd.DataFrame({"day": cells})).dates("day", trained)
    np.testing.assert_allclose(
        days, np.array(expected, "M8[m]").view("m8[m]") / np.timedelta64(1, "D"), 1e-12
    )
    assert used == order
