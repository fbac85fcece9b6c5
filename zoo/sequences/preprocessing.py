"""Padded sequences as a network's inputs: step by step for a recurrent one, summed up for any other."""

from typing import Self

import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor, TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema, SequenceForm

STATIONS = 8  # places along a sequence at which it is sampled


class SequencePreprocessor(TablePreprocessor):
    """Scales each real step of a sequence as a table's row."""

    def __init__(self, schema: Schema, order: SequenceForm) -> None:
        super().__init__(schema)
        self.is_whole, self.steps = order.is_whole, order.steps

    def fit(self, rows: Rows, scaling: str) -> Self:
        real = rows.categories[..., -1].bool()
        return super().fit(Rows(rows.numbers[real], rows.categories[real][:, :-1], rows.targets), scaling)

    def hidden_error(self, numbers: Tensor, categories: Tensor) -> Tensor:
        """A sequence's error is that of its inputs alone."""
        return Preprocessor.hidden_error(self, numbers, categories)

    def scaled_steps(
        self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None
    ) -> tuple[Tensor, Tensor]:
        """Return the scaled steps (..., steps, inputs), and a 1 for each real one (..., steps, 1)."""
        x = super().forward(numbers.flatten(-3, -2), categories.flatten(-3, -2), dtype)
        is_real = categories[..., -1:].to(x.dtype)
        return x.unflatten(-2, categories.shape[-3:-1]) * is_real, is_real


class StepPreprocessor(SequencePreprocessor):
    """Gives a recurrent network every step: (..., steps, width + 1), as `Readout` takes it.

    A whole sequence's answer is the mean over its steps, which a gradient reaches however long it is. A row's
    is that of its own step, the last.
    """

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        x, is_real = self.scaled_steps(numbers, categories, dtype)
        lengths = is_real.sum(-2, keepdim=True)
        weights = is_real / lengths if self.is_whole else is_real * (is_real.cumsum(-2) == lengths)
        return torch.cat([x, weights], -1)


class SummaryPreprocessor(SequencePreprocessor):
    """Sums a sequence up as (..., width): each input's mean, spread and values at stations; the length.

    The stations span a whole sequence; for a row they are the row itself and those just before it.
    """

    def __init__(self, schema: Schema, order: SequenceForm) -> None:
        super().__init__(schema, order)
        self.width = self.width * (2 + STATIONS) + 1
        self.n_values = self.columns = None  # those of a step say nothing of its summaries

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        x, is_real = self.scaled_steps(numbers, categories, dtype)
        lengths = is_real.sum(-2, keepdim=True)
        mean = x.sum(-2, keepdim=True) / lengths
        spread = (((x - mean) * is_real).square().sum(-2, keepdim=True) / lengths).sqrt()
        back = torch.arange(STATIONS).to(x)[:, None] * (
            (lengths - 1) / (STATIONS - 1) if self.is_whole else 1
        )
        places = (lengths - 1 - back).round().clamp(min=0).long()
        stations = x.gather(-2, places.expand(*places.shape[:-1], x.shape[-1]))
        return torch.cat(
            [torch.cat([mean, spread, stations], -2).flatten(-2), lengths[..., 0] / self.steps], -1
        )
