"""Writing data frames to files in which the user's text stays text, and never becomes a formula."""

import datetime
import math
import re
import tempfile
from collections.abc import Iterable
from decimal import Decimal
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from zoo.errors import ZooError
from zoo.io.cells import arrow_text, printable, rewritten
from zoo.io.files import atomic

# A spreadsheet would run these as formulas. A signed number, or a sign alone, is no formula.
FORMULA = re.compile(r"\s*[=+@-]")
HARMLESS = re.compile(r"\s*[-+]+\s*|\s*[-+][$€£¥₹]?[\d.,' ]+(?:[eE][-+]?\d+)? ?[%$€£¥₹]?\s*")
# Finds every cell that may need an apostrophe or quotation marks, and no plain number.
SUSPECT = r'^[^!-~\pL]|^[=+@]|^-[\d.]*[^\d.]|[",\t\n\r]'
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
                with draft.open("wb") as file:
                    for i, frame in enumerate(frames):
                        file.write(to_csv(frame, "\t" if ending == ".tsv" else ",", has_header=i == 0))


def to_csv(frame: pd.DataFrame, separator: str = ",", has_header: bool = True) -> bytes:
    """Return the frame as CSV in UTF-8, without its index and with formulas escaped.

    Arrow joins the cells five times as fast as pandas writes them. Its own writer would quote all the text.
    """
    height, width = frame.shape
    columns = [_cell_text(cells) for _, cells in frame.items()]
    # The columns of text come first, to be searched all at once. A number is never escaped, even -inf.
    is_number = np.array([pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes])
    header = pa.array(map(str, frame.columns if has_header else []), pa.large_string())
    text = pa.concat_arrays([header, *compress(columns, ~is_number)])
    text = rewritten(text, SUSPECT, lambda cell: _escaped(cell, separator))
    starts = len(header) + height * is_number.argsort(kind="stable").argsort()
    by_row = np.r_[: len(header), np.add.outer(np.arange(height), starts).ravel()]
    cells = pa.concat_arrays([text, *compress(columns, is_number)]).take(by_row).fill_null("")
    lines = _joined(cells, width, separator) if width > 1 else rewritten(cells, "^$", lambda _: '""')
    return _joined(lines, len(lines), "\n")[0].as_buffer().to_pybytes() + b"\n" if len(lines) else b""


def _joined(texts: pa.Array, count: int, separator: str) -> pa.Array:
    """Join every `count` consecutive texts into one."""
    groups = pa.LargeListArray.from_arrays(np.arange(0, len(texts) + 1, count), texts)
    return pc.binary_join(groups, pa.scalar(separator, texts.type))


def _cell_text(column: pd.Series) -> pa.Array:
    """Return each cell as Python spells it, or null if it is missing."""
    if isinstance(column.dtype, pd.StringDtype):
        return arrow_text(column)
    if column.dtype != np.float64:
        return arrow_text(printable(column).astype("string"))
    text = pa.array(column.to_numpy(), from_pandas=True).cast(pa.large_string())
    # Arrow finds the same digits much faster, but differs in where it writes an exponent or a point.
    return rewritten(text, r"e|^-?\d+$|^-?0\.0000", lambda cell: repr(float(cell)))


def _escaped(cell: str, separator: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, and quote what needs it."""
    if FORMULA.match(cell) and not HARMLESS.fullmatch(cell):
        cell = f"'{cell}"
    if separator in cell or '"' in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell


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
