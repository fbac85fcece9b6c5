"""The columns of a model, with their types. They are fixed at training and applied to every later table."""

import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.column import UNSEEN, Column, read_columns
from zoo.data.matching import match_columns
from zoo.data.rows import Rows
from zoo.data.surprises import WILD, far_cells, surprises
from zoo.errors import ZooError, counted, suggestion
from zoo.io.cells import describe_cell, match_key
from zoo.io.dates import date_features
from zoo.io.table import Table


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
                    far = far_cells(column, is_wild, table, name)
                    notes.append(f"{far} Such a cell counts as missing. {WILD}")
                    values = np.where(is_wild, np.nan, values)
            if column.is_surprising(low) or column.is_surprising(high):
                notes += surprises(column, values, table, name)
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
                far = far_cells(column, is_wild, table, name)
                notes.append(f"{far} Such a row counts as having no target. {WILD}")
                values = np.where(is_wild, np.nan, values)
            elif (is_far := column.is_beyond_limits(values)).any():
                notes.append(f"{far_cells(column, is_far, table, name)} Such a row is scored as it is.")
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


def _target(column: Column, table: Table, name: str) -> np.ndarray:
    values = column.read(table, name)
    if column.levels and (values == UNSEEN).any():
        row = table.frame.index[values == UNSEEN][0]
        raise ZooError(
            f"{describe_cell(table.frame[name], row)} of {table.name}, a class that the training data did "
            "not have. " + suggestion(table.frame[name].loc[row], map(str, column.levels))
        )
    return values
