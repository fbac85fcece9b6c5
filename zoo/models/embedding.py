"""Numbers as ramps, so that a network can follow a bend or a step in one input with a single weight."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SHARP_RAMPS = 2  # for each input, at most
MOST_RAMPS = 400  # for all the inputs together, since they cost as much as further inputs
MOST_ROWS = 20_000  # that the edges are taken from
FEWEST_ROWS = 5  # on either side of a sharp edge
SHARP_SHARE = 0.002  # of the rows lie on each half of a sharp ramp
SIGNIFICANT = 20  # the χ² from which a step is taken for real. Noise seldom reaches 15, wherever it is cut.


class PiecewiseLinear(nn.Module):
    """Piecewise-linear encoding (Gorishniy et al., 2022): (..., n_inputs) -> (..., n_inputs + n_ramps).

    The inputs come first, and then their ramps. A ramp rises from one edge to the next and is flat outside.
    The edges are an input's quantiles, and up to two more ramps are steep ones, where the target steps.
    `fit` sets them and centres every output. Before that, the edges are a standard normal's quantiles.

    Args:
        n_inputs: The width of a row.
        bins: The ramps between the quantiles of one input. Of very many inputs, each gets fewer or none.
        n_values: How many different values each input has, if that is known. One with two needs no ramp.

    Attributes:
        source: The input that each ramp reads, (n_ramps,).

    Example:
        >>> x = torch.rand(500, 2)
        >>> PiecewiseLinear(2, bins=4).fit(x, (x[:, :1] > 0.3).float())(x).shape
        torch.Size([500, 14])
    """

    source: Tensor
    start: Tensor
    slope: Tensor
    height: Tensor
    mean: Tensor

    def __init__(self, n_inputs: int, bins: int = 8, n_values: Sequence[int] | None = None) -> None:
        super().__init__()
        if not isinstance(bins, int) or bins < 0:
            raise ValueError(f"bins must be a whole number from 0; got {bins!r}.")
        if n_values is not None and len(n_values) != n_inputs:
            raise ValueError(f"n_values needs a count for each of {n_inputs} inputs; got {len(n_values)}.")
        gaps = [bins + 1 if n_values is None else n_values[i] - 1 for i in range(n_inputs)]
        tally = Counter(gaps)
        while bins and sum(n * sum(_ramp_counts(count, bins)) for count, n in tally.items()) > MOST_RAMPS:
            bins = bins - 1 if bins > 2 else 0
        self.counts = [_ramp_counts(count, bins) for count in gaps]
        totals = torch.tensor([sum(counts) for counts in self.counts], device="cpu")
        source = torch.arange(n_inputs, device="cpu").repeat_interleave(totals)
        self.n_inputs, self.width = n_inputs, n_inputs + len(source)
        self.register_buffer("source", source.to(torch.get_default_device()), persistent=False)
        for name in ("start", "slope", "height"):
            self.register_buffer(name, torch.zeros(len(source)))
        self.register_buffer("mean", torch.zeros(self.width))
        if not self.mean.is_meta:
            normal = torch.special.ndtri(torch.linspace(0.005, 0.995, 199))
            self.fit(normal[:, None].expand(-1, n_inputs))

    def forward(self, x: Tensor) -> Tensor:
        # In place, since making a new tensor for each step would take as long as the steps.
        ramps = (take_columns(x, self.source) - self.start).mul_(self.slope).clamp_(0.0, 1.0)
        return torch.cat([x, ramps.mul_(self.height)], -1).sub_(self.mean)

    @torch.no_grad()
    def fit(self, x: Tensor, y: Tensor | None = None) -> Self:
        """Set the edges from training rows, x (rows, n_inputs) and their targets y (rows, n_outputs)."""
        every = 1 + len(x) // MOST_ROWS
        x, y = x[::every].to(self.mean), None if y is None else y[::every].to(self.mean)
        self.height.zero_()  # a ramp that gets no edges stays flat
        place = 0
        for i, (bins, n_sharp) in enumerate(self.counts):
            if not bins:
                continue
            values, order = x[:, i].sort()
            edges = _quantiles(values, bins)
            # Together the ramps vary as much for an input with few values as for one with many.
            self._set(place, edges[:-1], edges[1:], (4 / max(1, len(edges) - 1)) ** 0.5)
            if n_sharp and y is not None:
                cuts, reach = _steps(values, y[order]), int(SHARP_SHARE * len(values))
                low, high = (cuts - 1 - reach).clamp(min=0), (cuts + reach).clamp(max=len(values) - 1)
                self._set(place + bins, values[low], values[high], 1.0)
            place += bins + n_sharp
        self.mean.zero_()
        self.mean.copy_(self(x).mean(0))
        return self

    def _set(self, place: int, starts: Tensor, ends: Tensor, height: float) -> None:
        ramps = slice(place, place + len(starts))
        self.start[ramps], self.slope[ramps], self.height[ramps] = (
            starts,
            1 / (ends - starts).clamp(1e-6),
            height,
        )

    def extra_repr(self) -> str:
        return f"n_inputs={self.n_inputs}, n_ramps={len(self.source)}"


@torch.fx.wrap
def take_columns(x: Tensor, columns: Tensor) -> Tensor:
    """Return x[..., columns], in a fifth of the time that indexing takes on a CPU."""
    if torch.compiler.is_exporting():
        return x.index_select(-1, columns)
    return x.gather(-1, columns.expand(*x.shape[:-1], -1))


def soft_clip(x: Tensor, limit: float) -> Tensor:
    """Return x / sqrt(1 + (x / limit)^2), which tames outliers (Holzmüller et al., 2024)."""
    return x * (1 + (x / limit).square()).rsqrt()


def _ramp_counts(gaps: int, bins: int) -> tuple[int, int]:
    """Count the plain and the sharp ramps of an input with that many gaps between its values."""
    if gaps < 2 or not bins:
        return 0, 0
    return (gaps, 0) if gaps <= bins else (bins, SHARP_RAMPS)


def _quantiles(values: Tensor, bins: int) -> Tensor:
    """Return up to bins + 1 of the sorted values, with equally many rows between them.

    A value that fills more than a bin counts as one bin. An amount that is mostly zero then still has ramps.
    """
    distinct, counts = values.unique_consecutive(return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    largest = counts.topk(bins - 1).values
    # The size of a bin if none, one, two, ... of the commonest values have a bin each. The least is right.
    size = ((len(values) - F.pad(largest.cumsum(0), (1, 0))) / torch.arange(bins, 0, -1).to(counts)).min()
    ends = counts.clamp(max=size).cumsum(0)
    places = torch.searchsorted(ends, torch.linspace(0, 1, bins + 1).to(ends) * ends[-1])
    return distinct[places.clamp(max=len(distinct) - 1)].unique()


def _steps(values: Tensor, y: Tensor) -> Tensor:
    """Return the positions among the sorted values at which a small regression tree on them splits y."""
    y = y.double() - y.double().mean(0)
    sums = torch.cat([y[:1] * 0, y.cumsum(0)])
    threshold = SIGNIFICANT * y.square().mean(0).sum()
    candidates, cuts = 1 + values.diff().nonzero()[:, 0], torch.tensor([0, len(y)], device=y.device)

    def explained(start: Tensor, end: Tensor) -> Tensor:
        return (sums[end] - sums[start]).square().sum(1) / (end - start)

    for _ in range(SHARP_RAMPS if len(candidates) else 0):
        leaf = torch.searchsorted(cuts, candidates, right=True)
        start, end = cuts[leaf - 1], cuts[leaf]
        gains = explained(start, candidates) + explained(candidates, end) - explained(start, end)
        gains = gains.where(torch.minimum(candidates - start, end - candidates) >= FEWEST_ROWS, 0)
        if gains.max() > threshold:
            cuts = torch.cat([cuts, candidates[gains.argmax(0, keepdim=True)]]).sort().values
    return cuts[1:-1]
