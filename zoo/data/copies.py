"""Finding rows that are copies of each other."""

from dataclasses import replace

import numpy as np

from zoo.data.grouping import linked
from zoo.data.rows import Rows

MANY_REPLICATES = 0.1  # of the rows; fewer with equal inputs are taken for coincidences


def copy_groups(rows: Rows) -> np.ndarray:
    """Give equal rows one number, unless equal rows are natural here, as they are in a short survey.

    Where many rows repeat another's inputs, those count too, whatever their targets.
    """
    groups = np.arange(len(rows))
    for compared, fewest in ((rows, 0.0), (replace(rows, targets=rows.targets[:, :0]), MANY_REPLICATES)):
        fingerprints = compared.fingerprints()
        if len(rows) - len(np.unique(fingerprints)) > fewest * len(rows) and is_varied(compared):
            groups = linked(groups, fingerprints)
    return groups


def is_varied(rows: Rows) -> bool:
    """Return whether so many different rows are possible that equal ones would seldom occur by chance."""
    frame = rows.frame()
    # For each column, the probability that two rows drawn at random agree in it.
    agreement = [frame[column].value_counts(normalize=True, dropna=False).pow(2).sum() for column in frame]
    entropy = sum(-np.log(probability) for probability in agreement)
    return entropy > np.log(100 * len(rows))
