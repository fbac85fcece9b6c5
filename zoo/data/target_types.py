"""Deciding whether a target holds numbers or classes, and which class is the positive one."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from zoo._utils.limits import check_size
from zoo.data.classes import default_positive
from zoo.data.column import UNSEEN, Column
from zoo.data.column_types import FEW, MAY_BE_LABELS, ColumnTyper
from zoo.data.counts import is_count
from zoo.errors import ZooError, choose, counted, listed, suggestion
from zoo.io.cells import (
    TRUTH,
    are_abbreviations,
    describe_cell,
    find_column,
)

TASKS = {"regression": False, "classification": True}  # whether the target holds classes
MOST_WITNESSES = 50  # inputs that may show that a target is no count


class TargetTyper(ColumnTyper):
    """Types a table's targets, as well as its inputs."""

    expects_classes = False  # whether the settings suit only classes, so that no target is taken for a count

    def target_names(self) -> list[str]:
        if self.data.target in (None, []):
            raise ZooError(f"Name the column to predict with data.target: {listed(self.table.columns, 25)}.")
        return self.columns_named_by("target")

    def infer_target(self, name: str, several: bool) -> Column:
        """Return the target column, as numbers or as classes. `several` says that there are other targets."""
        if self.is_series:
            if not self.holds_numbers(name) and len(text := self.text(name)):
                raise ZooError(
                    f"{describe_cell(self.table.frame[name], text.index[0])}, but only numbers can be "
                    "forecast. For classes in time, use recipe=sequences."
                )
            return self.number_column(name)
        text = self.text(name)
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
            if is_classes and self.holds_counts(name):
                is_classes = False
                self.notes.append(
                    f"The target {name!r} looks like a count, from 0 to {values.max():g}, so it is "
                    "predicted as a number. Set data.task=classification if its values are classes."
                )
            elif is_classes and values.nunique() > 2:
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

    def holds_counts(self, name: str) -> bool:
        """Say whether a target that has only a few whole values counts something."""
        return not self.expects_classes and is_count(
            name, self.table.numbers(name)[0], self._numbers_beside(name)
        )

    def _numbers_beside(self, target: str) -> Iterator[np.ndarray]:
        """Yield the first columns of numbers that may become inputs."""
        others = [name for name in self.features or self.table.columns if name not in (target, *self.dropped)]
        for name in others[:MOST_WITNESSES]:
            with suppress(ZooError):  # it holds something else
                yield self.table.numbers(name)[0]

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
