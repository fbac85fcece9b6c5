"""A network between its fitted preprocessing steps."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.preprocessing import InputCoder, TargetCoder
from zoo.data.schema import Rows
from zoo.models import Ensemble

BATCH_ROWS = 4096


class FittedModel(nn.Module):
    """Raw numbers and category codes -> numbers in the user's units, or class probabilities."""

    def __init__(self, inputs: InputCoder, networks: Sequence[nn.Module], targets: TargetCoder) -> None:
        super().__init__()
        self.inputs, self.targets = inputs, targets
        self.networks = tuple(networks)
        self.network = (
            networks[0] if len(networks) == 1 else Ensemble(networks, logits=bool(targets.n_classes))
        )

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """(rows, n_numbers), (rows, n_categories) -> (rows, n_targets or n_classes)."""
        weights = next(self.network.parameters(), None)
        dtype = torch.float64 if weights is None else weights.dtype
        return self.targets.decode(self.network(self.inputs(numbers, codes, dtype)))

    @torch.no_grad()
    def predict(self, rows: Rows) -> np.ndarray:
        self.eval()
        batches = zip(rows.numbers.split(BATCH_ROWS), rows.codes.split(BATCH_ROWS), strict=True)
        return torch.cat([self(numbers, codes) for numbers, codes in batches]).numpy()
