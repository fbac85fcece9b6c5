"""Reading cells and column names regardless of spacing, letter case or the spelling of "missing"."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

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
    return text[1:] if text.startswith(("'=", "'+", "'@", "'-")) else text


def match_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in spacing, letter case or Unicode form."""
    return tidy(text).casefold()


def as_text(column: pd.Series, missing: Iterable[str] = (), not_missing: Iterable[str] = ()) -> pd.Series:
    """Return the column's cells as tidy text, without those that are missing. The index is kept.

    `missing` lists further spellings of a missing value, besides those in `MISSING`. `not_missing` lists
    those of `MISSING` that are real values in this column.
    """
    text, is_kept = _tidy_cells(column, missing, not_missing)
    return text.to_pandas().set_axis(column.index[is_kept]).rename(column.name)


def coded_text(
    column: pd.Series, missing: Iterable[str] = (), not_missing: Iterable[str] = ()
) -> tuple[np.ndarray, list[str]]:
    """Return each row's place among the different texts of `as_text`, or -1 if it has none; and the texts."""
    text, is_kept = _tidy_cells(column, missing, not_missing)
    codes, encoded = np.full(len(column), -1), text.dictionary_encode()
    codes[is_kept] = encoded.indices.to_numpy()
    return codes, encoded.dictionary.to_pylist()


def _tidy_cells(
    column: pd.Series, missing: Iterable[str], not_missing: Iterable[str]
) -> tuple[pa.Array, np.ndarray]:
    """Return the text of the cells that are not missing, and whether each row is among them."""
    if isinstance(column.dtype, pd.StringDtype):
        text, is_kept = arrow_text(column), np.ones(len(column), bool)
    else:
        is_kept = np.array(pd.notna(column.array))  # for a sparse column, pandas gives a sparse mask
        cells = column if is_kept.all() else column[is_kept]
        text = arrow_text(printable(cells).astype(str))
        if not pd.api.types.is_string_dtype(cells):  # as in a file, where a whole number has no ".0"
            text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
    text = rewritten(pc.utf8_trim_whitespace(text), r"[^ -~]|  |^'", tidy)
    is_present = pc.invert(pc.is_in(pc.utf8_lower(text), missing_words(tuple(missing), tuple(not_missing))))
    is_kept[is_kept] = is_present.to_numpy(zero_copy_only=False)
    return text.filter(is_present), is_kept


@lru_cache
def missing_words(missing: tuple[str, ...], not_missing: tuple[str, ...] = ()) -> pa.Array:
    """Return null and the words in lower case that mean a missing value, with those further or fewer."""
    words = MISSING - {match_key(word) for word in not_missing if word.strip()}
    return pa.array([None, *words, *(match_key(str(word)) for word in missing)], pa.large_string())


def arrow_text(column: pd.Series) -> pa.Array:
    """Return a column of text as one Arrow array, whose functions cost far less a call than pandas' own."""
    cells = pa.array(column.array, pa.large_string(), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def rewritten(cells: pa.Array, pattern: str, rewrite: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to the few cells in which Arrow finds a regular expression."""
    is_found = pc.match_substring_regex(cells, pattern)
    if not is_found.true_count:
        return cells
    found = cells.filter(is_found).dictionary_encode()
    new = pa.array(map(rewrite, found.dictionary.to_pylist()), cells.type)
    return pc.replace_with_mask(cells, is_found, new.take(found.indices))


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
