"""Deciding the type of each column of a training table, and which columns to leave out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

import numpy as np
import pandas as pd

from zoo._utils.limits import check_size
from zoo.data.classes import default_positive
from zoo.data.schema import UNSEEN, Column, Schema, match_columns
from zoo.errors import ZooError, choose, counted, listed, suggestion
from zoo.io.cells import (
    TRUTH,
    are_abbreviations,
    describe_cell,
    find_column,
    find_columns,
    match_key,
    printable,
)
from zoo.io.clock import clock_kind, read_durations, read_times_of_day
from zoo.io.dates import compact_format, looks_like_dates, usual_offset, visible_cycles
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.settings import Data

FEW = 10  # whole numbers with at most this many distinct values are read as classes or categories
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|row|no\.?|#|unnamed: 0)$)|[a-z]I[dD]$")
# What R, readr and pandas call a column of row numbers that had no name in an earlier file.
ROW_NUMBERS = re.compile(r"X(\.\d+)?|X?\.\.\.\d+|Unnamed: [\d.]+|row[._]?names?|level_0")
MAY_BE_LABELS = ("NA", "N/A", "null")  # the words for a missing value that are also names of classes
TASKS = {"regression": False, "classification": True}  # whether the target holds classes


@dataclass
class Inference:
    """The inferred schema, with the columns that it leaves out and notes for the user on what was assumed."""

    schema: Schema
    left_out: dict[str, str]  # the reason, by column
    notes: list[str]
    reserved: set[str] = field(default_factory=set)  # the columns that have another part, such as the folds


def infer_schema(
    table: Table,
    data: Data,
    reserved: Mapping[str | None, str],
    known: Schema | None = None,
    supervised: bool = True,
    keeps_constants: bool = False,
) -> Inference:
    """Infer the types of the table's columns, where the `data` settings do not give them.

    Args:
        table: The training table.
        data: The `data` settings, which name the targets and may select or type other columns.
        reserved: The columns that cannot be inputs, each with its reason, such as "holds the times".
        known: The schema of the source model when fine-tuning. Its inputs keep their types.
        supervised: Whether the model has targets.
        keeps_constants: Whether constant columns are inputs, so that a new row that differs is an anomaly.
    """
    if known is None:
        return _Inferrer(table, data, keeps_constants).run(reserved, supervised)
    targets = find_columns("data.target", data.target or [], table.columns)
    names = match_columns(known.inputs, table)
    inference = infer_targets(table, data, known) if supervised else Inference(Schema([], []), {}, [])
    if copied := [name for name in targets if name in names.values()]:
        raise ZooError(
            f"{listed(copied)} is an input of the source model, so it cannot be the target. Train the "
            "source with the same data.target, which keeps it out of the inputs."
        )
    inference.schema.inputs = [_widen_range(column, table, names[column.name]) for column in known.inputs]
    others = [name for name in table.columns if name not in [*targets, *names.values()]]
    inference.left_out = {name: reserved.get(name, "no input of the source model") for name in others}
    return inference


def infer_targets(table: Table, data: Data, known: Schema | None = None) -> Inference:
    """Infer the targets alone, and return a schema with no inputs.

    `known` is the schema of the source model when fine-tuning. Its targets are kept if the table's have the
    same names and kind, and bring no new class.
    """
    names = _Inferrer(table, data).target_names()
    known_targets = known.targets if known else []
    matched_names = {find_column(target.name, names) for target in known_targets}
    has_same_names = len(known_targets) == len(names) and matched_names == set(names)
    if has_same_names and not data.task:
        data = replace(data, task="classification" if known_targets[0].levels else "regression")
    if has_same_names:
        data = replace(data, not_missing=[*data.not_missing, *known_targets[0].not_missing])
    inferrer = _Inferrer(table, data)
    if has_same_names:
        inferrer.logs += [str(find_column(target.name, names)) for target in known_targets if target.log]
    targets = [inferrer.infer_target(name, several=len(names) > 1) for name in names]

    is_same_task = has_same_names and bool(known_targets[0].levels) == bool(targets[0].levels)
    if is_same_task and UNSEEN not in known_targets[0].level_indices([*map(str, targets[0].levels)]):
        targets = [
            _widen_range(target, table, str(find_column(target.name, names))) for target in known_targets
        ]
    if known and is_same_task and targets[0].levels == known.labels and data.positive is None:
        positive = known.positive
    else:
        positive = inferrer.positive_class(targets[0])
    return Inference(Schema([], targets, positive), {}, inferrer.notes)


def _widen_range(column: Column, table: Table, name: str) -> Column:
    """Return `column` with its range extended to cover the values of the table's column `name`."""
    if column.levels:
        return replace(column)
    values = np.r_[column.low, column.high, column.read(table, name)]
    return replace(column, low=float(np.nanmin(values)), high=float(np.nanmax(values)))


class _Inferrer:
    """Infers the columns of one table, and collects notes for the user on the way."""

    def __init__(self, table: Table, data: Data, keeps_constants: bool = False) -> None:
        self.table, self.data = table, data
        self.notes: list[str] = []
        self.keeps_constants = keeps_constants
        # A backtest hands a series' inputs to the model ahead of time, so none is taken unasked.
        self.is_series = data.kind == "series"
        self.features = self.columns_named_by("features")
        self.dropped = self.columns_named_by("drop")
        self.categorical = self.columns_named_by("categorical")
        self.logs = self.columns_named_by("log")
        self.ordered = {
            find_columns("data.ordered", name, table.columns)[0]: levels
            for name, levels in data.ordered.items()
        }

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

    def target_names(self) -> list[str]:
        if self.data.target in (None, []):
            raise ZooError(f"Name the column to predict with data.target: {listed(self.table.columns, 25)}.")
        return self.columns_named_by("target")

    def run(self, reserved: Mapping[str | None, str], supervised: bool) -> Inference:
        """Infer the targets, and then decide for every other column whether it is an input."""
        target_names = self.target_names() if supervised else []
        if not supervised and self.data.target:
            reserved = {
                **reserved,
                **dict.fromkeys(self.columns_named_by("target"), "the target, which only colours the map"),
            }
        if copied := [name for name in target_names if name in self.features]:
            raise ZooError(f"{listed(copied)} cannot be both in data.target and in data.features.")
        if taken := [name for name in target_names if name in reserved]:
            raise ZooError(f"{listed(taken)} cannot be the target, since it {reserved[taken[0]]}.")
        targets = [self.infer_target(name, several=len(target_names) > 1) for name in target_names]

        candidates = [name for name in self.table.columns if name not in target_names]
        inputs, left_out = [], {}
        for name in candidates:
            if name in reserved:
                left_out[name] = reserved[name]
            elif name in self.dropped:
                left_out[name] = "in data.drop"
            elif self.is_series and name not in self.features:
                left_out[name] = "name it in data.features if its future values are known"
            elif self.features and name not in self.features:
                left_out[name] = "not in data.features"
            elif isinstance(column := self.infer_input(name, alone=len(candidates) == 1), str):
                left_out[name] = column
            else:
                inputs.append(column)
        if self.keeps_constants and all(self.table.text(column.name).nunique() < 2 for column in inputs):
            return _Inferrer(self.table, self.data).run(reserved, supervised)  # which refuses constants alone
        if not inputs and not self.is_series:
            reasons = "; ".join(f"{name!r}: {reason}" for name, reason in left_out.items())
            raise ZooError(f"{self.table.name} has no column to predict from. {reasons}")
        for column in [*inputs, *targets]:
            if column.name in self.logs and column.kind != "number":
                raise ZooError(f"data.log: column {column.name!r} does not hold numbers.")
        return Inference(
            Schema(inputs, targets, self.positive_class(targets[0]) if targets else 1), left_out, self.notes
        )

    def infer_target(self, name: str, several: bool) -> Column:
        """Return the target column, as numbers or as classes. `several` says that there are other targets."""
        text = self.text(name)
        if self.is_series:
            if len(text) and not self.holds_numbers(name):
                raise ZooError(
                    f"{describe_cell(self.table.frame[name], text.index[0])}, but only numbers can be "
                    "forecast. For classes in time, use recipe=sequences."
                )
            return self.number_column(name)
        self.refuse_doubtful_label(name, text)
        if text.nunique() < 2:
            contents = f"is always {text.iloc[0]!r}" if len(text) else "is empty"
            raise ZooError(f"The target {name!r} {contents}, so there is nothing to learn.")
        if self.data.task is not None:
            is_classes = choose("data.task", self.data.task, TASKS)
        elif name in self.categorical or name in self.ordered or not self.holds_numbers(name):
            is_classes = True
        else:
            values = pd.Series(self.table.numbers(name)[0]).dropna()
            has_few_whole_values = (values % 1 == 0).all() and values.nunique() <= min(FEW, len(values) / 3)
            is_classes = (
                not several and name not in self.logs and (values.nunique() == 2 or has_few_whole_values)
            )
            if is_classes and values.nunique() > 2:
                self.notes.append(
                    f"The target {name!r} has only {values.nunique()} whole values, so they are taken as "
                    "classes. Set data.task=regression to predict it as a number."
                )
        if not is_classes:
            return self.number_column(name)
        if several:
            raise ZooError(f"Several targets must all be numbers, but {name!r} holds classes.")
        column = self.category_column(name)
        if len(column.levels) > max(FEW, len(text) / 2) or len(column.levels) < 2:
            raise ZooError(
                f"The target {name!r} has {len(column.levels)} different labels in {len(text)} rows "
                f"({listed(column.levels, 3)}), which cannot be learnt as classes. Check data.target."
            )
        check_size("classes", len(column.levels), f"The target {name!r}", "Merge the rare ones.")
        column.levels = self.typed_labels(name, column.levels)
        return column

    def refuse_doubtful_label(self, name: str, labels: pd.Series) -> None:
        """Raise a `ZooError` if a word such as NA may be one of the target's classes, besides these `labels`.

        It may be one among abbreviations such as EU. It may also be one if it is common, unless the table's
        columns of numbers show that it is this file's word for a missing value.
        """
        if len(labels) in (0, len(self.table)) or self.table.number_cells(name).non_numbers.empty:
            return
        words = self.table.text(name, MAY_BE_LABELS).drop(labels.index, errors="ignore")
        for word, count in words.value_counts().items():
            if word == "NA" and labels.str.lower().isin(TRUTH).all():
                continue
            is_common = count >= max(5, len(self.table) / 10)
            if (word == "NA" and are_abbreviations(labels.unique())) or (
                is_common and not self.marks_missing_numbers(word)
            ):
                raise ZooError(
                    f"The target {name!r} is {word!r} in {counted(count, 'row')}, which may be a class or a "
                    f"missing value. Set data.not_missing={word} if it is a class, or "
                    f"data.missing_values={word} to leave those rows out."
                )

    def marks_missing_numbers(self, word: str) -> bool:
        """Return whether `word` stands in a column of numbers."""
        return any(
            printable(self.table.frame[name]).astype(object).isin([word]).any() and self.holds_numbers(name)
            for name in self.table.columns
        )

    def typed_labels(self, name: str, levels: list[str]) -> list[bool] | list[int] | list[float] | list[str]:
        """Convert class labels from text to the type that the user would compare predictions with."""
        if pd.api.types.infer_dtype(self.table.frame[name]) == "boolean":
            return [level == "True" for level in levels]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", level) for level in levels):
            return [int(level) for level in levels]
        # Longer whole numbers stay text, which keeps their digits.
        is_float = pd.api.types.is_float_dtype(self.table.frame[name])
        return [float(level) for level in levels] if is_float else levels

    def positive_class(self, target: Column) -> int:
        """Return the level index of the class that `data.positive` names, or else of the default one."""
        if self.data.positive is None:
            return (
                default_positive(target.levels, self.class_counts(target)) if len(target.levels) == 2 else 1
            )
        if len(target.levels) != 2:
            raise ZooError("data.positive applies only to a target with two classes.")
        level_index = target.level_indices([str(self.data.positive)])[0]
        if level_index == UNSEEN:
            hint = suggestion(self.data.positive, map(str, target.levels))
            raise ZooError(f"data.positive: there is no class {self.data.positive!r}. {hint}")
        return level_index

    def class_counts(self, target: Column) -> np.ndarray:
        """Count the rows of each class. A sequence whose rows all have one class counts once."""
        name = str(find_column(target.name, self.table.columns))
        classes = pd.Series(target.read(self.table, name), self.table.frame.index)
        if self.data.kind == "sequences" and self.data.id:
            by_sequence = classes.groupby(self.table.text(str(find_column(self.data.id, self.table.columns))))
            classes = by_sequence.first() if by_sequence.nunique().max() == 1 else classes
        return np.bincount(classes[classes >= 0].astype(int), minlength=len(target.levels))

    def infer_input(self, name: str, alone: bool) -> Column | str:
        """Return the input column, or the reason to leave it out.

        `alone` says that the table has no other column that could be an input.
        """
        text = self.text(name)
        cells = self.table.frame[name]
        if text.nunique() < 2:
            # A box that is ticked or left blank is an input; a number that is always 20 is not.
            if 0 < len(text) < len(cells) and (not self.holds_numbers(name) or text.iloc[0] == "1"):
                return self.category_column(name)
            if len(text) and self.keeps_constants:
                is_number = self.holds_numbers(name) and name not in self.categorical
                return self.number_column(name) if is_number else self.category_column(name)
            return "constant" if len(text) else "empty"
        if name in self.ordered:
            return self.ordered_column(name, self.ordered[name])
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
            return self.ordered_column(name, list(cells.cat.categories))
        if name in self.categorical:
            return self.category_column(name)

        is_chosen = name in self.features
        is_mostly_distinct = text.nunique() > max(FEW, len(text) / 2)
        if not (is_chosen or alone) and self.holds_row_numbers(name, text):
            return "row numbers"
        if IDENTIFIER.search(name) and not text.str.contains(r"^-?\d+[.,]\d*[1-9]").any():
            if not is_mostly_distinct:
                return self.category_column(name)
            if not is_chosen:
                return "an identifier"
        if looks_like_dates(cells, self.table.file_format.date_format):
            return self.date_column(name)
        if compact := compact_format(text):
            return self.date_column(name, compact)
        if clock := clock_kind(cells, text, FEW):
            return self.clock_column(name, clock)
        if self.holds_numbers(name):
            if np.isnan(self.table.numbers(name)[0]).all():
                return "empty"
            column = self.number_column(name)
            if column.low == column.high and not self.keeps_constants:
                return "constant"
            return "a row counter" if not (is_chosen or alone) and self.counts_rows(column) else column
        if is_mostly_distinct and not is_chosen:
            kind = "free text" if text.str.count(" ").mean() >= 1 else "an identifier"
            return f"{kind}, such as {text.iloc[0][:30]!r}"
        return self.category_column(name)

    def holds_row_numbers(self, name: str, text: pd.Series) -> bool:
        """Return whether the column holds the row numbers that R or pandas wrote, perhaps after a filter."""
        columns = self.table.columns
        if name == "column_1" and "column_2" not in columns:
            return bool(text.str.fullmatch(r"\d+").all())
        leading = columns[: columns.index(name) + 1]
        if not all(ROW_NUMBERS.fullmatch(other) or other == "column_1" for other in leading):
            return False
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
        if is_numeric(self.table.frame[name]):
            return True
        if isinstance(self.table.frame[name].dtype, pd.CategoricalDtype):
            return False
        cells = self.table.number_cells(name)
        non_numbers = cells.non_numbers
        numbers = cells.text.drop(non_numbers.index)
        if non_numbers.nunique() > FEW and cells.has_units:
            return True
        if numbers.empty:
            return non_numbers.empty and self.table.text(name).nunique() > 2
        is_padded = numbers.str.match(r"0\d")
        if is_padded.any() and numbers.str.fullmatch(r"\d+").all():
            has_fixed_length = numbers.str.len().value_counts(normalize=True).max() > 0.9
            if has_fixed_length or is_padded.mean() > 0.1:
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
        values = np.sort(self.table.numbers(column.name)[0])
        is_years = column.low >= 1500 and column.high <= 2100
        return len(values) > FEW and bool((np.diff(values) == 1).all()) and not is_years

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

    def category_column(self, name: str) -> Column:
        """Return the column as a category. Spellings of one value become one level, under the commonest."""
        text, not_missing = self.text(name), self.not_missing(name)
        if len(text) < len(self.table) and are_abbreviations(text.unique()):
            with_na = self.table.text(name, [*not_missing, "NA"])
            if len(with_na) > len(text) and not self.marks_missing_numbers("NA"):
                text, not_missing = with_na, [*not_missing, "NA"]  # North America, or Namibia
        check_size("categories", text.nunique(), f"Column {name!r}", "Leave it out with data.drop.")
        if is_numeric(self.table.frame[name]) or self.table.number_cells(name).non_numbers.empty:
            text = text.str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
        values = text.value_counts().index  # the commonest spelling of each level comes first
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
        has_missing = len(text) < len(self.table)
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


def _extent(values: np.ndarray) -> _Extent:
    """Return the fields of a `Column` that describe the range of its values."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return {"has_missing": bool(np.isnan(values).any()), "low": low, "high": high}


def _natural_order(level: str) -> tuple[float, str]:
    """Return a sort key that puts numbers first, by value, and then text in alphabetical order."""
    return (float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf), level.casefold()
