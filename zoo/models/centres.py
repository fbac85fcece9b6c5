"""Where the units of an RBF network lie, and how many it needs."""

import torch
from torch import Tensor

from zoo.models.kernel import Kernel, matern
from zoo.models.ridge import cholesky, whitened

NEIGHBOURS, AVERAGED = 5, 3  # a centre is the mean of three of a row's five nearest
FIRST_TRY, PROBES = 500, 200  # centres, and the rows that they are tried on


def local_means(rows: Tensor, widths: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Return `count` means of a few different rows that lie close together, each around another row."""
    hashes = rows.double() @ torch.rand(rows.shape[1], generator=generator).to(rows).double()
    rows = rows[first_of_each(hashes)]
    seeds = torch.randperm(len(rows), generator=generator)[torch.arange(count) % len(rows)]
    scaled, n_near = rows / widths, min(NEIGHBOURS, len(rows))
    parts = scaled[seeds].split(256)
    nearest = torch.cat([torch.cdist(part, scaled).topk(n_near, largest=False).indices for part in parts])
    chances = torch.rand(count, n_near, generator=generator)
    chances[:, 0] = 1  # the row itself
    return rows[nearest.gather(1, chances.topk(min(AVERAGED, n_near)).indices.to(nearest))].mean(1)


def needed_centres(centres: Tensor, rows: Tensor, kernel: Kernel, n_rows: int) -> Tensor:
    """Return the first few centres, if further ones would explain less than the noise.

    Args:
        centres: In random order, (centres, features).
        rows: A sample of the training rows in random order, (rows, features).
        kernel: As it was learnt on them.
        n_rows: The number of all the training rows.
    """
    count, probes, widths = FIRST_TRY, rows[:PROBES], kernel.widths
    while count < len(centres):
        tried = centres[:count]
        factor = cholesky(matern(tried, tried, widths), 1e-4)
        explained = whitened(matern(probes, tried, widths), factor).square().sum(1)
        # What is left of a row's variance is spread over about as many directions as there are centres.
        if kernel.amplitude * (1 - explained.mean()) * n_rows / count < kernel.noise:
            break
        count *= 2
    return centres[:count].clone()


def first_of_each(keys: Tensor) -> Tensor:
    """Return the position of the first row that has each key."""
    values, order = keys.sort(stable=True)
    return order[torch.cat([values.new_ones(1), values.diff()]) != 0].sort().values
