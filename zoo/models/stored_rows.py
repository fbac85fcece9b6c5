"""The base class of the models whose state is their training rows."""

from typing import Any

import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.models.network import Network
from zoo.models.shapes import check_width


class StoredRows(Network):
    """A model that compares a new row with the rows that it has stored. It has no layers and no head.

    Attributes:
        points: The inputs of the stored rows, (rows, n_inputs).
        targets: Their targets, (rows, n_outputs).
        weights: How much each of them counts, (rows,).
    """

    points: Tensor
    targets: Tensor
    weights: Tensor

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        if min(n_inputs, n_outputs) < 1:
            raise ValueError(f"Each must be a whole number from 1; got {n_inputs=}, {n_outputs=}.")
        self.register_buffer("points", torch.empty(0, n_inputs))
        self.register_buffer("targets", torch.empty(0, n_outputs))
        self.register_buffer("weights", torch.empty(0))

    def store(self, x: Tensor, y: Tensor, weights: Tensor | None) -> None:
        """Keep copies of the rows, in the model's own type of number and on its device."""
        self.points, self.targets = x.to(self.points, copy=True), y.to(self.points, copy=True)
        self.weights = (torch.ones(len(x)) if weights is None else weights).to(self.points, copy=True)

    def features(self, x: Tensor) -> Tensor:
        check_width(x, self.points.shape[1])
        return x

    def replace_head(self, n_outputs: int) -> None:
        name = type(self).__name__
        raise ZooError(f"{name} has no head to replace: it holds its training rows. Fit a new one.")

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """Make room for as many rows as were stored."""
        for name in ("points", "targets", "weights"):
            if (stored := state_dict.get(prefix + name)) is not None:
                buffer = self.get_buffer(name)
                setattr(self, name, buffer.new_empty(len(stored), *buffer.shape[1:]))
        super()._load_from_state_dict(state_dict, prefix, *rest)
