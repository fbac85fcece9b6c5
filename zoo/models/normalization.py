"""Batch normalisation of dense layers, and finding it in any network."""

from torch import Tensor, nn
from torch.nn import functional as F


def has_batch_norm(network: nn.Module) -> bool:
    """Say whether a row's outputs in training depend on the other rows of its batch."""
    return any(isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) for module in network.modules())


def normalized(x: Tensor, norm: nn.BatchNorm1d | None) -> Tensor:
    """Apply `norm`, if there is one, to (..., units).

    A batch of one row has no spread, so it is normalised by the running statistics and leaves them alone.
    """
    if norm is None:
        return x
    rows = x.reshape(-1, norm.num_features)
    if norm.training and isinstance(rows, Tensor) and len(rows) == 1:  # a torch.fx proxy has no length
        rows = F.batch_norm(rows, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=norm.eps)
    else:
        rows = norm(rows)
    return rows.view_as(x)
