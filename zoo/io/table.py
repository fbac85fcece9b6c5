"""A user's table, with its columns read as numbers, dates or text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from zoo._utils.limits import check_table
from zoo.errors import ZooError, choose, listed
from zoo.io.cells import as_text, cell, tidy
from zoo.io.dates import read_dates
from zoo.io.numbers import NumberCells, finite, is_numeric
from zoo.io.reading import read_chunks, read_frame
from zoo.settings import FileFormat

DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}


class Table:
    """A frame, or the file that holds one, together with the way its cells are spelled."""

    def __init__(self, source: pd.DataFrame | str | Path, form: FileFormat | None = None) -> None:
        self.form = form or FileFormat()
        if isinstance(source, str | Path):
            self.name, frame = str(source), read_frame(source, self.form)
        else:
            self.name, frame = "the data", pd.DataFrame(source)
        self.frame = frame.rename(columns=lambda name: tidy(str(name)))
        self._has_semicolons = self.frame.attrs.pop("separator", None) == ";"
        if not self.frame.index.is_unique or self.frame.index.nlevels > 1:
            self.frame = self.frame.reset_index(drop=True)
        if len(repeated := self.frame.columns[self.frame.columns.duplicated()]):
            raise ZooError(
                f"More than one column of {self.name} is called {listed(repeated.unique())}. Give each "
                "its own name or, if the file has no header row, set data.header=false."
            )
        self.columns: list[str] = list(self.frame.columns)
        check_table(self.name, *self.frame.shape)
        self._number_cells: dict[str, NumberCells] = {}
        self._readings: dict[str, str] = {}  # each column's decimal mark or order of day and month

    @classmethod
    def chunks(cls, path: Path, form: FileFormat) -> Iterator["Table"]:
        """A file, some rows at a time. What one part shows of its spelling holds for those that follow."""
        readings: dict[str, str] = {}
        for frame in read_chunks(path, form):
            table = cls(frame, form)
            table.name, table._readings = str(path), readings
            yield table

    def __len__(self) -> int:
        return len(self.frame)

    def text(self, name: str) -> pd.Series:
        """The cells that hold a value, as text."""
        return as_text(self.frame[name], self.form.missing_values)

    def dates(self, name: str, usual: str | None = None) -> tuple[np.ndarray, str | None]:
        usual = self._readings.get(name, usual)
        days, order = read_dates(self.frame[name], self.form, usual)
        return days, self._settled(name, order, "data.date_format")

    def _settled(self, name: str, reading: str | None, key: str) -> str | None:
        if reading and self._readings.setdefault(name, reading) != reading:
            raise ZooError(
                f"From row {self.frame.index[0]} on, column {name!r} reads as {reading!r}, but its earlier "
                f"rows were read as {self._readings[name]!r}. Say which is right with {key}."
            )
        return reading

    def number_cells(self, name: str) -> NumberCells:
        if name not in self._number_cells:
            self._number_cells[name] = NumberCells(self.frame[name], self.form.missing_values)
        return self._number_cells[name]

    def numbers(self, name: str, usual: str | None = None) -> tuple[np.ndarray, str | None]:
        """The values (NaN where missing), and the decimal mark they were read with, if it is known.

        `usual` is the mark that the column had in the training file.
        """
        column = self.frame[name]
        if is_numeric(column):
            codes = pd.to_numeric(pd.Series(self.form.missing_values, dtype=object), errors="coerce")
            return finite(column.mask(column.isin(codes))), None
        cells = self.number_cells(name)
        if len(cells.odd):
            others = f" (and {len(cells.odd) - 1} more such cells)" if len(cells.odd) > 1 else ""
            raise ZooError(
                f"{cell(column, cells.odd.index[0])}{others}, where a number is expected. Correct the cell, "
                "or list its text in data.missing_values. When training, data.categorical makes the column "
                "a category and data.drop leaves it out."
            )
        mark = self._settled(name, self._decimal_mark(cells, usual), "data.decimal")
        return cells.values(mark or "."), mark

    def _decimal_mark(self, cells: NumberCells, usual: str | None) -> str | None:
        """Believe the user, then the column's own cells, then the other columns."""
        if self.form.decimal:
            return choose("data.decimal", self.form.decimal, DECIMAL_MARKS)
        if cells.proven_marks:
            return max(sorted(cells.proven_marks), key=lambda mark: cells.fits[mark].sum())
        commas, points = cells.containing(","), cells.containing(".")
        if commas.empty and points.empty:
            return None
        if cells.column.name in self._readings:
            return self._readings[cells.column.name]
        others = [self.number_cells(name) for name in self.columns if not is_numeric(self.frame[name])]
        proven = {mark for other in others if other.odd.empty for mark in other.proven_marks}
        if len(proven) == 1:
            return proven.pop()
        # Every cell with a point has three digits after it. Decimals would seldom stand beside bare numbers.
        may_group = usual == "," or (not usual and (self._has_semicolons or len(points) < len(cells.text)))
        if commas.empty and not proven and not may_group:
            return "."
        row = (points if commas.empty else commas).index[0]
        raise ZooError(
            f"{cell(cells.column, row)}, and nothing shows whether that mark is decimal or groups thousands. "
            "Name the file's decimal mark: data.decimal=point or data.decimal=comma."
        )
