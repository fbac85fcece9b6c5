"""Predicting and scoring with a trained model."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from torch import nn

from zoo.data.checks import refuse_totals_row, shared_rows
from zoo.data.schema import Schema
from zoo.data.sequences import Examples, read_examples
from zoo.data.splits import Protocol, Split
from zoo.data.table import Table
from zoo.errors import ZooError, ZooWarning, counted
from zoo.predictor.fitted import FittedModel
from zoo.settings import FileFormat

if TYPE_CHECKING:
    from zoo.evaluation.assessment import RowAssessment

Source: TypeAlias = Table | pd.DataFrame | str | Path


@dataclass(repr=False)
class Trained:
    """What every kind of saved model has."""

    schema: Schema
    architecture: dict[str, Any]  # the registered name and the arguments
    model: Any
    baselines: dict[str, Any]  # fitted on the same rows, so that later scores stand beside them too
    metric: str
    missing_values: list[str]

    def __repr__(self) -> str:
        targets = ", ".join(target.name for target in self.schema.targets)
        return f"{type(self).__name__}({self.architecture['name']} for {targets})"

    @property
    def module(self) -> nn.Module:
        """The network, or an `Ensemble` of them."""
        return self.model.network

    def table(self, source: Source, form: FileFormat | None = None, labelled: bool = False) -> Any:
        """The rows, read with the words for "missing" that the model was trained with."""
        if isinstance(source, Table):
            return source
        form = form or FileFormat()
        return Table(source, replace(form, missing_values=[*self.missing_values, *form.missing_values]))

    def save(self, folder: str | Path) -> None:
        """Write model.json and model.safetensors to a new folder."""
        from zoo.predictor.storage import save

        save(self, Path(folder))


@dataclass(repr=False)
class Predictor(Trained):
    """For a table or sequences. Its `module` takes what `model.inputs` gives."""

    model: FittedModel
    false_positive_rate: float
    fingerprints: np.ndarray  # of training rows, to notice when they are scored

    @property
    def kind(self) -> str:
        return "images" if self.schema.image else "sequences" if self.schema.order else "table"

    def predict(self, source: Source) -> pd.DataFrame:
        """`prediction`, and `p_LABEL` for each class, for each row of a frame or file.

        Columns are matched by name. Unseen categories and values far outside the training range are
        predicted, and reported as a `ZooWarning`. Every row of a whole sequence gets that sequence's answer.
        """
        table = self.table(source)
        examples = self.examples(table, labelled=False)
        warn(examples.notes)
        index = source.index if isinstance(source, pd.DataFrame) else range(len(table))
        return self.schema.prediction_frame(self.model.predict(examples.rows)[examples.answers]).set_axis(
            index
        )

    def evaluate(self, source: Source) -> RowAssessment:
        """Score labelled rows, beside the baselines that were fitted on the model's training rows."""
        from zoo.evaluation.assessment import assess  # here, since predicting need not wait for SciPy

        table, noun = self.table(source, labelled=True), self.schema.example
        examples = self.examples(table, labelled=True)
        rows = examples.rows
        warn(examples.notes + shared_rows(self.fingerprints, rows, noun))
        split = Split(train=np.arange(0), test=np.arange(len(rows)))
        protocol = Protocol(f"{counted(len(rows), f'labelled {noun}')} of {table.name}", [split])
        models, rate = [{"model": self.model, **self.baselines}], self.false_positive_rate
        return assess(
            self.schema, rows, examples.positions, protocol, models, self.metric, rate, examples.files
        )

    def examples(self, table: Any, labelled: bool) -> Examples:
        examples = read_examples(table, self.schema, labelled)
        if labelled:
            refuse_totals_row(table, self.schema)
        return examples

    def forecast(self, source: Source | None = None, horizon: int | None = None) -> pd.DataFrame:
        raise ZooError(
            f"This model predicts {self.schema.example}s; use zoo predict. Forecasts need recipe=series."
        )


def warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, ZooWarning, stacklevel=3)
