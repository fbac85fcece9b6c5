"""Reading a table from JSON, or from JSON Lines with one record on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from zoo._utils.limits import check_table
from zoo.errors import ZooError
from zoo.io import grid
from zoo.io.archives import DataFile
from zoo.settings import FileFormat

DATE_NAME = r"(?i)(?:^|[\W_])(?:date|time|datetime|timestamp)$|_at$"
DAY = 86_400_000  # in milliseconds


def read_json(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the table of a JSON file: a list of records, or any layout that pandas' `to_json` writes."""
    with file.text(file_format.encoding) as text:
        content = text.read().removeprefix("\ufeff")
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise ZooError(f"{file} is not valid JSON: {error}.") from error
        yield from read_json_lines(file, file_format, whole)  # which often has the ending .json
        return
    rows = _rows(file, document)
    if rows and all(isinstance(row, list) for row in rows):
        cells = ([("" if cell is None else cell) for cell in row] for row in rows)
        frames = list(grid.to_frames(file, enumerate(cells, start=1), file_format.header, object))
        yield grid.narrowed(pd.concat(frames)) if frames else pd.DataFrame()
    else:
        yield _frame(file, dict(enumerate(rows, start=1)))


def read_json_lines(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the table of a JSON Lines file. It comes whole, since any record may bring a new column."""
    if whole:
        with file.text(file_format.encoding) as text:
            check_table(file, sum(not line.isspace() for line in text), 1)
    records = {}
    with file.text(file_format.encoding) as text:
        for number, line in enumerate(text, start=1):
            if line := line.removeprefix("\ufeff").strip():
                try:
                    records[number] = json.loads(line)
                except json.JSONDecodeError as error:
                    raise ZooError(
                        f"Line {number} of {file} is not valid JSON: {error.msg}. JSON Lines has one record "
                        "on each line; JSON that spreads over several needs the ending .json."
                    ) from error
    yield _frame(file, records)


def _rows(file: DataFile, document: Any) -> list[Any]:
    """Return the rows of a JSON document, as records or as lists of cells."""
    match document:
        case list():
            return document
        case {"columns": list(names), "data": [list(), *_] as rows}:
            return [names, *rows]
        case dict() if document and all(isinstance(part, dict) for part in document.values()):
            if all(map(str.isdecimal, document)) and not all(
                map(str.isdecimal, next(iter(document.values())))
            ):
                return list(document.values())  # by row, then by column
            labels = dict.fromkeys(label for cells in document.values() for label in cells)
            return [{name: cells.get(label) for name, cells in document.items()} for label in labels]
        case dict():
            lists = [part for part in document.values() if isinstance(part, list) and part]
            tables = [part for part in lists if all(isinstance(row, dict) for row in part)]
            if (
                len(lists) == len(document) > 1
                and len(set(map(len, lists))) == 1
                and len(tables) < len(lists)
            ):
                return [dict(zip(document, cells, strict=True)) for cells in zip(*lists, strict=True)]
            if len(tables) == 1:  # records in an envelope, as web services send them
                return tables[0]
            if not tables:
                return [document]
    raise ZooError(f'{file} does not hold one table. Write it as a list of records: [{{"area": 81}}, ...].')


def _frame(file: DataFile, records: dict[int, Any]) -> pd.DataFrame:
    """Return the records, which are given by their row numbers, as a data frame."""
    for number, record in records.items():
        if not isinstance(record, dict):
            raise ZooError(f'Row {number} of {file} is not a record such as {{"area": 81}}.')
    rows = [dict(_flatten(record)) for record in records.values()]
    frame = grid.narrowed(pd.DataFrame(rows, index=list(records), dtype=object))
    for name, cells in frame.items():
        if _are_milliseconds(str(name), cells.dropna()):
            frame[name] = pd.to_datetime(cells, unit="ms")
    return frame


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each name and value of a record. Those of a record within it are named as in `address.city`."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _are_milliseconds(name: str, cells: pd.Series) -> bool:
    """Return whether the cells are dates as pandas writes them to JSON: in milliseconds since 1970."""
    if not pd.api.types.is_integer_dtype(cells) or not 1e10 < cells.abs().max() < 5e12:
        return False
    return bool((cells % DAY == 0).all() or (re.search(DATE_NAME, name) and cells.min() > 1e11))
