"""Reading a table by a model's schema."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from zoo.data.copies import join_near_copies
from zoo.data.grouping import linked
from zoo.data.matching import match_columns, needed_column
from zoo.data.preprocessing import Preprocessor, TablePreprocessor
from zoo.data.row_weights import read_weights, without_weightless
from zoo.data.rows import Examples, Rows
from zoo.data.schema import Schema
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError
from zoo.io.cells import find_column, match_key
from zoo.io.dates import looks_like_dates
from zoo.io.table import Table
from zoo.io.times import read_times
from zoo.models.registry import has_binary_inputs
from zoo.predictor.onnx import Graph
from zoo.predictor.reader import OpenedData, Reader, UserData
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.settings import FileFormat
from zoo.tables.decoding import decoded_rows, filled_rows, sampled_rows
from zoo.tables.graph import TableGraph

FEWEST_MEASUREMENTS = 4  # with fewer, rows lie close together by chance
FEWEST_COMPARED, MOST_COMPARED = 30, 50_000  # rows; each is compared with every other
ROUGH_GUESSES = (
    "A blank number comes back near its column's median. For a closer guess, use --only-blanks or, in "
    "Python, fill_blanks."
)


class TableReader(Reader):
    """Each row of the table is one example."""

    kind = "table"
    FILE_ORDER = ""  # as the schema's `time`: the rows are in time order as they stand

    def open(self, data: UserData, file_format: FileFormat | None = None, labelled: bool = False) -> Table:
        if isinstance(data, Table):
            return data
        return Table(data, self._with_missing_values(file_format or FileFormat()))

    def chunks(self, path: Path, file_format: FileFormat) -> Iterator[Table]:
        return Table.chunks(path, self._with_missing_values(file_format))

    def examples(self, data: UserData, labelled: bool) -> Examples:
        table = self.open(data)
        examples = self.read(table, labelled)
        if labelled:
            self.refuse_totals(table)
        return examples

    def refuse_totals(self, table: Table) -> None:
        """Refuse a table in which a row sums up other rows, unless its weight is 0."""
        weights = self.weights(table)
        refuse_totals_row(table if weights is None else without_weightless(table, weights)[0], self.schema)

    def read(self, table: Table, labelled: bool, complete: bool = False) -> Examples:
        """Return the table's examples. With `complete`, labelled ones that lack an input are left out too."""
        every_row = np.arange(len(table))
        if not labelled:
            rows, notes = self.schema.encode(table)
            return Examples(rows, every_row, notes, answers=every_row)
        weights, kept, notes = self.weights(table), every_row, []
        if weights is not None:
            table, kept, notes = without_weightless(table, weights)
        elif self.schema.weight:
            notes = [
                f"The model was trained with the weights in column {self.schema.weight!r}. These rows have "
                "no such column, so they are scored unweighted."
            ]
        examples = Examples(*self.schema.labelled_rows(table, complete), answers=every_row)
        examples = self.placed(table, examples)
        examples.positions, examples.notes = kept[examples.positions], notes + examples.notes
        if weights is not None:
            examples.rows.weights = torch.from_numpy(weights[examples.positions])
        return examples

    def weights(self, table: Table) -> np.ndarray | None:
        """Return the weight of each of the table's rows, if the model has weights and so has the table."""
        if not self.schema.weight:
            return None
        taken = {column.name for column in [*self.schema.inputs, *self.schema.targets]}
        if not (
            name := find_column(self.schema.weight, [name for name in table.columns if name not in taken])
        ):
            return None
        return read_weights(table, name, list(match_columns(self.schema.targets, table).values()))

    def placed(self, table: Table, examples: Examples) -> Examples:
        """Add whose each example is and when it was, as far as the schema asks and the table tells."""
        subject, time = self.schema.subject, self.schema.time
        if subject and (name := find_column(subject, table.columns)):
            examples.subjects = spelled(table, name)[examples.positions]
        if time == self.FILE_ORDER:
            examples.times = examples.positions.astype(float)
        elif time and find_column(time, table.columns):
            examples.times = row_times(table, self.schema)[examples.positions]
        return examples

    def copies(self, rows: Rows) -> np.ndarray:
        """Rows of many measurements also count if they are nearly equal, as one subject's visits are."""
        groups = super().copies(rows)
        is_date = torch.tensor([column.kind == "date" for column in self.schema.numeric], dtype=torch.bool)
        if rows.numbers.dim() == 2 and is_date.any():  # a row may have been exported again on another day
            groups = linked(groups, super().copies(replace(rows, numbers=rows.numbers[:, ~is_date])))
        if self.schema.subject or rows.numbers.dim() > 2 or not FEWEST_COMPARED <= len(rows) <= MOST_COMPARED:
            return groups
        sample = rows.numbers[:: 1 + len(rows) // 1000].nan_to_num()
        is_measured = torch.tensor([len(x.unique()) > len(x) / 10 for x in sample.T], dtype=torch.bool)
        if is_measured.sum() < max(FEWEST_MEASUREMENTS, len(self.schema.inputs) / 2):
            return groups
        numbers, sample = rows.numbers[:, is_measured].nan_to_num(), sample[:, is_measured]
        vectors = ((numbers - sample.mean(0)) / sample.std(0)).float()
        classes = rows.targets if self.schema.labels else rows.targets[:, :0]
        return join_near_copies(groups, vectors, classes, gap=0.33, fewest=0.3)

    def preprocessor(self, architecture: Mapping[str, Any] | None = None) -> Preprocessor:
        return TablePreprocessor(self.schema, bounded=bool(architecture and has_binary_inputs(architecture)))

    def sample(self, model: UnsupervisedModel, count: int) -> pd.DataFrame:
        assert isinstance(model.inputs, TablePreprocessor)
        return sampled_rows(model.inputs, self.schema, model.sample(count))

    def reconstruct(
        self, model: UnsupervisedModel, data: OpenedData, as_images: bool
    ) -> tuple[pd.DataFrame, list[str]]:
        examples = self.examples(data, labelled=False)
        notes = examples.notes + [ROUGH_GUESSES] * bool(examples.rows.numbers.isnan().any())
        return self._decoded(model, model.reconstruct(examples.rows), data.frame, as_images), notes

    def decode(
        self, model: UnsupervisedModel, codes: np.ndarray, others: pd.DataFrame, as_images: bool
    ) -> pd.DataFrame:
        return self._decoded(model, model.decode(codes), others, as_images)

    def fill_blanks(self, model: UnsupervisedModel, data: OpenedData) -> tuple[pd.DataFrame, list[str]]:
        examples = self.examples(data, labelled=False)
        return filled_rows(model, self.schema, self.open(data), examples.rows), examples.notes

    def _decoded(
        self, model: UnsupervisedModel, outputs: torch.Tensor, given: pd.DataFrame, as_images: bool
    ) -> pd.DataFrame:
        if as_images:
            raise ZooError("as_images is for a model of images, and this one reads a table.")
        assert isinstance(model.inputs, TablePreprocessor)
        return decoded_rows(model.inputs, self.schema, outputs, given)

    def graph(self) -> Graph:
        return TableGraph(self.schema)

    def data_settings(self) -> dict[str, str | list[str] | None]:
        return {"target": [target.name for target in self.schema.targets]}

    def has_bounded_inputs(self, rows: Rows) -> bool:
        """Categories are one-hot, so it is enough that no number has more than two values."""
        return not self.schema.scored and all(
            len(column[~column.isnan()].unique()) <= 2 for column in rows.numbers.T
        )

    def _with_missing_values(self, file_format: FileFormat) -> FileFormat:
        return replace(file_format, missing_values=[*self.missing_values, *file_format.missing_values])


def spelled(table: Table, name: str) -> np.ndarray:
    """Return each row's text in a column, the same however it was typed. A blank is None."""
    text = table.text(name)
    text = text.map({value: match_key(value) for value in text.unique()})
    return text.reindex(table.frame.index).to_numpy(object, na_value=None)


def date_parts(schema: Schema) -> list[str]:
    """Return the inputs called year, month and perhaps day, if a date is spread over such numbers."""
    names = {match_key(column.name): column.name for column in schema.numeric}
    return [
        names[part] for part in ("year", "month", "day") if part in names and {"year", "month"} <= set(names)
    ]


def row_times(table: Table, schema: Schema) -> np.ndarray:
    """Return a number for each row that grows with its time. A date may be missing, and is then NaN."""
    name = needed_column(table, str(schema.time))
    if schema.time in (parts := date_parts(schema))[:1]:
        numbers = (table.numbers(needed_column(table, part))[0] for part in parts)
        return np.sum([days * part for days, part in zip((372, 31, 1), numbers, strict=False)], axis=0)
    for column in schema.inputs:
        if column.name == schema.time and column.kind in ("date", "number"):
            return column.read(table, name)
    if looks_like_dates(table.frame[name], table.file_format.date_format):
        return table.dates(name, offset=0)[0]
    return read_times(table, name).at_offset(0)
