"""The gradient-boosting baseline as tensors, so that it is saved with the model and nothing is pickled."""

import torch
from torch import Tensor, nn


class Trees(nn.Module):
    """A sum of decision trees for each output: (rows, n_inputs) -> (rows, n_outputs).

    The nodes of all trees lie in flat arrays, which are passed by the names below. A leaf is its own child,
    so a walk that has reached one stays there while deeper trees finish.
    """

    start: Tensor  # (n_outputs,): the constant to which the trees add
    roots: Tensor  # (n_outputs, trees): the first node of each tree
    feature: Tensor  # (nodes,): the input that each node tests
    threshold: Tensor  # (nodes,)
    branches: Tensor  # (nodes, 2): the next node if the input is at most the threshold, and if it is above
    value: Tensor  # (nodes,): what a leaf adds to the output

    def __init__(self, **arrays: Tensor) -> None:
        super().__init__()
        for name in ("start", "roots", "feature", "threshold", "branches", "value"):
            self.register_buffer(name, arrays[name])

    def forward(self, x: Tensor) -> Tensor:
        return self.start + torch.stack([self._leaf_values(x, roots).sum(1) for roots in self.roots], 1)

    def _leaf_values(self, x: Tensor, roots: Tensor) -> Tensor:
        """Walk each row down each tree, and return the values of the leaves reached, (rows, trees)."""
        nodes = roots.expand(len(x), -1)
        for _ in range(len(self.value)):
            goes_right = x.gather(1, self.feature.take(nodes)) > self.threshold.take(nodes)
            previous, nodes = nodes, self.branches.take(2 * nodes + goes_right)
            if torch.equal(previous, nodes):
                break
        return self.value.take(nodes)
