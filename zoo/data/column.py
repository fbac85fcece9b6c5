"""One column of a model: what training saw in it, and how its cells are read."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from zoo.data.ngrams import hashed_ngrams
from zoo.io.cells import TRUTH, match_key
from zoo.io.clock import DAY, clock_text, read_durations, read_times_of_day
from zoo.io.table import Table

UNSEEN = -1  # the level index of a category that the training file did not have
FAR = 0.5  # how far beyond the training range, as a share of it, a value is worth a warning
SHORT_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?")
Values = np.ndarray | float


@dataclass
class Column:
    """One input or target, with what training saw in it. Its fields are part of the saved format."""

    name: str
    kind: Literal["number", "date", "time", "duration", "category", "ordered", "text"]
    has_missing: bool = False
    levels: list[Any] = field(default_factory=list)  # the categories, in the order of their indices
    case_sensitive: bool = False
    low: float = 0.0  # the training range, in the units that `read` gives
    high: float = 0.0
    log: bool = False
    format: str | None = None  # the training file's decimal mark, or its format of dates or durations
    cycles: list[str] = field(default_factory=list)  # of a date: year, week, day. A time of day has the last
    offset: int | None = None  # minutes ahead of UTC of the clock that times are moved to; None: as written
    not_missing: list[str] = field(default_factory=list)  # words such as NA that are real values here
    limits: list[float] | None = None  # an input beyond one of these two is taken as that limit
    sentinels: list[float] = field(default_factory=list)  # numbers such as -999 that mean a missing input
    non_negative: bool = False  # of a target: whether it has a floor at zero
    n_values: int = 0  # of numbers: how many different ones there are, counted up to 100
    n_ngrams: int = 0  # of text: how many are kept of one cell
    n_scores: int = 0  # of text or of very many levels: the dense inputs that stand for its effects
    n_common: int = 0  # of a category that has scores: how many of its commonest levels are one-hot too

    @property
    def holds_numbers(self) -> bool:
        """Whether its cells are numbers, dates, times of day or durations."""
        return not self.levels and self.kind != "text"

    @property
    def n_numbers(self) -> int:
        """How many numeric inputs it becomes."""
        return 0 if self.kind in ("category", "text") else 1 + 2 * len(self.cycles)

    @property
    def expected_mark(self) -> str | None:
        """The decimal mark that training suggests for a cell such as 8.969, or None if it suggests none."""
        if self.low >= 1000 or (not self.format and max(self.high, -self.low) >= 1000):
            return ","  # among large numbers, that point may well group thousands
        return self.format or ("." if self.low % 1 or self.high % 1 else None)

    def spell(self, value: float) -> str:
        """Write a value that `read` gave for a number, a date, a time of day or a duration."""
        if self.kind == "date":
            return f"{pd.Timestamp(value, unit='D'):%Y-%m-%d}"
        if self.kind in ("time", "duration"):
            return clock_text(value * DAY if self.kind == "time" else value)
        return f"{value:g}"

    def read(self, table: Table, name: str) -> np.ndarray:
        """Return one float for each row of the table's column `name`. A missing cell is NaN.

        A date is its days since 1970, a time of day its share of the day, a duration its seconds, and a
        category its level index.
        """
        missing = table.file_format.missing_values
        match self.kind:
            case "number":
                return table.numbers(name, self.expected_mark)[0]
            case "date":
                return table.dates(name, self.format, self.offset)[0]
            case "time":
                return read_times_of_day(table.frame[name], missing, self.offset)
            case "duration":
                return read_durations(table.frame[name], missing, self.format)[0]
        codes, texts = table.coded_text(name, self.not_missing)
        return np.array([*self.level_indices(texts), np.nan])[codes]

    def read_ngrams(self, table: Table, name: str) -> np.ndarray:
        """Return the hashed n-grams of a column of text, (rows, n_ngrams). A missing cell has none."""
        return hashed_ngrams(table.text(name).reindex(table.frame.index, fill_value=""), self.n_ngrams)

    def is_beyond_limits(self, values: Values) -> Any:
        """Return whether each value lies beyond the limits."""
        low, high = self.limits or (-np.inf, np.inf)
        return (values < low) | (values > high)

    def is_surprising(self, values: Values) -> Any:
        """Return whether each value is a category that training did not have, or is far from its range."""
        if self.levels:
            return values == UNSEEN
        margin = FAR * (self.high - self.low)
        is_far = (values < self.low - margin) | (values > self.high + margin) | (self.log & (values <= 0))
        return is_far | self.is_beyond_limits(values)

    def level_indices(self, values: list[str]) -> list[int]:
        """Return the position of each value among the levels, or UNSEEN."""
        key = str if self.case_sensitive else match_key
        by_text, by_number = _level_lookups(tuple(map(str, self.levels)), self.case_sensitive)
        indices = (by_text.get(key(value)) for value in values)
        return [
            by_number.get(_as_number(value), UNSEEN) if index is None else index
            for value, index in zip(values, indices, strict=True)
        ]


@lru_cache(maxsize=32)
def _level_lookups(levels: tuple[str, ...], case_sensitive: bool) -> tuple[dict[str, int], dict[Any, int]]:
    """Return each level's index by its text, and by the number that it spells."""
    by_text = {level if case_sensitive else match_key(level): index for index, level in enumerate(levels)}
    truths = [TRUTH.get(text) for text in by_text]
    if len(truths) == 2 and set(truths) == {False, True} and not case_sensitive:
        by_text = {word: truths.index(truth) for word, truth in TRUTH.items()}
    # Spreadsheets and pandas turn the category 01 into 1 or 1.0; match those where only one level can.
    numbers = [*map(_as_number, levels)]
    counts = Counter(numbers)
    return by_text, {x: index for index, x in enumerate(numbers) if x is not None and counts[x] == 1}


def _as_number(text: str) -> float | None:
    return float(text) if SHORT_NUMBER.fullmatch(text) else None


def read_columns(columns: list[Column], table: Table, names: dict[str, str]) -> np.ndarray:
    """Return what each column's `read` gives, (columns, rows). `names` holds the table's name for each."""
    cells = np.empty((len(columns), len(table)))
    numbers = {i: column for i, column in enumerate(columns) if column.kind == "number"}
    cells[list(numbers)] = table.number_matrix(
        [names[column.name] for column in numbers.values()],
        [column.expected_mark for column in numbers.values()],
    )
    for i, column in enumerate(columns):
        if i not in numbers:
            cells[i] = column.read(table, names[column.name])
    return cells
