"""Deciding what a column of a training table holds: numbers, dates, times, categories, text, or no input."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from typing import Literal, TypedDict

import numpy as np
import pandas as pd

from zoo._utils.limits import check_size
from zoo.data.column import UNSEEN, Column
from zoo.data.ngrams import ngrams_to_keep
from zoo.data.preprocessing import MOST_LEVELS
from zoo.data.prose import holds_names, reads_as_text
from zoo.errors import ZooError, listed
from zoo.io.cells import (
    MISSING_NUMBER,
    TRUTH,
    are_abbreviations,
    describe_cell,
    find_columns,
    match_key,
    printable,
)
from zoo.io.clock import clock_kind, read_durations, read_times_of_day
from zoo.io.dates import DATE, compact_format, looks_like_dates, usual_offset, visible_cycles
from zoo.io.numbers import CURRENCY, PADDED, is_numeric
from zoo.io.table import Table
from zoo.settings import Data

FEW = 10  # whole numbers with at most this many distinct values are read as classes or categories
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|row|no\.?|#|unnamed: 0)$)|[a-z]I[dD]$")
# What R, readr and pandas call a column of row numbers that had no name in an earlier file.
ROW_NUMBERS = re.compile(r"X(\.\d+)?|X?\.\.\.\d+|Unnamed: [\d.]+|row[._]?names?|level_0")
POSTCODE = re.compile(r"(?i)(^|[\W_])(zip|plz|sku|fips|(zip|post|postal)?code)$")
# What a date, a clock or a number has, and a label such as A1 or 0/1 has not.
MAY_BE_QUANTITY = re.compile(rf"(?i)^{DATE}$|\d{{6}}|\d ?[:dhmsap]|^(?=.*\d)(?:{CURRENCY}|[^\w/|]|[\de])+$")
MAY_BE_LABELS = ("NA", "N/A", "null")  # the words for a missing value that are also names of classes


class ColumnTyper:
    """Types the columns of one table, and collects notes for the user on the way."""

    def __init__(self, table: Table, data: Data, keeps_constants: bool = False) -> None:
        self.table, self.data = table, data
        self.dtypes = table.frame.dtypes.to_dict()
        self.notes: list[str] = []
        self.keeps_constants = keeps_constants
        # A backtest hands a series' inputs to the model ahead of time, so none is taken unasked.
        self.is_series = data.kind == "series"
        self.features = self.columns_named_by("features")
        self.dropped = self.columns_named_by("drop")
        self._marks_missing: dict[str, bool] = {}  # by word
        self.categorical = self.columns_named_by("categorical")
        self.texts = self.columns_named_by("text")
        self.logs = self.columns_named_by("log")
        self.ordered = {
            find_columns("data.ordered", name, table.columns)[0]: levels
            for name, levels in data.ordered.items()
        }
        if both := [name for name in self.texts if name in [*self.categorical, *self.ordered]]:
            raise ZooError(f"{listed(both)} cannot be both in data.text and a category. Choose one.")

    def columns_named_by(self, key: str) -> list[str]:
        """Return the columns that the setting `data.<key>` names."""
        return find_columns(f"data.{key}", getattr(self.data, key), self.table.columns)

    def not_missing(self, name: str) -> list[str]:
        """Return the words for a missing value, such as NA, that are real values in this column."""
        listed_levels = [str(level) for level in self.ordered.get(name, [])]
        return [*self.data.not_missing, *(word for word in MAY_BE_LABELS if word in listed_levels)]

    def text(self, name: str) -> pd.Series:
        """Return the column's cells that are not missing, as text."""
        return self.table.text(name, self.not_missing(name))

    def distinct(self, name: str) -> list[str]:
        """Return the different cells of `text`, in the order in which they first occur."""
        return self.table.coded_text(name, self.not_missing(name))[1]

    def marks_missing_numbers(self, word: str) -> bool:
        """Return whether `word` stands in a column of numbers."""
        if word not in self._marks_missing:
            self._marks_missing[word] = any(
                self._has_cell(name, word) and self.holds_numbers(name) for name in self.table.columns
            )
        return self._marks_missing[word]

    def _has_cell(self, name: str, word: str) -> bool:
        return bool(printable(self.table.frame[name]).astype(object).isin([word]).any())

    def infer_input(self, name: str, alone: bool, supervised: bool = True) -> Column | str:
        """Return the input column, or the reason to leave it out.

        `alone` says that the table has no other column that could be an input. Text is an input only to
        a `supervised` model of a table. A table may have thousands of columns, so each question that needs
        a column's text comes after a cheaper one that mostly settles it.
        """
        dtype, numbers = self.dtypes[name], self.table.plain_numbers(name)
        is_plain = len(numbers) > 0 and numbers.min() < numbers.max()
        distinct = [] if is_plain else self.distinct(name)
        if not is_plain and len(distinct) < 2:
            return self.constant_column(name)
        if name in self.texts:
            return self.text_column(name)
        if name in self.ordered:
            return self.ordered_column(name, self.ordered[name])
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            return self.ordered_column(name, list(dtype.categories))
        if name in self.categorical:
            return self.category_column(name)

        is_chosen = name in self.features
        if not (is_chosen or alone) and self.holds_row_numbers(name):
            return "row numbers"
        if IDENTIFIER.search(name) and not self.text(name).str.contains(r"^-?\d+[.,]\d*[1-9]").any():
            if not self.is_mostly_distinct(name):
                return self.category_column(name)
            if not is_chosen:
                return "an identifier"
        has_words = _are_words(distinct)
        may_be_times = _may_be_compact_dates(numbers) if is_plain else not has_words
        if (may_be_times or self.table.file_format.date_format) and (column := self.time_column(name)):
            return column
        if self.holds_postcodes(name):
            return self.category_column(name)
        if not has_words and self.holds_numbers(name):
            if not is_plain and np.isnan(self.table.numbers(name)[0]).all():
                return "empty"
            column = self.number_column(name)
            if column.low == column.high and not self.keeps_constants:
                return "constant"
            return "a row counter" if not (is_chosen or alone) and self.counts_rows(column) else column
        may_read_text = supervised and self.data.kind == "table"
        is_mostly_distinct = not 0 < len(distinct) <= FEW and self.is_mostly_distinct(name)
        if may_read_text and not is_plain and reads_as_text(name, distinct, is_mostly_distinct):
            return self.text_column(name)
        if is_mostly_distinct and not is_chosen:
            return self.why_left_out(name, self.text(name), may_read_text)
        return self.category_column(name)

    def is_mostly_distinct(self, name: str) -> bool:
        """Return whether the column has many different cells: more than half of those that are not blank."""
        text = self.text(name)
        return text.nunique() > max(FEW, len(text) / 2)

    def constant_column(self, name: str) -> Column | str:
        """Return a column that has one value at most as an input, or the reason to leave it out."""
        text = self.text(name)
        # A box that is ticked or left blank is an input; a number that is always 20 is not.
        if 0 < len(text) < len(self.table) and (not self.holds_numbers(name) or text.iloc[0] == "1"):
            return self.category_column(name)
        if len(text) and self.keeps_constants:
            is_number = self.holds_numbers(name) and name not in self.categorical
            return self.number_column(name) if is_number else self.category_column(name)
        return "constant" if len(text) else "empty"

    def time_column(self, name: str) -> Column | str | None:
        """Return the column as dates, times of day or durations, or a reason to leave it out; else None."""
        cells, text = self.table.frame[name], self.text(name)
        if looks_like_dates(cells, self.table.file_format.date_format):
            return self.date_column(name)
        if compact := compact_format(text):
            return self.date_column(name, compact)
        return self.clock_column(name, clock) if (clock := clock_kind(cells, text, FEW)) else None

    def why_left_out(self, name: str, text: pd.Series, may_read_text: bool) -> str:
        """Say why a column whose cells mostly differ is no input."""
        example = f"such as {text.iloc[0][:30]!r}"
        if text.str.count(" ").mean() < 1:
            return f"an identifier, {example}"
        if not may_read_text:
            return f"free text, {example}; only a table with a target is read as words"
        kind = "names or addresses" if holds_names(name, text) else f"an identifier, {example}"
        return f"{kind}; data.text reads it as words"

    def holds_postcodes(self, name: str) -> bool:
        """Return whether the column holds very many postcodes or the like, of which a fair share repeat.

        They are levels even if they are whole numbers, since no curve could tell so many apart.
        """
        if self.data.kind != "table" or not POSTCODE.search(name):
            return False
        text = self.text(name)
        is_whole = not text.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
        return is_whole and MOST_LEVELS < text.nunique() < 0.9 * len(text)

    def holds_row_numbers(self, name: str) -> bool:
        """Return whether the column holds the row numbers that R or pandas wrote, perhaps after a filter."""
        columns = self.table.columns
        if name == "column_1" and "column_2" not in columns:
            return bool(self.text(name).str.fullmatch(r"\d+").all())
        if name not in takewhile(lambda other: ROW_NUMBERS.fullmatch(other) or other == "column_1", columns):
            return False
        text = self.text(name)
        if not (len(self.table) == text.nunique() > FEW and text.str.fullmatch(r"\d+").all()):
            return False
        # X is also a name for a measurement or a coordinate, but those would repeat in so narrow a range.
        numbers = text.astype(float)
        if name == "X" and "Y" in columns:
            return numbers.max() <= 2 * len(numbers)
        return name != "X" or numbers.is_monotonic_increasing or numbers.max() <= 10 * len(numbers)

    def holds_numbers(self, name: str) -> bool:
        """Return whether the column is meant to hold numbers.

        This is also true when a few cells are not numbers. Reading the column then fails and names the cell.
        """
        if is_numeric(self.dtypes[name]):
            return True
        if isinstance(self.dtypes[name], pd.CategoricalDtype):
            return False
        cells = self.table.number_cells(name)
        if len(plain := self.table.plain_numbers(name)) and ((plain % 1).any() or not cells.has_padded_cells):
            return True
        non_numbers = cells.non_numbers
        numbers = cells.text.drop(non_numbers.index)
        if non_numbers.nunique() > FEW and cells.has_units:
            return True
        if numbers.empty:
            return non_numbers.empty and self.table.text(name).nunique() > 2
        if cells.has_padded_cells and numbers.str.fullmatch(r"\d+").all():
            has_fixed_length = numbers.str.len().value_counts(normalize=True).max() > 0.9
            if has_fixed_length or numbers.str.match(PADDED).mean() > 0.1:
                return False  # leading zeros mark labels, such as postcodes
        if len(non_numbers) >= len(numbers) and non_numbers.nunique() >= numbers.nunique():
            return False
        # Labels mix digits and letters throughout: a few grades (1, 2, 3, X), or many tickets (347, A/21).
        has_many_non_numbers = len(non_numbers) >= max(5, len(cells.text) / 10)
        looks_like_tickets = non_numbers[non_numbers.str.match(r"[A-Za-z]")].nunique() > 2 * FEW
        if has_many_non_numbers and (numbers.nunique() <= FEW or looks_like_tickets):
            self.notes.append(
                f"{describe_cell(cells.column, non_numbers.index[0])} among numbers, so it is read as text."
            )
            return False
        return True

    def counts_rows(self, column: Column) -> bool:
        """Return whether the column just numbers the rows, by holding each whole number of a range once.

        Years do that too, but they carry meaning, so they do not count.
        """
        is_years = column.low >= 1500 and column.high <= 2100
        if is_years or not FEW < len(self.table) == round(column.high - column.low + 1, 6):
            return False
        return bool((np.diff(np.sort(self.table.numbers(column.name)[0])) == 1).all())

    def number_column(self, name: str) -> Column:
        values, mark = self.table.numbers(name)
        if name in self.logs and (values <= 0).any():
            row = self.table.frame.index[values <= 0][0]
            raise ZooError(f"data.log needs positive numbers. {describe_cell(self.table.frame[name], row)}.")
        if np.isnan(values).all():
            raise ZooError(f"Column {name!r} holds no numbers.")
        return Column(name, "number", **_extent(values), log=name in self.logs, format=mark)

    def date_column(self, name: str, date_format: str | None = None) -> Column | str:
        """Return the column as dates, or the reason to leave it out."""
        offset = usual_offset(self.table.frame[name])
        days, date_format = self.table.dates(name, date_format, offset)
        if np.nanmin(days) == np.nanmax(days):
            return "constant"
        cycles = visible_cycles(days)
        return Column(name, "date", **_extent(days), format=date_format, cycles=cycles, offset=offset)

    def clock_column(self, name: str, kind: Literal["time", "duration"]) -> Column:
        """Return the column as times of day or as durations."""
        cells, missing = self.table.frame[name], self.table.file_format.missing_values
        if kind == "duration":
            seconds, duration_format = read_durations(cells, missing, None)
            return Column(name, kind, **_extent(seconds), format=duration_format)
        offset = usual_offset(cells)
        days = read_times_of_day(cells, missing, offset)
        return Column(name, kind, **_extent(days), cycles=["day"], offset=offset)

    def text_column(self, name: str) -> Column:
        """Return the column as text."""
        text, n_rows = self.text(name), len(self.table)
        return Column(name, "text", len(text) < n_rows, n_ngrams=ngrams_to_keep(text, n_rows))

    def category_column(self, name: str) -> Column:
        """Return the column as a category. Spellings of one value become one level, under the commonest."""
        not_missing = self.not_missing(name)
        codes, texts = self.table.coded_text(name, not_missing)
        if codes.min() < 0 and are_abbreviations(texts):
            with_na = self.table.coded_text(name, [*not_missing, "NA"])
            if len(with_na[1]) > len(texts) and not self.marks_missing_numbers("NA"):
                (codes, texts), not_missing = with_na, [*not_missing, "NA"]  # North America, or Namibia
        check_size("categories", len(texts), f"Column {name!r}", "Leave it out with data.drop.")
        whole = [re.sub(r"^(-?\d+)[.,]0$", r"\1", text) for text in texts]
        if whole != texts and (
            is_numeric(self.dtypes[name]) or self.table.number_cells(name).non_numbers.empty
        ):
            texts = whole
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True):
            counts[text] += count
        values = [value for value, _ in counts.most_common()]  # the commonest spelling of a level comes first
        keys: list[str] | list[bool]
        keys = [value if self.data.case_sensitive else match_key(value) for value in values]
        is_yes_or_no = all(key in TRUTH and key.isalpha() for key in keys) and not self.data.case_sensitive
        if is_yes_or_no and len({TRUTH[key] for key in keys}) == 2:
            keys = [TRUTH[key] for key in keys]
        spellings: dict[object, list[str]] = {}
        for key, value in zip(keys, values, strict=True):
            spellings.setdefault(key, []).append(value)
        if merged := next((variants for variants in spellings.values() if len(variants) > 1), None):
            self.notes.append(
                f"In column {name!r}, spellings such as {listed(merged)} count as one. "
                "Set data.case_sensitive=true if they differ in meaning."
            )
        levels = sorted((variants[0] for variants in spellings.values()), key=_natural_order)
        has_missing = bool(codes.min() < 0)
        return Column(
            name, "category", has_missing, levels, self.data.case_sensitive, not_missing=not_missing
        )

    def ordered_column(self, name: str, levels: Iterable[object]) -> Column:
        """Return the column as a category whose `levels` have an order. They must cover every cell."""
        has_missing = len(self.text(name)) < len(self.table)
        column = Column(name, "ordered", has_missing, list(map(str, levels)), self.data.case_sensitive)
        column.not_missing = self.not_missing(name)
        unlisted = self.table.frame.index[column.read(self.table, name) == UNSEEN]
        if len(unlisted):
            raise ZooError(
                f"{describe_cell(self.table.frame[name], unlisted[0])}, which data.ordered does not list."
            )
        return column


class _Extent(TypedDict):
    has_missing: bool
    low: float
    high: float
    n_values: int


def _extent(values: np.ndarray) -> _Extent:
    """Return the fields of a `Column` that describe the range of its values."""
    known = values[~np.isnan(values)]
    low, high = float(known.min()), float(known.max())
    n_values = min(len(np.unique(known)), 100)
    return {"has_missing": len(known) < len(values), "low": low, "high": high, "n_values": n_values}


def _may_be_compact_dates(numbers: np.ndarray) -> bool:
    """Return whether most of the first numbers have as many digits as 202308 or 20230812."""
    first = numbers[:2000]
    return bool(2 * np.count_nonzero(first >= 100_000) > len(first))


def _are_words(texts: list[str]) -> bool:
    """Return whether the texts are surely no numbers or times: they have no digit, or are a few labels."""
    doubtful = MAY_BE_QUANTITY if len(texts) <= FEW else re.compile(r"\d")
    return not any(map(doubtful.search, texts)) and any(text.lower() not in MISSING_NUMBER for text in texts)


def _natural_order(level: str) -> tuple[float, str]:
    """Return a sort key that puts numbers first, by value, and then text in alphabetical order."""
    return (float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf), level.casefold()
