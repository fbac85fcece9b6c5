"""Deciding what each column of a training table is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zoo._utils.limits import check_size
from zoo.data.schema import UNSEEN, Column, Schema, match_columns
from zoo.errors import ZooError, choose, listed, suggestion
from zoo.io.cells import TRUTH, cell, find_column, find_columns, spelling
from zoo.io.dates import looks_like_dates, visible_cycles
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.settings import Data

FEW = 10  # whole numbers with at most this many values read as classes or codes
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(index|row|no\.?|#|unnamed: 0)$)|[a-z]I[dD]$")
TASKS = {"regression": False, "classification": True}


@dataclass
class Inference:
    schema: Schema
    left_out: dict[str, str]  # the reason, by column
    notes: list[str]


def infer(
    table: Table,
    data: Data,
    reserved: Mapping[str | None, str],
    known: Schema | None = None,
    supervised: bool = True,
) -> Inference:
    """Types for the table's columns, where `data` does not give them.

    `reserved` says why a column is no input, as when it holds the folds. A model that is fine-tuned brings
    its `known` inputs, which keep their types.
    """
    if known is None:
        return _Inferrer(table, data).run(reserved, supervised)
    targets = find_columns("data.target", data.target or [], table.columns)
    names = match_columns(known.inputs, table)
    inference = infer_targets(table, data, known) if supervised else Inference(Schema([], []), {}, [])
    if copied := [name for name in targets if name in names.values()]:
        raise ZooError(
            f"{listed(copied)} is an input of the source model, so it cannot be the target. Train the "
            "source with the same data.target, which keeps it out of the inputs."
        )
    inference.schema.inputs = [_widened(column, table, names[column.name]) for column in known.inputs]
    others = [name for name in table.columns if name not in [*targets, *names.values()]]
    inference.left_out = {name: reserved.get(name, "no input of the source model") for name in others}
    return inference


def infer_targets(table: Table, data: Data, known: Schema | None = None) -> Inference:
    """A schema with no inputs. It has the `known` targets if the table's are the same, or fewer classes."""
    names = _Inferrer(table, data).targets_named()
    old = known.targets if known else []
    is_same = len(old) == len(names) and {find_column(own.name, names) for own in old} == set(names)
    if is_same and not data.task:
        data = replace(data, task="classification" if old[0].levels else "regression")
    inferrer = _Inferrer(table, data)
    inferrer.logs += [str(find_column(own.name, names)) for own in old if own.log and is_same]
    targets = [inferrer.target(name, several=len(names) > 1) for name in names]
    is_same = is_same and bool(old[0].levels) == bool(targets[0].levels)
    if known and is_same and UNSEEN not in old[0].level_indices([*map(str, targets[0].levels)]):
        targets = [_widened(column, table, str(find_column(column.name, names))) for column in old]
    keeps_positive = known and is_same and targets[0].levels == known.labels and data.positive is None
    positive = known.positive if known and keeps_positive else inferrer.positive(targets[0])
    return Inference(Schema([], targets, positive), {}, inferrer.notes)


def _widened(column: Column, table: Table, name: str) -> Column:
    """With a range that takes in the table's values too."""
    if column.levels:
        return column
    values = np.r_[column.low, column.high, column.read(table, name)]
    return replace(column, low=float(np.nanmin(values)), high=float(np.nanmax(values)))


class _Inferrer:
    def __init__(self, table: Table, data: Data) -> None:
        self.table, self.data = table, data
        self.notes: list[str] = []
        # A backtest hands a series' inputs to the model ahead of time, so none is taken unasked.
        self.is_series = data.kind == "series"
        self.features, self.dropped = self.named("features"), self.named("drop")
        self.categorical, self.logs = self.named("categorical"), self.named("log")
        self.ordered = {
            find_columns("data.ordered", name, table.columns)[0]: levels
            for name, levels in data.ordered.items()
        }

    def named(self, key: str) -> list[str]:
        return find_columns(f"data.{key}", getattr(self.data, key), self.table.columns)

    def targets_named(self) -> list[str]:
        if self.data.target in (None, []):
            raise ZooError(f"Name the column to predict with data.target: {listed(self.table.columns, 25)}.")
        return self.named("target")

    def run(self, reserved: Mapping[str | None, str], supervised: bool) -> Inference:
        target_names = self.targets_named() if supervised else []
        if not supervised and self.data.target:
            reserved = {
                **reserved,
                **dict.fromkeys(self.named("target"), "the target, which only colours the map"),
            }
        if copied := [name for name in target_names if name in self.features]:
            raise ZooError(f"{listed(copied)} cannot be both in data.target and in data.features.")
        if taken := [name for name in target_names if name in reserved]:
            raise ZooError(f"{listed(taken)} cannot be the target, since it {reserved[taken[0]]}.")
        targets = [self.target(name, several=len(target_names) > 1) for name in target_names]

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
            elif isinstance(column := self.input(name, alone=len(candidates) == 1), str):
                left_out[name] = column
            else:
                inputs.append(column)
        if not inputs and not self.is_series:
            reasons = "; ".join(f"{name!r}: {reason}" for name, reason in left_out.items())
            raise ZooError(f"{self.table.name} has no column to predict from. {reasons}")
        for column in [*inputs, *targets]:
            if column.name in self.logs and column.kind != "number":
                raise ZooError(f"data.log: column {column.name!r} does not hold numbers.")
        return Inference(
            Schema(inputs, targets, self.positive(targets[0]) if targets else 1), left_out, self.notes
        )

    def target(self, name: str, several: bool) -> Column:
        text = self.table.text(name)
        if self.is_series:
            if len(text) and not self.holds_numbers(name):
                raise ZooError(
                    f"{cell(self.table.frame[name], text.index[0])}, but only numbers can be forecast. "
                    "For classes in time, use recipe=sequences."
                )
            return self.number(name)
        if text.nunique() < 2:
            held = f"is always {text.iloc[0]!r}" if len(text) else "is empty"
            raise ZooError(f"The target {name!r} {held}, so there is nothing to learn.")
        if self.data.task is not None:
            is_classes = choose("data.task", self.data.task, TASKS)
        elif name in self.categorical or name in self.ordered or not self.holds_numbers(name):
            is_classes = True
        else:
            values = pd.Series(self.table.numbers(name)[0]).dropna()
            few_whole = (values % 1 == 0).all() and values.nunique() <= min(FEW, len(values) / 3)
            is_classes = not several and name not in self.logs and (values.nunique() == 2 or few_whole)
            if is_classes and values.nunique() > 2:
                self.notes.append(
                    f"The target {name!r} has only {values.nunique()} whole values, so they are taken as "
                    "classes. Set data.task=regression to predict it as a number."
                )
        if not is_classes:
            return self.number(name)
        if several:
            raise ZooError(f"Several targets must all be numbers, but {name!r} holds classes.")
        column = self.category(name)
        if len(column.levels) > max(FEW, len(text) / 2) or len(column.levels) < 2:
            raise ZooError(
                f"The target {name!r} has {len(column.levels)} different labels in {len(text)} rows "
                f"({listed(column.levels, 3)}), which cannot be learnt as classes. Check data.target."
            )
        check_size("classes", len(column.levels), f"The target {name!r}", "Merge the rare ones.")
        column.levels = self.typed_labels(name, column.levels)
        return column

    def typed_labels(self, name: str, levels: list[str]) -> list[Any]:
        """Labels in the type that the user would compare predictions with."""
        if pd.api.types.infer_dtype(self.table.frame[name]) == "boolean":
            return [level == "True" for level in levels]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", level) for level in levels):
            return [int(level) for level in levels]
        return [float(level) for level in levels] if is_numeric(self.table.frame[name]) else levels

    def positive(self, target: Column) -> int:
        if self.data.positive is None:
            return 1
        if len(target.levels) != 2:
            raise ZooError("data.positive applies only to a target with two classes.")
        if (code := target.level_indices([str(self.data.positive)])[0]) == UNSEEN:
            hint = suggestion(self.data.positive, map(str, target.levels))
            raise ZooError(f"data.positive: there is no class {self.data.positive!r}. {hint}")
        return code

    def input(self, name: str, alone: bool) -> Column | str:
        """The column, or the reason to leave it out."""
        text, cells = self.table.text(name), self.table.frame[name]
        if text.nunique() < 2:
            # A box that is ticked or left blank is an input; a number that is always 20 is not.
            if 0 < len(text) < len(cells) and (not self.holds_numbers(name) or text.iloc[0] == "1"):
                return self.category(name)
            return "constant" if len(text) else "empty"
        if name in self.ordered:
            return self.ordered_category(name, self.ordered[name])
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
            return self.ordered_category(name, list(cells.cat.categories))
        if name in self.categorical:
            return self.category(name)

        chosen, mostly_distinct = name in self.features, text.nunique() > max(FEW, len(text) / 2)
        is_unnamed = name == "column_1" and "column_2" not in self.table.columns
        if is_unnamed and not (chosen or alone) and text.str.fullmatch(r"\d+").all():
            return "row numbers with no name"  # as pandas and R write them
        if IDENTIFIER.search(name) and not text.str.contains(r"^-?\d+[.,]\d*[1-9]").any():
            if not mostly_distinct:
                return self.category(name)
            if not chosen:
                return "an identifier"
        if looks_like_dates(cells, self.table.form.date_format):
            return self.date(name)
        if self.holds_numbers(name):
            if self.table.number_cells(name).text.empty:
                return "empty"
            column = self.number(name)
            if column.low == column.high:
                return "constant"
            return "a row counter" if not (chosen or alone) and self.counts_rows(column) else column
        if mostly_distinct and not chosen:
            kind = "free text" if text.str.count(" ").mean() >= 1 else "an identifier"
            return f"{kind}, such as {text.iloc[0][:30]!r}"
        return self.category(name)

    def holds_numbers(self, name: str) -> bool:
        """True also when a few cells are odd: reading them then fails and names the cell."""
        if is_numeric(self.table.frame[name]):
            return True
        if isinstance(self.table.frame[name].dtype, pd.CategoricalDtype):
            return False
        cells = self.table.number_cells(name)
        odd, plain = cells.odd, cells.text.drop(cells.odd.index)
        if odd.nunique() > FEW and cells.has_units:
            return True
        if plain.empty:
            return odd.empty and self.table.text(name).nunique() > 2
        if plain.str.fullmatch(r"\d+").all() and (is_padded := plain.str.match(r"0\d")).any():
            is_even = plain.str.len().value_counts(normalize=True).max() > 0.9
            if is_even or is_padded.mean() > 0.1:
                return False  # leading zeros mark a code
        if len(odd) >= len(plain) and odd.nunique() >= plain.nunique():
            return False
        # Codes mix digits and letters throughout: a few grades (1, 2, 3, X), or many tickets (347, A/21).
        many_odd = len(odd) >= max(5, len(cells.text) / 10)
        tickets = odd[odd.str.match(r"[A-Za-z]")].nunique() > 2 * FEW
        if many_odd and (plain.nunique() <= FEW or tickets):
            self.notes.append(f"{cell(cells.column, odd.index[0])} among numbers, so it is read as text.")
            return False
        return True

    def counts_rows(self, column: Column) -> bool:
        """Whether it holds each whole number of a range once. Years do too, but they carry meaning."""
        values = np.sort(self.table.numbers(column.name)[0])
        is_years = column.low >= 1500 and column.high <= 2100
        return len(values) > FEW and bool((np.diff(values) == 1).all()) and not is_years

    def number(self, name: str) -> Column:
        values, mark = self.table.numbers(name)
        if name in self.logs and (values <= 0).any():
            row = self.table.frame.index[values <= 0][0]
            raise ZooError(f"data.log needs positive numbers. {cell(self.table.frame[name], row)}.")
        if np.isnan(values).all():
            raise ZooError(f"Column {name!r} holds no numbers.")
        return Column(name, "number", **_extent(values), log=name in self.logs, format=mark)

    def date(self, name: str) -> Column | str:
        days, date_format = self.table.dates(name)
        if np.nanmin(days) == np.nanmax(days):
            return "constant"
        return Column(name, "date", **_extent(days), format=date_format, cycles=visible_cycles(days))

    def category(self, name: str) -> Column:
        text = self.table.text(name)
        check_size("categories", text.nunique(), f"Column {name!r}", "Leave it out with data.drop.")
        if is_numeric(self.table.frame[name]) or self.table.number_cells(name).odd.empty:
            text = text.str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
        values = text.value_counts().index  # the commonest spelling of each level comes first
        keys: list[Any] = [value if self.data.case_sensitive else spelling(value) for value in values]
        is_yes_or_no = all(key in TRUTH and key.isalpha() for key in keys) and not self.data.case_sensitive
        if is_yes_or_no and len({TRUTH[key] for key in keys}) == 2:
            keys = [TRUTH[key] for key in keys]
        spellings: dict[Any, list[str]] = {}
        for key, value in zip(keys, values, strict=True):
            spellings.setdefault(key, []).append(value)
        if merged := next((same for same in spellings.values() if len(same) > 1), None):
            self.notes.append(
                f"In column {name!r}, spellings such as {listed(merged)} count as one. "
                "Set data.case_sensitive=true if they differ in meaning."
            )
        levels = sorted((same[0] for same in spellings.values()), key=_natural_order)
        return Column(name, "category", len(text) < len(self.table), levels, self.data.case_sensitive)

    def ordered_category(self, name: str, levels: list[Any]) -> Column:
        has_missing = len(self.table.text(name)) < len(self.table)
        column = Column(name, "ordered", has_missing, list(map(str, levels)), self.data.case_sensitive)
        if len(unlisted := self.table.frame.index[column.read(self.table, name) == UNSEEN]):
            raise ZooError(f"{cell(self.table.frame[name], unlisted[0])}, which data.ordered does not list.")
        return column


def _extent(values: np.ndarray) -> dict[str, Any]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return {"has_missing": bool(np.isnan(values).any()), "low": low, "high": high}


def _natural_order(level: str) -> tuple[float, str]:
    """Numbers by value, then text by alphabet."""
    return (float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf), level.casefold()
