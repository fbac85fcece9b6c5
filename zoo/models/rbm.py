"""The restricted Boltzmann machine."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo._utils.draws import normal_like
from zoo.errors import choose
from zoo.models.layered import Pretrainable
from zoo.models.network import Network, zero_layer
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec
from zoo.models.units import UNITS, Binary, Gaussian

LEAST_LOG_VARIANCE = 2 * math.log(0.1)  # or a column with few values would shrink its variance without end


class RBM(Network, Pretrainable):
    """Restricted Boltzmann machine (Smolensky, 1986): (..., n_visible) -> hidden means (..., n_hidden).

    With binary units, E(v, h) = -a.v - b.h - h.Wv. Gaussian visible units learn their variances s, with
    E = sum (v - a)^2 / 2s - b.h - h.W(v / s) (Cho et al., 2011). Real-valued hidden units add h.h / 2.
    `zoo.sampling` has the samplers that train it, and its likelihood. After `replace_head`, it gives the
    head's outputs instead of the hidden means.

    Args:
        n_visible: The width of a row.
        n_hidden: The number of hidden units.
        visible: The kind of the visible units: "binary", "gaussian" or "relu".
        hidden: The kind of the hidden units, from the same three.

    Example:
        >>> rbm, v = RBM(n_visible=6, n_hidden=2), torch.rand(5, 6).round()
        >>> rbm(v).shape, rbm.free_energy(v).shape, rbm.gibbs_step(v).shape
        (torch.Size([5, 2]), torch.Size([5]), torch.Size([5, 6]))
    """

    spec = ModelSpec(pretraining="energy", supervised=False, stackable=True)

    def __init__(
        self, *, n_visible: int, n_hidden: int = 64, visible: str = "binary", hidden: str = "binary"
    ) -> None:
        super().__init__()
        if not all(isinstance(size, int) and size > 0 for size in (n_visible, n_hidden)):
            raise ValueError(f"Both layers need a unit; got {n_visible=}, {n_hidden=}.")
        self.visible, self.hidden = choose("visible", visible, UNITS), choose("hidden", hidden, UNITS)
        self.n_visible, self.n_hidden = n_visible, n_hidden
        self.weight = nn.Parameter(0.01 * torch.randn(n_hidden, n_visible))
        self.visible_bias = nn.Parameter(torch.zeros(n_visible))
        self.hidden_bias = nn.Parameter(torch.zeros(n_hidden))
        self.log_variance = (
            nn.Parameter(torch.zeros(n_visible)) if isinstance(self.visible, Gaussian) else None
        )
        self.head: nn.Linear | None = None

    def extra_repr(self) -> str:
        return f"{self.n_visible} {self.visible.name} visible, {self.n_hidden} {self.hidden.name} hidden"

    def features(self, v: Tensor) -> Tensor:
        return self.encode(v)

    def forward(self, v: Tensor) -> Tensor:
        return self.head(self.encode(v)) if self.head else self.encode(v)

    def replace_head(self, n_outputs: int) -> None:
        self.head = zero_layer(self.n_hidden, n_outputs, self.weight)

    @property
    def is_binary(self) -> bool:
        """Whether both layers have binary units."""
        return isinstance(self.visible, Binary) and isinstance(self.hidden, Binary)

    @property
    def variance(self) -> Tensor:
        """The variance of each visible unit given the hidden ones, or 1 unless they are Gaussian."""
        if self.log_variance is None:
            return torch.ones_like(self.visible_bias)
        return self.log_variance.clamp(min=LEAST_LOG_VARIANCE).exp()

    def weighed(self, v: Tensor) -> Tensor:
        """Divide visible values by their variances, which is how the weights see them."""
        return v if self.log_variance is None else v / self.variance

    def hidden_total(self, v: Tensor) -> Tensor:
        """Return the hidden units' total input: (..., n_visible) -> (..., n_hidden)."""
        check_width(v, self.n_visible)
        return _biased(self.weighed(v) @ self.weight.mT, self.hidden_bias)

    def visible_total(self, h: Tensor) -> Tensor:
        """Return the visible units' total input: (..., n_hidden) -> (..., n_visible)."""
        check_width(h, self.n_hidden, "code")
        return _biased(h @ self.weight, self.visible_bias)

    def encode(self, v: Tensor) -> Tensor:
        """Return E[h | v], which for binary units is P(h = 1 | v): (..., n_visible) -> (..., n_hidden)."""
        return self.hidden.mean(self.hidden_total(v))

    def decode(self, h: Tensor) -> Tensor:
        """Return E[v | h]: (..., n_hidden) -> (..., n_visible)."""
        return self.visible.mean(self.visible_total(h))

    def reconstruct(self, v: Tensor) -> Tensor:
        """Encode the rows and decode them again: (..., n_visible) -> (..., n_visible)."""
        return self.decode(self.encode(v))

    def energy(self, v: Tensor, h: Tensor) -> Tensor:
        """Return E(v, h): (..., n_visible), (..., n_hidden) -> (...)."""
        hidden_total = self.hidden_total(v)
        hidden_energy = 0 if isinstance(self.hidden, Binary) else h.square().sum(-1) / 2
        return self.visible_energy(v, self.visible_bias) + hidden_energy - (h * hidden_total).sum(-1)

    def visible_energy(self, v: Tensor, bias: Tensor) -> Tensor:
        """Return the term of the energy that involves only the visible units, given their `bias`."""
        if isinstance(self.visible, Binary):
            return -(v * bias).sum(-1)
        return self.weighed((v - bias).square()).sum(-1) / 2

    def free_energy(self, v: Tensor) -> Tensor:
        """Return -log sum_h exp(-E(v, h)), which is lower for likelier rows: (..., n_visible) -> (...)."""
        hidden = self.hidden.log_partition(self.hidden_total(v)).sum(-1)
        return self.visible_energy(v, self.visible_bias) - hidden

    def pseudo_log_likelihood(self, v: Tensor, units: slice = slice(None)) -> Tensor:
        """Sum log P(v_i | the others) over binary `units`: (..., rows, n_visible) -> (..., rows)."""
        total, flip = self.hidden_total(v)[..., None], 1 - 2 * v[..., units]
        flipped = total + self.weight[..., None, :, units] * flip[..., None, :]
        gain = (self.hidden.log_partition(flipped) - self.hidden.log_partition(total)).sum(-2)
        return F.logsigmoid(-gain - flip * self.visible_bias[..., units]).sum(-1)

    @torch.no_grad()
    def draw_visible(self, total: Tensor) -> Tensor:
        """Draw visible states, given their total input (..., n_visible)."""
        if self.log_variance is None:
            return self.visible.sample(total)
        return torch.addcmul(total, normal_like(total), self.variance.sqrt())

    @torch.no_grad()
    def sample_visible(self, h: Tensor) -> Tensor:
        """Draw v given h: (..., n_hidden) -> (..., n_visible)."""
        return self.draw_visible(self.visible_total(h))

    @torch.no_grad()
    def sample_hidden(self, v: Tensor) -> Tensor:
        """Draw h given v: (..., n_visible) -> (..., n_hidden)."""
        return self.hidden.sample(self.hidden_total(v))

    def gibbs_step(self, v: Tensor) -> Tensor:
        """Draw h given v, and then a new v given h: (..., n_visible) -> (..., n_visible)."""
        return self.sample_visible(self.sample_hidden(v))

    @torch.no_grad()
    def sample(self, count: int, steps: int = 1000, means: bool = False) -> Tensor:
        """Draw rows (count, n_visible) by chains of Gibbs steps. With `means`, the last draw is left out.

        The weights fade in over the first half of the steps, so that no chain sticks where it started.
        """
        v = self.draw_visible(self.visible_bias.expand(count, -1))
        for step in range(1, steps + 1):
            strength = min(1, 2 * step / steps)
            h = self.hidden.sample(strength * self.hidden_total(v))
            v = self.sample_visible(strength * h)
        return self.decode(h) if means else v

    def encoder(self) -> tuple[Tensor, Tensor]:
        """Return the weight and the bias of a linear layer that gives `hidden_total`."""
        return self.weighed(self.weight), self.hidden_bias

    def start_from(self, v: Tensor) -> None:
        """Set the visible units as independent ones would fit the rows (Hinton, 2010)."""
        mean = v.mean(0)
        self.start_as(mean, (v - mean).square_().mean(0), len(v))  # `var` is slow down a column

    @torch.no_grad()
    def start_as(self, mean: Tensor, variance: Tensor, n_rows: int) -> None:
        """Do what `start_from` does, given only each visible unit's mean and variance over `n_rows` rows."""
        smoothed = (n_rows * mean + 0.5) / (n_rows + 1)  # a unit that was never on is not impossible
        self.visible_bias.copy_(smoothed.logit() if isinstance(self.visible, Binary) else mean)
        if self.log_variance is not None:
            self.log_variance.copy_(variance.log().clamp(min=LEAST_LOG_VARIANCE))


def _biased(product: Tensor, bias: Tensor) -> Tensor:
    """Add the bias in its own type, so that mixed precision rounds only the product, and no probability."""
    return product.to(bias.dtype).add_(bias)
