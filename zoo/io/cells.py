"""Reading cells and column names regardless of spacing, letter case or the spelling of "missing"."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from zoo.errors import ZooError, suggestion

MISSING = {"", "na", "n/a", "nan", "<na>", "nat", "null", "?"}
# Spreadsheets' errors: in English, then German, French and Spanish.
MISSING |= {"#n/a", "#value!", "#ref!", "#name?", "#null!", "#div/0!", "#num!", "#spill!", "#calc!"}
MISSING |= {"#error!", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!"}
MISSING |= {"#n/d", "#¡valor!", "#¡div/0!", "#¡ref!", "#¡num!"}
# These are real categories ("None", the grade "-"), but in a column of numbers or dates they mean missing.
MISSING_NUMBER = {"none", "-", "--", "–", "—", ".", "..", "n.a.", "inf", "-inf", "+inf"}
MISSING_NUMBER |= {"infinity", "-infinity", "missing"}
TRUTH = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(["no", "n", "false", "0"], False)


def tidy(text: str) -> str:
    """Collapse spaces, compose accents, and drop the apostrophe that escapes a spreadsheet formula."""
    text = text.replace("\0", " ")  # the padding of some fixed-width exports
    return unescaped(" ".join(unicodedata.normalize("NFC", text).split()))


def unescaped(text: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return re.sub(r"^'(?=[=+@-])", "", text)


def match_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in spacing, letter case or Unicode form."""
    return tidy(text).casefold()


def as_text(column: pd.Series, missing: Iterable[str] = (), not_missing: Iterable[str] = ()) -> pd.Series:
    """Return the column's cells as tidy text, without those that are missing. The index is kept.

    `missing` lists further spellings of a missing value, besides those in `MISSING`. `not_missing` lists
    those of `MISSING` that are real values in this column.
    """
    missing_words = MISSING - {match_key(word) for word in not_missing if word.strip()}
    missing_words |= {match_key(str(word)) for word in missing}
    # Numbers in a frame read as they would in a file, where a whole number has no ".0".
    cells = column.dropna()
    text = printable(cells).astype(str)
    if not pd.api.types.is_string_dtype(cells):
        text = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf" and missing_words <= MISSING:
        return text  # a number is tidy, and none of those words
    text = text.str.strip()
    is_untidy = text.str.contains(r"[^ -~]|  |^'")
    if is_untidy.any():
        text = text.mask(is_untidy, text[is_untidy].map(tidy))
    return text[~text.str.lower().isin(missing_words)]


def printable(column: pd.Series) -> pd.Series:
    """Return the column with text in place of bytes, lists and records. Other cells stay as they are.

    Bytes that are no text are written in hexadecimal, and lists and records as JSON.
    """
    if column.dtype.kind not in "OSV" or isinstance(column.dtype, pd.StringDtype):
        return column
    cells = column.tolist()
    if not any(issubclass(kind, bytes | list | dict | np.ndarray) for kind in set(map(type, cells))):
        return column
    return pd.Series(map(_printable_cell, cells), column.index, object, column.name)


def _printable_cell(cell: object) -> object:
    if isinstance(cell, bytes):
        text = cell.decode(errors="surrogateescape")
        return text if text.isprintable() else f"0x{cell.hex()}"
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else cell


def typed_cells(column: pd.Series, rows: pd.Index, types: type | tuple[type, ...]) -> pd.Series:
    """Return the cells in `rows` that have these Python types, and so must not be parsed from their text."""
    if isinstance(column.dtype, pd.StringDtype):
        return pd.Series(dtype=object)
    cells = column.loc[rows].astype(object)
    kinds = cells.map(type)
    return cells[kinds.isin([kind for kind in set(kinds) if issubclass(kind, types) and kind is not bool])]


def are_abbreviations(labels: Iterable[str]) -> bool:
    """Return whether the labels are short and in capitals, like EU and APAC, so that NA may be one too."""
    labels = list(labels)
    is_short = [bool(re.fullmatch("[A-Z]{2,5}", label)) for label in labels]
    return 2 * sum(is_short) > len(labels) and not all(label.lower() in TRUTH for label in labels)


def describe_cell(column: pd.Series, row: object) -> str:
    """Return the start of an error message about one cell, as in "Column 'age' has 'old' in row 7"."""
    return f"Column {column.name!r} has {str(column.loc[row])[:60]!r} in row {row}"


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """Return the column called `name`, or None if there is none.

    Without an exact match, a column that differs only in letter case, spacing or underscores is accepted,
    provided that it is the only such column.
    """
    if name in columns:
        return name
    word_gaps = re.compile(r"[\s_]+")
    wanted = word_gaps.sub(" ", match_key(name))
    matches = [column for column in columns if word_gaps.sub(" ", match_key(column)) == wanted]
    return matches[0] if len(matches) == 1 else None


def find_columns(key: str, names: str | Iterable[str], columns: Sequence[str]) -> list[str]:
    """Return the columns that `names` refers to, in order and without repeats.

    "a,b" means two columns unless one is called exactly that. An unknown name raises a `ZooError` that
    mentions the setting `key`.
    """
    matches = []
    for name in map(str, names if isinstance(names, list | tuple) else [names]):
        for part in [name] if find_column(name, columns) else name.split(","):
            if (column := find_column(part, columns)) is None:
                raise ZooError(f"{key}: there is no column {part!r}. {column_hint(part, columns)}")
            matches.append(column)
    return list(dict.fromkeys(matches))


def column_hint(name: str, columns: Sequence[str]) -> str:
    """Return advice for a message about a column that was not found."""
    hint = suggestion(name, columns)
    n_numeric_names = sum(bool(re.fullmatch(r"[-+.,\d]+", column)) for column in columns)
    if 3 * n_numeric_names >= len(columns):
        hint += " If the file has no header row, set data.header=false; its columns are then column_1, ..."
    return hint
