"""Specht's two networks, which average the stored rows' targets under a Gaussian (Parzen) window."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.models.shapes import checked_rows
from zoo.models.spec import ModelSpec
from zoo.models.stored_rows import StoredRows

DISTANCES_AT_ONCE = 500_000  # bounds the memory, whatever the number of queries
MOST_TRIAL_ROWS = 2000  # that are left out in turn
MANY_DISTINCT_ROWS = 50
OCTAVES = (-12, 3)  # the bandwidths that are tried, as powers of two times the spread of the rows
LOWEST_EXPONENT = -60.0  # a kernel below this adds nothing, and subnormal numbers are slow
SMALLEST_PROBABILITY = 1e-7  # keeps the logits finite where all the near rows are of one class


class ParzenNetwork(StoredRows):
    """What `GRNN` and `PNN` share. They differ in their outputs, and in the loss that picks the bandwidth.

    Attributes:
        bandwidth: The standard deviation of the kernel, as given or as `fit` chose it.
    """

    bandwidth: Tensor

    def __init__(
        self, *, n_inputs: int, n_outputs: int, bandwidth: float | None = None, max_rows: int | None = 10_000
    ) -> None:
        super().__init__(n_inputs, n_outputs)
        if bandwidth is not None and not (isinstance(bandwidth, int | float) and 0 < bandwidth < math.inf):
            raise ValueError(f"The bandwidth must be a positive number, or None; got {bandwidth!r}.")
        if max_rows is not None and not (isinstance(max_rows, int) and max_rows >= 2):
            raise ValueError(f"max_rows must be a whole number from 2, or None; got {max_rows!r}.")
        self.given_bandwidth, self.max_rows = bandwidth, max_rows
        self.register_buffer("bandwidth", torch.tensor(float(bandwidth or 1)))

    @torch.no_grad()
    def fit(
        self, x: Tensor, y: Tensor, weights: Tensor | None = None, groups: Tensor | None = None
    ) -> Tensor:
        """Store the rows and, unless a bandwidth was given, choose the one that does best on rows left out.

        Args:
            x: The inputs, (rows, n_inputs).
            y: The targets, (rows, n_outputs).
            weights: How much each row counts, (rows,).
            groups: Equal numbers for rows that are left out together, such as one subject's, (rows,).
                By default, a row is left out together with its copies.

        Returns:
            Each row's outputs by a fit without its group, (rows, n_outputs). They are computed for at most
            2,000 rows, and are NaN for the others.
        """
        widths = self.points.shape[1], self.targets.shape[1]
        x, y, weights = checked_rows(self, x, self._as_targets(y), weights, *widths)
        counted = weights.nonzero()[:, 0]
        groups = _copy_groups(x, y) if groups is None else groups.to(x.device)
        if len(groups[counted].unique()) < 2:
            groups = torch.arange(len(x), device=x.device)

        generator = torch.Generator().manual_seed(0)
        kept, kept_weights = _sample(y[counted], weights[counted], self.max_rows, generator)
        stored = counted[kept]
        self.store(x[stored], y[stored], kept_weights / kept_weights.mean())
        trial = counted[torch.randperm(len(counted), generator=generator)[:MOST_TRIAL_ROWS]]

        def left_out(bandwidths: Tensor) -> Tensor:
            """Return the trial rows' means under each bandwidth, (bandwidths, rows, n_outputs)."""
            together = groups[trial], groups[stored]
            return _kernel_means(x[trial], self.points, self.targets, self.weights, bandwidths, together)

        def best_of(bandwidths: Tensor) -> Tensor:
            """Of those that are equal but for rounding, the narrowest follows the stored rows best."""
            losses = self._losses(left_out(bandwidths), y[trial]) @ weights[trial]
            return bandwidths[losses <= losses.min() + 1e-6 * losses.min().abs()][0]

        if self.given_bandwidth is None:
            rough = best_of(_spread(self.points) * 2 ** torch.arange(*OCTAVES).to(x))
            self.bandwidth = best_of(rough * 2 ** torch.linspace(-0.75, 0.75, 7).to(x))
        else:
            self.bandwidth = x.new_tensor(self.given_bandwidth)
        outputs = torch.full_like(y, torch.nan)
        outputs[trial] = self._outputs(left_out(self.bandwidth[None])[0])
        return outputs

    def forward(self, x: Tensor) -> Tensor:
        queries = self.features(x).reshape(-1, x.shape[-1])
        means = _kernel_means(queries, self.points, self.targets, self.weights, self.bandwidth[None])[0]
        return self._outputs(means).view(x.shape[:-1] + self.targets.shape[1:])

    def _as_targets(self, y: Tensor) -> Tensor:
        """Bring what `fit` was given to (rows, n_outputs)."""
        return y[:, None] if y.dim() == 1 else y

    def _outputs(self, means: Tensor) -> Tensor:
        """Turn the kernel's means of the targets into the model's outputs, both (..., n_outputs)."""
        raise NotImplementedError

    def _losses(self, means: Tensor, y: Tensor) -> Tensor:
        """Return each row's loss: (..., rows, n_outputs) and (rows, n_outputs) -> (..., rows)."""
        raise NotImplementedError


class GRNN(ParzenNetwork):
    """General regression neural network (Specht, 1991): (..., n_inputs) -> (..., n_outputs).

    The output is the mean of the stored targets, each weighted by exp(-|x - point|^2 / (2 bandwidth^2)).
    Far from all the rows, it is the target of the nearest. The model's state is the training rows themselves.

    Args:
        n_inputs: The width of a row.
        n_outputs: The width of a target.
        bandwidth: The kernel's width, in the inputs' units. By default `fit` chooses the one with the least
            leave-one-out squared error.
        max_rows: Of more rows than this, a weighted sample of this many is stored. None stores all.

    Example:
        >>> model = GRNN(n_inputs=1, n_outputs=1, bandwidth=1.0)
        >>> left_out = model.fit(torch.tensor([[0.0], [1.0], [9.0]]), torch.tensor([[2.0], [4.0], [50.0]]))
        >>> model(torch.tensor([[0.5], [1000.0]])).round()
        tensor([[ 3.],
                [50.]])
    """

    spec = ModelSpec(fit="closed_form", loss="squared_error", leaves_one_out=True, takes_groups=True)

    def _outputs(self, means: Tensor) -> Tensor:
        return means

    def _losses(self, means: Tensor, y: Tensor) -> Tensor:
        return (means - y).square().sum(-1)


class PNN(ParzenNetwork):
    """Probabilistic neural network (Specht, 1990): (..., n_inputs) -> logits (..., n_outputs).

    A class's probability is in proportion to its share of the rows times a Gaussian kernel estimate of its
    density, but no less than 1e-7. `fit` takes class indices (rows,), or their one-hot rows. The model's
    state is the training rows themselves.

    Args:
        n_inputs: The width of a row.
        n_outputs: The number of classes, or 1 for the logit of class 1 against class 0.
        bandwidth: The kernel's width, in the inputs' units. By default `fit` chooses the one with the least
            leave-one-out log loss.
        max_rows: Of more rows than this, a weighted sample of this many is stored. None stores all.

    Example:
        >>> model = PNN(n_inputs=1, n_outputs=2, bandwidth=1.0)
        >>> left_out = model.fit(torch.tensor([[0.0], [0.0], [0.0], [2.0]]), torch.tensor([0, 0, 0, 1]))
        >>> model(torch.tensor([[1.0]])).softmax(-1)
        tensor([[0.7500, 0.2500]])
    """

    spec = ModelSpec(fit="closed_form", loss="cross_entropy", leaves_one_out=True, takes_groups=True)

    def _as_targets(self, y: Tensor) -> Tensor:
        width = self.targets.shape[1]
        if y.dim() == 1 and width > 1:
            y = y[:, None] == torch.arange(width, device=y.device)
        y = super()._as_targets(y).to(self.points)
        if ((y < 0) | (y > 1)).any() or (width > 1 and ((y.sum(-1) - 1).abs() > 1e-3).any()):
            raise ValueError(
                f"PNN learns classes: indices from 0 to {max(width - 1, 1)}, or their one-hot rows. "
                "For a number, use GRNN."
            )
        return y

    def _outputs(self, means: Tensor) -> Tensor:
        return _logits(means)

    def _losses(self, means: Tensor, y: Tensor) -> Tensor:
        if y.shape[-1] == 1:
            means, y = torch.cat([1 - means, means], -1), torch.cat([1 - y, y], -1)
        return -(y * _logits(means)).sum(-1)


@torch.fx.wrap
def _logits(probabilities: Tensor) -> Tensor:
    """A single probability is that of one class against the other."""
    logs = probabilities.clamp(min=SMALLEST_PROBABILITY).log()
    return logs - (1 - probabilities).clamp(min=SMALLEST_PROBABILITY).log() if logs.shape[-1] == 1 else logs


@torch.fx.wrap
def _kernel_means(
    queries: Tensor,
    points: Tensor,
    targets: Tensor,
    weights: Tensor,
    bandwidths: Tensor,
    groups: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """Return the weighted mean target around each query, (bandwidths, queries, n_outputs).

    With the `groups` of the queries and of the points, a query does not see the points of its own group.
    """
    if not len(points):
        raise RuntimeError("The model has no rows to compare with; call fit first.")
    centre = points.mean(0)  # small numbers round less
    points = points - centre
    offsets, summed = points.square().sum(1) / -2, F.pad(targets, (0, 1), value=1) * weights[:, None]
    gains = (1 / bandwidths.square()).clamp(max=torch.finfo(points.dtype).max)

    def means_of(part: slice) -> Tensor:
        # This is -|x - p|^2 / 2, but for a term that is the same for all the points, and so cancels.
        nearness = torch.addmm(offsets, queries[part] - centre, points.T)
        if groups:
            nearness.masked_fill_(groups[0][part, None] == groups[1], torch.finfo(points.dtype).min)
        nearness = nearness - nearness.amax(1, keepdim=True)  # the nearest has a kernel of 1, however far
        sums = torch.stack([(nearness * gain).clamp_(min=LOWEST_EXPONENT).exp_() @ summed for gain in gains])
        return sums[..., :-1] / sums[..., -1:]

    if torch.compiler.is_exporting():  # a graph cannot loop over a batch of unknown size
        return means_of(slice(None))
    at_once = max(32, DISTANCES_AT_ONCE // len(points))
    # Small results that are kept between large temporaries would fragment the heap, so they go in one tensor.
    means = queries.new_empty(len(gains), len(queries), targets.shape[1])
    for start in range(0, len(queries), at_once):
        means[:, start : start + at_once] = means_of(slice(start, start + at_once))
    return means


def _spread(points: Tensor) -> Tensor:
    """Return a typical distance of the points from their middle, or 1 if they are all equal."""
    distances = (points - points.median(0).values).norm(dim=1)
    return distances[distances > 0].median() if distances.any() else points.new_ones(())


def _copy_groups(x: Tensor, y: Tensor) -> Tensor:
    """Give equal rows one number, unless there are so few possible rows that they repeat by chance.

    A copy predicts its twin perfectly under the narrowest kernel, which says nothing about new rows. In a
    short survey, though, new rows do repeat the stored ones.
    """
    rows, alone = torch.cat([x, y], 1), torch.arange(len(x), device=x.device)
    groups = _number_distinct(rows)
    if (n_distinct := int(groups.max()) + 1) == len(rows):
        return alone
    # Among many inputs that repeat by chance, some would come with different targets.
    if n_distinct >= MANY_DISTINCT_ROWS and _number_distinct(x).max() == groups.max():
        return groups
    shares = (column.unique(return_counts=True)[1] / len(rows) for column in rows.T)
    chance_of_equal_rows = math.prod(float(share.square().sum()) for share in shares)
    return groups if n_distinct * chance_of_equal_rows < 0.1 else alone


def _number_distinct(rows: Tensor) -> Tensor:
    """Number the distinct rows from 0, by a random projection, since `unique` is slow on whole rows."""
    direction = torch.randn(rows.shape[1], generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    return (rows.cpu() * direction).sum(1).unique(return_inverse=True)[1].to(rows.device)


def _sample(
    y: Tensor, weights: Tensor, max_rows: int | None, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Return the positions of at most `max_rows` rows, and weights with which they stand for all the rows.

    Rows with an unusual target, such as those of a rare class, are likelier to be kept and weigh less.
    """
    if max_rows is None or len(y) <= max_rows:
        return torch.arange(len(y), device=y.device), weights
    deviations = (y - y.mean(0)).square()
    surprise = (deviations / deviations.mean(0)).nan_to_num(0).mean(1)
    priority = weights * (1 + surprise)
    # Priority sampling (Duffield, Lund and Thorup, 2007): the first key that is left out gives the chances.
    keys, rows = (priority / (1 - torch.rand(len(y), generator=generator).to(y))).topk(max_rows + 1)
    kept = rows[:-1].sort().values
    return kept, weights[kept] / (priority[kept] / keys[-1]).clamp(max=1)
