"""Reading a table by a model's schema."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.preprocessing import Preprocessor, TablePreprocessor
from zoo.data.rows import Examples, Rows
from zoo.data.totals import refuse_totals_row
from zoo.io.table import Table
from zoo.models.registry import has_binary_inputs
from zoo.predictor.onnx import Graph
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.settings import FileFormat
from zoo.tables.graph import TableGraph


class TableReader(Reader):
    """Each row of the table is one example."""

    kind = "table"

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
            refuse_totals_row(table, self.schema)
        return examples

    def read(self, table: Table, labelled: bool, complete: bool = False) -> Examples:
        """Return the table's examples. With `complete`, labelled ones that lack an input are left out too."""
        every_row = np.arange(len(table))
        if labelled:
            return Examples(*self.schema.labelled_rows(table, complete), answers=every_row)
        rows, notes = self.schema.encode(table)
        return Examples(rows, every_row, notes, answers=every_row)

    def preprocessor(self, architecture: Mapping[str, Any] | None = None) -> Preprocessor:
        return TablePreprocessor(self.schema, bounded=bool(architecture and has_binary_inputs(architecture)))

    def sample(self, model: UnsupervisedModel, count: int) -> pd.DataFrame:
        assert isinstance(model.inputs, TablePreprocessor)
        return model.inputs.inverse(model.sample(count), self.schema)

    def graph(self) -> Graph:
        return TableGraph(self.schema)

    def data_settings(self) -> dict[str, str | list[str] | None]:
        return {"target": [target.name for target in self.schema.targets]}

    def has_bounded_inputs(self, rows: Rows) -> bool:
        """Categories are one-hot, so it is enough that no number has more than two values."""
        return all(len(column[~column.isnan()].unique()) <= 2 for column in rows.numbers.T)

    def _with_missing_values(self, file_format: FileFormat) -> FileFormat:
        return replace(file_format, missing_values=[*self.missing_values, *file_format.missing_values])
