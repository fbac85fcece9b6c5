"""Reading a table of sequences by a model's schema."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.grouping import Grouping
from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Examples, Rows
from zoo.data.schema import Schema, SequenceForm
from zoo.errors import ZooError
from zoo.io.table import Table
from zoo.models.registry import model_spec
from zoo.predictor.onnx import EXAMPLE_ROWS, Graph
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.sequences.examples import read_sequences
from zoo.sequences.preprocessing import StepPreprocessor, SummaryPreprocessor
from zoo.settings import FileFormat
from zoo.tables.graph import TableGraph
from zoo.tables.reader import TableReader

FEWEST_SEQUENCES = 5  # to hold whole ones out
OUTSIDE = " Ordering the rows, and padding each sequence at its end: `lengths` counts its real steps."


class SequenceReader(TableReader):
    """An example is a whole sequence, or a row together with those before it."""

    kind = "sequences"
    has_steps = True

    @property
    def form(self) -> SequenceForm:
        assert self.schema.order
        return self.schema.order

    def chunks(self, path: Path, file_format: FileFormat) -> Iterator[Table]:
        """A sequence's rows may lie anywhere in the file, so it comes whole."""
        yield self.open(path, file_format)

    def read(self, table: Table, labelled: bool, complete: bool = False) -> Examples:
        examples = read_sequences(table, self.schema, self.form, labelled)
        return self.placed(table, examples) if labelled else examples

    def grouping(self, examples: Examples, split: str = "auto") -> Grouping:
        """The rows of a sequence stay together or, if there are few sequences, are scored in their order."""
        if split == "auto" and not self.form.is_whole:
            split = "group" if len(pd.unique(examples.subjects)) >= FEWEST_SEQUENCES else "time"
        return super().grouping(examples, split)

    def copies(self, rows: Rows) -> np.ndarray:
        """Windows that hold the same values are no copies: they are what a steady signal gives."""
        return super().copies(rows) if self.form.is_whole else np.arange(len(rows))

    def preprocessor(self, architecture: Mapping[str, Any] | None = None) -> Preprocessor:
        reads_steps = architecture and model_spec(architecture).input == "sequence"
        return (StepPreprocessor if reads_steps else SummaryPreprocessor)(self.schema, self.form)

    def sample(self, model: UnsupervisedModel, count: int) -> pd.DataFrame:
        raise ZooError("This model reads summaries of sequences, so it cannot sample them.")

    def graph(self) -> Graph:
        return SequenceGraph(self.schema, self.form.steps)

    def data_settings(self) -> dict[str, str | list[str] | None]:
        return super().data_settings() | {"time": self.form.time, "id": self.form.id}

    def has_bounded_inputs(self, rows: Rows) -> bool:
        return False


class SequenceGraph(TableGraph):
    """Takes a table's inputs with an axis of steps, and then `lengths`."""

    def __init__(self, schema: Schema, steps: int) -> None:
        super().__init__(schema)
        self.steps = steps
        self.metadata["outside_the_graph"] += OUTSIDE

    def example(self) -> dict[str, Tensor]:
        return self.cells(EXAMPLE_ROWS, self.steps) | {"lengths": torch.ones(EXAMPLE_ROWS, dtype=torch.long)}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        *cells, lengths = inputs
        numbers, categories = super().forward(*cells)
        is_real = torch.arange(self.steps) < lengths[:, None]
        return numbers, torch.cat([categories, is_real.long()[..., None]], -1)
