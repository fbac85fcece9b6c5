"""Working on many columns or rows at once, in bounded memory."""

from collections.abc import Iterator

from torch import Tensor

CELLS_AT_ONCE = 250_000


def column_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Yield runs of columns: thousands at a time of a short table, and one at a time of a long one."""
    width = max(1, CELLS_AT_ONCE // max(1, n_rows))
    for start in range(0, n_columns, width):
        yield slice(start, start + width)


def joined(batches: Iterator[Tensor], n_rows: int) -> Tensor:
    """Concatenate one or more batches of results as they come.

    In a list, each would lie among its batch's freed temporaries, and keep their memory from being reused.
    """
    first = next(batches)
    whole, end = first.new_empty(n_rows, *first.shape[1:]), len(first)
    whole[:end] = first
    for batch in batches:
        whole[end : end + len(batch)] = batch
        end += len(batch)
    return whole[:end]
