"""Size limits. A run that exceeds one is refused before it allocates the memory."""

from zoo.errors import ZooError

LIMITS = {
    "rows": 20_000_000,  # of a table that is held whole; predicting streams, and has no limit
    "columns": 10_000,
    "cells": 300_000_000,
    "sparse cells": 30_000_000,  # of a sparse matrix that is made dense, which its owner does not expect
    "inputs": 200_000,  # of a network, after one-hot coding; or the values of one image
    "categories": 1_000_000,  # in one column
    "classes": 1_000,
    "weights": 500_000_000,  # of all the networks of a run: members × folds
}


def check_size(what: str, count: int, where: str, advice: str) -> None:
    """Raise a `ZooError` if `count` exceeds `LIMITS[what]`.

    The message starts with `where`, which names the thing that is too large, and ends with `advice`.
    """
    if count > LIMITS[what]:
        raise ZooError(f"{where} has more than {LIMITS[what]:,} {what}, which is the limit. {advice}")


def check_table(name: object, n_rows: int, n_columns: int) -> None:
    """Raise a `ZooError` if the table called `name` has too many columns, rows or cells."""
    check_size("columns", n_columns, str(name), "Keep fewer columns, or check data.separator.")
    check_size("rows", n_rows, str(name), "Train on a sample of its rows.")
    check_size(
        "cells", n_rows * n_columns, str(name), "Train on a sample of its rows, or keep fewer columns."
    )
