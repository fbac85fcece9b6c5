"""A data frame as a file in which the user's text stays text."""

from pathlib import Path

import pandas as pd

from zoo.errors import ZooError
from zoo.files import atomic

# A spreadsheet would run these as formulas. A signed number, or a sign alone, is no formula.
FORMULA = r"\s*[=+@-]"
HARMLESS = r"\s*[-+]+\s*|\s*[-+][$€£¥₹]?[\d.,' ]+(?:[eE][-+]?\d+)? ?[%$€£¥₹]?\s*"
FORMATS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise ZooError(f"The output {path} must be a file that ends in one of {', '.join(FORMATS)}.")


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write in the format that the file's ending names."""
    check_format(path)
    with atomic(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                mixed = [name for name in frame.columns if frame[name].dtype == object]
                frame.astype(dict.fromkeys(mixed, "string")).to_parquet(draft, index=False)
            case ".xlsx":
                _write_workbook(frame, draft)
            case ending:
                draft.write_text(to_csv(frame, "\t" if ending == ".tsv" else ","), "utf-8", newline="")


def to_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    header = list(_escaped(frame.columns.to_series()))
    return frame.apply(_escaped).to_csv(index=False, sep=separator, header=header, lineterminator="\n")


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
