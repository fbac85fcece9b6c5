"""A user's table, with its columns read as numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from zoo._utils.limits import check_table
from zoo.errors import ZooError, choose, listed
from zoo.io.cells import as_text, coded_text, describe_cell, printable, tidy
from zoo.io.dates import minutes_to_offset, read_dates
from zoo.io.numbers import NumberCells, finite, is_numeric
from zoo.io.reading import read_chunks, read_frame
from zoo.settings import FileFormat

DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}
# Money and head counts are often in the thousands, and seldom have three decimals.
AMOUNT_NAME = (
    "(?i)price|prix|prijs|preis|precio|preço|prezzo|cost|kosten|salar|gehalt|wage|income|revenue|sales|umsatz"
    "|amount|betrag|total|population"
)


class Table:
    """A data frame whose columns can be read as numbers, dates or text, however their cells are spelled.

    Args:
        source: A data frame, or the path of a table file, such as CSV, Parquet or xlsx.
        form: How the file and its cells are spelled. What it leaves open is worked out from the cells.

    Example:
        >>> Table(pd.DataFrame({"price": ["1,5", "2,25"]})).numbers("price")
        (array([1.5 , 2.25]), ',')
    """

    def __init__(self, source: pd.DataFrame | str | Path, form: FileFormat | None = None) -> None:
        self.file_format = form or FileFormat()
        if isinstance(source, str | Path):
            self.name, frame = str(source), read_frame(source, self.file_format)
        else:
            self.name, frame = "the data", pd.DataFrame(source)
        given = frame.columns.tolist()
        self.columns = [tidy(str(name)) for name in given]
        self.frame = frame if self.columns == given else frame.set_axis(self.columns, axis=1)
        self._separator = self.frame.attrs.pop("separator", None)
        self._index = self.frame.index
        if not self.frame.index.is_unique or self.frame.index.nlevels > 1:
            self.frame = self.frame.reset_index(drop=True)
        if repeated := [name for name, count in Counter(self.columns).items() if count > 1]:
            raise ZooError(
                f"More than one column of {self.name} is called {listed(repeated)}. Give each "
                "its own name or, if the file has no header row, set data.header=false."
            )
        check_table(self.name, *self.frame.shape)
        self.wild_cells: dict[str, np.ndarray] = {}  # by column, the rows that training takes as missing
        self._number_cells: dict[str, NumberCells] = {}
        self._coded_texts: dict[tuple[str, ...], tuple[np.ndarray, list[str]]] = {}
        self._column_formats: dict[str, str] = {}  # each column's decimal mark or order of day and month

    @classmethod
    def chunks(cls, path: Path, file_format: FileFormat) -> Iterator["Table"]:
        """Yield a file as tables of consecutive rows.

        A decimal mark or date format that one of them settles also holds for those that follow.
        """
        column_formats: dict[str, str] = {}
        for frame in read_chunks(path, file_format):
            table = cls(frame, file_format)
            table.name = str(path)
            table._column_formats = column_formats
            yield table

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, positions: np.ndarray) -> "Table":
        """Return a table of some of the rows. In messages they keep the numbers that they have here."""
        return self._with_frame(self.frame.iloc[positions])

    def distinct(self, name: str) -> tuple["Table", np.ndarray]:
        """Return the first row of each different cell in the column `name`, and each row's place among them.

        A column that repeats a few cells is read much faster so.
        """
        places = pd.factorize(printable(self.frame[name]), use_na_sentinel=False)[0]
        return self.take(np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1))), places

    def with_dated_index(self, name: str | None = None) -> "Table":
        """Return the table with its frame's index as columns, if that holds dates. `name` renames those."""
        levels = [self._index.get_level_values(i) for i in range(self._index.nlevels)]
        columns = {}
        for level in levels:
            if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex):
                columns[name or str(level.name or "time")] = level
            elif level.name and len(levels) > 1:
                columns[str(level.name)] = level
        if not any(isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) for level in levels):
            return self
        return self._with_frame(pd.DataFrame(columns | dict(self.frame.reset_index(drop=True).items())))

    def _with_frame(self, frame: pd.DataFrame) -> "Table":
        table = Table(frame, self.file_format)
        table.name, table._separator = self.name, self._separator
        table._column_formats = self._column_formats
        return table

    def text(self, name: str, not_missing: Iterable[str] = ()) -> pd.Series:
        """Return the cells of the column `name` as text, without those that are missing.

        `not_missing` lists words such as NA that are real values in this column.
        """
        return as_text(self.frame[name], self.file_format.missing_values, not_missing)

    def coded_text(self, name: str, not_missing: Iterable[str] = ()) -> tuple[np.ndarray, list[str]]:
        """Return each row's place among the different cells of `text`, or -1 if missing; and those cells."""
        if (key := (name, *not_missing)) not in self._coded_texts:  # inference and encoding each ask
            self._coded_texts[key] = coded_text(self.frame[name], self.file_format.missing_values, key[1:])
        return self._coded_texts[key]

    def dates(
        self, name: str, training_format: str | None = None, offset: int | None = None
    ) -> tuple[np.ndarray, str | None]:
        """Return the column as days since 1970 (NaN where missing), and its date format if one was needed.

        `training_format` is the date format that the column had in the training file. Times that state their
        offset from UTC are moved to a clock that is `offset` minutes ahead of UTC, if that is given.
        """
        training_format = self._column_formats.get(name, training_format)
        days, date_format = read_dates(self.frame[name], self.file_format, training_format)
        days = days + minutes_to_offset(self.frame[name], offset) / (24 * 60)
        return days, self._remember_format(name, date_format, "data.date_format")

    def _remember_format(self, name: str, column_format: str | None, key: str) -> str | None:
        """Record and return a column's decimal mark or date format, which must match earlier chunks.

        `key` is the setting by which the user can resolve a conflict.
        """
        if column_format and self._column_formats.setdefault(name, column_format) != column_format:
            raise ZooError(
                f"From row {self.frame.index[0]} on, column {name!r} reads as {column_format!r}, but its "
                f"earlier rows were read as {self._column_formats[name]!r}. Say which is right with {key}."
            )
        return column_format

    def number_cells(self, name: str) -> NumberCells:
        """Return the column `name` prepared for reading as numbers. The result is cached."""
        if name not in self._number_cells:
            self._number_cells[name] = NumberCells(self.frame[name], self.file_format.missing_values)
        return self._number_cells[name]

    def numbers(self, name: str, training_format: str | None = None) -> tuple[np.ndarray, str | None]:
        """Return the column as floats (NaN where missing), and its decimal mark if that is known.

        `training_format` is the mark that the column had in the training file.
        """
        if name in self._typed_numbers:
            return self._as_floats(self.frame[name]), None
        cells = self.number_cells(name)
        if len(cells.non_numbers):
            others = (
                f" (and {len(cells.non_numbers) - 1} more such cells)" if len(cells.non_numbers) > 1 else ""
            )
            raise ZooError(
                f"{describe_cell(cells.column, cells.non_numbers.index[0])}{others}, where a number is "
                "expected. Correct the cell, or list its text in data.missing_values. When training, "
                "data.categorical makes the column a category and data.drop leaves it out."
            )
        mark = self._remember_format(name, self._decimal_mark(cells, training_format), "data.decimal")
        return cells.values(mark or "."), mark

    def plain_numbers(self, name: str) -> np.ndarray:
        """Return the cells that are not missing if all are typed numbers or `plain`, and otherwise none."""
        values = self.numbers(name)[0] if name in self._typed_numbers else self.number_cells(name).plain
        return np.empty(0) if values is None else values[~np.isnan(values)]

    def number_matrix(self, names: Sequence[str], training_formats: Sequence[str | None]) -> np.ndarray:
        """Return the floats that `numbers` gives for each of several columns, (columns, rows)."""
        values = np.empty((len(names), len(self)))
        is_typed = np.array([name in self._typed_numbers for name in names], bool)
        if places := [self._typed_numbers[name] for name in names if name in self._typed_numbers]:
            if len(self._typed_numbers) == len(self.columns) <= 2 * len(places):  # NumPy picks them faster
                values[is_typed] = self._as_floats(self.frame).T[places]
            else:
                values[is_typed] = self._as_floats(self.frame.take(places, axis=1)).T
        for i in np.flatnonzero(~is_typed).tolist():
            values[i] = self.numbers(names[i], training_formats[i])[0]
        return values

    @cached_property
    def _typed_numbers(self) -> dict[str, int]:
        """The position of each column whose dtype is numeric, by its name."""
        return {self.columns[i]: i for i, dtype in enumerate(self.frame.dtypes.array) if is_numeric(dtype)}

    def _as_floats(self, cells: pd.Series | pd.DataFrame) -> np.ndarray:
        if words := self.file_format.missing_values:
            cells = cells.mask(cells.isin(pd.to_numeric(np.array(words, object), errors="coerce")))
        return finite(cells)

    @cached_property
    def _proven_marks(self) -> set[str]:
        """The decimal marks that any column of numbers requires."""
        columns = [self.number_cells(name) for name in self.columns if name not in self._typed_numbers]
        return {mark for cells in columns if cells.non_numbers.empty for mark in cells.proven_marks}

    def _decimal_mark(self, cells: NumberCells, training_format: str | None) -> str | None:
        """Return the column's decimal mark, or None if no cell has one.

        The user's setting decides first, then the column's own cells, then the other columns. A mark that is
        still ambiguous is refused.
        """
        if self.file_format.decimal:
            return choose("data.decimal", self.file_format.decimal, DECIMAL_MARKS)
        if len(cells.proven_marks) > 1:
            return max(sorted(cells.proven_marks), key=lambda mark: cells.fits[mark].sum())
        if cells.proven_marks or not cells.has_marks:
            return next(iter(cells.proven_marks), None)
        if cells.column.name in self._column_formats:
            return self._column_formats[cells.column.name]
        if len(proven_elsewhere := self._proven_marks) == 1:
            return next(iter(proven_elsewhere))
        commas, points = cells.containing(","), cells.containing(".")
        may_group = training_format == "," if training_format else self._points_may_group(cells)
        if commas.empty and not proven_elsewhere and not may_group:
            return "."
        row = (points if commas.empty else commas).index[0]
        raise ZooError(
            f"{describe_cell(cells.column, row)}, and nothing shows whether that mark is decimal or groups "
            "thousands. Name the file's decimal mark: data.decimal=point or data.decimal=comma."
        )

    def _points_may_group(self, cells: NumberCells) -> bool:
        """Return whether points that all have three digits after them may group thousands.

        Commas or spaces between the cells speak for decimal points, unless bare numbers stand beside them, or
        the column's name is that of an amount. Other files are written the same way in every country.
        """
        return (
            self._separator not in (",", " ")
            or len(cells.containing(".")) < len(cells.text)
            or bool(re.search(AMOUNT_NAME, str(cells.column.name)))
        )
