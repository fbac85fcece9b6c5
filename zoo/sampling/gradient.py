"""The gradient of an RBM's likelihood, by hand: autograd would redo the products that sampling has made."""

from typing import NamedTuple

import torch
from torch import Tensor

from zoo.models.rbm import RBM


class Phase(NamedTuple):
    """Visible states, of the data or of the model, with the hidden units' response to them."""

    visible: Tensor  # (..., rows, n_visible)
    total: Tensor  # (..., rows, n_hidden): the hidden units' input
    hidden: Tensor  # (..., rows, n_hidden): their means

    @classmethod
    @torch.no_grad()
    def of(cls, rbm: RBM, visible: Tensor) -> "Phase":
        """Return the phase of visible states (..., rows, n_visible)."""
        total = rbm.hidden_total(visible)
        return cls(visible, total, rbm.hidden.mean(total))

    def draw_hidden(self, rbm: RBM) -> Tensor:
        """Draw the hidden states, (..., rows, n_hidden)."""
        return rbm.hidden.draw(self.hidden, self.total)


@torch.no_grad()
def likelihood_gradient(
    rbm: RBM, data: Phase, model: Phase, weights: Tensor | None = None
) -> dict[str, Tensor]:
    """Return the gradient of the data's mean free energy less the model's, by parameter name.

    Descending it raises the likelihood (Hinton, 2002).

    Args:
        rbm: The machine.
        data: The phase of a batch of data.
        model: The phase of a sampler's chains.
        weights: The data rows' shares of their mean, (..., rows).

    Example:
        >>> rbm = RBM(n_visible=6, n_hidden=2)
        >>> data = Phase.of(rbm, torch.rand(5, 6).round())
        >>> likelihood_gradient(rbm, data, CD()(rbm, data))["weight"].shape
        torch.Size([2, 6])
    """
    if weights is None:
        weights = data.total.new_full(data.total.shape[:-1], 1 / data.total.shape[-2])
    is_paired = model.total.shape == data.total.shape  # then a row of weight 0 takes its partner with it
    shares = weights if is_paired else weights.new_full(model.total.shape[:-1], 1 / model.total.shape[-2])
    signs = torch.cat([-weights, shares], -1)[..., None]
    v = torch.cat([data.visible, model.visible], -2)
    h = torch.cat([data.hidden, model.hidden], -2).mul_(signs)
    weighed = rbm.weighed(v).to(rbm.weight.dtype)  # once, if the weights are a rounded copy
    gradient = {"weight": h.mT @ weighed, "hidden_bias": h.sum(-2), "visible_bias": signs.mT @ weighed}
    if rbm.log_variance is not None:
        uncoupled = signs.mT @ rbm.weighed((v - rbm.visible_bias).square()) / 2
        coupled = (gradient["weight"] * rbm.weight).sum(-2, keepdim=True)
        is_free = rbm.variance == rbm.log_variance.exp()  # not held at its floor
        gradient["log_variance"] = (uncoupled - coupled) * is_free
    return {name: value.view(getattr(rbm, name).shape) for name, value in gradient.items()}
