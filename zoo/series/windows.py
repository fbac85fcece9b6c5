"""Building a network's inputs from a decomposed series, in training and in forecasting alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.series.decomposition import Components


@dataclass
class Window:
    """The stretch of a series that a network reads to forecast one step.

    For each target, the inputs are its last `lags` remainders minus their level, and how far that level is
    from the usual one. The next step's covariates follow. The network's output is each target's next
    remainder minus the level.
    """

    lags: int
    steps: int | None  # how many steps a recurrent network reads; None for a feed-forward one
    fade: float  # lag k is scaled by k ** -fade, so that weight decay favours the recent ones

    @property
    def span(self) -> int:
        """The number of past values that one forecast reads."""
        return self.lags + (self.steps or 1) - 1

    def width(self, n_targets: int, n_covariates: int) -> int:
        """Return the number of inputs at one step."""
        return n_targets * (self.lags + 1) + n_covariates

    def inputs(self, remainder: Tensor, level: Tensor, pull: Tensor, covariates: Tensor) -> Tensor:
        """Build the network's inputs.

        Args:
            remainder: The latest remainders, (..., span, targets).
            level: The latest levels, (..., steps, targets).
            pull: Each target's `Components.pull`, (..., 1, targets).
            covariates: The encoded covariates of the step after each, (..., steps, covariates).

        Returns:
            (..., width) for a feed-forward network. For a recurrent one, (..., steps, channels) as `Readout`
                takes them: the inputs, then each earlier step's true output, then a flag for the last step.
        """
        weights = torch.arange(self.lags, 0, -1).to(level) ** -self.fade
        # The windows overlap in memory. Arithmetic is four times as fast on a copy that lays them out.
        lags = remainder.unfold(-2, self.lags, 1).clone(memory_format=torch.contiguous_format)
        lags = lags.sub_(level[..., None]).mul_(weights)
        channels = [lags.flatten(-2), level * pull, covariates]
        if self.steps is None:
            return torch.cat(channels, -1)[..., 0, :]
        is_last = (torch.arange(self.steps) == self.steps - 1).to(level)[:, None]
        teacher = (remainder.roll(-1, -2)[..., -self.steps :, :] - level) * (1 - is_last)
        return torch.cat([*channels, teacher, is_last.expand(*level.shape[:-1], 1)], -1)

    def padded(self, parts: Sequence[Components], name: str) -> np.ndarray:
        """Return the targets' `remainder` or `level`, as `name` says, as (span - 1 + steps, targets).

        The first value is repeated in front, so that even the first step has a whole window.
        """
        values = np.column_stack([getattr(components, name) for components in parts])
        return np.concatenate([values[:1].repeat(self.span - 1, 0), values])


class WindowPreprocessor(Preprocessor):
    """Builds the inputs of training examples from their positions, when they are needed.

    All the series that any model trains on lie end to end in its buffers. An example is only the position of
    its last value, which is passed as its single category. No window is stored, so memory grows with the
    number of values alone.

    Args:
        window: What the network reads.
        pieces: For each series, its `remainder`, `level`, `pull` and `covariates`, each (positions, columns).
    """

    remainder: Tensor
    level: Tensor
    pull: Tensor
    covariates: Tensor

    def __init__(self, window: Window, pieces: Sequence[dict[str, np.ndarray]]) -> None:
        super().__init__()
        self.window = window
        self.steps = window.steps or 1
        for name in pieces[0]:
            self.register_buffer(name, torch.from_numpy(np.concatenate([piece[name] for piece in pieces])))
        self.width = window.width(self.level.shape[1], self.covariates.shape[1])

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        """Return `Window.inputs` for the positions in `categories` (..., 1). `numbers` is not used."""

        def latest(values: Tensor, count: int) -> Tensor:
            """Return the `count` rows of `values` that end at each position, (..., count, columns)."""
            windows = values.unfold(0, count, 1).index_select(0, categories.flatten() - (count - 1))
            return windows.mT.unflatten(0, categories.shape[:-1]).to(dtype or torch.get_default_dtype())

        return self.window.inputs(
            latest(self.remainder, self.window.span),
            latest(self.level, self.steps),
            latest(self.pull, 1),
            latest(self.covariates, self.steps),
        )
