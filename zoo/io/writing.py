"""A data frame as a file in which the user's text stays text."""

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
    if path.suffix.lower() not in FORMATS:
        raise ZooError(f"The output {path} must be a file that ends in one of {', '.join(FORMATS)}.")


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    write_frames([frame], path)


def write_frames(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """One below the other, in the format that the file's ending names. Only a workbook is held whole."""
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
                        file.write(to_csv(frame, "\t" if ending == ".tsv" else ",", has_header=not i))


def to_csv(frame: pd.DataFrame, separator: str = ",", has_header: bool = True) -> str:
    header = has_header and list(_escaped(frame.columns.to_series()))
    return frame.apply(_escaped).to_csv(index=False, sep=separator, header=header, lineterminator="\n")


def _write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    from pyarrow import Table, parquet

    with ExitStack() as stack:
        writer = None
        for frame in frames:
            objects = [name for name in frame.columns if frame[name].dtype == object]
            frame = frame.astype(
                {
                    name: "string"
                    for name in objects
                    if "mixed" in pd.api.types.infer_dtype(frame[name]) or frame[name].isna().all()
                }
            )
            table = Table.from_pandas(frame, preserve_index=False)
            writer = writer or stack.enter_context(parquet.ParquetWriter(path, table.schema))
            writer.write_table(table.cast(writer.schema))  # a missing value changes pandas' types


def _escaped(column: pd.Series) -> pd.Series:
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
