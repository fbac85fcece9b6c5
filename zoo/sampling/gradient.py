"""The gradient of an RBM's likelihood, by hand: autograd would redo the products that sampling has made."""

from typing import NamedTuple

import torch
from torch import Tensor

from zoo.models.rbm import RBM


class Phase(NamedTuple):
    """Visible states, of the data or of the model, with what follows from them."""

    visible: Tensor  # (..., rows, n_visible)
    total: Tensor  # (..., rows, n_hidden): the hidden units' input
    hidden: Tensor  # likewise: their means

    @classmethod
    @torch.no_grad()
    def of(cls, rbm: RBM, visible: Tensor) -> "Phase":
        total = rbm.hidden_total(visible)
        return cls(visible, total, rbm.hidden.mean(total))

    def draw_hidden(self, rbm: RBM) -> Tensor:
        return rbm.hidden.draw(self.hidden, self.total)


@torch.no_grad()
def likelihood_gradient(
    rbm: RBM, data: Phase, model: Phase, weights: Tensor | None = None
) -> dict[str, Tensor]:
    """Of the data's mean free energy less the model's, by name. Descending it raises the likelihood.

    `weights` (..., rows) are the data rows' shares of their mean.
    """
    if weights is None:
        weights = data.total.new_full(data.total.shape[:-1], 1 / data.total.shape[-2])
    is_paired = model.total.shape == data.total.shape  # then a row of weight 0 takes its partner with it
    shares = weights if is_paired else weights.new_full(model.total.shape[:-1], 1 / model.total.shape[-2])
    signs = torch.cat([-weights, shares], -1)[..., None]
    v = torch.cat([data.visible, model.visible], -2)
    h = torch.cat([data.hidden, model.hidden], -2).mul_(signs)
    weighed = rbm.weighed(v)
    gradient = {"weight": h.mT @ weighed, "hidden_bias": h.sum(-2), "visible_bias": signs.mT @ weighed}
    if rbm.log_variance is not None:
        own = signs.mT @ rbm.weighed((v - rbm.visible_bias).square()) / 2
        coupled = (gradient["weight"] * rbm.weight).sum(-2, keepdim=True)
        is_free = rbm.variance == rbm.log_variance.exp()  # not held at its floor
        gradient["log_variance"] = (own - coupled) * is_free
    return {name: value.view(getattr(rbm, name).shape) for name, value in gradient.items()}
