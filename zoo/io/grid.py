"""Finding the table among a file's rows: below any title, with a name for each column."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.errors import ZooError, counted
from zoo.io.cells import tidy

Row = tuple[int, list[Any]]  # its number as a spreadsheet shows it, and its cells
SAMPLE_ROWS = 200
CHUNK_ROWS, CHUNK_CELLS = 20_000, 1_000_000


def _is_blank(value: object) -> bool:
    return not str(value).strip()


def _extent(cells: list[Any]) -> int:
    """How many cells a row has, without the blank ones at its end."""
    return next((i for i in range(len(cells), 0, -1) if not _is_blank(cells[i - 1])), 0)


def to_frames(path: Path, rows: Iterator[Row], has_header: bool, dtype: type) -> Iterator[pd.DataFrame]:
    sample = list(islice(rows, SAMPLE_ROWS))
    lines = [cells[: _extent(cells)] for _, cells in sample]
    if not any(lines):
        raise ZooError(f"{path} is empty.")
    start, names = _header(path, lines) if has_header else _first_row(lines)
    names = [tidy(str(name)) for name in names]

    body = _fitted_rows(path, chain(sample[start + has_header :], rows), len(names))
    if has_header and len(names) > 1:  # files that were joined end to end repeat it
        body = (row for row in body if not _repeats(row[1], lines[start]))
    # In chunks, because a million rows as Python strings take ten times the memory of the frame.
    size, kept = max(SAMPLE_ROWS, min(CHUNK_ROWS, CHUNK_CELLS // len(names))), None
    for chunk in iter(lambda: list(islice(body, size)), []):
        frame = pd.DataFrame(
            [cells for _, cells in chunk], index=[number for number, _ in chunk], dtype=dtype
        )
        filled = [i for i, name in enumerate(names) if name or not frame[i].map(_is_blank).all()]
        kept = kept or filled
        if late := sorted(set(filled) - set(kept)):
            raise ZooError(
                f"Column {late[0] + 1} of {path} has values after row {chunk[0][0] - 1}, but no name."
            )
        yield frame[kept].rename(columns=lambda i: names[i] or f"column_{i + 1}")


def _usual_start(lines: list[list[Any]]) -> tuple[int, int]:
    """The first line of the usual width, and that width. A title is narrower than the table below it."""
    width = Counter(len(cells) for cells in lines if cells).most_common(1)[0][0]
    return next(i for i, cells in enumerate(lines) if len(cells) >= width), width


def _first_row(lines: list[list[Any]]) -> tuple[int, list[Any]]:
    """With no header, a row that ends in blanks is data too, unless it is a single piece of text."""
    usual = _usual_start(lines)[0]
    start = next(i for i, cells in enumerate(lines) if i == usual or len(cells) > 1 or _has_number(cells))
    return start, [""] * max(map(len, lines))


def _header(path: Path, lines: list[list[Any]]) -> tuple[int, list[Any]]:
    """Its place among the lines, and a name for each column."""
    start, width = _usual_start(lines)
    if start and len(lines[start - 1]) == width - 1 > 1 and _has_number(lines[start]):
        firsts = [str(cells[0]) for cells in lines[start:] if cells]
        if all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts) > 5 and int(firsts[0]) <= 5:
            return start - 1, ["", *lines[start - 1]]  # R gives its row numbers no name
        raise ZooError(
            f"The header of {path} has {width - 1} names, but its rows have {width} cells. Name every "
            "column or, in R, write it with row.names=FALSE."
        )
    below = [i for i in range(start + 1, len(lines)) if lines[i]][:2]
    if sum(map(_is_blank, lines[start])) > 1 and len(below) == 2:  # a title in parts, or groups of columns
        names, values = (lines[i] for i in below)
        if (
            len(names) >= width
            and not any(map(_is_blank, names[1:]))
            and _has_number(values) > _has_number(names)
        ):
            start = below[0]
    return start, lines[start]


def _repeats(cells: list[Any], header: list[Any]) -> bool:
    """A joined file may bring its byte-order mark, which also keeps the first cell's quotes on."""
    if cells[-1] != header[-1] or cells[1:] != header[1:]:
        return False
    return str(cells[0]).strip('\ufeff"') == header[0] and not _has_number(cells)


def _has_number(cells: list[Any]) -> bool:
    return bool(pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").notna().any())


def _fitted_rows(path: Path, rows: Iterable[Row], width: int) -> Iterator[Row]:
    """The rows that hold something, each with one cell for each column."""
    blank: list[Row] = []
    for number, cells in rows:
        extent = _extent(cells)
        if not extent:
            blank.append((number, [""]))
            continue
        if len(cells) < width or extent > width:
            raise ZooError(
                f"Row {number} of {path} has {counted(max(extent, min(len(cells), width)), 'cell')}, "
                f"but the table has {counted(width, 'column')}. Look there for a missing or extra "
                "separator, or a note that is not part of the table."
            )
        if width == 1:  # with one column, an empty line between values is a missing value
            yield from blank
        blank.clear()
        yield number, cells[:width]
