"""Batches for a stack: each member draws its own rows from one shared copy of the data."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.rows import Rows
from zoo.models.normalization import has_batch_norm
from zoo.tasks.batch import Batch
from zoo.tasks.stack import Stack
from zoo.training.members import Member
from zoo.training.row_weights import weighted_draws

VALUES_AT_ONCE = 250_000  # inputs, or targets, that are preprocessed in one call


def _together(transforms: Sequence[nn.Module]) -> nn.Module:
    """Return one module that applies each member's preprocessing to that member's rows."""
    return transforms[0] if all(other is transforms[0] for other in transforms) else Stack(transforms)


class Batches:
    """One pass over each member's rows, in `steps` batches of nearly equal size.

    Members with fewer rows are padded with rows of weight 0, so none is dropped to make them equal. The
    order that a member sees depends on its own seed alone, not on the stack that it is in.

    With several processes, each takes its `shard` (rank, count) of every batch. Its rows weigh `count` times
    as much, so that the mean over the processes is the batch's own loss.
    """

    def __init__(
        self,
        data: Rows,
        members: Sequence[Member],
        rows: Sequence[np.ndarray],
        steps: int,
        shuffle: bool,
        augment: Callable[[Tensor], Tensor] | None = None,
        shard: tuple[int, int] = (0, 1),
    ) -> None:
        self.device = data.numbers.device
        self.dtype = next(members[0].network.parameters()).dtype
        self.row_weights = None  # (members, data rows)
        if data.weights is not None:
            rows, row_weights = weighted_draws(data.weights, rows, splits_heavy_rows=shuffle and steps > 1)
            self.row_weights = row_weights.to(self.device, self.dtype)
        self.data, self.rows, self.steps, self.augment = data, rows, steps, augment
        self.preprocessors = [member.inputs.to(self.device) for member in members]
        self.inputs = None if members[0].inputs.learns_from_targets else _together(self.preprocessors)
        self.targets = _together([member.targets for member in members]).to(self.device)
        weights = [member.class_weights for member in members if member.class_weights is not None]
        self.class_weights = torch.stack(weights).to(self.device, self.dtype) if weights else None
        self.generators = [np.random.default_rng(member.seed) for member in members] if shuffle else []
        self.members = members
        self.rank, self.n_shards = shard
        self.widths = [-((step - max(map(len, rows))) // (steps * self.n_shards)) for step in range(steps)]
        self.depth = self.widths[0] * self.n_shards  # the most rows in a step, over all the processes
        if len(rows) == 1 and has_batch_norm(members[0].network):
            # A shard's padding would enter the batch's statistics.
            own = [range(step, len(rows[0]), steps)[self.rank :: self.n_shards] for step in range(steps)]
            self.widths = [max(1, len(positions)) for positions in own]
        is_fixed = steps == 1 and not augment and not (shuffle and members[0].chances is not None)
        self.only_batch = next(self._batches(rows)) if is_fixed else None

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so that an epoch's order is drawn with its first batch, and not before it is resumed.
        if self.only_batch:
            yield self.only_batch
        elif self.generators:
            yield from self._batches(list(map(_epoch_order, self.generators, self.rows, self.members)))
        else:
            yield from self._batches(self.rows)

    def _batches(self, rows: Sequence[np.ndarray]) -> Iterator[Batch]:
        """Deal each member's rows to the steps in turn, and yield their batches."""
        dealt = np.full((len(rows), self.depth * self.steps), -1)
        for line, given in zip(dealt, rows, strict=True):
            line[: len(given)] = given
        index = torch.from_numpy(dealt).view(len(rows), -1, self.steps).mT.to(self.device)
        # Padding repeats one of the member's own rows: another's outlier times 0 could still be NaN.
        is_real, index = index >= 0, index.where(index >= 0, index[:, :1, :1])
        counts, shard = is_real.sum(-1), slice(self.rank, None, self.n_shards)
        index, is_real, first = index[..., shard], is_real[..., shard], self.members[0]
        inputs = self._by_step(self._inputs, first.inputs.width * first.inputs.steps, index)
        targets = self._by_step(
            self._targets, first.targets.width * first.inputs.steps, index, is_real, counts
        )
        for width, n_rows, (x,), (y, weights) in zip(
            self.widths, counts.unbind(1), inputs, targets, strict=True
        ):
            yield Batch(x[:, :width], y[:, :width], weights[:, :width], n_rows)

    def _by_step(
        self, prepare: Callable[..., list[Tensor]], values_per_row: int, *parts: Tensor
    ) -> Iterator[tuple[Tensor, ...]]:
        """Prepare several steps of the parts (members, steps, ...) in one go, and yield one at a time."""
        at_once = max(1, VALUES_AT_ONCE // max(1, len(self.rows) * self.widths[0] * values_per_row))
        for start in range(0, self.steps, at_once):
            prepared = prepare(*(part[:, start : start + at_once] for part in parts))
            yield from zip(*(tensor.unbind(1) for tensor in prepared), strict=True)

    def _inputs(self, index: Tensor) -> list[Tensor]:
        return [self.inputs_at(index).unflatten(1, index.shape[1:])]

    def _targets(self, index: Tensor, is_real: Tensor, n_rows: Tensor) -> list[Tensor]:
        """Return the targets and the weights of the rows at `index`, (members, steps, rows)."""
        targets = _take(self.data.targets, index)
        weights = self.n_shards * is_real.to(self.dtype) / n_rows.clamp(min=1)[..., None]
        if self.row_weights is not None:
            weights = weights * self.row_weights.gather(1, index.flatten(1)).view_as(weights)
        if self.class_weights is not None:
            weights = weights * self.class_weights.gather(1, targets[..., 0].long()).view_as(weights)
        return [self.targets(targets).to(self.dtype).unflatten(1, index.shape[1:]), weights]

    def inputs_at(self, index: Tensor) -> Tensor:
        """Return each member's inputs for the rows at `index`, with its steps and rows along one axis."""
        if self.inputs is None:
            pairs = zip(self.preprocessors, index.flatten(1).cpu(), strict=True)
            return torch.stack([inputs.cross_fitted(self.data[rows], self.dtype) for inputs, rows in pairs])
        numbers, categories = _take(self.data.numbers, index), _take(self.data.categories, index)
        return self.inputs(self.augment(numbers) if self.augment else numbers, categories, dtype=self.dtype)


class SemiSupervisedBatches:
    """Adds `size` rows without labels to each training batch. An epoch is still one pass over the labels.

    Each member draws them from its unlabelled rows and its labelled training rows, never from those that
    validate it. A row's chance follows its weight. The draws come from the generator that orders the member's
    labelled rows, so they too are the same in any stack, and after resuming.
    """

    def __init__(self, labelled: Batches, members: Sequence[Member], size: int) -> None:
        self.labelled, self.generators = labelled, labelled.generators
        self.size = max(2, math.ceil(size / labelled.n_shards))  # for each process
        self.pools = [np.concatenate([member.train, member.unlabelled]) for member in members]
        weights = [labelled.data.weights_at(pool) for pool in self.pools]
        self.ends = [None if each is None else each.cumsum() for each in weights]

    def __len__(self) -> int:
        return len(self.labelled)

    def __iter__(self) -> Iterator[Batch]:
        labelled = self.labelled
        index = torch.from_numpy(np.stack([self._draw(member) for member in range(len(self.pools))]))
        for batch, rows in zip(labelled, index.to(labelled.device).split(1, 1), strict=True):
            yield batch._replace(unlabelled=labelled.inputs_at(rows))

    def _draw(self, member: int) -> np.ndarray:
        """Return this process's rows for each step of an epoch, (steps, size)."""
        pool, ends = self.pools[member], self.ends[member]
        shape = (self.labelled.n_shards, len(self), self.size)
        places = self.generators[member].random(shape)[self.labelled.rank]
        return pool[
            (places * len(pool)).astype(int) if ends is None else ends.searchsorted(places * ends[-1])
        ]


def _epoch_order(rng: np.random.Generator, rows: np.ndarray, member: Member) -> np.ndarray:
    """Return the rows in a new order or, if the member gives their chances, as many draws from them."""
    if member.chances is None:
        return rng.permutation(rows)
    chances = np.bincount(member.train, member.chances)[rows]  # a heavy row is there more than once
    return rng.choice(rows, len(rows), p=chances / chances.sum())


def _take(part: Tensor, index: Tensor) -> Tensor:
    """Select the rows at `index`, (members, steps, rows), as (members, steps × rows, ...)."""
    return part.index_select(0, index.flatten()).unflatten(0, (len(index), index[0].numel()))
