"""Writing data frames to files in which the user's text stays text, and never becomes a formula."""

import csv
import datetime
import math
import tempfile
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa

from zoo.errors import ZooError
from zoo.io.cells import printable
from zoo.io.files import atomic

# A spreadsheet would run these as formulas. A signed number, or a sign alone, is no formula.
FORMULA = r"\s*[=+@-]"
HARMLESS = r"\s*[-+]+\s*|\s*[-+][$€£¥₹]?[\d.,' ]+(?:[eE][-+]?\d+)? ?[%$€£¥₹]?\s*"
FORMATS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH, CELL_DIGITS = 1_048_576, 16_384, 32_767, 15  # what a workbook holds


def check_format(path: Path) -> None:
    """Raise a `ZooError` unless the file's ending is one of `FORMATS`."""
    if path.suffix.lower() not in FORMATS:
        raise ZooError(f"The output {path} must be a file that ends in one of {', '.join(FORMATS)}.")


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a data frame in the format that the file's ending names."""
    write_frames([frame], path)


def write_frames(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Write data frames one below the other, in the format that the file's ending names.

    Each is written as it arrives. Only a workbook is held in memory whole.
    """
    check_format(path)
    with atomic(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                _write_parquet(frames, draft)
            case ".xlsx":
                _write_workbook(frames, draft)
            case ending:
                with draft.open("w", encoding="utf-8", newline="") as file:
                    for i, frame in enumerate(frames):
                        file.write(to_csv(frame, "\t" if ending == ".tsv" else ",", has_header=i == 0))


def to_csv(frame: pd.DataFrame, separator: str = ",", has_header: bool = True) -> str:
    """Return the frame as CSV text, without its index and with formulas escaped."""
    header = list(_escape_formulas(frame.columns.to_series())) if has_header else False
    frame = frame.apply(_escape_formulas)
    options = {"index": False, "sep": separator, "header": header, "lineterminator": "\n"}
    text = frame.to_csv(**options)
    # Before Python 3.13, the csv module leaves a cell with a carriage return without quotation marks.
    return frame.to_csv(**options, quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text


def _write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Write the frames under one type for each column, which is known only once the last has been seen."""
    from pyarrow import parquet

    with tempfile.TemporaryFile(dir=path.parent) as spool:
        types: dict[str, pa.DataType] = {}
        starts, nullable = [], {}
        for frame in frames:
            table = pa.table(
                [_arrow_cells(cells) for _, cells in frame.items()], list(map(str, frame.columns))
            )
            for field, cells in zip(table.schema, table.columns, strict=True):
                types[field.name] = _common_type(types.get(field.name, field.type), field.type)
                if pa.types.is_integer(field.type) and cells.null_count:
                    nullable[field.name] = pd.array([], "UInt64" if field.type == pa.uint64() else "Int64")
            starts.append(spool.tell())
            with pa.ipc.new_stream(spool, table.schema) as writer:
                writer.write_table(table)
        # Without this note, pandas would read whole numbers with a blank among them as floats.
        whole_numbers = pd.DataFrame(
            {name: nullable[name] for name in nullable if pa.types.is_integer(types[name])}
        )
        schema = pa.schema(types, pa.Schema.from_pandas(whole_numbers, preserve_index=False).metadata)
        with parquet.ParquetWriter(path, schema) as writer:
            for start in starts:
                spool.seek(start)
                writer.write_table(pa.ipc.open_stream(spool).read_all().cast(schema))


def _arrow_cells(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Convert a column to Arrow. Cells that share no type become text."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(printable(column).astype("string"))


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """Return the narrowest type that holds the values of both, or else text."""
    try:
        schemas = [pa.schema({"cells": first}), pa.schema({"cells": second})]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.large_string()


def _escape_formulas(column: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = printable(column).astype("string")
    is_formula = text.str.match(FORMULA, na=False) & ~text.str.fullmatch(HARMLESS, na=False)
    return text.mask(is_formula, "'" + text)


def _write_workbook(frames: Iterable[pd.DataFrame], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    frame = _fitted_to_sheet(frames)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def cell(value: object) -> object:
        if not isinstance(value, str) or not value.startswith(("=", "#")):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # openpyxl would take it for a formula or an error
        return text

    sheet.append([cell(str(name)) for name in frame.columns])
    for row in frame.itertuples(index=False, name=None):
        sheet.append([cell(_sheet_value(value)) for value in row])
    book.save(path)


def _fitted_to_sheet(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join the frames as Python objects. Raise a `ZooError` as soon as a sheet cannot hold them."""
    advice = "Write CSV or Parquet instead."
    parts, n_rows = [], 1  # the header is a row
    for frame in frames:
        if n_rows + len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
            raise ZooError(
                f"A workbook holds at most {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and this table "
                f"has more. {advice}"
            )
        frame = frame.set_axis(range(n_rows + 1, n_rows + 1 + len(frame))).apply(printable)
        for name, cells in frame.items():
            if not pd.api.types.is_numeric_dtype(cells):
                text = cells.dropna().astype(str)
                for cause, is_unfit in (
                    (f"more than {CELL_LENGTH:,} characters", text.str.len() > CELL_LENGTH),
                    ("a control character", text.str.contains(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")),
                ):
                    if is_unfit.any():
                        raise ZooError(
                            f"Column {name!r} has {cause} in row {is_unfit.idxmax()}, which a workbook "
                            f"cannot hold. {advice}"
                        )
        parts.append(frame)
        n_rows += len(frame)
    return pd.concat([part.astype(object) for part in parts])


def _sheet_value(value: object) -> object:
    """Return the value as a sheet can hold it: as text, if it would lose digits or its time zone."""
    if pd.isna(value):
        return None
    if isinstance(value, int | Decimal):
        digits = str(value).lstrip("-0.").replace(".", "")
        return (
            str(value)
            if len(digits.rstrip("0") if isinstance(value, Decimal) else digits) > CELL_DIGITS
            else value
        )
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    is_plain = isinstance(value, str | datetime.date | datetime.time | datetime.timedelta)
    return value if is_plain and not getattr(value, "tzinfo", None) else str(value)
