"""What a network sees of a decomposed series, in training and in forecasting alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.series.decomposition import Components


@dataclass
class Window:
    """The inputs at each step, and the outputs.

    In: for each target, its last `lags` remainders less their level, and how far that level is from the usual
    one; then the next step's covariates. Out: each target's next remainder less the level.
    """

    lags: int
    steps: int | None  # that a recurrent network reads; None for a feed-forward one
    fade: float  # lag k is scaled by k ** -fade, so that weight decay favours the recent ones

    @property
    def span(self) -> int:
        """The values that one forecast looks at."""
        return self.lags + (self.steps or 1) - 1

    def width(self, n_targets: int, n_covariates: int) -> int:
        return n_targets * (self.lags + 1) + n_covariates

    def inputs(self, remainder: Tensor, level: Tensor, pull: Tensor, covariates: Tensor) -> Tensor:
        """(..., width), or (..., steps, channels) as `Readout` takes them.

        From remainder (..., span, targets), level (..., steps, targets), pull (..., 1, targets) and
        covariates (..., steps, coded covariates).
        """
        weights = torch.arange(self.lags, 0, -1).to(level) ** -self.fade
        lags = (remainder.unfold(-2, self.lags, 1) - level[..., None]) * weights
        channels = [lags.flatten(-2), level * pull, covariates]
        if self.steps is None:
            return torch.cat(channels, -1)[..., 0, :]
        is_last = (torch.arange(self.steps) == self.steps - 1).to(level)[:, None]
        teacher = (remainder.roll(-1, -2)[..., -self.steps :, :] - level) * (1 - is_last)
        return torch.cat([*channels, teacher, is_last.expand(*level.shape[:-1], 1)], -1)

    def padded(self, parts: Sequence[Components], name: str) -> np.ndarray:
        """The targets' `remainder` or `level`, (span - 1 + steps, targets), with its first value repeated."""
        values = np.column_stack([getattr(own, name) for own in parts])
        return np.pad(values, ((self.span - 1, 0), (0, 0)), "edge")


class WindowPreprocessor(Preprocessor):
    """The inputs of training examples, made from their positions as they are needed.

    All the series that any model trains on lie end to end in it, and an example's one code is the position of
    its last value. So no window is stored, and memory grows with the values alone.
    """

    remainder: Tensor
    level: Tensor
    pull: Tensor
    covariates: Tensor

    def __init__(self, window: Window, pieces: Sequence[dict[str, np.ndarray]]) -> None:
        super().__init__()
        self.window, self.steps = window, window.steps or 1
        for name in pieces[0]:
            self.register_buffer(name, torch.from_numpy(np.concatenate([piece[name] for piece in pieces])))
        self.width = window.width(self.level.shape[1], self.covariates.shape[1])

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        def last(values: Tensor, count: int) -> Tensor:
            windows = values.unfold(0, count, 1).index_select(0, categories.flatten() - (count - 1))
            return windows.mT.unflatten(0, categories.shape[:-1]).to(dtype or torch.get_default_dtype())

        steps = self.steps
        return self.window.inputs(
            last(self.remainder, self.window.span),
            last(self.level, steps),
            last(self.pull, 1),
            last(self.covariates, steps),
        )
