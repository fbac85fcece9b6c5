"""One form for a training set, whether it repeats its rows or weighs them.

scikit-learn's tools, such as bagging, take a row of weight 2 and two copies of it to be the same thing.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.copies import FEW_COPIES, has_varied_rows
from zoo.data.dataset import FEWEST_ROWS, ExampleDataset

MOST_COPIES = 20  # a row that occurs more often is a typical one, such as an empty form, and no copy


def merge_copies(frame: pd.DataFrame, weights: np.ndarray | None) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Replace the copies of each row by the first of them, with the sum of their weights.

    Rows that are equal by nature, as in a table of a few categories, are separate observations, and stay.
    So do copies that are too few to matter.
    """
    comparable = frame.astype({name: str for name, dtype in frame.dtypes.items() if dtype == np.object_})
    numbers = pd.factorize(pd.util.hash_pandas_object(comparable, index=False))[0]
    counts = np.bincount(numbers)
    has_copies = FEWEST_ROWS <= len(counts) < (1 - FEW_COPIES) * len(frame) and counts.max() <= MOST_COPIES
    if not (has_copies and has_varied_rows(comparable)):
        return frame, weights
    return frame.iloc[np.unique(numbers, return_index=True)[1]], np.bincount(numbers, weights)


def in_canonical_order(dataset: ExampleDataset) -> ExampleDataset:
    """Sort weighted rows by their values, so that the order in which they came does not move the fit.

    A data set that is in time order, or that has been split already, is returned as it is.
    """
    rows, weights = dataset.rows, dataset.rows.weights_at()
    if weights is None or rows.grouping.times is not None or dataset.protocol.splits or dataset.n_unlabelled:
        return dataset
    order = np.lexsort([weights, rows.fingerprints()])
    return replace(dataset, rows=rows[order], positions=dataset.positions[order])
