"""Finding the table among a file's rows: skipping any title, and naming each column."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.errors import ZooError, counted
from zoo.io.archives import DataFile
from zoo.io.cells import tidy

Cells = Sequence[object]  # text from a text file; also numbers and dates from a workbook
Row = tuple[int, Cells]  # the row's number as a spreadsheet shows it, and its cells
SAMPLE_ROWS = 200  # how many rows are searched for the header
CHUNK_ROWS, CHUNK_CELLS = 20_000, 5_000_000


def _is_blank(value: object) -> bool:
    return not str(value).strip()


def _filled_width(cells: Cells) -> int:
    """Return how many cells a row has, without the blank ones at its end."""
    if cells and not _is_blank(cells[-1]):
        return len(cells)
    return next((i for i in range(len(cells), 0, -1) if not _is_blank(cells[i - 1])), 0)


def to_frames(file: DataFile, rows: Iterator[Row], has_header: bool, dtype: type) -> Iterator[pd.DataFrame]:
    """Yield the table that the rows of the `file` hold, as data frames of consecutive rows.

    Each frame is indexed by its rows' numbers in the file. A column without a name is called `column_N`, or
    is dropped if it is also empty.
    """
    sample = list(islice(rows, SAMPLE_ROWS))
    lines = [cells[: _filled_width(cells)] for _, cells in sample]
    if not any(lines):
        raise ZooError(f"{file} is empty.")
    start, header = _find_header(file, lines) if has_header else _start_without_header(lines)
    names = [tidy(str(name)) for name in header]

    first_data_row = start + 1 if has_header else start
    # Files that were joined end to end repeat the header.
    repeated = lines[start] if has_header and len(names) > 1 else None
    body = _data_rows(file, chain(sample[first_data_row:], rows), len(names), repeated)
    chunk_size = max(SAMPLE_ROWS, min(CHUNK_ROWS, math.ceil(CHUNK_CELLS / len(names))))
    to_frame = _text_frame if dtype is str else _object_frame
    kept_columns = None
    while first := next(body, None):
        frame = to_frame(chain([first], islice(body, chunk_size - 1)), len(names))
        filled_columns = [i for i, name in enumerate(names) if name or not frame[i].map(_is_blank).all()]
        kept_columns = kept_columns or filled_columns
        if late_columns := sorted(set(filled_columns) - set(kept_columns)):
            raise ZooError(
                f"Column {late_columns[0] + 1} of {file} has values after row {first[0] - 1}, but no name."
            )
        if len(kept_columns) < len(names):
            frame = frame[kept_columns]
        frame.columns = [names[i] or f"column_{i + 1}" for i in kept_columns]
        yield frame


def _object_frame(rows: Iterator[Row], width: int) -> pd.DataFrame:
    numbers, cells = zip(*rows, strict=True)
    return pd.DataFrame(list(cells), list(numbers), range(width), dtype=object)


def _text_frame(rows: Iterator[Row], width: int) -> pd.DataFrame:
    """Hand the cells to Arrow a few rows at a time, since Python's strings take five times the memory."""
    numbers: list[int] = []
    parts = []
    while few := list(islice(rows, 100)):
        their_numbers, cells = zip(*few, strict=True)
        numbers += their_numbers
        parts.append(pa.array(cells, pa.list_(pa.large_string())).values)
    height = len(numbers)
    by_column = pa.concat_arrays(parts).take(np.arange(height * width).reshape(height, width).T.ravel())
    columns = [by_column.slice(start, height) for start in range(0, len(by_column), height)]
    frame = pa.table(columns, [*map(str, range(width))]).to_pandas()
    frame.index, frame.columns = np.array(numbers), range(width)
    return frame


def narrowed(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each column of Python objects the type that its cells share, where that changes none of them.

    Empty text becomes a missing value.
    """

    def narrow(cells: pd.Series) -> pd.Series:
        cells = cells.mask(cells.isna() | (cells == ""))
        whole = [cell for cell in cells if type(cell) is int]
        if len(whole) == cells.count() > 0 and max(map(abs, whole)) < 2**63:
            return cells.astype("Int64" if cells.hasnans else "int64")
        return (
            cells if max(map(abs, whole), default=0) > 2**53 else cells.infer_objects()
        )  # floats would round

    return pd.concat([narrow(cells) for _, cells in frame.items()], axis=1) if frame.size else frame


def _first_full_line(lines: list[Cells]) -> tuple[int, int]:
    """Return the index of the first line that has at least the commonest width, and that width.

    This skips a title, which is narrower than the table below it.
    """
    width = Counter(len(cells) for cells in lines if cells).most_common(1)[0][0]
    return next(i for i, cells in enumerate(lines) if len(cells) >= width), width


def _start_without_header(lines: list[Cells]) -> tuple[int, Cells]:
    """Return the index of the first line of data in a file with no header, and a blank name for each column.

    A line that ends in blank cells is data too, unless it is a single piece of text.
    """
    first_full = _first_full_line(lines)[0]
    start = next(i for i, cells in enumerate(lines) if i == first_full or len(cells) > 1 or has_number(cells))
    return start, [""] * max(map(len, lines))


def _find_header(file: DataFile, lines: list[Cells]) -> tuple[int, Cells]:
    """Return the index of the header among the lines, and a name for each column."""
    start, width = _first_full_line(lines)
    follows_short_header = start > 0 and width > 2 and len(lines[start - 1]) == width - 1
    if follows_short_header and has_number(lines[start]):
        first_cells = [str(cells[0]) for cells in lines[start:] if cells]
        if (
            all(map(str.isdecimal, first_cells))
            and len(set(first_cells)) == len(first_cells) > 5
            and int(first_cells[0]) <= 5
        ):
            return start - 1, ["", *lines[start - 1]]  # R gives its row numbers no name
        raise ZooError(
            f"The header of {file} has {width - 1} names, but its rows have {width} cells. Name every "
            "column or, in R, write it with row.names=FALSE."
        )
    below = [i for i in range(start + 1, len(lines)) if lines[i]][:2]
    if sum(map(_is_blank, lines[start])) > 1 and len(below) == 2:  # a title in parts, or groups of columns
        names, values = (lines[i] for i in below)
        if (
            len(names) >= width
            and not any(map(_is_blank, names[1:]))
            and has_number(values)
            and not has_number(names)
        ):
            start = below[0]
    return start, lines[start]


def _repeats_header(cells: Cells, header: Cells) -> bool:
    """Return whether a row is another copy of the header."""
    if cells[-1] != header[-1] or cells[1:] != header[1:]:
        return False
    # A joined file may bring its byte-order mark, which also keeps the first cell's quotes on.
    return str(cells[0]).strip('\ufeff"') == header[0] and not has_number(cells)


def has_number(cells: Cells) -> bool:
    """Return whether any of the cells is a plain number."""
    return bool(pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").notna().any())


def _data_rows(file: DataFile, rows: Iterable[Row], width: int, header: Cells | None) -> Iterator[Row]:
    """Yield the rows that are not blank nor the `header`, each of `width` cells. Refuse a row of others."""
    blank_rows: list[Row] = []
    last_name = header and header[-1]
    for row in rows:
        number, cells = row
        if len(cells) == width > 1 and cells[-1] != last_name and str(cells[0]).strip():
            yield row  # nearly always, and much faster
            continue
        filled_width = _filled_width(cells)
        if not filled_width:
            blank_rows.append((number, [""]))
            continue
        if len(cells) < width or filled_width > width:
            raise ZooError(
                f"Row {number} of {file} has {counted(max(filled_width, min(len(cells), width)), 'cell')}, "
                f"but the table has {counted(width, 'column')}. Look there for a missing or extra "
                "separator, a line break in a cell without quotation marks, or a note below the table."
            )
        if width == 1:  # with one column, an empty line between values is a missing value
            yield from blank_rows
        blank_rows.clear()
        if not (header and _repeats_header(cells[:width], header)):
            yield number, cells[:width]
