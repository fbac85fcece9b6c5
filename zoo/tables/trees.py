"""The gradient-boosting baseline as tensors, so that it is saved with the model and nothing is pickled."""

import torch
from torch import Tensor, nn


class Trees(nn.Module):
    """A sum of decision trees for each output: (rows, n_inputs) -> (rows, n_outputs).

    The nodes of all trees lie in flat arrays. A leaf is its own child, so a walk may run past it.
    """

    start: Tensor  # (n_outputs,)
    roots: Tensor  # (n_outputs, trees)
    feature: Tensor  # (nodes,)
    threshold: Tensor  # (nodes,)
    branches: Tensor  # (nodes, 2): where x <= threshold, and where not
    value: Tensor  # (nodes,)

    def __init__(self, **arrays: Tensor) -> None:
        super().__init__()
        for name in ("start", "roots", "feature", "threshold", "branches", "value"):
            self.register_buffer(name, arrays[name])

    def forward(self, x: Tensor) -> Tensor:
        return self.start + torch.stack([self._leaves(x, roots).sum(1) for roots in self.roots], 1)

    def _leaves(self, x: Tensor, roots: Tensor) -> Tensor:
        nodes = roots.expand(len(x), -1)
        for _ in range(len(self.value)):
            goes_right = x.gather(1, self.feature.take(nodes)) > self.threshold.take(nodes)
            previous, nodes = nodes, self.branches.take(2 * nodes + goes_right)
            if torch.equal(previous, nodes):
                break
        return self.value.take(nodes)
