"""Writing data frames to files in which the user's text stays text, and never becomes a formula."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from zoo.errors import ZooError
from zoo.io.files import atomic

# A spreadsheet would run these as formulas. A signed number, or a sign alone, is no formula.
FORMULA = r"\s*[=+@-]"
HARMLESS = r"\s*[-+]+\s*|\s*[-+][$€£¥₹]?[\d.,' ]+(?:[eE][-+]?\d+)? ?[%$€£¥₹]?\s*"
FORMATS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")


def check_format(path: Path) -> None:
    """Raise a `ZooError` unless the file's ending is one of `FORMATS`."""
    if path.suffix.lower() not in FORMATS:
        raise ZooError(f"The output {path} must be a file that ends in one of {', '.join(FORMATS)}.")


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a data frame in the format that the file's ending names."""
    write_frames([frame], path)


def write_frames(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Write data frames one below the other, in the format that the file's ending names.

    Each is written as it arrives. Only a workbook is held in memory whole.
    """
    check_format(path)
    with atomic(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                _write_parquet(frames, draft)
            case ".xlsx":
                _write_workbook(pd.concat(frames), draft)
            case ending:
                with draft.open("w", encoding="utf-8", newline="") as file:
                    for i, frame in enumerate(frames):
                        file.write(to_csv(frame, "\t" if ending == ".tsv" else ",", has_header=i == 0))


def to_csv(frame: pd.DataFrame, separator: str = ",", has_header: bool = True) -> str:
    """Return the frame as CSV text, without its index and with formulas escaped."""
    header = list(_escape_formulas(frame.columns.to_series())) if has_header else False
    return frame.apply(_escape_formulas).to_csv(
        index=False, sep=separator, header=header, lineterminator="\n"
    )


def _write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    from pyarrow import Table, parquet

    with ExitStack() as stack:
        writer = None
        for frame in frames:
            objects = [name for name in frame.columns if frame[name].dtype == object]
            # Parquet needs one type for each column, which mixed or empty ones do not have.
            untyped = [
                name
                for name in objects
                if "mixed" in pd.api.types.infer_dtype(frame[name]) or frame[name].isna().all()
            ]
            frame = frame.astype(dict.fromkeys(untyped, "string"))
            table = Table.from_pandas(frame, preserve_index=False)
            writer = writer or stack.enter_context(parquet.ParquetWriter(path, table.schema))
            writer.write_table(table.cast(writer.schema))  # a missing value changes pandas' types


def _escape_formulas(column: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("string")
    is_formula = text.str.match(FORMULA, na=False) & ~text.str.fullmatch(HARMLESS, na=False)
    return text.mask(is_formula, "'" + text)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        try:
            frame.to_excel(writer, index=False)
        except (ValueError, IllegalCharacterError) as error:
            raise ZooError(f"A workbook cannot hold this table; write CSV instead. {error}") from error
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type == "f":  # openpyxl takes any text that starts with "=" for a formula
                    cell.data_type = "s"
