"""The parts of virtual adversarial training (Miyato et al., 2016), for a plain model and a stack alike.

Logits are (..., rows, n_classes) and inputs (..., rows, *shape), where `...` is a stack's members or nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


def adversarial_step(
    logits_of: Callable[[Tensor], Tensor], x: Tensor, radius: float
) -> tuple[Tensor, Tensor]:
    """Return the logits for `x`, and a step from each row in the direction that most changes its answer.

    The step follows the gradient of the log-odds against the predicted class. With two classes, that is
    exactly the direction that the paper estimates by power iteration, the top eigenvector of the Hessian of
    the KL divergence, and it takes one forward pass less. Its length is `radius` times the root mean square
    distance of the rows from their mean.
    """
    x = x.detach().requires_grad_()
    with torch.enable_grad():
        logits = logits_of(x.clone())  # a model may change its inputs in place
        top, predicted = logits.max(-1, keepdim=True)
        log_odds = logits.scatter(-1, predicted, -torch.inf).logsumexp(-1, keepdim=True) - top
        (gradient,) = torch.autograd.grad(log_odds.sum(), x, materialize_grads=True)
    direction, rows = (part.detach().flatten(logits.dim() - 1).to(logits.dtype) for part in (gradient, x))
    spread = (rows - rows.mean(-2, keepdim=True)).square().sum(-1).mean(-1).sqrt()
    lengths = direction.norm(dim=-1, keepdim=True)
    step = direction * (radius * spread[..., None, None] / lengths.where(lengths > 0, 1))
    # An eigenvector has no sign. Were all to step towards a boundary, they would steepen it and not move it.
    step[..., 1::2, :] *= -1
    return logits.detach(), step.reshape(x.shape).to(x.dtype)


def divergence(log_p: Tensor, log_q: Tensor) -> Tensor:
    """Return KL(p ‖ q) along the last axis, from log-probabilities."""
    return (log_p.exp() * (log_p - log_q)).sum(-1)


def imbalance(log_probabilities: Tensor, shares: Tensor) -> Tensor:
    """Return KL(shares ‖ the rows' mean probabilities): (..., rows, classes), (..., classes) -> (...)."""
    log_means = log_probabilities.logsumexp(-2).log_softmax(-1)
    return (torch.xlogy(shares, shares) - shares * log_means).sum(-1)


@contextmanager
def unchanged_buffers(model: nn.Module) -> Iterator[None]:
    """Let the model work on copies of its buffers, so that running statistics learn nothing meanwhile."""
    buffers = [(layer, *named) for layer in model.modules() for named in layer.named_buffers(recurse=False)]
    for layer, name, buffer in buffers:
        setattr(layer, name, buffer.clone())
    try:
        yield
    finally:
        for layer, name, buffer in buffers:
            setattr(layer, name, buffer)
