"""The running loss of each member of a stack."""

from collections.abc import Callable

from torch import Tensor


class MemberLoss:
    """Each member's mean loss over the rows seen since the last `reset`.

    Args:
        zeros: A zero for each member, on the device that trains.
        mean_over_processes: The strategy's `reduce`.
    """

    def __init__(self, zeros: Tensor, mean_over_processes: Callable[[Tensor], Tensor]) -> None:
        self.total, self.n_rows = zeros.clone(), zeros.clone()
        self.mean_over_processes = mean_over_processes

    def update(self, losses: Tensor, n_rows: Tensor) -> None:
        self.total += losses * n_rows
        self.n_rows += n_rows

    def reset(self) -> None:
        self.total.zero_()
        self.n_rows.zero_()

    def by_member(self) -> Tensor:
        return self.mean_over_processes(self.total / self.n_rows)
