from torch import Tensor

from zoo.models.linear import Linear
from zoo.models.spec import ModelSpec


class Perceptron(Linear):
    """Rosenblatt's perceptron (1958): threshold units that learn only from their mistakes.

    (..., n_inputs) -> scores (..., n_outputs); a unit fires where its score is positive. SGD on
    `zoo.losses.PerceptronRule`, one row a step, is his rule. With several classes, each has a unit, and the
    highest score wins.
    """

    spec = ModelSpec(stackable=True, loss="perceptron")

    def fires(self, x: Tensor) -> Tensor:
        """(..., n_inputs) -> booleans (..., n_outputs)."""
        return self(x) > 0
