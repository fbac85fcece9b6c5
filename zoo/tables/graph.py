"""A table's columns as the inputs of an exported model."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import torch
from torch import Tensor

from zoo.data.column import UNSEEN
from zoo.data.ngrams import MOST_REPEATS, N_BUCKETS, VECTORIZERS
from zoo.data.schema import Schema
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
        """It acts on all the columns at once, since the exporter takes milliseconds for each operation."""
        inputs, no_columns = dict(zip(self.cells(1), cells, strict=True)), cells[0][..., :0]
        parts, names = [], []  # of the numeric inputs, each named by its column and its place within that
        if columns := self.with_numbers:
            values = inputs["numbers"].where(inputs["numbers"].abs() < torch.inf, torch.nan)
            for sentinels in zip_longest(*(column.sentinels for column in columns), fillvalue=math.nan):
                values = values.where(values != _floats(sentinels), torch.nan)
            parts.append(values)
            names += [(column.name, 0) for column in columns]
            if cycles := [(i, k) for i, column in enumerate(columns) for k in range(len(column.cycles))]:
                lengths = _floats([CYCLES[columns[i].cycles[k]] for i, k in cycles])
                turns = _taken(values, [i for i, _ in cycles]) / lengths
                angles = (2 * math.pi * (turns - turns.floor())).float()
                parts += [angles.sin().double(), angles.cos().double()]
                names += [(columns[i].name, 2 * k + wave) for wave in (1, 2) for i, k in cycles]
        if ordered := {i: column for i, column in enumerate(self.with_levels) if column.kind == "ordered"}:
            ranks = _taken(inputs["codes"], list(ordered)).double()
            n_levels = _floats([len(column.levels) for column in ordered.values()])
            parts.append(ranks.where((ranks >= 0) & (ranks < n_levels), torch.nan))
            names += [(column.name, 0) for column in ordered.values()]
        places = {name: place for place, name in enumerate(names)}
        order = [places[column.name, i] for column in self.schema.inputs for i in range(column.n_numbers)]
        unordered = [i for i in range(len(self.with_levels)) if i not in ordered]
        levels = _taken(inputs["codes"], unordered) if unordered else no_columns.long()
        return (
            _taken(torch.cat(parts, -1), order) if parts else no_columns.double(),
            torch.cat([levels, inputs["ngrams"]], -1) if self.schema.texts else levels,
        )


def _floats(values: Sequence[float]) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def _taken(x: Tensor, columns: list[int]) -> Tensor:
    """Return x[..., columns], with no operation if that is all of x."""
    return x if columns == list(range(x.shape[-1])) else x.index_select(-1, torch.tensor(columns))
