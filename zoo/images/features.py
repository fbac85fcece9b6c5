"""The features of a data set's images under a body that does not train. Each image's are computed once."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.models import Network
from zoo.predictor.fitted_model import SupervisedModel
from zoo.training.context import RunContext

VALUES_AT_ONCE = {"cpu": 700_000, "cuda": 10_000_000}  # on a CPU, few enough that the maps stay in its cache


class FeatureCache:
    """Holds what a network's head reads, for the rows of one data set that have been asked for.

    Args:
        network: Its body must stay as it is.
        inputs: Its preprocessing.
        rows: The whole data set.
        device: Where the features are computed. They are kept on the CPU.
    """

    def __init__(self, network: Network, inputs: Preprocessor, rows: Rows, device: str = "cpu") -> None:
        self.network, self.inputs, self.rows, self.device = network, inputs, rows, torch.device(device)
        self.features, self.is_known = torch.empty(0), np.zeros(len(rows), bool)

    def __getitem__(self, positions: np.ndarray) -> Tensor:
        """Return the features of these rows, (rows, n_features)."""
        self.compute(positions)
        return self.features[positions]

    @torch.no_grad()
    def compute(self, positions: np.ndarray, context: RunContext = RunContext()) -> None:
        """Compute the features that these rows still lack."""
        lacking = torch.from_numpy(np.unique(positions[~self.is_known[positions]]))
        if not len(lacking):
            return
        batches = lacking.split(
            max(1, VALUES_AT_ONCE[self.device.type] // math.prod(self.inputs.natural_shape))
        )
        network, inputs = self.network.eval().to(self.device), self.inputs.to(self.device)
        for done, batch in enumerate(batches, start=1):
            pixels = self.rows.numbers.index_select(0, batch).to(self.device)
            features = network.features(inputs(pixels, pixels, torch.float32)).cpu()
            if not len(self.features):
                self.features = features.new_empty(len(self.rows), features.shape[1])
            self.features[batch], self.is_known[batch] = features, True
            context.report(done / len(batches))
        for module in (network, inputs):
            module.cpu()


@dataclass
class OnCachedFeatures:
    """Stands in for a model whose body is the cache's, while rows of the cache's data set are scored."""

    model: SupervisedModel
    cache: FeatureCache

    def __post_init__(self) -> None:
        self.decision = self.model.decision

    @property
    def affordable_rows(self) -> int:
        return self.model.affordable_rows

    @torch.no_grad()
    def predict(self, rows: Rows) -> np.ndarray:
        return self.model.from_outputs(self.model.network.get_submodule("head")(self.cache[rows.ids])).numpy()

    def predict_with_intervals(self, rows: Rows) -> tuple[np.ndarray, None]:
        return self.predict(rows), None
