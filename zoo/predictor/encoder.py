"""A saved model that was trained without labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from zoo.errors import ZooError
from zoo.predictor.predictor import RowModel
from zoo.predictor.trained import Source

if TYPE_CHECKING:
    from zoo.evaluation.unsupervised import CodeAssessment


class Encoder(RowModel):
    def predict(self, source: Source) -> pd.DataFrame:
        raise ZooError(
            "This model was trained without a target. Use zoo encode, or give it one with zoo finetune."
        )

    def evaluate(self, source: Source) -> CodeAssessment:
        """Score new rows, beside the baselines that were fitted on the model's training rows."""
        from zoo.evaluation.unsupervised import assess_codes  # here, since encoding need not wait for SciPy

        own, protocol, models = self.scored(source)
        return assess_codes(self.schema, own.rows, own.positions, protocol, models, self.metric, own.files)
