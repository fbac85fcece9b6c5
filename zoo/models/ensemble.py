import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Ensemble(nn.Module):
    """The mean of its members' outputs: (..., n_inputs) -> (..., n_outputs).

    With `logits`, it is their probabilities (at `temperature`) that are averaged, and the result is given
    as logits again. One overconfident member then cannot outvote the others.
    """

    def __init__(
        self, members: Iterable[nn.Module], *, logits: bool = False, temperature: float = 1.0
    ) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.logits, self.temperature = logits, temperature

    def forward(self, x: Tensor) -> Tensor:
        outputs = torch.stack([member(x) for member in self.members])
        if not self.logits:
            return outputs.mean(0)
        logits = outputs / self.temperature
        if logits.shape[-1] == 1:
            mean = F.logsigmoid(logits).logsumexp(0) - F.logsigmoid(-logits).logsumexp(0)
        else:
            mean = logits.log_softmax(-1).logsumexp(0) - math.log(len(self.members))
        return self.temperature * mean
