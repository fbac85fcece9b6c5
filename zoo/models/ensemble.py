import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Ensemble(nn.Module):
    """The mean of its members' outputs: (..., n_inputs) -> (..., n_outputs).

    With `logits`, it is their probabilities that are averaged, and the result is given as logits again. One
    overconfident member then cannot outvote the others.
    """

    def __init__(self, members: Iterable[nn.Module], *, logits: bool = False) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.logits = logits

    def forward(self, x: Tensor) -> Tensor:
        outputs = torch.stack([member(x) for member in self.members])
        if not self.logits:
            return outputs.mean(0)
        if outputs.shape[-1] == 1:
            return F.logsigmoid(outputs).logsumexp(0) - F.logsigmoid(-outputs).logsumexp(0)
        return outputs.log_softmax(-1).logsumexp(0) - math.log(len(self.members))
