"""The running accuracy or error of each member of a stack."""

from collections.abc import Callable

import torch
from torch import Tensor

from zoo.data.preprocessing import TargetTransform
from zoo.tasks.batch import Batch
from zoo.tasks.targets import winners

BATCHES_AT_ONCE = 16  # small batches cost their overhead, so they wait and are scored together


class MemberScore:
    """Each member's accuracy, or its RMSE in each target's units, over the rows seen since the last `reset`.

    It reads the outputs that the loss was computed from, and weighs the rows as the loss does.

    Args:
        targets: What the outputs mean. It may hold each member's scaling, stacked.
        mean_over_processes: The strategy's `reduce`.
    """

    def __init__(self, targets: TargetTransform, mean_over_processes: Callable[[Tensor], Tensor]) -> None:
        self.targets, self.mean_over_processes = targets, mean_over_processes
        self.reset()

    def update(self, outputs: Tensor, batch: Batch) -> None:
        """Count a batch, with the stack's outputs (members, rows, outputs) for it."""
        self.waiting.append((outputs.detach(), batch.targets, batch.weights * batch.n_rows[:, None]))
        if len(self.waiting) == BATCHES_AT_ONCE:
            self._count_waiting()

    def reset(self) -> None:
        self.waiting: list[tuple[Tensor, Tensor, Tensor]] = []
        self.sums: Tensor | None = None  # (members, 1 + scores): the rows' weight, then each weighted sum

    def by_member(self) -> Tensor | None:
        """Return (members, 1) for classes and (members, targets) for numbers, or None without rows."""
        self._count_waiting()
        if self.sums is None:
            return None
        sums = self.mean_over_processes(self.sums.clone())
        means = sums[:, 1:] / sums[:, :1]
        return means if self.targets.n_classes else means.sqrt()

    def _count_waiting(self) -> None:
        if not self.waiting:
            return
        outputs, targets, weights = (torch.cat(parts, 1) for parts in zip(*self.waiting, strict=True))
        self.waiting.clear()
        if self.targets.n_classes:
            values = (winners(outputs) == winners(targets))[..., None]
        else:
            values = (self.targets.decode(outputs) - self.targets.scaler.inverse(targets)).square()
        weights = weights[..., None].double()
        sums = torch.cat([weights, weights * values], -1).sum(1)
        self.sums = sums if self.sums is None else self.sums + sums
