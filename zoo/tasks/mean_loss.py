"""The running loss of a plain model."""

import torch
from torch import Tensor
from torchmetrics import Metric


class MeanLoss(Metric):
    """The mean loss over the rows of all processes. Unlike torchmetrics' own mean, it never hides a NaN."""

    total: Tensor
    n_rows: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")
        self.add_state("n_rows", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, loss: Tensor, n_rows: int) -> None:
        self.total.add_(loss.detach().reshape(()), alpha=n_rows)
        self.n_rows.add_(n_rows)

    def compute(self) -> Tensor:
        return self.total / self.n_rows
