"""Ways to draw the model's side of an RBM's gradient. Each is called with the RBM and the data's `Phase`."""

import torch
from torch import Tensor

from zoo._utils.draws import uniform_like
from zoo.models.rbm import RBM
from zoo.sampling.gradient import Phase, likelihood_gradient


class Sampler:
    """Draws the model's side of an RBM's gradient.

    It is called with the RBM and the `Phase` of a batch (..., rows, n_visible), and returns the `Phase` of
    its chains.

    Args:
        k: The Gibbs steps in each call.
    """

    def __init__(self, k: int = 1) -> None:
        if not isinstance(k, int) or k < 1:
            raise ValueError(f"k is a number of Gibbs steps, 1 or more; got {k!r}.")
        self.k = k

    def __call__(self, rbm: RBM, data: Phase) -> Phase:
        raise NotImplementedError

    def run(self, rbm: RBM, phase: Phase) -> Phase:
        """Return the chains after `k` Gibbs steps from `phase`."""
        for _ in range(self.k):
            phase = Phase.of(rbm, rbm.sample_visible(phase.draw_hidden(rbm)))
        return phase


class CD(Sampler):
    """Contrastive divergence (Hinton, 2002): the chains start at the data. It is quick, and biased.

    Args:
        k: The Gibbs steps in each call.

    Example:
        >>> rbm, v = RBM(n_visible=6, n_hidden=2), torch.rand(5, 6).round()
        >>> CD(k=1)(rbm, Phase.of(rbm, v)).visible.shape
        torch.Size([5, 6])
    """

    def __call__(self, rbm: RBM, data: Phase) -> Phase:
        return self.run(rbm, data)


class PCD(Sampler):
    """Persistent CD (Tieleman, 2008): one chain for each row of the first batch, never restarted.

    Args:
        k: The Gibbs steps in each call.

    Example:
        >>> rbm, v = RBM(n_visible=6, n_hidden=2), torch.rand(5, 6).round()
        >>> PCD()(rbm, Phase.of(rbm, v)).visible.shape
        torch.Size([5, 6])
    """

    chains: Phase | None = None

    def __call__(self, rbm: RBM, data: Phase) -> Phase:
        self.chains = self.run(rbm, self.chains or data)
        return self.chains


class FastPCD(Sampler):
    """Fast-weight PCD (Tieleman and Hinton, 2009).

    The chains see extra weights, which push them out of wherever they linger, at the price of a bias that
    vanishes with the rate.

    Args:
        k: The Gibbs steps in each call.
        rate: The learning rate of the extra weights.
        decay: The factor that shrinks them at each call.

    Example:
        >>> rbm, v = RBM(n_visible=6, n_hidden=2), torch.rand(5, 6).round()
        >>> FastPCD()(rbm, Phase.of(rbm, v)).visible.shape
        torch.Size([5, 6])
    """

    visible: Tensor | None = None

    def __init__(self, k: int = 1, rate: float = 0.01, decay: float = 0.95) -> None:
        super().__init__(k)
        if not (rate >= 0 and 0 <= decay < 1):
            raise ValueError(
                f"The rate is 0 or more, and the decay from 0 to under 1; got {rate} and {decay}."
            )
        self.rate, self.decay = rate, decay

    @torch.no_grad()
    def __call__(self, rbm: RBM, data: Phase) -> Phase:
        if self.visible is None:
            self.visible = data.visible
            self.fast = {
                name: torch.zeros_like(getattr(rbm, name), dtype=data.total.dtype)
                for name in ("weight", "visible_bias", "hidden_bias")
            }
        weight, visible_bias, hidden_bias = (getattr(rbm, name) + fast for name, fast in self.fast.items())
        for _ in range(self.k):
            hidden = rbm.hidden.sample(rbm.weighed(self.visible) @ weight.mT + hidden_bias)
            self.visible = rbm.draw_visible(hidden @ weight + visible_bias)
        model = Phase.of(rbm, self.visible)
        gradient = likelihood_gradient(rbm, data, model)
        for name, fast in self.fast.items():
            fast.mul_(self.decay).sub_(gradient[name], alpha=self.rate)
        return model


class ParallelTempering(Sampler):
    """Parallel tempering (Desjardins et al., 2010).

    Each chain has hotter copies, in which every unit's input is scaled down towards zero. Those mix freely,
    and neighbours swap states by Metropolis's rule, so a chain can change mode.

    Args:
        k: The Gibbs steps in each call.
        temperatures: The number of copies of each chain, itself included.

    Example:
        >>> rbm, v = RBM(n_visible=6, n_hidden=2), torch.rand(5, 6).round()
        >>> ParallelTempering(temperatures=5)(rbm, Phase.of(rbm, v)).visible.shape
        torch.Size([5, 6])
    """

    visible: Tensor | None = None

    def __init__(self, k: int = 1, temperatures: int = 10) -> None:
        super().__init__(k)
        if not isinstance(temperatures, int) or temperatures < 2:
            raise ValueError(f"Tempering needs 2 or more temperatures; got {temperatures!r}.")
        self.temperatures, self.turn = temperatures, 0

    @torch.no_grad()
    def __call__(self, rbm: RBM, data: Phase) -> Phase:
        if self.visible is None:
            self.visible = data.visible.expand(self.temperatures, *data.visible.shape)
        visible = self.visible
        strength = torch.linspace(1, 0, self.temperatures).to(visible).view(-1, *[1] * (visible.dim() - 1))
        for _ in range(self.k):
            hidden = rbm.hidden.sample(strength * rbm.hidden_total(visible))
            visible = rbm.draw_visible(strength * rbm.visible_total(hidden))

        self.turn = 1 - self.turn  # even and odd pairs take turns
        cold = torch.arange(self.turn, self.temperatures - 1, 2, device=visible.device)
        hot, total = cold + 1, rbm.hidden_total(visible)

        def log_probability(state: Tensor, level: Tensor) -> Tensor:
            """Return the log probability of chains `state` at temperatures `level`, up to a constant."""
            energy = rbm.visible_energy(visible[state], strength[level] * rbm.visible_bias)
            return (rbm.hidden.log_partition(strength[level] * total[state]).sum(-1) - energy)[..., None]

        swapped = log_probability(cold, hot) + log_probability(hot, cold)
        gain = swapped - log_probability(cold, cold) - log_probability(hot, hot)
        swaps = uniform_like(gain).log() < gain
        visible[cold], visible[hot] = (
            visible[hot].where(swaps, visible[cold]),
            visible[cold].where(swaps, visible[hot]),
        )
        self.visible = visible
        return Phase.of(rbm, visible[0])


SAMPLERS = {"cd": CD, "pcd": PCD, "fast_pcd": FastPCD, "tempering": ParallelTempering}
