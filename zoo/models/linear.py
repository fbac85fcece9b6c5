from torch import Tensor, nn

from zoo.models.network import Network
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec


class Linear(Network):
    """y = Wx + b: linear regression, or the logits of logistic (one output) and softmax regression.

    (..., n_inputs) -> (..., n_outputs). The weights start at zero, since the losses are convex.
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
