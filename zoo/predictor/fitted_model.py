"""Networks together with their fitted preprocessing."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from zoo._utils.memory import keep_freed_memory
from zoo.data.blocks import joined
from zoo.data.preprocessing import Preprocessor, TargetTransform
from zoo.data.rows import Rows
from zoo.evaluation.decision import LIKELIEST
from zoo.models import Blend, Ensemble, RBFNetwork
from zoo.predictor.intervals import PredictionIntervals

BATCH_ROWS, BATCH_VALUES = 1024, 500_000  # larger batches outgrow the cache, and are slower
BATCH_IMAGES = 200  # a convolution makes dozens of maps of each, and is twice as slow beyond the cache


class BlendPart(NamedTuple):
    """One of the other models of a blend."""

    network: nn.Module
    architecture: dict[str, Any]
    signed: bool = False  # whether it estimates -1 and +1 for classes


class FittedModel(nn.Module):
    """Holds the members of a model as `networks`, and the one module that they make as `network`.

    That module is the only member, or an `Ensemble` with the given `logits` and `temperature`.
    """

    others: tuple[BlendPart, ...] = ()  # the models that it is blended with

    def __init__(self, networks: Sequence[nn.Module], logits: bool = False, temperature: float = 1.0) -> None:
        super().__init__()
        self.networks = tuple(networks)  # a tuple, so that their weights are not registered twice
        is_single = len(networks) == 1
        self.network = (
            networks[0] if is_single else Ensemble(networks, logits=logits, temperature=temperature)
        )

    @property
    def shares(self) -> list[float]:
        """The weight of the members together, and then that of each of the `others`."""
        return self.network.shares.tolist() if isinstance(self.network, Blend) else [1.0]

    @property
    def dtype(self) -> torch.dtype:
        """The type that the network computes in. One with no weights compares rows, in float64."""
        weights = next(self.network.parameters(), None)
        return torch.float64 if weights is None else weights.dtype

    def ensure_eval(self) -> None:
        """Do what `eval` does. Only looking at each layer's mode takes a tenth of the time of setting it."""
        layers: list[nn.Module | None] = [self]
        for layer in layers:
            if layer is not None and layer.training:
                self.eval()
                return
            layers += layer._modules.values() if layer is not None else ()


class SupervisedModel(FittedModel):
    """Maps raw examples to numbers in the user's units, or to class probabilities.

    Attributes:
        others: The models that the networks are blended with. With any, `network` is a `Blend`.
        decision: The rule that picks a class from those probabilities.
        prior_correction: A factor for each class's probability, if the networks were trained as though the
            classes were more or less common than they are.
        intervals: They give `low` and `high` around numbers. None if the model has none.
    """

    def __init__(
        self,
        inputs: Preprocessor,
        networks: Sequence[nn.Module],
        targets: TargetTransform,
        others: Sequence[BlendPart] = (),
    ) -> None:
        logits = bool(targets.n_classes) and not targets.signed
        super().__init__(networks, logits, targets.temperature)
        self.others = tuple(others)
        if others:
            self.network = Blend(
                networks,
                [other.network for other in others],
                logits=logits,
                temperature=targets.temperature,
                log_rates=targets.log_rates,
                signed=[other.signed for other in others],
            )
        self.inputs, self.targets = inputs, targets
        self.decision = LIKELIEST
        self.prior_correction: list[float] | None = None
        self.intervals: PredictionIntervals | None = None

    @property
    def affordable_rows(self) -> int:
        """How many rows it can predict in about a second, going by the numbers that it holds."""
        size = sum(tensor.numel() for tensor in self.network.state_dict().values())
        return min(200_000, int(1e10 / size)) // self.inputs.steps

    def forward(self, numbers: Tensor, categories: Tensor) -> Tensor:
        """Map those two parts of `Rows` to (rows, n_targets) or (rows, n_classes)."""
        return self.from_inputs(self.inputs(numbers, categories, self.dtype))

    def from_inputs(self, x: Tensor) -> Tensor:
        """Map the network's inputs to what `forward` gives."""
        return self.from_outputs(self.network(x))

    def from_outputs(self, outputs: Tensor) -> Tensor:
        """Map the network's outputs to what `forward` gives."""
        predicted = self.targets.decode(outputs)
        if self.prior_correction is None:
            return predicted
        corrected = predicted * predicted.new_tensor(self.prior_correction)
        return corrected / corrected.sum(-1, keepdim=True)

    @torch.inference_mode()
    def predict(self, rows: Rows, cross_fitted: bool = False) -> np.ndarray:
        """Return what `forward` gives for any number of rows, in batches that bound the memory.

        Rows of the training data need `cross_fitted` inputs, if their predictions stand in for new rows'.
        """
        self.ensure_eval()
        return joined(map(self.from_inputs, self.input_batches(rows, cross_fitted)), len(rows)).numpy()

    @torch.inference_mode()
    def predict_with_intervals(self, rows: Rows) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray] | None]:
        """Return what `predict` does, and `low` and `high` around it if the model has intervals."""
        if not self.intervals:
            return self.predict(rows), None
        self.ensure_eval()
        batches = (torch.stack(self.with_intervals(x), 1) for x in self.input_batches(rows))
        predicted, low, high = joined(batches, len(rows)).numpy().swapaxes(0, 1)
        return predicted, (low, high)

    def with_intervals(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Map the network's inputs to numbers and to their intervals' two ends, (rows, n_targets) each."""
        assert self.intervals
        predicted = self.from_inputs(x)
        low, high = self.intervals(x, predicted)
        return predicted, low, high

    def input_batches(self, rows: Rows, cross_fitted: bool = False) -> Iterator[Tensor]:
        """Yield the network's inputs for the rows, a batch at a time."""
        size = self._batch_rows
        keep_freed_memory()
        if cross_fitted and self.inputs.learns_from_targets:
            for start in range(0, len(rows), size):
                yield self.inputs.cross_fitted(rows[start : start + size], self.dtype)
        else:
            for numbers, categories in zip(
                rows.numbers.split(size), rows.categories.split(size), strict=True
            ):
                yield self.inputs(numbers, categories, self.dtype)

    @property
    def _batch_rows(self) -> int:
        most = BATCH_IMAGES if len(self.inputs.shape) == 3 else BATCH_ROWS
        networks = [self.networks[0], *(other.network for other in self.others)]
        n_centres = max((len(x.centres) for x in networks if isinstance(x, RBFNetwork)), default=0)
        return max(1, min(most, BATCH_VALUES // max(self.inputs.steps * self.inputs.width, n_centres // 2)))
