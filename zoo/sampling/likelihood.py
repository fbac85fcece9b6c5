"""The log-likelihood of an RBM with binary hidden units, and binary or Gaussian visible ones."""

import math
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.models.rbm import RBM
from zoo.models.units import Binary, NoisyReLU

MOST_ENUMERATED = 20  # units


def has_likelihood(rbm: RBM) -> bool:
    """Return whether the RBM's kinds of unit give it a likelihood that can be computed."""
    return isinstance(rbm.hidden, Binary) and not isinstance(rbm.visible, NoisyReLU)


def is_enumerable(rbm: RBM) -> bool:
    """Return whether a binary layer is small enough to go through all its states."""
    return (min(rbm.n_visible, rbm.n_hidden) if rbm.is_binary else rbm.n_hidden) <= MOST_ENUMERATED


@torch.no_grad()
def log_likelihood(rbm: RBM, v: Tensor, base_bias: Tensor | None = None) -> Tensor:
    """Return each row's log-likelihood in nats, (rows,): exact if a layer is small, and otherwise by `ais`.

    Args:
        rbm: A machine with binary hidden units, and binary or Gaussian visible ones.
        v: The rows, (rows, n_visible).
        base_bias: The visible biases of the independent units that annealing starts from, best fitted to the
            data. By default they are the RBM's own.

    Example:
        >>> log_likelihood(RBM(n_visible=6, n_hidden=2), torch.ones(5, 6)).shape
        torch.Size([5])
    """
    return -rbm.free_energy(v) - (exact_log_partition(rbm) if is_enumerable(rbm) else ais(rbm, base_bias))


@torch.no_grad()
def exact_log_partition(rbm: RBM) -> float:
    """Return log Z, by going through every state of the smaller binary layer.

    Args:
        rbm: A machine with binary hidden units, and a binary layer of at most 20 units.

    Example:
        >>> round(exact_log_partition(RBM(n_visible=6, n_hidden=2)) / math.log(2))  # 2^8 states
        8
    """
    if not (has_likelihood(rbm) and is_enumerable(rbm)):
        raise ValueError(
            f"An exact log Z needs binary hidden units, and a binary layer of at most {MOST_ENUMERATED}."
        )
    rbm, by_visible = deepcopy(rbm).double(), rbm.is_binary and rbm.n_visible < rbm.n_hidden
    n_units, terms = rbm.n_visible if by_visible else rbm.n_hidden, []
    places = torch.arange(n_units, device=rbm.weight.device)
    for numbers in torch.arange(2**n_units, device=places.device).split(4096):
        states = (numbers[:, None] >> places & 1).double()
        if by_visible:
            terms.append(-rbm.free_energy(states))
        else:
            terms.append(
                states @ rbm.hidden_bias + _visible_sum(rbm, rbm.visible_total(states), rbm.visible_bias)
            )
    return float(torch.cat(terms).logsumexp(0))


@torch.no_grad()
def ais(rbm: RBM, base_bias: Tensor | None = None, chains: int = 100, steps: int = 10_000) -> float:
    """Estimate log Z by annealed importance sampling (Salakhutdinov and Murray, 2008).

    It tends to come out too low, which flatters the likelihood; `reverse_ais` errs the other way.

    Args:
        rbm: A machine with binary hidden units, and binary or Gaussian visible ones.
        base_bias: The visible biases of the independent units that annealing starts from, best fitted to the
            data. By default they are the RBM's own.
        chains: The number of independent runs.
        steps: The Gibbs steps of each.

    Example:
        >>> rbm = RBM(n_visible=6, n_hidden=2)
        >>> abs(ais(rbm, steps=100) - exact_log_partition(rbm)) < 0.1
        True
    """
    base = rbm.visible_bias if base_bias is None else base_bias
    start = rbm.draw_visible(base.expand(chains, -1))
    gains = _anneal(rbm, base, start, torch.linspace(0, 1, steps + 1))
    return _log_base_partition(rbm, base) + float(gains.logsumexp(0)) - math.log(chains)


@torch.no_grad()
def reverse_ais(
    rbm: RBM, v: Tensor, base_bias: Tensor | None = None, chains: int = 1, steps: int = 10_000
) -> Tensor:
    """Return a cautious log-likelihood of each row, (rows,), by annealing back from it (Burda et al., 2015).

    Args:
        rbm: A machine with binary hidden units, and binary or Gaussian visible ones.
        v: The rows, (rows, n_visible).
        base_bias: The visible biases of the independent units that annealing starts from, best fitted to the
            data. By default they are the RBM's own.
        chains: The number of runs from each row.
        steps: The Gibbs steps of each.

    Example:
        >>> reverse_ais(RBM(n_visible=6, n_hidden=2), torch.ones(5, 6), steps=100).shape
        torch.Size([5])
    """
    base = rbm.visible_bias if base_bias is None else base_bias
    start = rbm.gibbs_step(v.repeat(chains, 1))
    gains = _anneal(rbm, base, start, torch.linspace(1, 0, steps + 1)).view(chains, -1)
    return -rbm.free_energy(v) - _log_base_partition(rbm, base) + gains.logsumexp(0) - math.log(chains)


def _anneal(rbm: RBM, base: Tensor, v: Tensor, strengths: Tensor) -> Tensor:
    """Return each chain's log weight. A strength scales the hidden input, and moves the bias from `base`."""
    if not has_likelihood(rbm):
        raise ValueError("A likelihood needs binary hidden units, and binary or Gaussian visible ones.")
    gains, levels = torch.zeros(len(v), dtype=torch.float64, device=v.device), strengths.tolist()
    for now, following in pairwise(levels):
        total, biases = rbm.hidden_total(v), [base.lerp(rbm.visible_bias, s) for s in (now, following)]
        gains += (F.softplus(following * total) - F.softplus(now * total)).sum(-1)
        gains += rbm.visible_energy(v, biases[0]) - rbm.visible_energy(v, biases[1])
        hidden = rbm.hidden.sample(following * total)
        v = rbm.draw_visible(torch.addmm(biases[1], hidden, rbm.weight, alpha=following))
    return gains


def _visible_sum(rbm: RBM, total: Tensor, bias: Tensor) -> Tensor:
    """Return the log of the visible units summed out, given their total input: (..., n_visible) -> (...)."""
    if isinstance(rbm.visible, Binary):
        return F.softplus(total).sum(-1)
    return (rbm.weighed(total.square() - bias.square()) + (2 * math.pi * rbm.variance).log()).sum(-1) / 2


def _log_base_partition(rbm: RBM, base: Tensor) -> float:
    return float(_visible_sum(rbm, base, base)) + rbm.n_hidden * math.log(2)
