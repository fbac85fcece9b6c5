"""Predictions for rows that the predicting model never saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.schema import Schema


@dataclass
class HeldOut:
    """The held-out predictions of the model and the baselines from all folds, with the true values."""

    schema: Schema
    index: pd.DataFrame  # for each prediction: `row` and `fold`, and `repeat` if the folds were repeated
    observed: np.ndarray  # (predictions, targets): numbers, or class indices
    predicted: dict[str, np.ndarray]  # by "model" or a baseline's name: (predictions, targets or classes)
    false_positive_rate: float = 0.05  # at which the detection rate is given
    measures: list[str] | None = None  # with no targets: what the columns of `predicted` hold
    # For forecasts:
    scales: np.ndarray | None = None  # (predictions, targets): the unit of MASE
    times: np.ndarray | None = None  # (predictions,): what was forecast for one time is resampled together
    block: int = 1  # and so is a run of this many times, since neighbours' errors go together

    @property
    def classes(self) -> np.ndarray:
        """The observed class index of each prediction, (predictions,)."""
        return self.observed[:, 0].astype(int)

    def frame(self) -> pd.DataFrame:
        """Return the model's predictions beside the observed values, in the order of the file's rows."""
        schema = self.schema
        predicted = self.predicted["model"]
        if self.measures:
            parts = [pd.DataFrame(predicted, columns=self.measures)]
        else:
            observed = np.array(schema.labels)[self.classes] if schema.labels else self.observed
            parts = [
                pd.DataFrame(observed, columns=schema.output_names("observed")),
                schema.prediction_frame(predicted),
            ]
        frame = pd.concat([self.index, *parts], axis=1)
        if self.times is not None:
            return frame  # forecasts stay in the order in which they were made
        return frame.sort_values(["repeat", "row"] if "repeat" in frame else "row", ignore_index=True)
