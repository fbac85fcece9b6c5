"""SciPy's sparse matrices as data frames, within the limits on memory."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from zoo._utils.limits import LIMITS
from zoo.errors import ZooError

CELLS_AT_ONCE = 4_000_000


def dense_frame(matrix: sparse.csr_array) -> pd.DataFrame:
    """Return a training matrix as a frame with the columns x0, x1 and so on.

    If it is too large for that, the columns that hold only zeros are left out. If it still is, it is refused.
    """
    n_rows = matrix.shape[0]
    most_columns = min(LIMITS["columns"] - 1, LIMITS["sparse cells"] // n_rows)  # one is the target
    if matrix.shape[1] <= most_columns:
        return _frame(matrix, range(matrix.shape[1]))
    used = np.unique(matrix.indices[matrix.data != 0])
    if len(used) > most_columns:
        raise ZooError(
            f"The sparse matrix has {n_rows:,} rows and {len(used):,} columns that are not all zero. "
            f"Training makes it dense, and takes up to {most_columns:,} columns for so many rows. Keep "
            "fewer, or put scikit-learn's TruncatedSVD before the estimator."
        )
    return _frame(matrix[:, used], used.tolist())


def dense_frames(matrix: sparse.csr_array, columns: Sequence[int]) -> Iterator[pd.DataFrame]:
    """Yield those columns of a matrix of any size, as frames of consecutive rows."""
    size = max(1, CELLS_AT_ONCE // len(columns))
    matrix = matrix[:, columns]
    for start in range(0, matrix.shape[0], size):
        yield _frame(matrix[start : start + size], columns, start)


def _frame(matrix: sparse.csr_array, columns: Sequence[int], start: int = 0) -> pd.DataFrame:
    index = pd.RangeIndex(start, start + matrix.shape[0])
    return pd.DataFrame(matrix.toarray(), index, [f"x{i}" for i in columns], copy=False)
