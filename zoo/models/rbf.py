"""The radial-basis-function network."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from zoo.models.centres import first_of_each, local_means, needed_centres
from zoo.models.class_scores import ScoresToLogits
from zoo.models.embedding import PiecewiseLinear, soft_clip
from zoo.models.kernel import FLAG, NUMBER, RAMP, Kernel, learn_kernel, matern
from zoo.models.network import Network, zero_layer
from zoo.models.ridge import cholesky, ridge, whitened
from zoo.models.shapes import check_width, checked_rows
from zoo.models.spec import ModelSpec

RADIAL_CLIP, LINEAR_CLIP = 4.0, 10.0  # of the inputs, in standard deviations
FEWEST_CENTRES, MOST_CENTRES = 250, 2000
WORK = 2e10  # rows × centres², to which a larger table's centres are cut down
MOST_ROWS = 20_000  # that the widths and the centres are taken from
STEPS, CLASS_STEPS = 40, 25  # that learn the widths, which overfit labels sooner than numbers
MANY_GROUPS = 50
JITTER = 1e-4


class RBFNetwork(Network):
    """Radial-basis-function network (Broomhead and Lowe, 1988): (..., n_inputs) -> (..., n_outputs).

    A hidden unit responds to the distance between a row and the unit's centre, and a linear path runs beside
    the units. `fit` learns a width for each input, places the centres, and solves for the output layer by
    regularised least squares (Poggio and Girosi, 1990), in time that grows linearly with the rows. Each
    centre is the mean of three different rows, so the network holds none of them. Inputs should be scaled.

    Args:
        n_inputs: The width of a row.
        n_outputs: The number of outputs: numbers, or logits.
        n_centres: The hidden units. By default there are as many as help, up to 1.5 for each row and 2,000
            in all. Of more than 5,000 rows there are fewer, down to 250, so that a fit stays quick.
        bins: The ramps that each input also has in the distance; see `PiecewiseLinear`.
        classes: Whether the targets are classes, as 0 or 1 or one-hot. The outputs are then logits.
        n_values: How many different values each input has, if that is known.
        columns: For each input, the number of the table's column that it codes. By default each is its own.
            The flags of one column share a width.

    Attributes:
        centres: In the units of the embedding, (centres, n_inputs + n_ramps).
        widths: Along each of those axes. An input that does not matter gets a large one.

    Example:
        >>> x = torch.randn(200, 3)
        >>> model = RBFNetwork(n_inputs=3, n_outputs=1)
        >>> left_out = model.fit(x, x[:, :1].sin())
        >>> left_out.shape, model(x[:5]).shape
        (torch.Size([200, 1]), torch.Size([5, 1]))
    """

    spec = ModelSpec(fit="closed_form", leaves_one_out=True, takes_groups=True, solves_in_float32=True)
    centres: Tensor
    widths: Tensor
    amplitude: Tensor
    slope_variances: Tensor
    noise: Tensor

    def __init__(
        self,
        *,
        n_inputs: int,
        n_outputs: int,
        n_centres: int | None = None,
        bins: int = 8,
        classes: bool = False,
        n_values: Sequence[int] | None = None,
        columns: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        if (
            not all(isinstance(size, int) and size > 0 for size in (n_inputs, n_outputs, n_centres or 1))
            or n_centres == 0
        ):
            raise ValueError(
                f"Each must be a whole number from 1; got {n_inputs=}, {n_outputs=}, {n_centres=}."
            )
        self.n_inputs, self.n_centres, self.columns = n_inputs, n_centres, list(columns or range(n_inputs))
        self.embedding = PiecewiseLinear(n_inputs, bins, n_values)
        self.register_buffer("centres", torch.randn(n_centres or 1, self.embedding.width))
        for name, shape in zip(Kernel._fields, [(self.embedding.width,), (), (n_inputs,), ()], strict=True):
            self.register_buffer(name, torch.ones(shape))
        self.head = zero_layer(len(self.centres), n_outputs, self.centres)
        self.skip = zero_layer(n_inputs, n_outputs, self.centres, bias=False)
        self.to_logits = ScoresToLogits(n_outputs) if classes else None

    def features(self, x: Tensor) -> Tensor:
        """Return the hidden units, (..., centres).

        They are divided by their number, so that a step of gradient descent on all of them at once is gentle.
        """
        check_width(x, self.n_inputs)
        return matern(self._embedded(x), self.centres, self.widths).div_(self.head.in_features)

    def forward(self, x: Tensor) -> Tensor:
        # The units' terms are large and nearly cancel, which half precision would turn into noise.
        device = self.centres.device.type
        is_mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
        with torch.autocast(device, enabled=False) if is_mixed else nullcontext():
            scores = self._scores(x.to(self.centres) if is_mixed else x)
            return scores if self.to_logits is None else self.to_logits(scores)

    def replace_head(self, n_outputs: int) -> None:
        super().replace_head(n_outputs)
        if self.to_logits is not None:
            self.to_logits = ScoresToLogits(n_outputs).to(self.centres)

    @torch.no_grad()
    def fit(
        self, x: Tensor, y: Tensor, weights: Tensor | None = None, groups: Tensor | None = None
    ) -> Tensor:
        """Learn the widths, place the centres and solve for the output layer.

        Args:
            x: The inputs, (rows, n_inputs).
            y: The targets, (rows, n_outputs).
            weights: How much each row counts, (rows,).
            groups: Equal numbers for rows that belong together, such as one subject's, (rows,).

        Returns:
            Each row's outputs by an output layer that was solved without it or its group, (rows, n_outputs).
            They are computed for some 20,000 rows at most, and are NaN for the others.
        """
        x, y, weights = checked_rows(self, x, y, weights, self.n_inputs, self.head.out_features)
        groups = None if groups is None else groups.to(x.device).unique(return_inverse=True)[1]
        generator = torch.Generator().manual_seed(0)
        counted = weights.nonzero()[:, 0]
        sample = counted[torch.randperm(len(counted), generator=generator)[:MOST_ROWS]]
        self.embedding.fit(soft_clip(x[sample], RADIAL_CLIP))
        embedded, mean = self._embedded(x[sample]), weights @ y / len(y)
        spread = (weights @ (y - mean).square() / len(y)).sqrt().clamp(min=1e-30)
        if self.to_logits is not None:  # a rare class must not count for more than a common one
            spread = spread.square().mean().sqrt().clamp(min=1e-30)
        kinds, blocks = self._kinds_and_blocks(embedded)
        kernel = learn_kernel(
            embedded,
            self._linear_inputs(x[sample]),
            (y[sample] - mean) / spread,
            kinds=kinds,
            blocks=blocks,
            n_columns=len(set(self.columns)),
            steps=STEPS if self.to_logits is None else CLASS_STEPS,
            weights=weights[sample],
            groups=None if groups is None else groups[sample],
            generator=generator,
        )
        for name, value in kernel._asdict().items():
            self.get_buffer(name).copy_(value)

        if groups is not None and groups.max() >= MANY_GROUPS:  # a mean of one subject's rows would be theirs
            embedded = embedded[first_of_each(groups[sample])]
        affordable = min(max(FEWEST_CENTRES, (WORK / len(counted)) ** 0.5), MOST_CENTRES, 1.5 * len(embedded))
        centres = local_means(embedded, self.widths, self.n_centres or int(affordable), generator)
        self._take_centres(
            centres if self.n_centres else needed_centres(centres, embedded, kernel, len(counted))
        )
        self.head.bias.copy_(mean)
        return self._solve(x, y, weights, groups, y - mean)

    @torch.no_grad()
    def adapt(
        self, x: Tensor, y: Tensor, weights: Tensor | None = None, groups: Tensor | None = None
    ) -> Tensor:
        """Fine-tune the output layer on new rows, changing it no more than they ask for.

        The centres and the widths stay. It takes and returns what `fit` does.
        """
        x, y, weights = checked_rows(self, x, y, weights, self.n_inputs, self.head.out_features)
        groups = torch.arange(len(x)) if groups is None else groups.unique(return_inverse=True)[1]
        residuals = y - torch.cat([self._scores(part) for part in x.split(4096)])
        shift = weights @ residuals / len(y)
        self.head.bias.add_(shift)
        return self._solve(x, y, weights, groups.to(x.device), residuals - shift, is_tuning=True)

    def _solve(
        self,
        x: Tensor,
        y: Tensor,
        weights: Tensor,
        groups: Tensor | None,
        residuals: Tensor,
        is_tuning: bool = False,
    ) -> Tensor:
        """Add to the output layer what fits the residuals, and return the left-out outputs."""
        kernel = Kernel(self.widths, self.amplitude, self.slope_variances, self.noise)
        centres = self.centres, self.centres[:, : self.n_inputs]
        in_float64 = [part.double() for part in centres]
        among_centres = Kernel(*(part.double() for part in kernel)).between(*in_float64, *in_float64)
        factor = cholesky(among_centres, JITTER * float(among_centres.diagonal().mean()))
        rounded_factor = factor.to(x)

        def features(rows: Tensor) -> Tensor:
            """In these, the plain ridge penalty is the kernel's own measure of roughness."""
            values = kernel.between(self._embedded(x[rows]), self._linear_inputs(x[rows]), *centres)
            return whitened(values, rounded_factor)

        is_alone = torch.ones_like(weights).bool() if groups is None else groups.bincount()[groups] == 1
        by_rows = not is_tuning and is_alone.float().mean() > 0.8  # a few copies are not worth five solutions
        solution = ridge(features, residuals, weights, float(self.noise), None if by_rows else groups)
        of_centres = torch.linalg.solve_triangular(factor.T, solution.coefficients, upper=True).T
        self.head.weight += (of_centres * self.amplitude * len(self.centres)).to(x)
        self.skip.weight += (of_centres @ in_float64[1] * self.slope_variances).to(x)

        left_out = y - residuals + solution.left_out
        if by_rows:
            left_out[~is_alone] = torch.nan
        if self.to_logits is None:
            return left_out
        is_known = left_out.isfinite().all(1)
        self.to_logits.fit(left_out[is_known], y[is_known], weights[is_known], anchored=is_tuning)
        return self.to_logits(left_out)

    def _embedded(self, x: Tensor) -> Tensor:
        return self.embedding(soft_clip(x, RADIAL_CLIP))

    def _linear_inputs(self, x: Tensor) -> Tensor:
        return soft_clip(x - self.embedding.mean[: self.n_inputs], LINEAR_CLIP)

    def _scores(self, x: Tensor) -> Tensor:
        return self.head(self.features(x)) + self.skip(self._linear_inputs(x))

    def _kinds_and_blocks(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        """Return each feature's kind, and a number that it shares with those that have the same width."""
        inputs, source = embedded[:, : self.n_inputs], self.embedding.source
        is_flag = ((inputs == inputs.amin(0)) | (inputs == inputs.amax(0))).all(0)
        kinds = torch.cat([torch.where(is_flag, FLAG, NUMBER), torch.full_like(source, RAMP)])
        owners = torch.where(is_flag, source.new_tensor(self.columns), torch.arange(self.n_inputs).to(source))
        return kinds, (3 * torch.cat([owners, source]) + kinds).unique(return_inverse=True)[1]

    def _take_centres(self, centres: Tensor) -> None:
        """Give the network these centres, under an output layer of zeros."""
        self.centres, self._built_with["n_centres"] = centres, len(centres)
        self.head = zero_layer(len(centres), self.head.out_features, centres)
        self.skip = zero_layer(self.n_inputs, self.head.out_features, centres, bias=False)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """Make room for as many centres as were saved."""
        if (saved := state_dict.get(f"{prefix}centres")) is not None and len(saved) != len(self.centres):
            self._take_centres(self.centres.new_empty(len(saved), self.centres.shape[1]))
        super()._load_from_state_dict(state_dict, prefix, *rest)
