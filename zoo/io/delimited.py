"""Reading text files whose cells stand between commas, tabs or another separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

import numpy as np
import pandas as pd

from zoo._utils.limits import check_table
from zoo.errors import ZooError, listed
from zoo.io import grid
from zoo.io.archives import DataFile
from zoo.settings import FileFormat

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
LONGEST_CELL = 2**31 - 1  # the most that the csv module takes on Windows


def read_delimited(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the file's rows as data frames of text. With `whole`, refuse at once a file of too many rows."""
    csv.field_size_limit(LONGEST_CELL)
    with file.text(file_format.encoding) as text:
        head = [line.removeprefix("\ufeff") for line in islice(text, grid.SAMPLE_ROWS)]
        if head and "\0" in head[0]:  # UTF-16 without a byte-order mark
            raise UnicodeError
        given = file_format.separator
        separator = SEPARATORS.get(given, given) if given else _guess_separator(head)
        numbers = count(1)
        rows: Iterator[grid.Row] = zip(
            numbers, _split(chain(head, text), separator, strict=True), strict=False
        )
        try:
            if file_format.header and _has_row_names(head, separator):
                number, names = next(rows)
                rows = chain([(number, ["", *names])], rows)
            for i, chunk in enumerate(grid.to_frames(file, rows, file_format.header, str)):
                if whole and i == 0:
                    for n_lines in _count_lines(file, file_format.encoding):
                        check_table(file, n_lines - (chunk.index[0] - 1), chunk.shape[1])
                chunk.attrs["separator"] = separator  # it hints at the decimal mark
                yield chunk
        except csv.Error as error:
            raise ZooError(
                f"Row {next(numbers) - 1} of {file} has a stray quotation mark ({error})."
            ) from error


def _has_row_names(head: list[str], separator: str) -> bool:
    """Return whether each row starts with a name that has no header, as R's `write.table` has it.

    R puts the header in quotation marks. Without them a header of one name too few may be a title, or a
    comma may have cut every row's price in two, so the first row must hold a number and the separator
    must not be a comma.
    """
    header, *rows = [*_split(head, separator)] or [[]]
    rows = [cells for cells in rows[: grid.SAMPLE_ROWS // 2] if cells]  # the last may have been cut short
    if not rows or any(len(cells) != len(header) + 1 for cells in rows) or not all(header):
        return False
    names = [cells[0] for cells in rows]
    if len(set(names)) < len(names) or not any(cells[-1].strip() for cells in rows):
        return False  # the second is a separator at the end of each row
    if head[0].startswith('"') and head[1].startswith('"') and (len(header) > 1 or names[0] == "1"):
        return True
    are_measured = any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in names)
    return separator != "," and len(header) > 1 and grid.has_number(rows[0][1:]) and not are_measured


def _count_lines(file: DataFile, encoding: str) -> Iterator[int]:
    """Yield a running count of the lines that are not empty, some hundred times faster than they are parsed.

    A line break between quotation marks is part of a cell, and does not count.
    """
    n_lines = n_quotes = 0
    with file.text(encoding) as text:
        while block := text.read(2**20):
            characters = np.frombuffer(block.encode(), np.uint8)
            is_break = (characters == ord("\n")) | (characters == ord("\r"))
            ends = np.flatnonzero(is_break[1:] & ~is_break[:-1]) + 1
            quotes = np.flatnonzero(characters == ord('"'))
            n_lines += int(((n_quotes + np.searchsorted(quotes, ends)) % 2 == 0).sum())
            n_quotes += len(quotes)
            yield n_lines


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    """Split lines into cells. With `strict`, a stray quotation mark raises `csv.Error`."""
    if len(separator) != 1:
        raise ZooError(f"data.separator is one character, or one of {listed(SEPARATORS)}.")
    if separator == " ":
        # R writes a quotation mark inside a cell as \".
        lines = (line.strip().replace('\\"', '""') for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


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

    if lines and re.fullmatch(r'"[^"]*"(?: "[^"]*")+\s*', lines[0]):
        return " "  # as R writes a header, whatever the decimal mark is
    n_filled = sum(bool(line.strip()) for line in lines)
    best = max("\t;|,", key=count_even_lines)
    n_even = count_even_lines(best)
    if 2 * n_even < n_filled and count_even_lines(" ") > 0.9 * n_filled:
        return " "
    return best if n_even else ","
