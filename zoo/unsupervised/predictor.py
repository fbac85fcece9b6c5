"""A saved model that was trained without labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from zoo.errors import ZooError
from zoo.predictor.base import Source
from zoo.predictor.examples import ExamplePredictor

if TYPE_CHECKING:
    from zoo.unsupervised.assessment import UnsupervisedAssessment


class Encoder(ExamplePredictor):
    def predict(self, source: Source) -> pd.DataFrame:
        raise ZooError(
            "This model was trained without a target. Use zoo encode, or give it one with zoo finetune."
        )

    def evaluate(self, source: Source) -> UnsupervisedAssessment:
        """Score new rows, beside the baselines that were fitted on the model's training rows."""
        from zoo.unsupervised.assessment import (
            assess_unsupervised,  # here, since encoding need not wait for SciPy
        )

        own, protocol, models = self.scored(source)
        return assess_unsupervised(
            self.schema, own.rows, own.positions, protocol, models, self.metric, own.files
        )
