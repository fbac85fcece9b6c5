"""A network that was trained without labels, behind its fitted preprocessing."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from zoo._utils.seeding import seeded
from zoo.data.blocks import joined
from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.models import DBN, RBM, Autoencoder
from zoo.models.units import Binary
from zoo.predictor.fitted_model import BATCH_VALUES, FittedModel
from zoo.sampling.likelihood import ais, exact_log_partition, has_likelihood, is_enumerable


class UnsupervisedModel(FittedModel):
    """Gives each raw example its code, and says how well the network explains it.

    Reconstruction errors are in the units of the scaled inputs. They include what the preprocessing hides
    from the network, such as an unseen category.
    """

    network: RBM | DBN | Autoencoder  # or a `Restorer`, which has only `reconstruct`
    log_partition: Tensor

    def __init__(self, inputs: Preprocessor, network: nn.Module) -> None:
        super().__init__([network])
        self.inputs = inputs
        self.register_buffer("log_partition", torch.tensor(torch.nan, dtype=torch.float64))

    @property
    def has_likelihood(self) -> bool:
        return isinstance(self.network, RBM) and has_likelihood(self.network)

    @property
    def rbm(self) -> RBM:
        """The network of a model that `has_likelihood`."""
        return cast(RBM, self.network)

    @property
    def code_width(self) -> int:
        return self.network.n_hidden if isinstance(self.network, RBM) else self.network.sizes[-1]

    @property
    def batch_rows(self) -> int:
        """How many examples it takes at a time, which bounds the memory."""
        return max(1, BATCH_VALUES // self.inputs.width)

    def normalise(self, base_bias: Tensor, steps: int) -> None:
        """Find an RBM's log Z once, so that every later score uses the same value."""
        rbm = self.rbm
        with seeded():
            self.log_partition.fill_(
                exact_log_partition(rbm) if is_enumerable(rbm) else ais(rbm, base_bias, steps=steps)
            )

    def forward(self, numbers: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        """Map those two parts of `Rows` to the codes (rows, width) and the reconstruction errors (rows,)."""
        x = self.inputs(numbers, categories, self.dtype)
        code = self.network.encode(x)
        hidden = self.inputs.hidden_error(numbers, categories).to(x.dtype)
        return code, (self.network.decode(code) - x).square().sum(1) + hidden

    def batches(self, rows: Rows) -> Iterator[Tensor]:
        """Yield the network's inputs, some rows at a time."""
        for numbers, categories in self._raw_batches(rows):
            yield self.inputs(numbers, categories, self.dtype)

    def _raw_batches(self, rows: Rows) -> Iterator[tuple[Tensor, Tensor]]:
        return zip(rows.numbers.split(self.batch_rows), rows.categories.split(self.batch_rows), strict=True)

    def states(self, rows: Rows) -> Iterator[Tensor]:
        """Yield the visible states whose likelihood is measured.

        To binary units a shade is the chance of a 1. The draw is the same at every call.
        """
        generator = torch.Generator().manual_seed(0)
        is_binary = isinstance(self.rbm.visible, Binary)
        for x in self.batches(rows):
            yield torch.rand(x.shape, generator=generator).lt(x).to(x.dtype) if is_binary else x

    @torch.no_grad()
    def encode(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the codes (rows, width), and each row's summed squared reconstruction error."""
        network, codes, errors = self.network.eval(), [], []
        for numbers, categories in self._raw_batches(rows):
            x, hidden = (
                self.inputs(numbers, categories, self.dtype),
                self.inputs.hidden_error(numbers, categories),
            )
            codes.append(network.features(x))
            code = network.encode(x) if network.head else codes[-1]
            errors.append((network.decode(code) - x).double().square().sum(1) + hidden)
        return torch.cat(codes).numpy(), torch.cat(errors).numpy()

    @torch.no_grad()
    def reconstruct(self, rows: Rows) -> Tensor:
        """Return what the network gives back for the rows, in the shape and scale of its inputs."""
        network = self.network.eval()
        return _finite(torch.cat([network.reconstruct(x) for x in self.batches(rows)]))

    @torch.no_grad()
    def decode(self, codes: np.ndarray) -> Tensor:
        """Return the network inputs that the codes (rows, width) stand for."""
        network, batches = self.network.eval(), torch.tensor(codes, dtype=self.dtype).split(self.batch_rows)
        return _finite(torch.cat([network.decode(code.contiguous()) for code in batches]))

    @torch.no_grad()
    def measure(self, rows: Rows) -> dict[str, np.ndarray]:
        """Return each metric's value for each row, by the metric's name."""
        measures = {"reconstruction_error": self.encode(rows)[1]}
        if not self.has_likelihood:
            return measures
        energies = joined(map(self.rbm.free_energy, self.states(rows)), len(rows))
        return {"log_likelihood": (-energies.double() - self.log_partition).numpy(), **measures}

    @torch.no_grad()
    def sample(self, count: int, steps: int = 1000, means: bool = False) -> Tensor:
        """Draw (count, width) network inputs from an RBM or a deep belief network."""
        return cast(RBM | DBN, self.network).sample(count, steps, means)


def _finite(outputs: Tensor) -> Tensor:
    if not outputs.isfinite().all():
        raise ZooError(
            "The network's outputs overflow, since some values are far larger than any in training."
        )
    return outputs
