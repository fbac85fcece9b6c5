"""A network that was trained without labels, behind its fitted preprocessing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.models import RBM, Autoencoder
from zoo.models.units import Binary
from zoo.sampling.likelihood import ais, exact_log_partition, has_likelihood, is_enumerable

BATCH_VALUES = 500_000


class UnsupervisedModel(nn.Module):
    """Raw rows -> codes, and how well each row is explained. Errors are in the units of the scaled inputs."""

    log_partition: Tensor

    def __init__(self, inputs: Any, network: Any) -> None:
        super().__init__()
        self.inputs, self.network, self.networks = inputs, network, (network,)
        self.register_buffer("log_partition", torch.tensor(torch.nan, dtype=torch.float64))

    @property
    def has_likelihood(self) -> bool:
        return isinstance(self.network, RBM) and has_likelihood(self.network)

    def normalise(self, base_bias: Tensor, steps: int) -> None:
        """Find an RBM's log Z once, so that every later score uses the same."""
        rbm = self.network
        with seeded():
            self.log_partition.fill_(
                exact_log_partition(rbm) if is_enumerable(rbm) else ais(rbm, base_bias, steps=steps)
            )

    def batches(self, rows: Rows) -> Iterator[Tensor]:
        """The scaled inputs."""
        size, dtype = max(1, BATCH_VALUES // self.inputs.width), next(self.network.parameters()).dtype
        for numbers, codes in zip(rows.numbers.split(size), rows.categories.split(size), strict=True):
            yield self.inputs(numbers, codes, dtype)

    def states(self, rows: Rows) -> Iterator[Tensor]:
        """What a likelihood is of. To binary units a shade is the chance of a 1; the draw is fixed."""
        generator = torch.Generator().manual_seed(0)
        for x in self.batches(rows):
            is_binary = isinstance(self.network.visible, Binary)
            yield torch.rand(x.shape, generator=generator).lt(x).to(x.dtype) if is_binary else x

    @torch.no_grad()
    def encode(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The codes (rows, width), and each row's summed squared reconstruction error."""
        network, codes, errors = self.network.eval(), [], []
        for x in self.batches(rows):
            codes.append(network.features(x))
            code = network.encode(x) if network.head else codes[-1]
            errors.append((network.decode(code) - x).double().square().sum(1))
        return torch.cat(codes).numpy(), torch.cat(errors).numpy()

    @torch.no_grad()
    def measure(self, rows: Rows) -> dict[str, np.ndarray]:
        """For each row, by the metric's name."""
        measures = {"reconstruction_error": self.encode(rows)[1]}
        if not self.has_likelihood:
            return measures
        energies = torch.cat([self.network.free_energy(v) for v in self.states(rows)])
        return {"log_likelihood": (-energies.double() - self.log_partition).numpy(), **measures}


def baseline_network(who: str, network: Any, width: int) -> Any:
    """Unfitted. Each is a plain case of the models that it stands beside, and is saved as they are."""
    with seeded():
        if who == "independent":
            return RBM(n_visible=width, n_hidden=1, visible=network.visible.name)
        code = network.n_hidden if isinstance(network, RBM) else network.sizes[-1]
        size = 1 if who == "mean" else min(width, code)
        return Autoencoder(n_inputs=width, hidden_sizes=[size], activation="linear", tied=True)
