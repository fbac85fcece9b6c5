"""Reading a table file into a data frame. Cells stay as they were written; `Table` interprets them."""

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


def read_frame(path: str | Path, file_format: FileFormat) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file. The index holds each row's number in the file, for messages."""
    chunks = []
    n_rows = 0
    for chunk in read_chunks(path, file_format, whole=True):
        n_rows += len(chunk)
        check_table(path, n_rows, chunk.shape[1])
        chunks.append(chunk)
    return pd.concat(chunks) if len(chunks) > 1 else chunks[0]


def read_chunks(path: str | Path, file_format: FileFormat, whole: bool = False) -> Iterator[pd.DataFrame]:
    """Yield the rows of a CSV, TSV, Parquet or xlsx file as data frames, some rows at a time.

    `whole` says that the caller will keep every row, so a file too large for that is refused before it is
    read.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        if path.is_dir():
            raise ZooError(
                f"{path} is a folder; give a CSV, TSV, Parquet or xlsx file. Images need recipe=images, or "
                "kind=images in another recipe."
            )
        neighbours = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
        raise ZooError(f"There is no file {path}. {suggestion(path.name, neighbours) if neighbours else ''}")
    match path.suffix.lower():
        case ".parquet" | ".pq":
            chunks = _read_parquet(path, whole)
        case ".xlsx" | ".xlsm":
            chunks = read_workbook(path, file_format)
        case ".png" | ".jpg" | ".jpeg":
            raise ZooError(f"{path} is an image, not a table. Images need recipe=images, or kind=images.")
        case ".xls" | ".ods" | ".json" | ".zip" | ".gz" | ".numbers":
            raise ZooError(f"{path} is not a kind of file that can be read; save it as CSV or xlsx.")
        case _:
            chunks = _read_text(path, file_format, whole)
    first = next(chunks, None)
    if first is None or first.empty:
        raise ZooError(f"{path} has no rows of data.")
    yield first
    yield from chunks


def _read_parquet(path: Path, whole: bool) -> Iterator[pd.DataFrame]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            check_table(path, file.metadata.num_rows if whole else 0, file.metadata.num_columns)
            start = 1
            for batch in [file.read()] if whole else file.iter_batches(grid.CHUNK_ROWS):
                frame = batch.to_pandas()
                frame = frame.reset_index(drop=not any(frame.index.names))
                yield frame.set_axis(range(start, start + len(frame)))
                start += len(frame)
    except ZooError:
        raise
    except ValueError as error:
        raise ZooError(f"{path} is not a readable Parquet file: {error}") from error


def _read_text(path: Path, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    try:
        with path.open(encoding=file_format.encoding, newline="") as file:
            head = [line.removeprefix("\ufeff") for line in islice(file, grid.SAMPLE_ROWS)]
            if any("\0" in line for line in head):
                raise UnicodeError
            given = file_format.separator
            separator = SEPARATORS.get(given, given) if given else _guess_separator(head)
            rows = _split(chain(head, file), separator, strict=True)
            # Estimate half as many rows as the first lines suggest, since later ones may be longer.
            head_bytes = sum(len(line.encode()) for line in head)
            n_rows = path.stat().st_size * len(head) // (2 * head_bytes or 1)
            for chunk in grid.to_frames(path, _number_rows(path, rows), file_format.header, str):
                check_table(path, n_rows if whole else 0, chunk.shape[1])
                chunk.attrs["separator"] = separator  # semicolons hint at decimal commas
                yield chunk
    except UnicodeError as error:
        raise ZooError(
            f"{path} is not {file_format.encoding} text. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1252 and data.encoding=utf-16 are usual on Windows."
        ) from error
    except LookupError as error:
        raise ZooError(
            f"Unknown data.encoding {file_format.encoding!r}; try utf-8, cp1252 or utf-16."
        ) from error


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    """Split lines into cells. With `strict`, a stray quotation mark raises `csv.Error`."""
    if len(separator) != 1:
        raise ZooError(f"data.separator is one character, or one of {listed(SEPARATORS)}.")
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _number_rows(path: Path, rows: Iterator[list[str]]) -> Iterator[grid.Row]:
    """Yield each row with its number, from 1, and report a parsing error with the number of its row."""
    number = 0
    try:
        for number, cells in enumerate(rows, start=1):
            yield number, cells
    except csv.Error as error:
        raise ZooError(f"Row {number + 1} of {path} has a stray quotation mark ({error}).") from error


def _guess_separator(lines: list[str]) -> str:
    """Return the separator that cuts the most lines into equally many cells.

    Ties go to the rarer character: in `1,5;2,5` the commas are decimal marks. A space is chosen only if it
    fits nearly all the lines, and no other separator fits half of them.
    """

    def count_even_lines(separator: str) -> int:
        try:
            widths = Counter(len(cells) for cells in _split(lines, separator) if len(cells) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    n_filled = sum(bool(line.strip()) for line in lines)
    best = max("\t;|,", key=count_even_lines)
    n_even = count_even_lines(best)
    if 2 * n_even < n_filled and count_even_lines(" ") > 0.9 * n_filled:
        return " "
    return best if n_even else ","
