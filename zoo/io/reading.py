"""A table file as a data frame. Cells stay as they were written; `Table` gives them their meaning."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from zoo._utils.limits import check_table
from zoo.errors import ZooError, listed, suggestion
from zoo.io import grid
from zoo.io.workbooks import read_workbook
from zoo.settings import FileFormat

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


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
            chunks = read_workbook(path, form)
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
            for batch in [file.read()] if whole else file.iter_batches(grid.CHUNK_ROWS):
                frame = batch.to_pandas()
                frame = frame.reset_index(drop=not any(frame.index.names))
                yield frame.set_axis(range(start, start := start + len(frame)))
    except ZooError:
        raise
    except ValueError as error:
        raise ZooError(f"{path} is not a readable Parquet file: {error}") from error


def _read_text(path: Path, form: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    try:
        with path.open(encoding=form.encoding, newline="") as file:
            head = [line.removeprefix("\ufeff") for line in islice(file, grid.SAMPLE_ROWS)]
            if any("\0" in line for line in head):
                raise UnicodeError
            given = form.separator
            separator = SEPARATORS.get(given, given) if given else _separator(head)
            rows = _split(chain(head, file), separator, strict=True)
            # Half of what the first lines suggest, since later ones may be longer.
            n_rows = path.stat().st_size * len(head) // (2 * sum(len(line.encode()) for line in head) or 1)
            for chunk in grid.to_frames(path, _numbered(path, rows), form.header, str):
                check_table(path, n_rows * whole, chunk.shape[1])
                chunk.attrs["separator"] = separator  # semicolons tell of decimal commas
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


def _numbered(path: Path, rows: Iterator[list[str]]) -> Iterator[grid.Row]:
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
