"""Reading numbers as people write them, such as 1,234.5 and 1.234,5, or $12 and 7%."""

from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from zoo.errors import ZooError
from zoo.io.cells import MISSING_NUMBER, as_text, describe_cell, typed_cells


def _pattern(mark: str, group: str) -> str:
    """Return the regular expression of a number with the decimal `mark` and the thousands mark `group`."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}"
    return rf"[-+]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?(?: ?%)?"


# By decimal mark. The other mark may group thousands.
PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"
ACCOUNTANTS_ZERO = f"^(?:{CURRENCY} ?-|- ?{CURRENCY})$"
WITH_UNIT = r"[-+]?\d[\d.,']*(?: [^\d ]{1,8}|[a-zµ°][^\d ]{0,3})|[^\d ]{1,3} \d[\d.,']*[.,]\d+"


def is_numeric(column: pd.Series) -> bool:
    """Return whether the column's dtype is numeric. Booleans do not count."""
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


class NumberCells:
    """A column of text, or of text beside typed numbers, that is to be read as numbers.

    Attributes:
        column: The column as it was given.
        text: The cells that are not missing, without currency signs.
        typed: The cells of `text` that were numbers already, as floats. No decimal mark applies to them.
        currencies: The currency sign of each cell that has one.
        fits: For each decimal mark, whether each cell of `text` is a number with that mark.
    """

    def __init__(self, column: pd.Series, missing: Iterable[str] = ()) -> None:
        self.column = column
        text = as_text(column, missing)
        text = text[~text.str.lower().isin(MISSING_NUMBER)]
        self.typed = typed_cells(column, text.index, (int, float, Decimal, np.number)).astype(float)
        self.currencies = text[:0]
        if text.str.contains("[−$€£¥₹(]").any():
            self.currencies = text.str.extract(f"({CURRENCY})")[0].dropna()
            text = text.str.replace(ACCOUNTANTS_ZERO, "0", regex=True)
            text = text.str.replace("−", "-").str.replace(f" ?{CURRENCY} ?", "", regex=True)
            text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)  # an accountant's negative
        self.text = text
        self._values: dict[str, np.ndarray] = {}  # by decimal mark
        is_typed = text.index.isin(self.typed.index)
        self.fits = {mark: text.str.fullmatch(pattern) | is_typed for mark, pattern in PATTERNS.items()}

    @cached_property
    def non_numbers(self) -> pd.Series:
        """The cells that are no number under either decimal mark."""
        return self.text[~(self.fits["."] | self.fits[","])]

    @property
    def has_units(self) -> bool:
        """Whether the other cells are amounts, such as 176 kg or CHF 17.50, in no more than a few units."""
        sample = self.non_numbers.head(2000)
        units = sample.str.replace(r"[-+\d.,' ]", "", regex=True)
        return bool(sample.str.fullmatch(WITH_UNIT).mean() > 0.9) and units.nunique() <= 3

    @cached_property
    def proven_marks(self) -> set[str]:
        """The decimal marks that some cell requires: 1,5 does, but 1,500 does not."""
        point, comma = self.fits["."], self.fits[","]
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def containing(self, mark: str) -> pd.Series:
        """Return the cells that were given as text and contain the character `mark`."""
        return self.text[self.text.str.contains(mark, regex=False)].drop(self.typed.index, errors="ignore")

    def values(self, mark: str) -> np.ndarray:
        """Return one float for each row, read with the decimal `mark`, and NaN where the cell is missing."""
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
        self._refuse_mixed(self.currencies, "is in another currency")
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


def finite(column: pd.Series) -> np.ndarray:
    """Return the column as floats, with NaN in place of missing and infinite values."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)
