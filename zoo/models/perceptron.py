"""Rosenblatt's perceptron."""

from torch import Tensor

from zoo.models.linear import Linear
from zoo.models.spec import ModelSpec


class Perceptron(Linear):
    """Perceptron (Rosenblatt, 1958): (..., n_inputs) -> scores (..., n_outputs).

    Its threshold units fire where their score is positive, and learn only from their mistakes: SGD on
    `zoo.losses.PerceptronRule`, one row a step, is Rosenblatt's rule.

    Args:
        n_inputs: The width of a row.
        n_outputs: 1 for two classes. With more classes, each has a unit, and the highest score wins.

    Example:
        >>> Perceptron(n_inputs=4, n_outputs=1).fires(torch.rand(4))
        tensor([False])
    """

    spec = ModelSpec(stackable=True, loss="perceptron")

    def fires(self, x: Tensor) -> Tensor:
        """Return whether each unit fires: (..., n_inputs) -> booleans (..., n_outputs)."""
        return self(x) > 0
