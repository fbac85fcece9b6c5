"""The columns of a model, with their types. They are fixed at training and applied to every later table."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.ngrams import hashed_ngrams
from zoo.data.rows import Rows
from zoo.errors import ZooError, counted, listed, suggestion
from zoo.io.cells import TRUTH, are_abbreviations, column_hint, describe_cell, find_column, match_key
from zoo.io.clock import DAY, clock_text, read_durations, read_times_of_day
from zoo.io.dates import date_features
from zoo.io.table import Table

UNSEEN = -1  # the level index of a category that the training file did not have
SET_ASIDE = "_input"  # is added to the name of a column of the user's that an answer of the model also has
FAR = 0.5  # how far beyond the training range, as a share of it, a value is worth a warning
WILD = "To take such values as they are, train with data.wild_cells=keep."  # ends each note on wild cells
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


@dataclass
class SequenceForm:
    """How a table's rows form sequences."""

    id: str | None
    time: str | None
    date_format: str | None
    is_whole: bool  # whether a whole sequence has one target; otherwise each row has, given those before it
    steps: int  # the longest training sequence, or the rows that are read for one row's answer

    def __str__(self) -> str:
        order = f"in the order of {self.time or 'the file'}"
        order = f"by {self.id}, {order}" if self.id else order
        if self.is_whole:
            return f"{order}; one answer for each, of up to {counted(self.steps, 'row')}"
        return f"{order}; an answer for each row, from it and the {self.steps - 1} before it"


@dataclass
class ImageForm:
    """The size and the colours that every image is brought to."""

    channels: int
    height: int
    width: int
    ink: bool  # whether it is one symbol, made light on black and centred as in MNIST
    value_range: list[float] | None = None  # what is black and what is white in an image of more than 8 bits
    squeeze: bool = True  # whether other proportions are squeezed to fit; otherwise their ends are cut off
    crop: float = 1.0  # the share of each side that is kept, around the centre
    resampling: str = "bilinear"  # or "bicubic"
    thumbnail: int | None = None  # the pixels a side that the baselines see; None: all

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width

    @property
    def is_cropped(self) -> bool:
        return not self.squeeze or self.crop < 1

    def __str__(self) -> str:
        text = f"{self.width} × {self.height} pixels, {'colour' if self.channels > 1 else 'grey'}"
        if self.is_cropped:
            text += "; cropped to the centre"
        if self.value_range:
            text += "; values from {:.6g} (black) to {:.6g} (white)".format(*self.value_range)
        return f"{text}; each symbol is found, made light on black and centred" if self.ink else text


@dataclass
class Schema:
    """What a model reads and what it predicts. Its fields are part of the saved format."""

    inputs: list[Column]
    targets: list[Column]
    positive: int = 1  # with two classes, the one that precision, recall and F1 are about
    order: SequenceForm | None = None
    image: ImageForm | None = None  # images have no input columns
    subject: str | None = (
        None  # the column that says whose row each is, if rows of one subject belong together
    )
    time: str | None = None  # the column that says when, if the model is scored on later rows
    weight: str | None = None  # the column that says how much each row counts, in fitting and in scoring

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        """Rebuild the schema that `dataclasses.asdict` described."""
        return cls(
            [Column(**column) for column in saved["inputs"]],
            [Column(**column) for column in saved["targets"]],
            saved["positive"],
            saved["order"] and SequenceForm(**saved["order"]),
            saved["image"] and ImageForm(**saved["image"]),
            saved.get("subject"),
            saved.get("time"),
            saved.get("weight"),
        )

    @property
    def labels(self) -> list[Any]:
        """The classes; none for regression."""
        return self.targets[0].levels if self.targets else []

    @property
    def example(self) -> str:
        """The noun for what has one target: "row", "sequence" or "image"."""
        return "image" if self.image else "sequence" if self.order and self.order.is_whole else "row"

    @property
    def numeric(self) -> list[Column]:
        """The column behind each of `Rows.numbers`."""
        return [column for column in self.inputs for _ in range(column.n_numbers)]

    @property
    def categories(self) -> list[Column]:
        """The column behind each of `Rows.categories`, as far as the n-grams of the `texts`."""
        return [column for column in self.inputs if column.kind == "category"]

    @property
    def texts(self) -> list[Column]:
        """The columns of text. Their n-grams follow the level indices in `Rows.categories`."""
        return [column for column in self.inputs if column.kind == "text"]

    @property
    def scored(self) -> list[Column]:
        """The columns that reach a network as scores."""
        return [column for column in self.inputs if column.n_scores]

    def places(self, column: Column) -> slice:
        """Return where an input is in `Rows.categories`: one place, those of its n-grams, or none."""
        start = 0
        for other in [*self.categories, *self.texts]:
            end = start + (other.n_ngrams or 1)
            if other.name == column.name:
                return slice(start, end)
            start = end
        return slice(0, 0)

    def has_targets_of(self, other: "Schema") -> bool:
        """Return whether the two predict the same columns, and the same classes."""
        return [(t.name, t.levels) for t in self.targets] == [(t.name, t.levels) for t in other.targets]

    def input_indices(self) -> tuple[list[int], list[int]]:
        """Return the place in `inputs` of the column behind each of `Rows.numbers` and `Rows.categories`."""
        places = {column.name: place for place, column in enumerate(self.inputs)}
        categories = [column for column in self.categories + self.texts for _ in range(column.n_ngrams or 1)]
        return [places[c.name] for c in self.numeric], [places[c.name] for c in categories]

    def by_label(self, rows: Rows) -> Rows:
        """Replace each class index by a hash of its label, so that fingerprints outlast a new class."""
        if not self.labels:
            return rows
        numbers = torch.tensor([zlib.crc32(match_key(str(label)).encode()) >> 8 for label in self.labels])
        return replace(rows, targets=numbers[rows.targets.nan_to_num().long()].double())

    def plain_targets(self) -> "Schema":
        """Return a schema of the targets alone, with no logs taken."""
        return Schema([], [replace(target, log=False) for target in self.targets])

    def output_names(self, prefix: str) -> list[str]:
        return [f"{prefix}_{target.name}" for target in self.targets] if len(self.targets) > 1 else [prefix]

    def prediction_frame(
        self,
        predicted: np.ndarray,
        classes: np.ndarray | None = None,
        ends: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> pd.DataFrame:
        """Turn a model's numbers or probabilities into the columns that the user gets.

        `classes` holds each row's predicted class index. By default that is the likeliest. `ends` holds the
        lower and the upper ends of the numbers' prediction intervals, which follow each target's prediction.
        """
        if ends:
            names = zip(*map(self.output_names, ("prediction", "low", "high")), strict=True)
            columns = [name for of_target in names for name in of_target]
            return _frame(np.stack([predicted, *ends], -1).reshape(-1, len(columns)), columns)
        if not self.labels:
            return _frame(predicted, self.output_names("prediction"))
        frame = _frame(predicted, [f"p_{label}" for label in self.labels])
        frame.insert(
            0, "prediction", np.array(self.labels)[predicted.argmax(1) if classes is None else classes]
        )
        return frame

    def encode(self, table: Table, labelled: bool = False) -> tuple[Rows, list[str]]:
        """Return the table's rows as tensors, and a note on each thing in them that training did not see."""
        names = match_columns([*self.inputs, *(self.targets if labelled else [])], table)
        numbers, categories, notes = [], [], []
        ngrams = [column.read_ngrams(table, names[column.name]) for column in self.texts]
        columns = [column for column in self.inputs if column.kind != "text"]
        cells = read_columns(columns, table, names)
        # The ends of each column, found for all at once, show which few need a closer look.
        lows, highs = (end.reduce(cells, 1, initial=np.nan).tolist() for end in (np.fmin, np.fmax))
        gaps = np.isnan(cells).any(1).tolist()
        for column, values, low, high, has_gap in zip(columns, cells, lows, highs, gaps, strict=True):
            name = names[column.name]
            if has_gap and not column.has_missing:
                missing = counted(int(np.isnan(values).sum()), "row")
                notes.append(f"Column {name!r} is missing in {missing}, but never was in training.")
            if column.sentinels or name in table.wild_cells:
                is_wild = table.wild_cells.get(name, False) | (values[:, None] == column.sentinels).any(1)
                if is_wild.any():
                    far = _far_cells(column, is_wild, table, name)
                    notes.append(f"{far} Such a cell counts as missing. {WILD}")
                    values = np.where(is_wild, np.nan, values)
            if column.is_surprising(low) or column.is_surprising(high):
                notes += _surprises(column, values, table, name)
            if column.kind == "category":
                categories.append(np.where(np.isnan(values), len(column.levels), values))
            elif column.kind == "ordered":
                numbers.append(np.where(values == UNSEEN, np.nan, values))
            else:
                numbers += date_features(values, column.cycles) if column.cycles else [values]
        targets = []
        for column in self.targets if labelled else []:
            values = _target(column, table, names[column.name])
            name = names[column.name]
            if name in table.wild_cells and (is_wild := table.wild_cells[name]).any():
                far = _far_cells(column, is_wild, table, name)
                notes.append(f"{far} Such a row counts as having no target. {WILD}")
                values = np.where(is_wild, np.nan, values)
            elif (is_far := column.is_beyond_limits(values)).any():
                notes.append(f"{_far_cells(column, is_far, table, name)} Such a row is scored as it is.")
            targets.append(values)

        def matrix(columns: list[np.ndarray], dtype: type = float) -> Tensor:
            return torch.from_numpy(np.array(columns, dtype).reshape(len(columns), len(table)).T.copy())

        levels = matrix(categories, np.int64)
        if ngrams:
            levels = torch.from_numpy(np.hstack([levels.numpy(), *ngrams]))
        return Rows(matrix(numbers), levels, matrix(targets)), notes

    def labelled_rows(self, table: Table, complete: bool = False) -> tuple[Rows, np.ndarray, list[str]]:
        """Return the rows that have a target (and, if `complete`, every input), their positions and notes."""
        rows, notes = self.encode(table, labelled=True)
        unusable = {"no target": rows.targets.isnan().any(1)}
        if complete:
            blank = torch.tensor([len(column.levels) for column in self.categories])
            incomplete = rows.numbers.isnan().any(1) | (rows.categories[:, : len(blank)] == blank).any(1)
            for column in self.texts:
                incomplete |= rows.categories[:, self.places(column).start] == 0
            unusable["a missing input"] = incomplete & ~unusable["no target"]
        notes += [
            f"Dropped {counted(int(mask.sum()), 'row')} with {reason}."
            for reason, mask in unusable.items()
            if mask.any()
        ]
        positions = np.flatnonzero(~np.any(list(unusable.values()), axis=0))
        if not len(positions):
            raise ZooError(f"{table.name} has no usable row. {' '.join(notes)}")
        return rows[positions], positions, notes


def _frame(values: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Return a frame with those columns. Their index is cached, since it costs more than a row's values."""
    return pd.DataFrame(values, columns=_index(*names).view())


@lru_cache(maxsize=8)
def _index(*names: str) -> pd.Index:
    return pd.Index(names)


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


def match_columns(columns: list[Column], table: Table) -> dict[str, str]:
    """Return the table's name for each column, or refuse a table that lacks one."""
    wanted, present = {column.name for column in columns}, set(table.columns)
    # A near spelling must not borrow a column that the model knows under its exact name.
    free = [name for name in table.columns if name not in wanted]
    names, absent = {}, []
    for column in columns:
        if name := column.name if column.name in present else find_column(column.name, free):
            names[column.name] = (
                _users_own(name, table.columns, wanted) if name + SET_ASIDE in present else name
            )
        else:
            absent.append(column.name)
    if absent:
        taken = set(names.values())
        spare = [name for name in table.columns if name not in taken]
        hint = f" For {absent[0]!r}: {column_hint(absent[0], spare)}" if spare else ""
        raise ZooError(f"The model needs {listed(absent)}, which {table.name} does not have.{hint}")
    return names


def _users_own(name: str, columns: list[str], wanted: set[str]) -> str:
    """In a file of predictions, `low` is an interval's end, and the user's `low` has become `low_input`."""
    own = name + SET_ASIDE
    if wanted & {own, "prediction"}:  # the model was trained on such a file
        return name
    between = columns[columns.index(own) : columns.index(name)]
    return own if any(other.partition("_")[0] == "prediction" for other in between[1:]) else name


def needed_column(table: Table, name: str) -> str:
    """Return the table's name for a column that orders the rows, or tells them apart."""
    if match := find_column(name, table.columns):
        return match
    raise ZooError(f"The model needs {name!r}, which {table.name} does not have.")


def read_ids(table: Table, name: str) -> pd.Series:
    """Return the text of a column that says whose row each is. None of its cells may be blank."""
    column = needed_column(table, name)
    ids = table.text(column)
    if len(ids) < len(table) and (ids.empty or are_abbreviations(ids.unique())):
        ids = table.text(column, not_missing=["NA"])
    ids = ids.reindex(table.frame.index)
    if ids.isna().any():
        raise ZooError(f"Row {ids.index[ids.isna()][0]} of {table.name} is blank in column {name!r}.")
    return ids


def _target(column: Column, table: Table, name: str) -> np.ndarray:
    values = column.read(table, name)
    if column.levels and (values == UNSEEN).any():
        row = table.frame.index[values == UNSEEN][0]
        raise ZooError(
            f"{describe_cell(table.frame[name], row)} of {table.name}, a class that the training data did "
            "not have. " + suggestion(table.frame[name].loc[row], map(str, column.levels))
        )
    return values


def _surprises(column: Column, values: np.ndarray, table: Table, name: str) -> list[str]:
    """Return a note on the new categories, or on the far values, of a column."""
    is_surprising = column.is_surprising(values)
    if column.levels:
        codes, texts = table.coded_text(name, column.not_missing)
        unseen = Counter(codes[is_surprising].tolist())
        shown = ", ".join(f"{texts[code]!r} ({counted(n, 'row')})" for code, n in unseen.most_common(5))
        rest = f" and {len(unseen) - 5} more" if len(unseen) > 5 else ""
        return [f"Column {name!r} has categories not seen in training: {shown}{rest}."]
    notes = []
    if (is_held := column.is_beyond_limits(values)).any():
        notes.append(
            f"{_far_cells(column, is_held, table, name)} Such a value is held at a limit, and those "
            "predictions are unreliable."
        )
    if (is_far := is_surprising & ~is_held).any():
        notes.append(f"{_far_cells(column, is_far, table, name)} Those predictions are unreliable.")
    return notes


def _far_cells(column: Column, is_far: np.ndarray, table: Table, name: str) -> str:
    """Return a sentence that names the first few of a column's far values."""
    first, *others = table.frame.index[is_far]
    shown = f"{column.spell(column.low)} to {column.spell(column.high)}"
    more = f"; also {', '.join(f'row {row}' for row in others[:5])}" if 0 < len(others) <= 5 else ""
    return (
        f"{describe_cell(table.frame[name], first)}, far outside the training range "
        f"of {shown} ({counted(1 + len(others), 'such row')}{more})."
    )
