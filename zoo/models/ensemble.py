"""Several models that answer as one."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.mlp import outputs_of_each
from zoo.models.network import features_of, replace_head_of
from zoo.models.spec import ModelSpec, spec_of


class Ensemble(nn.Module):
    """Averages its members' outputs (Hansen and Salamon, 1990): (..., n_inputs) -> (..., n_outputs).

    Args:
        members: Models that take the same inputs and give outputs of the same shape.
        logits: Whether the outputs are logits. Their probabilities are then averaged, and the result is given
            as logits again, so that one overconfident member cannot outvote the others.
        temperature: What the logits are divided by to give those probabilities.

    Example:
        >>> model = Ensemble([MLP(n_inputs=4, n_outputs=2, hidden_sizes=[8]) for _ in range(3)])
        >>> model(torch.rand(5, 4)).shape, model.features(torch.rand(5, 4)).shape
        (torch.Size([5, 2]), torch.Size([5, 24]))
    """

    def __init__(
        self, members: Iterable[nn.Module], *, logits: bool = False, temperature: float = 1.0
    ) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.logits, self.temperature = logits, temperature

    @property
    def spec(self) -> ModelSpec:
        """It reads what its members read."""
        return ModelSpec(input=spec_of(self.members[0]).input)

    def forward(self, x: Tensor) -> Tensor:
        outputs = torch.stack(outputs_of_each(list(self.members), x))
        if not self.logits:
            return outputs.mean(0)
        return self.temperature * _logits_of_mean_probability(outputs / self.temperature)

    def features(self, x: Tensor) -> Tensor:
        """Return the members' features side by side, (..., members * features)."""
        return torch.cat([features_of(member, x) for member in self.members], -1)

    def replace_head(self, n_outputs: int) -> None:
        """Give each member a new head that starts at zero, and keep its body."""
        for member in self.members:
            replace_head_of(member, n_outputs)


@torch.fx.wrap
def _logits_of_mean_probability(logits: Tensor) -> Tensor:
    """Average over the first axis. A single output is the logit of one class against the other."""
    if logits.shape[-1] == 1:
        return F.logsigmoid(logits).logsumexp(0) - F.logsigmoid(-logits).logsumexp(0)
    return logits.log_softmax(-1).logsumexp(0) - math.log(len(logits))
