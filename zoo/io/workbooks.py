"""Reading a sheet of an xlsx or xls workbook as its user sees it."""

import io
import zipfile
from collections.abc import Iterator

import numpy as np
import pandas as pd

from zoo.errors import ZooError, choose, listed
from zoo.io.archives import DataFile
from zoo.io.grid import narrowed, to_frames
from zoo.io.typed import optional_package, unreadable
from zoo.settings import FileFormat

Merged = tuple[int, int, int]  # the first row, the row after the last, and the column, all counted from 0


def read_workbook(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the chosen sheet, or else the only one that holds a table, as a single data frame."""
    is_xls = not zipfile.is_zipfile(file.seekable()) and file.ending == ".xls"  # some are xlsx, misnamed
    sheets = _sheets(file, is_xls)
    filled_sheets = [name for name, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    filled_sheets = [name for name in filled_sheets if not _is_notes(sheets[name])] or filled_sheets
    if file_format.sheet is None and len(filled_sheets) > 1:
        raise ZooError(f"{file} has the sheets {listed(filled_sheets)}. Choose one with data.sheet.")
    name = choose("data.sheet", file_format.sheet or filled_sheets[0], {name: name for name in sheets})
    cells = sheets[name].to_numpy(copy=True)
    if (cells == "").any():  # a cell that is merged with the one above only seems blank
        for start, end, column in _xls_merged(file, name) if is_xls else _xlsx_merged(file, name, cells):
            if start < cells.shape[0] and column < cells.shape[1]:
                cells[start:end, column] = cells[start, column]
    if chunks := list(to_frames(file, enumerate(cells.tolist(), start=1), file_format.header, object)):
        yield narrowed(pd.concat(chunks))


def _sheets(file: DataFile, is_xls: bool) -> dict[str, pd.DataFrame]:
    """Return the cells of each sheet by its name. A blank cell is empty text."""
    error = optional_package("python_calamine", file).CalamineError if is_xls else zipfile.BadZipFile
    engine = "calamine" if is_xls else "openpyxl"
    with unreadable(file, "xls" if is_xls else "xlsx", error, KeyError):
        return pd.read_excel(file.seekable(), None, header=None, dtype=object, na_filter=False, engine=engine)


def _is_notes(sheet: pd.DataFrame) -> bool:
    """Return whether the sheet holds only lines of text in one column, as a "Read me" does."""
    return (sheet != "").any().sum() == 1 and all(isinstance(cell, str) for cell in sheet.to_numpy().flat)


def _xls_merged(file: DataFile, name: str) -> list[Merged]:
    from python_calamine import load_workbook

    with load_workbook(file.seekable()) as book:
        ranges = book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges or []
    return [(first_row, last_row + 1, column) for (first_row, column), (last_row, _) in ranges]


def _xlsx_merged(file: DataFile, name: str, cells: np.ndarray) -> list[Merged]:
    """Return the sheet's merged cells. Refuse formulas that were never calculated, which also seem blank."""
    from openpyxl import load_workbook

    with file.stream() as stream:
        sheet = load_workbook(io.BytesIO(stream.read()))[name]
    height, width = cells.shape
    formulas = [cell for row in sheet.iter_rows(1, height, 1, width) for cell in row if cell.data_type == "f"]
    if formulas and all(cells[cell.row - 1, cell.column - 1] == "" for cell in formulas):
        raise ZooError(
            f"The formulas in {file}, such as that in {formulas[0].coordinate}, have no saved values. "
            "Open it in a spreadsheet program, and save it again."
        )
    return [(merged.min_row - 1, merged.max_row, merged.min_col - 1) for merged in sheet.merged_cells.ranges]
