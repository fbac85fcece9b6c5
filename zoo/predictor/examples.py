"""Predicting and scoring with a trained model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from zoo._utils.seeding import seeded
from zoo.data.checks import shared_rows
from zoo.data.splits import EvaluationProtocol, Split
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, counted
from zoo.images.image_set import ImageSet, image_rows
from zoo.predictor.base import Predictor, Source, warn
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.sequences.examples import Examples, read_examples
from zoo.settings import FileFormat

if TYPE_CHECKING:
    from zoo.evaluation.assessment import SupervisedAssessment


@dataclass(repr=False)
class ExamplePredictor(Predictor):
    """For a table, sequences or images. Its `module` takes what `model.inputs` gives.

    Images come as a folder, a file, or a list of paths, PIL images or uint8 arrays.
    """

    fingerprints: np.ndarray  # of training rows, to notice when they are scored

    @property
    def kind(self) -> str:
        return "images" if self.schema.image else "sequences" if self.schema.order else "table"

    def open(self, source: Source, form: FileFormat | None = None, labelled: bool = False) -> Any:
        if not self.schema.image:
            return super().open(source, form)
        if form not in (None, FileFormat()):
            raise ZooError("This model reads images, so it takes no settings for how a table is written.")
        return ImageSet.of(source, labelled and bool(self.schema.targets))

    def examples(self, table: Any, labelled: bool) -> Examples:
        if form := self.schema.image:
            target = self.schema.targets[0] if labelled and self.schema.targets else None
            rows, order = image_rows([table], form, target), np.arange(len(table))
            return Examples(rows, order, table.notes, order, files=table.frame.get("file"))
        examples = read_examples(table, self.schema, labelled)
        if labelled:
            refuse_totals_row(table, self.schema)
        return examples

    def encode(self, source: Source) -> pd.DataFrame:
        """`code_0`, `code_1`, ... and `reconstruction_error` for each row, from the first member."""
        self.require("encode")
        table = self.open(source)
        examples = self.examples(table, labelled=False)
        warn(examples.notes)
        codes, errors = UnsupervisedModel(self.model.inputs, self.model.networks[0]).encode(examples.rows)
        frame = pd.DataFrame(codes).add_prefix("code_").assign(reconstruction_error=errors)
        return frame.iloc[examples.answers].set_axis(_index(source, table))

    def sample(self, count: int = 64, seed: int = 0) -> Any:
        """New rows as a frame, or images as shades from 0 to 1, (count, channels, height, width)."""
        self.require("sample")
        if self.schema.order:
            raise ZooError("This model reads summaries of sequences, so it cannot sample them.")
        with seeded(seed):
            x = self.model.networks[0].sample(count, means=bool(self.schema.image))
            inverse = self.model.inputs.inverse
            return inverse(x).numpy() if self.schema.image else inverse(x, self.schema)

    def forecast(self, source: Source | None = None, horizon: int | None = None) -> pd.DataFrame:
        raise ZooError(
            f"This model reads {self.schema.example}s, not a series. Forecasts need recipe=series."
        )

    def scored(self, source: Source) -> tuple[Examples, EvaluationProtocol, list[dict]]:
        """What an evaluation needs: the examples, one split that scores them all, and its models."""
        table, noun = self.open(source, labelled=True), self.schema.example
        examples = self.examples(table, labelled=True)
        warn(examples.notes + shared_rows(self.fingerprints, self.schema.by_label(examples.rows), noun))
        size = counted(len(examples.rows), "labelled " * bool(self.schema.targets) + noun)
        split = Split(train=np.arange(0), test=np.arange(len(examples.rows)))
        protocol = EvaluationProtocol(f"{size} of {table.name}", [split])
        return examples, protocol, [{"model": self.model, **self.baselines}]


@dataclass(repr=False)
class SupervisedPredictor(ExamplePredictor):
    false_positive_rate: float

    def predict(self, source: Source) -> pd.DataFrame:
        """`prediction`, and `p_LABEL` for each class, for each row of a frame or file.

        Columns are matched by name. Unseen categories and values far outside the training range are
        predicted, and reported as a `ZooWarning`. Every row of a whole sequence gets that sequence's answer.
        """
        table = self.open(source)
        examples = self.examples(table, labelled=False)
        warn(examples.notes)
        predicted = self.model.predict(examples.rows)[examples.answers]
        return self.schema.prediction_frame(predicted).set_axis(_index(source, table))

    def evaluate(self, source: Source) -> SupervisedAssessment:
        """Score labelled rows, beside the baselines that were fitted on the model's training rows."""
        from zoo.evaluation.assessment import assess  # here, since predicting need not wait for SciPy

        own, protocol, models = self.scored(source)
        rate = self.false_positive_rate
        return assess(self.schema, own.rows, own.positions, protocol, models, self.metric, rate, own.files)


def _index(source: Source, table: Any) -> Any:
    return source.index if isinstance(source, pd.DataFrame) else range(len(table))
