"""Reading a table file into a data frame. Cells stay as they were written; `Table` interprets them."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from zoo._utils.limits import check_table
from zoo.errors import ZooError, suggestion
from zoo.io.archives import DataFile
from zoo.io.delimited import read_delimited
from zoo.io.records import read_json, read_json_lines
from zoo.io.typed import read_feather, read_parquet, read_spss, read_stata
from zoo.io.workbooks import read_workbook
from zoo.settings import FileFormat

# By ending. A file with any other is read as delimited text.
READERS: dict[str, Callable[[DataFile, FileFormat, bool], Iterator[pd.DataFrame]]] = {
    **dict.fromkeys([".csv", ".tsv"], read_delimited),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".feather", ".arrow"], read_feather),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], read_workbook),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys([".sav", ".zsav"], read_spss),
    ".json": read_json,
    ".dta": read_stata,
}
IMAGES = {".png", ".jpg", ".jpeg"}
ARCHIVES = {".tar", ".tgz", ".7z", ".rar", ".zst", ".gz", ".zip"}  # the last two, inside another archive
UNREAD = {".ods", ".xlsb", ".numbers", ".rds", ".rda", ".rdata", ".sas7bdat", ".mat", ".pkl", ".npy", ".pdf"}


def read_frame(path: str | Path, file_format: FileFormat) -> pd.DataFrame:
    """Read a table file of any format. The index holds each row's number in the file, for messages."""
    chunks = []
    n_rows = 0
    for chunk in read_chunks(path, file_format, whole=True):
        n_rows += len(chunk)
        check_table(path, n_rows, chunk.shape[1])
        chunks.append(chunk)
    return pd.concat(chunks) if len(chunks) > 1 else chunks[0]


def read_chunks(path: str | Path, file_format: FileFormat, whole: bool = False) -> Iterator[pd.DataFrame]:
    """Yield the rows of a table file as data frames, some rows at a time where its format allows.

    `whole` says that the caller will keep every row, so a file too large for that is refused before it is
    read.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        if path.is_dir():
            raise ZooError(
                f"{path} is a folder; give a table file, such as CSV, Parquet or xlsx. Images need "
                "recipe=images, or kind=images in another recipe."
            )
        neighbours = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
        raise ZooError(f"There is no file {path}. {suggestion(path.name, neighbours) if neighbours else ''}")
    file = DataFile.at(path, READERS)
    if file.ending in IMAGES:
        raise ZooError(f"{path} is an image, not a table. Images need recipe=images, or kind=images.")
    if file.ending in ARCHIVES:
        raise ZooError(f"{path} is a kind of archive that cannot be read. Unpack it, and name the table.")
    if file.ending in UNREAD:
        raise ZooError(f"{path} is not a kind of file that can be read; save it as CSV or xlsx.")
    chunks = READERS.get(file.ending, read_delimited)(file, file_format, whole)
    first = next(chunks, None)
    if first is None or first.empty:
        raise ZooError(f"{path} has no rows of data.")
    yield first
    yield from chunks
