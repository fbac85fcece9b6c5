"""What a cell says, whatever its spacing, letter case or spelling of "missing"."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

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
    """Single spaces, composed accents, and no apostrophe left from escaping a spreadsheet formula."""
    return re.sub(r"^'(?=[=+@-])", "", " ".join(unicodedata.normalize("NFC", text).split()))


def spelling(text: str) -> str:
    """What stays the same across the ways to type a name."""
    return tidy(text).casefold()


def as_text(column: pd.Series, missing: Iterable[str] = ()) -> pd.Series:
    """The cells that hold a value, as tidy text. `missing` adds to the usual spellings of no value."""
    absent = MISSING | {spelling(str(word)) for word in missing}
    # Numbers in a frame read as they would in a file, where a whole number has no ".0".
    text = column.dropna().astype(str)
    if not pd.api.types.is_string_dtype(column.dropna()):
        text = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    text = text.str.strip()
    untidy = text.str.contains(r"[^ -~]|  |^'")
    if untidy.any():
        text = text.mask(untidy, text[untidy].map(tidy))
    return text[~text.str.lower().isin(absent)]


def cell(column: pd.Series, row: object) -> str:
    """Where a cell is and what it holds, for a message."""
    return f"Column {column.name!r} has {str(column.loc[row])[:60]!r} in row {row}"


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name, or the only one that differs from it in letter case or spacing alone."""
    if name in columns:
        return name
    loose = re.compile(r"[\s_]+")
    wanted = loose.sub(" ", spelling(name))
    matches = [column for column in columns if loose.sub(" ", spelling(column)) == wanted]
    return matches[0] if len(matches) == 1 else None


def find_columns(key: str, names: str | Iterable[str], columns: Sequence[str]) -> list[str]:
    """The columns that the setting `key` names. "a,b" means two unless a column is called that."""
    found = []
    for name in map(str, names if isinstance(names, list | tuple) else [names]):
        for part in [name] if find_column(name, columns) else name.split(","):
            if (column := find_column(part, columns)) is None:
                raise ZooError(f"{key}: there is no column {part!r}. {column_hint(part, columns)}")
            found.append(column)
    return list(dict.fromkeys(found))


def column_hint(name: str, columns: Sequence[str]) -> str:
    hint = suggestion(name, columns)
    if 3 * sum(bool(re.fullmatch(r"[-+.,\d]+", column)) for column in columns) >= len(columns):
        hint += " If the file has no header row, set data.header=false; its columns are then column_1, ..."
    return hint
