"""The cascade-correlation network, which grows its own hidden units."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.activations import Activation
from zoo.models.network import Network
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec


class CascadeCorrelation(Network):
    """Cascade-correlation (Fahlman and Lebiere, 1990): (..., n_inputs) -> (..., n_outputs).

    It starts as a linear model, and `zoo.tasks.cascade` grows it one hidden unit at a time. Each unit sees
    the inputs and all earlier units. Its incoming weights are frozen once it is installed: they are buffers,
    so only the output layer has parameters.

    Args:
        n_inputs: The width of a row.
        n_outputs: The number of outputs, which are linear: numbers, or logits.
        max_hidden: The most units. Room for them is there from the start, so that a grown network loads into
            a new one.
        candidates: The number of units that compete for each place.
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`.

    Example:
        >>> model = CascadeCorrelation(n_inputs=4, n_outputs=1)
        >>> model.install(weight=torch.randn(4), bias=torch.tensor(0.0))
        >>> model.features(torch.rand(5, 4)).shape
        torch.Size([5, 5])
    """

    spec = ModelSpec(fit="growth")
    n_hidden: Tensor
    hidden_weight: Tensor
    hidden_bias: Tensor

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int,
        max_hidden: int = 25,
        candidates: int = 16,
        activation: str = "tanh",
    ) -> None:
        super().__init__()
        if min(n_inputs, n_outputs, max_hidden, candidates) < 1:
            raise ValueError(
                f"Each must be 1 or more; got {n_inputs=}, {n_outputs=}, {max_hidden=}, {candidates=}."
            )
        self.n_inputs, self.max_hidden, self.candidates = n_inputs, max_hidden, candidates
        self.activation = Activation(activation)
        self.register_buffer("n_hidden", torch.tensor(0))
        self.register_buffer("hidden_weight", torch.zeros(max_hidden, n_inputs + max_hidden))
        self.register_buffer("hidden_bias", torch.zeros(max_hidden))
        self.head = nn.Linear(n_inputs + max_hidden, n_outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def features(self, x: Tensor) -> Tensor:
        """Return the inputs, then each installed unit: (..., n_inputs) -> (..., n_inputs + n_hidden)."""
        check_width(x, self.n_inputs)
        for unit in range(int(self.n_hidden)):
            total = x @ self.hidden_weight[unit, : self.n_inputs + unit] + self.hidden_bias[unit]
            x = torch.cat([x, self.activation(total)[..., None]], -1)
        return x

    def read_out(self, features: Tensor) -> Tensor:
        """Apply the head to `features`, leaving out its weights for units that are not yet installed."""
        return F.linear(features, self.head.weight[:, : features.shape[-1]], self.head.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.read_out(self.features(x))

    @torch.no_grad()
    def install(self, weight: Tensor, bias: Tensor) -> None:
        """Add a unit, with a weight for each present feature. The outputs do not change until retrained."""
        unit = int(self.n_hidden)
        if unit == self.max_hidden:
            raise ValueError(f"There is no room for another unit: max_hidden={self.max_hidden}.")
        self.hidden_weight[unit, : self.n_inputs + unit] = weight
        self.hidden_bias[unit] = bias
        self.n_hidden += 1
