"""Finding the few inputs that stand out among very many."""

import math

import torch
from torch import Tensor

FALSE_ALARMS = 0.1  # the chance that some input of pure noise is taken
MOST_TAKEN, FEWEST_ROWS_FOR_EACH = 20, 5


def explained_shares(x: Tensor, y: Tensor) -> Tensor:
    """Return the share of y's variance that each input explains in a forward selection, or 0: (inputs,).

    Inputs are taken one by one, as in orthogonal matching pursuit (Pati et al., 1993), for as long as the
    best fits better than the best of so many would by chance.

    Args:
        x: The inputs, (rows, inputs).
        y: The targets, (rows, outputs).
    """
    x, y = x - x.mean(0), y - y.mean(0)
    shares, total = x.new_zeros(x.shape[1]), y.square().sum()
    least_size = 1e-4 * x.square().sum(0) + 1e-12  # what is left of an input that was taken is rounding
    threshold = torch.special.ndtri(torch.tensor(FALSE_ALARMS / 2 / x.shape[1])).square().item()  # of χ²
    for n_taken in range(min(MOST_TAKEN, len(x) // FEWEST_ROWS_FOR_EACH)):
        sizes = x.square().sum(0)
        gain, best = ((x.T @ y).square().sum(1) / sizes).where(sizes > least_size, 0).max(0)
        if not gain > y.square().sum() * -math.expm1(-threshold / (len(x) - 2 - n_taken)):
            break
        shares[best] = gain / total
        direction = x[:, best, None] / sizes[best].sqrt()
        x, y = x - direction @ (direction.T @ x), y - direction @ (direction.T @ y)
    return shares
