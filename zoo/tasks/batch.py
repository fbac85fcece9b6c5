"""The form in which a task computes its loss, and how a user's batch is read."""

from typing import NamedTuple, Self

from torch import Tensor

from zoo.errors import ZooError


class Batch(NamedTuple):
    """Weighted rows. The leading axis `...` is the members of a `Stack`; a plain model has none."""

    inputs: Tensor  # (..., rows, inputs)
    targets: Tensor  # (..., rows, outputs)
    weights: Tensor  # (..., rows): a row's share of its member's batch; 0 for padding
    n_rows: Tensor  # (...), without the padding
    unlabelled: Tensor | None = None  # (..., other rows, inputs), in semi-supervised training

    @classmethod
    def of(cls, inputs: Tensor, targets: Tensor) -> Self:
        """Return a plain model's batch, in which all rows weigh the same."""
        n_rows = len(inputs)
        return cls(inputs, targets, inputs.new_ones(n_rows) / n_rows, inputs.new_tensor(n_rows))


def split_batch(batch: object) -> tuple[Tensor, object]:
    """Return the inputs and the targets of what a DataLoader gives. Absent targets are None."""
    parts = batch if isinstance(batch, list | tuple) else [batch]
    if len(parts) not in (1, 2) or not isinstance(parts[0], Tensor):
        raise ZooError(f"A batch must be x, [x] or (x, y), where x is a tensor; got {outline(batch)}.")
    if parts[0].dim() == 0 or len(parts[0]) == 0:
        raise ZooError(f"A batch must have rows along its first axis; got {outline(batch)}.")
    return parts[0], parts[1] if len(parts) == 2 else None


def outline(value: object) -> str:
    """Describe a batch or an output for an error message, such as "[a tensor (32, 4), a tensor (32,)]"."""
    if isinstance(value, Tensor):
        return f"a tensor {tuple(value.shape)}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(outline, value[:4]))}{', ...' * (len(value) > 4)}]"
    return "none" if value is None else f"a {type(value).__name__}"
