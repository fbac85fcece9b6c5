"""Finding rows that are copies of each other, or nearly."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.blocks import joined
from zoo.data.grouping import connected, linked
from zoo.data.rows import Rows

FEW_COPIES = 0.005  # of the rows, or of the rarest class; fewer cannot move a score
MANY_REPLICATES = 0.1  # of the rows; fewer with equal inputs are taken for coincidences
BLOCK = 4096  # examples that distances are taken to at once
MOST_NEAR_COPIES = 40  # the neighbours that are looked at; longer chains are linked step by step
WIDEST_GAP = 0.7  # once there are near copies, missing one costs more than joining two strangers
LOOKED_AT = 500


def copy_groups(rows: Rows, has_classes: bool) -> np.ndarray:
    """Give equal rows one number, unless equal rows are natural here, as they are in a short survey.

    Where many rows repeat another's inputs, those count too, whatever their targets. So do the rows
    of a table of counts, which has one weighted row for each class that occurs with the same inputs: a model
    that saw only one of them would be sure of the wrong class for the other.
    """
    groups, whole_rows, n_rarest = np.arange(len(rows)), rows.fingerprints(), len(rows)
    if has_classes:
        groups = _oversampled(whole_rows, rows.targets[:, 0].numpy())
        n_rarest = int(rows.targets[:, 0].nan_to_num(-1).unique(return_counts=True)[1].min())
    inputs = rows.without_targets()
    keys = [groups]
    is_table_of_counts = has_classes and rows.weights is not None and pd.Index(whole_rows).is_unique
    for compared, fingerprints, negligible in (
        (rows, whole_rows, FEW_COPIES * n_rarest),
        (inputs, inputs.fingerprints(), MANY_REPLICATES * len(rows)),
    ):
        if len(rows) - len(np.unique(fingerprints)) > negligible and (
            is_table_of_counts or is_varied(compared)
        ):
            keys.append(fingerprints)
    return linked(*keys)


def _oversampled(fingerprints: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Give one number to the equal rows of a class that repeats far more than the others, and evenly."""
    frame = pd.DataFrame({"row": pd.factorize(fingerprints)[0], "label": classes})
    groups, repeats = np.arange(len(frame)), frame.duplicated()
    for _, of_class in frame[frame["label"].isin(frame["label"][repeats])].groupby("label"):
        share, others = repeats[of_class.index].mean(), repeats.drop(of_class.index).mean()
        is_even = of_class["row"].value_counts(normalize=True).max() < 0.15  # and not one typical row
        if is_even and share > max(0.4, 3 * others):
            groups[of_class.index] = len(frame) + of_class["row"]
    return groups


def is_varied(rows: Rows) -> bool:
    """Return whether so many different rows are possible that equal ones would seldom occur by chance."""
    return has_varied_rows(rows.frame())


def has_varied_rows(frame: pd.DataFrame) -> bool:
    """Return what `is_varied` does, for the rows of a frame."""
    entropy, is_survey = 0.0, True
    for _, cells in frame.items():
        shares = cells.value_counts(normalize=True, dropna=False)
        entropy -= np.log(shares.pow(2).sum())  # of the chance that two rows drawn at random agree in it
        # The answers of a survey go together, so far fewer rows are likely than are possible.
        is_survey = is_survey and cells.nunique() <= 10
        if entropy > np.log(len(frame) * max(100, len(frame) * is_survey)):
            return True
    return False


def join_near_copies(
    groups: np.ndarray, vectors: Tensor, targets: Tensor, gap: float, fewest: float, in_chains: bool = False
) -> np.ndarray:
    """Join the groups of examples that lie much nearer to each other than to any other.

    Args:
        groups: Equal numbers for exact copies. One example stands for them all.
        vectors: (examples, features), in comparable units.
        targets: (examples, 1) class indices, or (examples, 0). What a whole class looks like is no copy.
        gap: The evidence: near copies are nearer than this share of the distance to the next example.
        fewest: The share of the examples that must repeat an earlier one. Some are always alike by chance.
        in_chains: Whether copies may grow apart step by step, as the frames of a moving camera do.
    """
    _, representatives, group_numbers = np.unique(groups, return_index=True, return_inverse=True)
    targets, n = targets[representatives], len(representatives)
    if n < 3:
        return groups
    sample = torch.arange(0, n, 1 + n // LOOKED_AT)
    typical_distance = torch.pdist(vectors[representatives[sample.numpy()]]).median()
    classes = targets[:, 0].nan_to_num().long() if targets.shape[1] else torch.zeros(n, dtype=torch.long)
    largest = (classes.bincount()[classes] // 3).clamp(2, MOST_NEAR_COPIES)
    sizes = torch.arange(1, min(MOST_NEAR_COPIES + 1, n))  # of a group that ends before each neighbour
    blocks = torch.from_numpy(representatives).split(BLOCK)

    def partners_of(queries: Tensor, gap: float) -> Tensor:
        """Return each query's nearest neighbours, with itself in place of those that are no near copies."""
        own = vectors[representatives[queries.numpy()]]
        # In blocks, since cdist makes two copies of what it is given.
        to_all = torch.cat([torch.cdist(own, vectors[block]) for block in blocks], 1)
        distances, neighbours = to_all.topk(len(sizes) + 1, largest=False)
        within, beyond = distances[:, :-1], distances[:, 1:].clamp(max=0.7 * typical_distance)
        is_edge = (within < gap * beyond) & (sizes <= largest[queries, None])
        is_inside = sizes <= (is_edge * sizes).amax(1, keepdim=True)
        if in_chains:
            strangers = beyond.gather(1, largest[queries, None].clamp(max=min(12, len(sizes))) - 1)
            is_inside |= within < gap * strangers
        return neighbours[:, :-1].where(is_inside, queries[:, None])

    def partners(queries: Tensor, gap: float) -> Tensor:
        return joined((partners_of(part, gap) for part in queries.split(1 + 4_000_000 // n)), len(queries))

    if (partners(sample, gap) < sample[:, None]).any(1).float().mean() < fewest:
        return groups
    return connected(partners(torch.arange(n), WIDEST_GAP).numpy())[group_numbers]
