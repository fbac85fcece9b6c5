"""Examples as tensors."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.data.grouping import Grouping

PIXELS_AT_ONCE = 4_000_000


def relative(weights: Tensor) -> Tensor:
    """Scale positive weights (rows,) to a mean of 1."""
    shares = weights / weights.max()  # first, so that the sum cannot overflow
    return shares / shares.mean()


def effective_count(weights: np.ndarray) -> float:
    """Return how many rows of equal weight give as precise a mean as rows of these weights (Kish, 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


@dataclass
class Rows:
    """Examples as tensors, one row for each, before any fitted step.

    Sequences have an axis of steps before the last axis of `numbers` and `categories`. They are padded at
    their ends, and one more category says whether a step is real. For images, `numbers` holds uint8 pixels
    (rows, channels, height, width), or a `PixelFile` of them.
    """

    numbers: Tensor  # (rows, numeric inputs), float64, NaN where missing
    categories: Tensor  # (rows, category inputs): the level's index; one past the last level if missing
    targets: Tensor  # (rows, targets), float64: numbers, or the class's index. No columns when predicting.
    grouping: Grouping = field(default_factory=lambda: Grouping.independent(0))  # by default, each row alone
    weights: Tensor | None = None  # (rows,), float64, all positive, on any scale; None if all count alike
    # (rows,): a number of its own for each row of a data set, which it keeps in any selection of the rows
    ids: np.ndarray = field(default_factory=lambda: np.arange(0))

    def __post_init__(self) -> None:
        if not len(self.grouping):
            self.grouping = Grouping.independent(len(self))
        if not len(self.ids):
            self.ids = np.arange(len(self))

    @property
    def tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.numbers, self.categories, self.targets

    @property
    def relative_weights(self) -> Tensor | None:
        """The weights scaled to a mean of 1 over these rows, as a fit takes them. None if all are equal."""
        weights = self.weights_at()
        return None if weights is None else torch.from_numpy(weights)

    def weights_at(self, index: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        """Return the `relative_weights` of some rows as an array, without copying the rows themselves."""
        if self.weights is None:
            return None
        weights = self.weights[index]
        return None if (weights == weights[:1]).all() else relative(weights).numpy()

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: np.ndarray | Tensor | slice) -> "Rows":
        positions = index.numpy() if isinstance(index, Tensor) else index
        numbers, categories, targets = (part[index] for part in self.tensors)
        weights = None if self.weights is None else self.weights[index]
        return Rows(numbers, categories, targets, self.grouping[positions], weights, self.ids[positions])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows.joined([self, other])

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        """Join sets of rows end to end. Shorter sequences are padded, and the groups are forgotten.

        If only some sets have weights, each row of the others weighs 1.
        """
        steps = max(rows.numbers.shape[-2] for rows in parts)
        parts = [rows.padded(steps) if rows.numbers.dim() > 2 else rows for rows in parts]
        numbers, categories, targets = map(torch.cat, zip(*(rows.tensors for rows in parts), strict=True))
        if all(rows.weights is None for rows in parts):
            return Rows(numbers, categories, targets)
        weights = [torch.ones(len(rows)).double() if rows.weights is None else rows.weights for rows in parts]
        return Rows(numbers, categories, targets, weights=torch.cat(weights))

    def padded(self, steps: int) -> "Rows":
        """Return the same sequences, padded to that many steps."""
        padding = (0, 0, 0, steps - self.numbers.shape[1])
        return replace(self, numbers=F.pad(self.numbers, padding), categories=F.pad(self.categories, padding))

    def to(self, device: torch.device) -> "Rows":
        """Move the tensors to a device. The weights stay on the CPU, where batches are dealt."""
        numbers, categories, targets = (part.to(device) for part in self.tensors)
        return Rows(numbers, categories, targets, weights=self.weights, ids=self.ids)

    def without_targets(self) -> "Rows":
        """Return the same rows with no target column, so that their inputs alone are compared."""
        return replace(self, targets=self.targets[:, :0])

    def pixel_batches(self) -> Iterator[Tensor]:
        """Yield the images in order, in batches of a few megabytes whatever their size."""
        yield from self.numbers.split(max(1, PIXELS_AT_ONCE // math.prod(self.numbers.shape[1:])))

    def frame(self) -> pd.DataFrame:
        """Return each row's values side by side: for a sequence its steps' sums, and for an image a hash."""
        if self.numbers.dtype == torch.uint8:
            images = (image for part in self.pixel_batches() for image in part.numpy())
            hashes = b"".join(hashlib.blake2b(image, digest_size=8).digest() for image in images)
            return pd.DataFrame(np.frombuffer(hashes, np.uint16).reshape(-1, 4))
        parts = [part.nansum(1) if part.dim() > 2 else part for part in self.tensors]
        return pd.DataFrame(np.column_stack(parts))

    def fingerprints(self) -> np.ndarray:
        """Return a 64-bit hash of each row."""
        values = self.frame().astype(np.float32)
        return pd.util.hash_pandas_object(values.fillna(np.inf), index=False).to_numpy().astype(np.int64)


@dataclass
class Examples:
    """What a model answers once each (rows, whole sequences or images), and where they are in their file."""

    rows: Rows
    positions: np.ndarray  # each example's 0-based data row; for a whole sequence, its first in time
    notes: list[str]
    answers: np.ndarray  # for each data row, the example that answers for it (if none was dropped)
    subjects: np.ndarray | None = None  # whose each example is, as text; None where that is blank
    times: np.ndarray | None = None  # when each was
    files: pd.Series | None = None  # of images

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """Put labelled examples end to end. Subjects or times that a later part lacks are blank."""
        first = parts[0]
        if len(parts) == 1:
            return first
        joined = cls(
            Rows.joined([part.rows for part in parts]),
            np.concatenate([part.positions for part in parts]),
            [],
            first.answers,
        )
        if first.subjects is not None:
            joined.subjects = np.concatenate(
                [np.full(len(p.rows), None) if p.subjects is None else p.subjects for p in parts]
            )
        if first.times is not None:
            joined.times = np.concatenate(
                [np.full(len(p.rows), np.nan) if p.times is None else p.times for p in parts]
            )
        return joined
