"""Reading a sheet of an xlsx workbook as its user sees it."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from zoo.errors import ZooError, choose, listed
from zoo.io.grid import to_frames
from zoo.settings import FileFormat

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet


def read_workbook(path: Path, file_format: FileFormat) -> Iterator[pd.DataFrame]:
    """Yield the chosen sheet, or else the only one that is not empty, as a single data frame."""
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise ZooError(f"{path} is not a readable xlsx workbook: {error}") from error
    filled_sheets = [name for name, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    if file_format.sheet is None and len(filled_sheets) > 1:
        raise ZooError(f"{path} has the sheets {listed(filled_sheets)}. Choose one with data.sheet.")
    name = choose("data.sheet", file_format.sheet or filled_sheets[0], {name: name for name in sheets})
    cells = sheets[name].to_numpy(copy=True)
    if (cells == "").any():
        from openpyxl import load_workbook

        _fill_merged_cells(path, cells, load_workbook(path)[name])
    if chunks := list(to_frames(path, enumerate(cells.tolist(), start=1), file_format.header, object)):
        frame = pd.concat(chunks)
        yield frame.mask(frame == "").infer_objects()


def _fill_merged_cells(path: Path, cells: np.ndarray, sheet: "Worksheet") -> None:
    """Deal with the two kinds of cell that only seem blank.

    A cell that is merged with the one above gets that value, in place. Formulas that were never calculated
    are refused.
    """
    height, width = cells.shape
    formulas = [cell for row in sheet.iter_rows(1, height, 1, width) for cell in row if cell.data_type == "f"]
    if formulas and all(cells[cell.row - 1, cell.column - 1] == "" for cell in formulas):
        raise ZooError(
            f"The formulas in {path}, such as that in {formulas[0].coordinate}, have no saved values. "
            "Open it in a spreadsheet program, and save it again."
        )
    for merged in sheet.merged_cells.ranges:
        if merged.min_row <= height and merged.min_col <= width:
            column = cells[merged.min_row - 1 : merged.max_row, merged.min_col - 1]
            column[:] = column[0]
