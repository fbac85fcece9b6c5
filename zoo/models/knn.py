"""k nearest neighbours, with an exact search that is fast on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.models.spec import ModelSpec
from zoo.models.stored_rows import StoredRows

DISTANCES_AT_ONCE = 2_000_000  # bounds the memory, whatever the number of queries
BLOCK = 32
SPARE = 12  # candidates beyond k, enough to see past most ties


class KNN(StoredRows):
    """k nearest neighbours (Fix and Hodges, 1951): (..., n_inputs) -> (..., n_outputs).

    The output is the mean target of the k stored rows nearest in Euclidean distance. With one-hot or signed
    classes as targets, that is their vote. Its state is the training rows themselves, so it has no head.

    Args:
        n_inputs: The width of a row.
        n_outputs: The width of a target.
        k: The number of neighbours.

    Example:
        >>> model = KNN(n_inputs=1, n_outputs=1, k=2)
        >>> model.fit(torch.tensor([[0.0], [1.0], [9.0]]), torch.tensor([[2.0], [4.0], [50.0]]))
        >>> model(torch.tensor([[0.5]]))
        tensor([[3.]])
    """

    spec = ModelSpec(fit="closed_form", loss="squared_error")

    def __init__(self, *, n_inputs: int, n_outputs: int, k: int = 5) -> None:
        super().__init__(n_inputs, n_outputs)
        if not isinstance(k, int) or k < 1:
            raise ValueError(f"k must be a whole number from 1; got {k=}.")
        self.k = k

    @torch.no_grad()
    def fit(self, x: Tensor, y: Tensor, weights: Tensor | None = None) -> None:
        """Store the rows: x (rows, n_inputs), y (rows, n_outputs), and the weight of each one's vote."""
        if len(x) < self.k:
            raise ValueError(f"k={self.k} needs at least as many training rows; got {len(x)}.")
        self.store(x, y, weights)

    def forward(self, x: Tensor) -> Tensor:
        nearest = self.neighbours(self.features(x).reshape(-1, x.shape[-1]))
        votes = self.weights[nearest, None]
        means = (self.targets[nearest] * votes).sum(1) / votes.sum(1)
        return means.view(x.shape[:-1] + self.targets.shape[1:])

    def neighbours(self, x: Tensor) -> Tensor:
        """Return the stored rows' positions, nearest first: (queries, n_inputs) -> (queries, k)."""
        return _nearest(self.features(x), self.points, self.k)

    def neighbours_at_once(self, x: Tensor) -> Tensor:
        """Return `neighbours` by one formula, which can be exported but holds every difference in memory."""
        return (x[:, None] - self.points).square().sum(-1).topk(self.k, largest=False).indices


@torch.fx.wrap
@torch.no_grad()
def _nearest(x: Tensor, stored: Tensor, k: int) -> Tensor:
    if not len(stored):
        raise RuntimeError("KNN has no rows to compare with; call fit first.")
    # A float32 matrix product is twice as fast, but it rounds; queries it leaves in doubt are redone.
    nearest, in_doubt = _search(x, stored, k, torch.float32)
    if in_doubt.any():
        nearest[in_doubt] = _search(x[in_doubt], stored, k, torch.float64)[0]
    return nearest


def _search(x: Tensor, stored: Tensor, k: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Return the k nearest of a few candidates, and whether rounding could have hidden a nearer row."""
    centre = stored[:: 1 + len(stored) // 500].median(0).values  # small numbers round less
    points = (stored - centre).to(dtype)
    # |x - p|^2 - |x|^2 = [x, 1] . [-2p, |p|^2], padded to whole blocks with rows that are never near.
    table = F.pad(torch.cat([-2 * points, points.square().sum(1, True)], 1), (0, 0, 0, -len(points) % BLOCK))
    table[len(points) :, -1] = torch.finfo(dtype).max
    table, count = table.T.contiguous(), min(k + SPARE, len(points))
    at_once = max(1, DISTANCES_AT_ONCE // max(len(points), count * x.shape[1]))

    nearest, in_doubt = [], []
    for queries in x.split(at_once):
        centred = (queries - centre).to(dtype)
        rough, candidates = _smallest(F.pad(centred, (0, 1), value=1) @ table, count)
        candidates = candidates.clamp(max=len(points) - 1).sort().values  # ties go to the earlier row
        exact, order = (stored[candidates] - queries[:, None]).square().sum(-1).sort(stable=True)
        nearest.append(candidates.gather(1, order[:, :k]))
        size, kth = centred.square().sum(1), exact[:, k - 1]
        rounding = 4 * x.shape[1] ** 0.5 * torch.finfo(dtype).eps * (size + kth)
        in_doubt.append(~((rough[:, -1] + size - rounding >= kth) | (kth == 0)))
    return torch.cat(nearest), torch.cat(in_doubt)


def _smallest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Do what `topk` does, faster on long rows: the smallest values lie in the blocks of smallest minima."""
    n_blocks = values.shape[1] // BLOCK
    minima = values.view(len(values), BLOCK, n_blocks).amin(1)
    blocks = minima.topk(min(count, n_blocks), largest=False, sorted=False).indices
    columns = (blocks[..., None] + n_blocks * torch.arange(BLOCK, device=values.device)).flatten(1)
    smallest, places = values.gather(1, columns).topk(count, largest=False)
    return smallest, columns.gather(1, places)
