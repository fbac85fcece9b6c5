"""The kernel of an RBF network, and how its widths are learnt from the marginal likelihood."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.models.ridge import cholesky
from zoo.models.screening import explained_shares

SAMPLE = 400  # rows in one step
PRIOR = 1.5  # times the squared logs of the widths, which holds them near their kind's
LEAST_NOISE = 1e-3  # as a share of the target's variance
NUMBER, RAMP, FLAG = range(3)  # the kinds of features, whose widths start from a common one
START = (-0.5, -0.65, -0.5)  # for each kind, the log of one over that width


class Kernel(NamedTuple):
    """amplitude × matern(|features - centre| / widths) + the inputs' product, each times its variance."""

    widths: Tensor  # (features,)
    amplitude: Tensor
    slope_variances: Tensor  # (inputs,)
    noise: Tensor

    def between(
        self, features: Tensor, inputs: Tensor, other_features: Tensor, other_inputs: Tensor
    ) -> Tensor:
        """Return the kernel of each row with each of the others, (rows, other rows)."""
        return self.around(matern(features, other_features, self.widths), inputs, other_inputs)

    def around(self, radial: Tensor, inputs: Tensor, other_inputs: Tensor) -> Tensor:
        """Return the kernel, given the values of its basis function, (rows, other rows)."""
        return (radial * self.amplitude).addmm_(inputs * self.slope_variances, other_inputs.T)


def matern(rows: Tensor, centres: Tensor, widths: Tensor) -> Tensor:
    """Return (1 + r) exp(-r) for r = √3 × distance: (..., width), (centres, width) -> (..., centres).

    Along each axis, the distance is in units of its entry in `widths`, (width,). This basis function
    (Matérn, 1960) falls off more slowly than a Gaussian, which suits rough targets.
    """
    return _matern_and_exponential(rows, centres, widths)[0]


def _matern_and_exponential(rows: Tensor, centres: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
    """Return (1 + r) exp(-r), and exp(-r), which its gradient needs."""
    # One product gives the squared distances, and the rest works in place: this is where the time goes.
    scales = 3.0 * widths.pow(-2)
    squares = F.linear(rows * (-2.0 * scales), centres, centres.square() @ scales)
    r = squares.add_((rows.square() @ scales).unsqueeze(-1)).clamp_(min=1e-6).sqrt_()
    falling = r.neg().exp_()
    r = r.clone() if torch.is_grad_enabled() else r  # autograd needs the root as it is
    return r.mul_(falling).add_(falling), falling


def learn_kernel(
    features: Tensor,
    inputs: Tensor,
    y: Tensor,
    *,
    kinds: Tensor,
    blocks: Tensor,
    n_columns: int,
    steps: int,
    weights: Tensor,
    groups: Tensor | None,
    generator: torch.Generator,
) -> Kernel:
    """Maximise a Gaussian process's marginal likelihood (Rasmussen and Williams, 2006) on samples of rows.

    Args:
        features: What the radial part compares, (rows, features). They begin with the inputs.
        inputs: What the linear part reads, (rows, inputs).
        y: The targets with a mean of 0 and a variance of 1, (rows, outputs).
        kinds: Each feature's kind, (features,).
        blocks: Numbers from 0, equal for features that share a width, (features,).
        n_columns: Of the table. Widths start wider with more of them, so that distances stay near 1.
        steps: Of the optimiser.
        weights: Each row's chance of being in a sample, (rows,).
        groups: Equal numbers for rows that may share a deviation, as one subject's do, (rows,).
        generator: For the samples.
    """
    with torch.inference_mode(False), torch.enable_grad():
        relevance = y.new_zeros(int(blocks.max()) + 1)
        if n_columns > len(y):  # from an even start, no one input has a gradient to speak of
            shares = explained_shares(inputs, y)
            relevance = (n_columns * relevance.index_add(0, blocks[: len(shares)], shares)).log1p() / 2
        relevance.requires_grad_()
        by_kind = y.new_tensor(START, requires_grad=True)
        log_variances = y.new_tensor([0.0, -2, -2, -2], requires_grad=True)  # radial, linear, noise, groups

        def kernel() -> Kernel:
            amplitude, linear, noise, _ = log_variances.exp()
            widths = (-relevance[blocks] - by_kind[kinds]).exp() * n_columns**0.5
            slope_variances = linear * (2 * relevance[blocks[: inputs.shape[1]]]).exp() / n_columns
            return Kernel(widths, amplitude, slope_variances, noise + LEAST_NOISE)

        optimizer = torch.optim.Adam([relevance, by_kind, log_variances], betas=(0.8, 0.95), fused=True)
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = 0.25 * (1 - step / steps) + 0.02
            rows = torch.multinomial(weights.cpu(), min(SAMPLE, len(y)), generator=generator).to(y.device)
            # Without the groups' own deviations, narrow widths would pay, by telling the subjects apart.
            shared = None if groups is None else log_variances[3].exp() * (groups[rows, None] == groups[rows])
            cost = _tangent_cost(kernel(), features[rows], inputs[rows], y[rows], shared)
            optimizer.zero_grad()
            (cost * len(y) / len(rows) + PRIOR * relevance.square().sum()).backward()
            optimizer.step()
    with torch.no_grad():
        return kernel()


def _tangent_cost(
    kernel: Kernel, features: Tensor, inputs: Tensor, y: Tensor, shared: Tensor | None = None
) -> Tensor:
    """Return a cost that has the gradient of -log likelihood, in the kernel and in a covariance beside it.

    The sums over pairs of rows are done by hand, since autograd would take several times as long for them.
    """
    with torch.no_grad():
        scaled = features / kernel.widths
        radial, falling = _matern_and_exponential(features, features, kernel.widths)
        covariance = kernel.around(radial, inputs, inputs)
        if shared is not None:
            covariance += shared
        # Both are symmetric, and the transposes have the order in memory that suits the next step.
        inverse = torch.cholesky_inverse(cholesky(covariance.T, kernel.noise.item())).T
        solved = inverse @ y
        gradient = inverse.addmm_(solved, solved.T, beta=y.shape[1] / 2, alpha=-1 / 2)  # in the covariance
        # In the log of a width, the basis function's slope is 3 exp(-r) × the squared difference along it.
        pull = falling.mul_(gradient).fill_diagonal_(0)
        squares = 2 * (scaled * (pull.sum(1, keepdim=True) * scaled - pull @ scaled)).sum(0)
    cost = (
        kernel.widths.log() @ (3 * kernel.amplitude.detach() * squares)
        + kernel.amplitude * (gradient.flatten() @ radial.flatten())
        + kernel.slope_variances @ (inputs * (gradient @ inputs)).sum(0)
        + kernel.noise * gradient.trace()
    )
    return cost if shared is None else cost + (gradient * shared).sum()
