"""Which examples belong together. Folds, the early-stopping split and the bootstrap all go by it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

TIME_BLOCKS = 8  # stretches of time that count as independent; shorter ones would share their errors


@dataclass(frozen=True)
class Grouping:
    """Each example's group, and perhaps its time.

    A group is never on both sides of a split. An example that belongs with no other is a group of its own.
    """

    groups: np.ndarray  # (examples,): equal numbers for one subject, for copies, or for frames of one scene
    times: np.ndarray | None = None  # (examples,), if the model is to be scored on later examples
    has_subjects: bool = False  # whether the groups are whom the model will meet anew, and not mere copies

    @classmethod
    def independent(cls, n_examples: int) -> Self:
        return cls(np.arange(n_examples))

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return replace(
            self, groups=self.groups[index], times=None if self.times is None else self.times[index]
        )

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each example's group, numbered from 0 in the order in which the groups first appear."""
        return pd.factorize(self.groups)[0]

    @property
    def n_groups(self) -> int:
        return int(self.numbers.max(initial=-1)) + 1

    @property
    def method(self) -> Literal["random", "group", "time"]:
        """The value of `eval.split` that it amounts to."""
        if self.times is not None and not self.has_subjects:
            return "time"
        return "group" if self.has_subjects or self.n_groups < len(self) else "random"

    def members_of(self, groups: np.ndarray) -> np.ndarray:
        """Return the positions of the examples that are in these groups, given by their `numbers`."""
        return np.flatnonzero(np.isin(self.numbers, groups))

    def progress(self) -> np.ndarray:
        """Return the share of the examples that came before each one. Those of one time share a value."""
        assert self.times is not None
        ranks = pd.Series(self.times).rank(na_option="top").to_numpy()
        return (ranks - 0.5) / len(self)

    def clusters(self) -> np.ndarray:
        """Number the sets of examples whose errors are independent, which a bootstrap draws whole."""
        if self.method == "time":
            return pd.factorize((self.progress() * TIME_BLOCKS).astype(int))[0]
        return self.numbers


def linked(*keys: np.ndarray) -> np.ndarray:
    """Return a group for each example, such that examples that agree in any one of the `keys` share it."""
    firsts = []  # for each key, the first example that has the same value
    for key in keys:
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(first[which])
    return connected(np.column_stack(firsts))


def connected(partners: np.ndarray) -> np.ndarray:
    """Return a group for each example, which it shares with its `partners`: positions, (examples, count)."""
    from scipy.sparse import coo_array, csgraph  # here, since predicting need not wait for SciPy

    n_examples, count = partners.shape
    edges = np.repeat(np.arange(n_examples), count), partners.ravel()
    graph = coo_array((np.ones(partners.size, bool), edges), shape=(n_examples, n_examples))
    return csgraph.connected_components(graph, directed=False)[1]
