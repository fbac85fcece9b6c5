"""The fitted steps around a network, as modules, so that they are saved and stacked with it."""

from collections.abc import Callable
from copy import deepcopy
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.target_encoding import Effects
from zoo.errors import ZooError, choose
from zoo.models.embedding import take_columns

MOST_LEVELS = 200  # one-hot inputs for one column; beyond these, levels have scores or else count as unseen


def _weighted_quantiles(x: np.ndarray, shares: list[float], weights: np.ndarray) -> np.ndarray:
    """Return the quantiles (shares, columns) of the values in x (rows, columns) that are not missing."""
    under = np.subtract(shares, 1e-9)  # or rounding would decide where the weights reach a share exactly
    return np.column_stack(
        [np.nanquantile(column, under, weights=weights, method="inverted_cdf") for column in x.T]
    )


def _standard(x: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    if weights is None:
        return x.mean(0), x.std(0, ddof=len(x) > 1)
    mean = x[0] + weights @ (x - x[0]) / len(x)  # exact for a constant column
    return mean, np.sqrt(weights @ np.square(x - mean) / (len(x) - 1))


def _robust(x: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    shares = [0.25, 0.5, 0.75]
    low, median, high = (
        np.quantile(x, shares, axis=0) if weights is None else _weighted_quantiles(x, shares, weights)
    )
    return median, np.where(high > low, high - low, np.ptp(x, axis=0) / 2)


# (rows, columns) and the rows' weights, which average 1 -> the centre and the spread of each column
Scaling = Callable[[np.ndarray, np.ndarray | None], tuple[np.ndarray | float, np.ndarray | float]]
SCALINGS: dict[str, Scaling] = {
    "standard": _standard,
    "robust": _robust,
    "min_max": lambda x, _: (x.min(0), np.ptp(x, axis=0)),
    "joint_min_max": lambda x, _: (x.min(), np.ptp(x)),  # one range for all the columns
    "root_sum_squares": lambda x, _: (0.0, np.linalg.norm(x, axis=0)),
    "max_plus_one": lambda x, _: (0.0, np.abs(x).max(0) + 1),
    "none": lambda x, _: (0.0, 1.0),
}


class Scaler(nn.Module):
    """Takes logs where asked, fills in the training median, and gives (x - centre) / spread, in float64."""

    is_log: Tensor
    median: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, logs: list[bool]) -> None:
        super().__init__()
        self.has_logs = any(logs)
        self.register_buffer("is_log", torch.tensor(logs, dtype=torch.bool), persistent=False)
        for name in ("median", "centre", "spread"):
            self.register_buffer(name, torch.ones(len(logs), dtype=torch.float64))

    def fit(self, x: Tensor, scaling: str, weights: np.ndarray | None = None) -> Self:
        """Learn from x (rows, columns). Means and quantiles go by the `weights` (rows,), which average 1."""
        if x.shape[1]:
            x = self._logs(x)
            known = x.masked_fill(x.isnan().all(0), 0).numpy()
            if weights is None:
                median = np.nanmedian(known, axis=0) if np.isnan(known).any() else np.median(known, axis=0)
            else:
                (median,) = _weighted_quantiles(known, [0.5], weights)
            filled = np.where(np.isnan(known), median, known)
            centre, spread = choose("scaling", scaling, SCALINGS)(filled, weights)
            # Rounding can leave a constant column a spread of 1e-17.
            spread = np.where(spread > 1e-12 * np.abs(centre), spread, 0)
            for buffer, values in ((self.median, median), (self.centre, centre), (self.spread, spread)):
                buffer.copy_(torch.as_tensor(values))
        return self

    def forward(self, x: Tensor) -> Tensor:
        # A column that was constant in training taught nothing, so it stays at zero.
        spread, median = self.spread, self.median
        gain = spread.reciprocal().where(spread > 0, 0.0)
        from_median = (self._logs(x) - median).nan_to_num(0)
        return torch.addcmul((median - self.centre) * gain, from_median, gain)

    def leaves_constant(self, x: Tensor) -> Tensor:
        """Return whether each value differs from the one that its column always had in training."""
        return (self.spread == 0) & ((self._logs(x) - self.median).abs() > 1e-6 * self.median.abs())

    def inverse(self, z: Tensor) -> Tensor:
        x = z * self.spread + self.centre
        return torch.where(self.is_log, x.exp(), x) if self.has_logs else x

    def _logs(self, x: Tensor) -> Tensor:
        return torch.where(self.is_log, x.where(x > 0, torch.nan).log(), x) if self.has_logs else x


class Preprocessor(nn.Module):
    """Turns raw examples into a network's inputs, by steps that are fitted on training rows alone."""

    width: int  # the inputs that the network reads of one example, or of one of its steps
    steps = 1  # of one example
    is_binary = False  # whether every input is known to be 0 or 1
    is_paired = False  # whether `forward` gives a spoiled and a clean example, along an axis before `shape`
    n_values: list[int] | None = None  # for each input, as `PiecewiseLinear` takes it
    columns: list[int] | None = None  # for each input, a number that it shares with the flags of its category
    learns_from_targets = False  # whether `cross_fitted` differs from `forward`

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the network is built for."""
        return (self.width,)

    @property
    def natural_shape(self) -> tuple[int, ...]:
        """The shape in which a user's function expects one example, even if the network takes it flat."""
        return self.shape

    def fit(self, rows: Rows, scaling: str) -> Self:
        """Learn from training rows. `scaling` is the setting `data.scaling`."""
        return self

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        """Map those two parts of `Rows` to the network's inputs."""
        raise NotImplementedError

    def fit_targets(self, rows: Rows) -> Self:
        """After `fit`, learn any inputs that depend on the targets of these training rows."""
        return self

    def cross_fitted(self, rows: Rows, dtype: torch.dtype | None = None) -> Tensor:
        """Return the inputs of rows of the training data, none of which depends on its own row's target.

        Whatever trains, validates or calibrates on training rows must take their inputs from here. The rows
        are recognised by their `ids`, and those that `fit_targets` did not see get what `forward` gives.
        """
        return self(rows.numbers, rows.categories, dtype)

    def for_schema(self, schema: Schema) -> Self:
        """Return this fitted preprocessor as a model that is fine-tuned under that schema uses it."""
        return self

    def hidden_error(self, numbers: Tensor, categories: Tensor) -> Tensor:
        """Return each example's squared error in what `forward` hides from the network, (rows,)."""
        return torch.zeros((), dtype=torch.float64)

    def wrap(self, network: nn.Module) -> nn.Module:
        """Return the network as `predictor.module` gives it. By default that is the network itself."""
        return network


class TablePreprocessor(Preprocessor):
    """Maps numbers (..., n_numbers) and categories (..., n_categories) to inputs (..., width).

    The inputs are the scaled numbers, a flag for each of them that can be missing, one-hot categories, and
    the `Effects` of text and of very many levels. If they are `bounded`, a number beyond 0 or 1 is taken as
    that. A number beyond its column's limits is held at the limit.
    """

    flagged: Tensor
    owner: Tensor
    level: Tensor
    limits: Tensor  # (2, n_numbers)
    rarity: Tensor  # for each number and then each category: the squared error of a value that is new

    def __init__(self, schema: Schema, bounded: bool = False) -> None:
        super().__init__()
        # The wide bounds keep a huge value, and its square, finite in float32.
        self.bounds = (0.0, 1.0) if bounded else (-1e15, 1e15)
        self.scaler = Scaler([column.log for column in schema.numeric])
        starts = accumulate((column.n_numbers for column in schema.inputs), initial=0)
        flagged = [i for i, c in zip(starts, schema.inputs, strict=False) if c.n_numbers and c.has_missing]
        self.slots = [
            min(len(column.levels) + column.has_missing, column.n_common or MOST_LEVELS)
            for column in schema.categories
        ]
        owner = np.repeat(np.arange(len(self.slots)), self.slots)
        self.register_buffer("flagged", torch.tensor(flagged, dtype=torch.long), persistent=False)
        self.register_buffer("owner", torch.from_numpy(owner), persistent=False)
        # The level index that turns each one-hot input on; -2 matches none.
        self.register_buffer("level", torch.full((len(owner),), -2))

        self.register_buffer("rarity", torch.zeros(len(schema.numeric) + len(self.slots)).double())
        self.register_load_state_dict_pre_hook(_default_rarity)
        self._take_limits(schema)

        self.width = len(schema.numeric) + len(flagged) + len(owner)
        self.effects = Effects(schema) if schema.scored else None
        if self.effects:
            self.width, self.learns_from_targets = self.width + self.effects.width, True
        # Only a column's own number gets ramps: not a date's waves, nor flags, nor effects.
        counts = [
            [c.n_values or len(c.levels), *[2] * (c.n_numbers - 1)] for c in schema.inputs if c.n_numbers
        ]
        self.n_values = [*chain(*counts), *[2] * (self.width - len(schema.numeric))]
        self.columns, start = list(range(self.width)), len(schema.numeric) + len(flagged)
        self.columns[start : start + len(owner)] = (start + owner).tolist()

    def _take_limits(self, schema: Schema) -> None:
        limits, position = np.repeat([[-np.inf], [np.inf]], len(schema.numeric), 1), 0
        for column in schema.inputs:
            if column.limits:
                limits[:, position] = column.limits
            position += column.n_numbers
        self.has_limits = any(column.limits for column in schema.inputs)
        self.register_buffer("limits", torch.tensor(limits), persistent=False)

    def for_schema(self, schema: Schema) -> Self:
        """The new data has limits of its own, and effects on other targets are of no use to it."""
        copy = deepcopy(self)
        copy._take_limits(schema)
        if self.effects and schema.targets and not schema.has_targets_of(self.effects.schema):
            copy.effects = Effects(schema)
        return copy

    def clipped(self, numbers: Tensor) -> Tensor:
        """Return the numbers held within their limits. A missing one stays NaN."""
        if not self.has_limits:
            return numbers
        low, high = self.limits[0], self.limits[1]  # not by `clamp`, since ONNX leaves open what NaN gives
        return torch.where(numbers < low, low, torch.where(numbers > high, high, numbers))

    def fit(self, rows: Rows, scaling: str) -> Self:
        self.scaler.fit(self.clipped(rows.numbers), scaling, rows.weights_at())
        n_new = [0] * rows.numbers.shape[1]  # the rows whose value would be new, had they been held out
        levels = np.full(len(self.level), -2)
        for categories, slots in zip(
            rows.categories.numpy().T, np.split(levels, [*accumulate(self.slots)])[:-1], strict=False
        ):
            seen, counts = np.unique(categories, return_counts=True)
            commonest = np.sort(np.argsort(-counts, kind="stable")[: len(slots)])
            slots[: len(commonest)], counts = seen[commonest], counts[commonest]
            n_new.append(len(categories) - int(counts[counts > 1].sum()))
        self.level.copy_(torch.from_numpy(levels))
        # Once standardised, a flag that is on in one of n rows has a square of about n. Adding the width
        # puts that above an ordinary row's whole error in a small table too.
        self.rarity.copy_((len(rows.numbers) + self.width) / (1 + torch.tensor(n_new)))
        return self

    def fit_targets(self, rows: Rows) -> Self:
        if self.effects and rows.targets.shape[1]:
            dense = self._plain(rows.numbers, rows.categories, torch.float32)
            scored = torch.tensor([place.start for place in self.effects.places])
            is_kept = torch.ones(dense.shape[1], dtype=torch.bool)  # a score stands for common levels too
            is_kept[dense.shape[1] - len(self.owner) :] = ~torch.isin(self.owner, scored)
            self.effects.fit(rows, dense[:, is_kept])
        return self

    def names(self, schema: Schema) -> list[str]:
        """Return a name for each input, for plots."""
        names = []
        for column in (column for column in schema.inputs if column.n_numbers):
            names += [
                column.name,
                *(f"{column.name} {c} {wave}" for c in column.cycles for wave in ("sin", "cos")),
            ]
        names += [f"{names[i]} missing" for i in self.flagged.tolist()]
        categories = schema.categories
        for owner, level in zip(self.owner.tolist(), self.level.tolist(), strict=True):
            column = categories[owner]
            names.append(f"{column.name}: {dict(enumerate(column.levels)).get(level, 'missing')}")
        return names + (self.effects.names() if self.effects else [])

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        x = self._plain(numbers, categories, dtype)
        return self._joined(x, self.effects(categories)) if self.effects else x

    def cross_fitted(self, rows: Rows, dtype: torch.dtype | None = None) -> Tensor:
        if not self.effects:
            return super().cross_fitted(rows, dtype)
        return self._joined(
            self._plain(rows.numbers, rows.categories, dtype), self.effects.cross_fitted(rows)
        )

    def _joined(self, x: Tensor, effects: Tensor) -> Tensor:
        return torch.cat([x, (effects.sigmoid() if self.bounds[0] == 0 else effects).to(x.dtype)], -1)

    def _plain(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None) -> Tensor:
        """Return the inputs that come before the effects."""
        x = self.scaler(self.clipped(numbers)).clamp(*self.bounds).to(dtype or torch.get_default_dtype())
        parts = [x]
        if len(self.flagged):
            parts.append(take_columns(numbers, self.flagged).isnan())
        if self.slots:
            parts.append(take_columns(categories, self.owner) == self.level)
        return torch.cat([part.to(x.dtype) for part in parts], -1) if len(parts) > 1 else x

    def hidden_error(self, numbers: Tensor, categories: Tensor) -> Tensor:
        """It counts clipped numbers, changes of a constant, and categories that have no input."""
        scaler, rarity = self.scaler, self.rarity[: numbers.shape[-1]]
        lost = (scaler(numbers) - scaler(self.clipped(numbers)).clamp(*self.bounds)).clamp(-1e15, 1e15)
        # This is the square while that is small. Then it grows slowly, so that no one row decides the mean.
        errors = rarity * (1 + lost.square() / rarity.clamp(min=1)).log()
        errors = errors + rarity * scaler.leaves_constant(numbers)
        total = errors.sum(-1)
        if self.slots:
            is_on = take_columns(categories, self.owner) == self.level
            is_known = torch.stack([part.any(-1) for part in is_on.split(self.slots, -1)], -1)
            total = total + (self.rarity[numbers.shape[-1] :] * ~is_known).sum(-1)
        return total


def _default_rarity(inputs: TablePreprocessor, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A model that was saved without rarities keeps the reconstruction errors that it gave then."""
    state.setdefault(f"{prefix}rarity", torch.zeros_like(inputs.rarity))


class TargetTransform(nn.Module):
    """Maps targets (..., n_targets) to what the network should output (..., width), and outputs back.

    Numbers are scaled, and come back no lower than a floor at zero, if their column has one.
    Two classes share one output; more classes have one each. Those outputs are logits,
    at a `temperature`, or with `signed` they estimate -1 and +1, as least squares on classes does.
    With `log_rates`, numbers are divided by their mean, and the outputs are the logs of that.
    """

    floors: Tensor

    def __init__(
        self, schema: Schema, signed: bool = False, temperature: float = 1.0, log_rates: bool = False
    ) -> None:
        super().__init__()
        self.signed, self.temperature, self.log_rates = signed, temperature, log_rates
        self.n_classes = len(schema.labels)
        self.width = self.n_classes if self.n_classes > 2 else len(schema.targets)
        self.scaler = Scaler([] if self.n_classes else [column.log for column in schema.targets])
        floors = [0.0 if column.non_negative else -torch.inf for column in schema.targets]
        self.has_floors = 0 in floors
        self.register_buffer("floors", torch.tensor(floors, dtype=torch.float64), persistent=False)

    def fit(self, targets: Tensor, scaling: str, weights: np.ndarray | None = None) -> Self:
        if self.log_rates:
            if (targets < 0).any() or self.scaler.has_logs:
                cause = (
                    "data.log takes its log" if self.scaler.has_logs else f"it goes down to {targets.min():g}"
                )
                raise ZooError(f"The poisson loss needs a target of 0 or more, as it is; but {cause}.")
            self.scaler.fit(targets, "none", weights)
            self.scaler.spread.copy_(torch.from_numpy(np.average(targets.numpy(), 0, weights)))
        elif not self.n_classes:
            self.scaler.fit(targets, scaling, weights)
        return self

    def forward(self, targets: Tensor) -> Tensor:
        if not self.n_classes:
            return self.scaler(targets) if self.width else targets
        if self.n_classes > 2:
            targets = (targets == torch.arange(self.n_classes, device=targets.device)).to(targets.dtype)
        return 2 * targets - 1 if self.signed else targets

    def decode(self, outputs: Tensor) -> Tensor:
        """Map outputs to numbers in the user's units (..., n_targets), or probabilities (..., n_classes)."""
        outputs = outputs.double()
        if not self.n_classes:
            numbers = self.scaler.inverse(outputs.exp() if self.log_rates else outputs)
            return numbers.maximum(self.floors) if self.has_floors else numbers
        if self.n_classes == 2:
            outputs = torch.cat([-outputs if self.signed else torch.zeros_like(outputs), outputs], -1)
        if not self.signed:
            return (outputs / self.temperature).softmax(-1)
        # Rounded, so that equal votes are equal whatever the order in which they were summed.
        shares = (outputs + 1).round(decimals=12).clamp(min=1e-300)
        return shares / shares.sum(-1, keepdim=True)
