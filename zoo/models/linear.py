"""Linear, logistic and softmax regression."""

from torch import Tensor, nn

from zoo.models.network import Network
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec


class Linear(Network):
    """Linear model, y = Wx + b: (..., n_inputs) -> (..., n_outputs).

    It is linear regression (Legendre, 1805), or gives the logits of logistic regression (Cox, 1958) with one
    output and of softmax regression with more. The weights start at zero, since the losses are convex.

    Args:
        n_inputs: The width of a row.
        n_outputs: The number of outputs, which are linear: numbers, or logits.

    Example:
        >>> Linear(n_inputs=4, n_outputs=1)(torch.rand(5, 4)).shape
        torch.Size([5, 1])
    """

    spec = ModelSpec(stackable=True)

    def __init__(self, *, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        if min(n_inputs, n_outputs) < 1:
            raise ValueError(f"Both layers need a unit; got {n_inputs=}, {n_outputs=}.")
        self.head = nn.Linear(n_inputs, n_outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def features(self, x: Tensor) -> Tensor:
        check_width(x, self.head.in_features)
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))
