"""A table file as a data frame. Cells stay as they were written; `Table` gives them their meaning."""

import csv
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.data.cells import tidy
from zoo.errors import ZooError, choose, counted, listed, suggestion
from zoo.limits import check_table
from zoo.settings import FileFormat

Row = tuple[int, list[Any]]  # its number as a spreadsheet shows it, and its cells
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
SAMPLE_ROWS = 200
CHUNK_ROWS, CHUNK_CELLS = 20_000, 1_000_000


def read_frame(path: str | Path, form: FileFormat) -> pd.DataFrame:
    """Read CSV, TSV, Parquet or xlsx. The index holds each row's number in the file, for messages."""
    chunks, n_rows = [], 0
    for chunk in read_chunks(path, form, whole=True):
        check_table(path, n_rows := n_rows + len(chunk), chunk.shape[1])
        chunks.append(chunk)
    return pd.concat(chunks) if len(chunks) > 1 else chunks[0]


def read_chunks(path: str | Path, form: FileFormat, whole: bool = False) -> Iterator[pd.DataFrame]:
    """The same, some rows at a time. A file too large to hold `whole` is refused unread."""
    path = Path(path).expanduser()
    if not path.is_file():
        if path.is_dir():
            raise ZooError(
                f"{path} is a folder; give a CSV, TSV, Parquet or xlsx file. Images need recipe=images."
            )
        neighbours = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
        raise ZooError(f"There is no file {path}. {suggestion(path.name, neighbours) if neighbours else ''}")
    match path.suffix.lower():
        case ".parquet" | ".pq":
            chunks = _read_parquet(path, whole)
        case ".xlsx" | ".xlsm":
            chunks = _read_workbook(path, form)
        case ".png" | ".jpg" | ".jpeg":
            raise ZooError(f"{path} is an image, but a table is needed here. Images need recipe=images.")
        case ".xls" | ".ods" | ".json" | ".zip" | ".gz" | ".numbers":
            raise ZooError(f"{path} is not a kind of file that can be read; save it as CSV or xlsx.")
        case _:
            chunks = _read_text(path, form, whole)
    if (first := next(chunks, None)) is None or first.empty:
        raise ZooError(f"{path} has no rows of data.")
    yield first
    yield from chunks


def _read_parquet(path: Path, whole: bool) -> Iterator[pd.DataFrame]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            check_table(path, file.metadata.num_rows * whole, file.metadata.num_columns)
            start = 1
            for batch in [file.read()] if whole else file.iter_batches(CHUNK_ROWS):
                frame = batch.to_pandas()
                frame = frame.reset_index(drop=not any(frame.index.names))
                yield frame.set_axis(range(start, start := start + len(frame)))
    except ZooError:
        raise
    except ValueError as error:
        raise ZooError(f"{path} is not a readable Parquet file: {error}") from error


def _read_workbook(path: Path, form: FileFormat) -> Iterator[pd.DataFrame]:
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise ZooError(f"{path} is not a readable xlsx workbook: {error}") from error
    filled = [name for name, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    if form.sheet is None and len(filled) > 1:
        raise ZooError(f"{path} has the sheets {listed(filled)}. Choose one with data.sheet.")
    sheet = choose("data.sheet", form.sheet or filled[0], sheets)
    if chunks := list(_to_frames(path, enumerate(sheet.to_numpy().tolist(), start=1), form.header, object)):
        frame = pd.concat(chunks)
        yield frame.mask(frame == "").infer_objects()


def _read_text(path: Path, form: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    try:
        with path.open(encoding=form.encoding, newline="") as file:
            head = [line.removeprefix("\ufeff") for line in islice(file, SAMPLE_ROWS)]
            if any("\0" in line for line in head):
                raise UnicodeError
            given = form.separator
            separator = SEPARATORS.get(given, given) if given else _separator(head)
            rows = _split(chain(head, file), separator, strict=True)
            # Half of what the first lines suggest, since later ones may be longer.
            n_rows = path.stat().st_size * len(head) // (2 * sum(len(line.encode()) for line in head) or 1)
            for chunk in _to_frames(path, _numbered(path, rows), form.header, str):
                check_table(path, n_rows * whole, chunk.shape[1])
                yield chunk
    except UnicodeError as error:
        raise ZooError(
            f"{path} is not {form.encoding} text. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1252 and data.encoding=utf-16 are usual on Windows."
        ) from error
    except LookupError as error:
        raise ZooError(f"Unknown data.encoding {form.encoding!r}; try utf-8, cp1252 or utf-16.") from error


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if len(separator) != 1:
        raise ZooError(f"data.separator is one character, or one of {listed(SEPARATORS)}.")
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _numbered(path: Path, rows: Iterator[list[str]]) -> Iterator[Row]:
    number = 0
    try:
        for number, cells in enumerate(rows, start=1):
            yield number, cells
    except csv.Error as error:
        raise ZooError(f"Row {number + 1} of {path} has a stray quotation mark ({error}).") from error


def _separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into equally many cells.

    Ties go to the rarer character: in `1,5;2,5` the commas are decimal marks.
    """

    def even_lines(separator: str) -> int:
        try:
            widths = Counter(len(cells) for cells in _split(lines, separator) if len(cells) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    filled = sum(bool(line.strip()) for line in lines)
    best = max("\t;|,", key=even_lines)
    if (
        even_lines(best) < even_lines(" ")
        and even_lines(" ") > 0.9 * filled
        and 2 * even_lines(best) < filled
    ):
        return " "
    return best if even_lines(best) else ","


def _is_blank(value: object) -> bool:
    return not str(value).strip()


def _extent(cells: list[Any]) -> int:
    """How many cells a row has, without the blank ones at its end."""
    return next((i for i in range(len(cells), 0, -1) if not _is_blank(cells[i - 1])), 0)


def _to_frames(path: Path, rows: Iterator[Row], has_header: bool, dtype: type) -> Iterator[pd.DataFrame]:
    sample = list(islice(rows, SAMPLE_ROWS))
    extents = [_extent(cells) for _, cells in sample]
    if not any(extents):
        raise ZooError(f"{path} is empty.")
    # A title, or a note on the source, is narrower than the table below it.
    usual = Counter(filter(None, extents)).most_common(1)[0][0]
    start = next(i for i, extent in enumerate(extents) if extent >= usual)
    if not has_header:  # then a row that ends in blanks is data too, unless it is a single piece of text
        start = next(i for i, n in enumerate(extents) if i == start or n > 1 or _has_number(sample[i][1]))
    if has_header and start and extents[start - 1] == usual - 1 > 1 and _has_number(sample[start][1]):
        raise ZooError(
            f"The header of {path} has {usual - 1} names, but its rows have {usual} cells. Name every column."
        )
    names = sample[start][1][: extents[start]] if has_header else [""] * max(extents)
    names = [tidy(str(name)) for name in names]

    body = _fitted_rows(path, chain(sample[start + has_header :], rows), len(names))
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
