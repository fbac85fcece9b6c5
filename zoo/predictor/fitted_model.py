"""A network between its fitted preprocessing steps."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.preprocessing import Preprocessor, TargetTransform
from zoo.data.rows import Rows
from zoo.models import Ensemble

BATCH_ROWS, BATCH_VALUES = 4096, 500_000


class FittedModel(nn.Module):
    """Raw numbers and category categories -> numbers in the user's units, or class probabilities."""

    def __init__(
        self,
        inputs: Preprocessor,
        networks: Sequence[nn.Module],
        targets: TargetTransform,
    ) -> None:
        super().__init__()
        self.inputs, self.targets = inputs, targets
        self.networks = tuple(networks)
        logits = bool(targets.n_classes) and not targets.signed
        ensemble = partial(Ensemble, logits=logits, temperature=targets.temperature)
        self.network = networks[0] if len(networks) == 1 else ensemble(networks)

    @property
    def affordable_rows(self) -> int:
        """How many rows it can predict in about a second, going by the numbers that it holds."""
        size = sum(tensor.numel() for tensor in self.network.state_dict().values())
        return min(200_000, int(1e10 / size)) // self.inputs.steps

    def forward(self, numbers: Tensor, categories: Tensor) -> Tensor:
        """(rows, n_numbers), (rows, n_categories) -> (rows, n_targets or n_classes)."""
        weights = next(self.network.parameters(), None)
        dtype = torch.float64 if weights is None else weights.dtype
        return self.targets.decode(self.network(self.inputs(numbers, categories, dtype)))

    @torch.no_grad()
    def predict(self, rows: Rows) -> np.ndarray:
        self.eval()
        size = max(1, min(BATCH_ROWS, BATCH_VALUES // (self.inputs.steps * self.inputs.width)))
        batches = zip(rows.numbers.split(size), rows.categories.split(size), strict=True)
        return torch.cat([self(numbers, categories) for numbers, categories in batches]).numpy()
