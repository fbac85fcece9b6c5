"""Trying a network on a few inputs, to see how it behaves without changing it."""

import torch
from torch import Tensor, nn

from zoo._utils.seeding import seeded

TOLERANCE = 1e-4  # as a share of the largest output: far above the rounding of float32


@torch.no_grad()
def outputs_of(network: nn.Module, x: Tensor, seed: int = 0) -> Tensor:
    """Return the outputs in eval mode, with any random draws from `seed`. The modes are then restored."""
    modes = {module: module.training for module in network.modules()}
    try:
        with seeded(seed, x.device):
            result = network.eval()(x)
    finally:
        for module, is_training in modes.items():
            module.training = is_training
    return result[0] if isinstance(result, tuple) else result


def agree(first: Tensor, second: Tensor) -> bool:
    """Say whether two sets of outputs are the same but for rounding."""
    if first.shape != second.shape:
        return False
    size = float(first.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(first, second.to(first), rtol=0, atol=TOLERANCE * size, equal_nan=True)


def mixes_rows(network: nn.Module, x: Tensor) -> bool:
    """Say whether the outputs for a row of `x` (rows, ...) depend on the other rows, or on their order."""
    outputs, rows = outputs_of(network, x), torch.arange(len(x))
    if outputs.shape[:1] != x.shape[:1]:
        return False  # that is a wrong shape, which the task reports
    half = len(x) // 2
    # Each half stays in its place while the other is replaced, and then all the rows move.
    for order, kept in [(rows % half, rows < half), (rows.clamp(min=half), rows >= half)]:
        if not agree(outputs[kept], outputs_of(network, x[order])[kept]):
            return True
    is_random = not agree(outputs, outputs_of(network, x, seed=1))  # then a row's draws go by its place
    return not is_random and not agree(outputs.flip(0), outputs_of(network, x.flip(0)))
