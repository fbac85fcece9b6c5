"""Working on many columns at once, in bounded memory."""

from collections.abc import Iterator

CELLS_AT_ONCE = 250_000


def column_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Yield runs of columns: thousands at a time of a short table, and one at a time of a long one."""
    width = max(1, CELLS_AT_ONCE // max(1, n_rows))
    for start in range(0, n_columns, width):
        yield slice(start, start + width)
