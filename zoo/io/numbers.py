"""Reading numbers as people write them, such as 1,234.5 and 1.234,5, or $12 and 7%."""

import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from zoo.errors import ZooError
from zoo.io.cells import MISSING_NUMBER, arrow_text, as_text, describe_cell, missing_words, typed_cells


def _pattern(mark: str, group: str) -> str:
    """Return the regular expression of a number with the decimal `mark` and the thousands mark `group`."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}"
    return rf"[-+]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?(?: ?%)?"


# By decimal mark. The other mark may group thousands.
PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
PADDED = r"0\d"  # how a label such as 007 starts

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"
ACCOUNTANTS_ZERO = f"^(?:{CURRENCY} ?-|- ?{CURRENCY})$"
WITH_UNIT = r"[-+]?\d[\d.,']*(?: [^\d ]{1,8}|[a-zµ°][^\d ]{0,3})|[^\d ]{1,3} \d[\d.,']*[.,]\d+"
NO_CELLS = pd.Series(dtype=str)
FIRST_FEW = 10  # cells


def is_numeric(column: pd.Series | np.dtype | pd.api.extensions.ExtensionDtype) -> bool:
    """Return whether the column's dtype is numeric. Booleans do not count."""
    dtype = getattr(column, "dtype", column)
    return dtype.kind in "iufc" or (dtype.kind != "b" and pd.api.types.is_numeric_dtype(dtype))


class NumberCells:
    """A column of text, or of text beside typed numbers, that is to be read as numbers.

    Most columns are `plain`. Only the others are searched for currencies, thousands marks and the like.
    """

    def __init__(self, column: pd.Series, missing: Iterable[str] = ()) -> None:
        self.column, self._missing = column, (*missing, *MISSING_NUMBER)
        self._values: dict[str, np.ndarray] = {}  # by decimal mark

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The floats of a column of text whose cells are missing or all like -1.5e3 or -1,5e3; else None."""
        if (cells := self._arrow_cells) is None:
            return None
        has_users_words = len(self._missing) > len(MISSING_NUMBER)  # which may look like numbers
        values = None if has_users_words else _plain_floats(cells, self._plain_mark)
        return _plain_floats(self._present, self._plain_mark) if values is None else values

    @cached_property
    def _plain_mark(self) -> str:
        """The mark that `plain` takes for decimal: a comma, if one of the first cells has one."""
        assert self._arrow_cells is not None
        return "," if pc.match_substring(self._arrow_cells[:200], ",").true_count else "."

    @cached_property
    def _arrow_cells(self) -> pa.Array | None:
        """The cells as they were written, or None if some are not text."""
        is_category = isinstance(self.column.dtype, pd.CategoricalDtype)
        return (
            arrow_text(self.column) if pd.api.types.is_string_dtype(self.column) and not is_category else None
        )

    @cached_property
    def _present(self) -> pa.Array:
        """The `_arrow_cells`, with nulls for the missing ones."""
        is_missing = pc.is_in(pc.ascii_lower(self._arrow_cells), missing_words(self._missing))
        return pc.if_else(is_missing, None, self._arrow_cells)

    @cached_property
    def _written(self) -> pd.Series:
        return as_text(self.column, self._missing)

    @cached_property
    def _has_signs(self) -> bool:
        return bool(self._written.str.contains("[−$€£¥₹(]").any())

    @cached_property
    def text(self) -> pd.Series:
        """The cells that are not missing, without currency signs."""
        if not self._has_signs:
            return self._written
        text = self._written.str.replace(ACCOUNTANTS_ZERO, "0", regex=True)
        text = text.str.replace("−", "-").str.replace(f" ?{CURRENCY} ?", "", regex=True)
        return text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)  # an accountant's negative

    @cached_property
    def typed(self) -> pd.Series:
        """The cells of `text` that were numbers already, as floats. No decimal mark applies to them."""
        return typed_cells(self.column, self.text.index, (int, float, Decimal, np.number)).astype(float)

    @cached_property
    def fits(self) -> dict[str, pd.Series]:
        """For each decimal mark, whether each cell of `text` is a number with that mark."""
        is_typed = self.text.index.isin(self.typed.index)
        return {mark: self.text.str.fullmatch(pattern) | is_typed for mark, pattern in PATTERNS.items()}

    @cached_property
    def non_numbers(self) -> pd.Series:
        """The cells that are no number under either decimal mark."""
        return NO_CELLS if self.plain is not None else self.text[~(self.fits["."] | self.fits[","])]

    @cached_property
    def has_padded_cells(self) -> bool:
        """Whether any of the numbers has a leading zero that it does not need."""
        if self.plain is not None:
            return pc.match_substring_regex(self._present, f"^{PADDED}").true_count > 0
        return bool(self.text.drop(self.non_numbers.index).str.match(PADDED).any())

    @property
    def has_units(self) -> bool:
        """Whether the other cells are amounts, such as 176 kg or CHF 17.50, in no more than a few units."""
        sample = self.non_numbers.head(2000)
        units = sample.str.replace(r"[-+\d.,' ]", "", regex=True)
        return bool(sample.str.fullmatch(WITH_UNIT).mean() > 0.9) and units.nunique() <= 3

    @cached_property
    def proven_marks(self) -> set[str]:
        """The decimal marks that some cell requires: 1,5 does, but 1,500 does not."""
        if self.plain is not None:
            other = re.compile(PATTERNS["." if self._plain_mark == "," else ","])
            return set() if all(map(other.fullmatch, self._marked())) else {self._plain_mark}
        point, comma = self.fits["."], self.fits[","]
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    @cached_property
    def has_marks(self) -> bool:
        """Whether any cell that was given as text has a point or a comma."""
        if self.plain is not None:
            return any(self._marked())
        return not (self.containing(",").empty and self.containing(".").empty)

    def _marked(self) -> Iterator[str]:
        """Yield the cells of a plain column that have its mark. A caller seldom needs more than a few."""
        assert self._arrow_cells is not None and self.plain is not None
        for cell, value in zip(self._arrow_cells[:FIRST_FEW], self.plain, strict=False):
            if not math.isnan(value) and self._plain_mark in cell.as_py():
                yield cell.as_py()
        others = self._present[FIRST_FEW:]
        yield from (cell.as_py() for cell in others.filter(pc.match_substring(others, self._plain_mark)))

    def containing(self, mark: str) -> pd.Series:
        """Return the cells that were given as text and contain the character `mark`."""
        return self.text[self.text.str.contains(mark, regex=False)].drop(self.typed.index, errors="ignore")

    def values(self, mark: str) -> np.ndarray:
        """Return one float for each row, read with the decimal `mark`, and NaN where the cell is missing."""
        if self.plain is not None and (mark == self._plain_mark or not self.has_marks):
            return self.plain
        if mark not in self._values:  # inference, the checks and encoding each ask
            self._values[mark] = self._parse(mark)
        return self._values[mark]

    def _parse(self, mark: str) -> np.ndarray:
        unreadable_rows = self.text.index[~self.fits[mark]]
        if len(unreadable_rows):
            raise ZooError(
                f"{describe_cell(self.column, unreadable_rows[0])}, which is no number with the decimal mark "
                f"{mark!r} that the other cells use. Correct the cell, or set data.decimal."
            )
        digits = self.text.str.replace(rf"[^-+\deE{mark}]", "", regex=True).str.replace(",", ".")
        values = digits.astype(float)
        if len(self.typed):
            values.loc[self.typed.index] = self.typed
        is_percent = self.text.str.endswith("%")
        if self._has_signs:
            currencies = self._written.str.extract(f"({CURRENCY})")[0].dropna()
            self._refuse_mixed(currencies, "is in another currency")
        self._refuse_mixed(is_percent[values != 0], "differs in its percent sign")
        return finite((values / np.where(is_percent, 100, 1)).reindex(self.column.index))

    def _refuse_mixed(self, units: pd.Series, difference: str) -> None:
        """Raise a `ZooError` that names the first cell whose unit is not the commonest, if there is one."""
        if units.nunique() > 1:
            row = units.index[units != units.mode()[0]][0]
            raise ZooError(
                f"{describe_cell(self.column, row)}, unlike most of its cells: it {difference}. Write them "
                "alike."
            )


def _plain_floats(cells: pa.Array, mark: str) -> np.ndarray | None:
    """Return the cells as floats with NaN for nulls, or None unless Arrow reads each as a finite number."""
    if mark == ",":
        if pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None
    return values if np.count_nonzero(np.isfinite(values)) + cells.null_count == len(values) else None


def finite(column: pd.Series | pd.DataFrame) -> np.ndarray:
    """Return the column as floats, with NaN in place of missing and infinite values."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)
