"""A table's columns as the inputs of an exported model."""

import math

import torch
from torch import Tensor

from zoo.data.ngrams import MOST_REPEATS, N_BUCKETS, VECTORIZERS
from zoo.data.schema import UNSEEN, Schema
from zoo.io.dates import CYCLES
from zoo.predictor.onnx import EXAMPLE_ROWS, Graph

OUTSIDE = (
    "Reading the cells. `numbers` has NaN where one is missing. A date is its days since 1970 and a time of "
    "day its share of the day, on a clock that is `utc_offsets` minutes ahead of UTC if the column is listed "
    "there. A duration is its seconds. `codes` has each category's place in the vocabulary, "
    f"{UNSEEN} if it is not there, and the vocabulary's length if it is missing."
)
OUTSIDE_FOR_TEXT = (
    " `ngrams` has the columns of text side by side, each as wide as the entry `ngrams` says. Bring a cell "
    "to Unicode's form NFC, and give it to scikit-learn's HashingVectorizer with each of the `vectorizers`' "
    f"arguments in turn. For each bucket that is set, in ascending order, list bucket + {N_BUCKETS} * "
    f"min(count, {MOST_REPEATS}). Cut the list off at the width, or fill it with zeros. A missing cell is "
    "all zeros."
)


class TableGraph(Graph):
    """Does with `numbers`, `codes` and `ngrams` what `Schema.encode` does with the same columns."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.with_numbers = [column for column in schema.inputs if column.holds_numbers]
        self.with_levels = [column for column in schema.inputs if column.levels]
        self.metadata = {
            "outside_the_graph": OUTSIDE,
            "numbers": [column.name for column in self.with_numbers],
            "codes": [column.name for column in self.with_levels],
            "vocabulary": {column.name: column.levels for column in self.with_levels},
            "utc_offsets": {c.name: c.offset for c in self.with_numbers if c.offset is not None},
        }
        if schema.texts:
            self.metadata["outside_the_graph"] += OUTSIDE_FOR_TEXT
            self.metadata["ngrams"] = {column.name: column.n_ngrams for column in schema.texts}
            self.metadata["vectorizers"] = VECTORIZERS

    def example(self) -> dict[str, Tensor]:
        return self.cells(EXAMPLE_ROWS)

    def cells(self, *rows: int) -> dict[str, Tensor]:
        """Return example cells with these leading axes. An input that has no column is left out."""
        inputs = {
            "numbers": torch.ones(*rows, len(self.with_numbers), dtype=torch.float64),
            "codes": torch.zeros(*rows, len(self.with_levels), dtype=torch.long),
            "ngrams": torch.zeros(*rows, sum(c.n_ngrams for c in self.schema.texts), dtype=torch.long),
        }
        return {name: x for name, x in inputs.items() if x.numel()}

    def forward(self, *cells: Tensor) -> tuple[Tensor, Tensor]:
        inputs = dict(zip(self.cells(1), cells, strict=True))
        numbers, categories = [], []
        for column in self.schema.inputs:
            if column.levels:
                level = inputs["codes"][..., self.with_levels.index(column)]
                if column.kind == "category":
                    categories.append(level)
                else:
                    numbers.append(
                        level.double().where((level >= 0) & (level < len(column.levels)), torch.nan)
                    )
            elif column.holds_numbers:
                value = inputs["numbers"][..., self.with_numbers.index(column)]
                value = value.where(value.abs() < torch.inf, torch.nan)
                for sentinel in torch.tensor(column.sentinels, dtype=torch.float64):
                    value = value.where(value != sentinel, torch.nan)
                turns = [value / torch.tensor(CYCLES[cycle], dtype=torch.float64) for cycle in column.cycles]
                angles = [(2 * math.pi * (turn - turn.floor())).float() for turn in turns]
                numbers += [
                    value,
                    *(wave(angle).double() for angle in angles for wave in (torch.sin, torch.cos)),
                ]
        no_columns = cells[0][..., :0]
        levels = torch.stack(categories, -1) if categories else no_columns.long()
        return (
            torch.stack(numbers, -1) if numbers else no_columns.double(),
            torch.cat([levels, inputs["ngrams"]], -1) if self.schema.texts else levels,
        )
