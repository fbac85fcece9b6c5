"""Examples as tensors."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass
class Rows:
    """A table as tensors, before any fitted step.

    Sequences have an axis of steps before the last of `numbers` and `categories`. They are padded at their
    ends, and one more category says whether a step is real. For images, `numbers` are uint8 pixels (rows,
    channels, height, width), or a `PixelFile` of them.
    """

    numbers: Tensor  # (rows, numeric inputs), float64, NaN where missing
    categories: Tensor  # (rows, category inputs): the level's index; after the last level if missing
    targets: Tensor  # (rows, targets), float64: numbers, or the class's code. No columns when predicting.

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.numbers[index], self.categories[index], self.targets[index])

    def __add__(self, other: "Rows") -> "Rows":
        steps = max(self.numbers.shape[-2], other.numbers.shape[-2])
        both = [rows.padded(steps) if rows.numbers.dim() > 2 else rows for rows in (self, other)]
        return Rows(*(torch.cat([getattr(rows, name) for rows in both]) for name in vars(self)))

    def padded(self, steps: int) -> "Rows":
        """Sequences, with that many steps."""
        more = (0, 0, 0, steps - self.numbers.shape[1])
        return Rows(F.pad(self.numbers, more), F.pad(self.categories, more), self.targets)

    def to(self, device: torch.device) -> "Rows":
        return Rows(self.numbers.to(device), self.categories.to(device), self.targets.to(device))

    def frame(self) -> pd.DataFrame:
        """Each row's values side by side. A sequence is given by its steps' sums, and an image by a hash."""
        if self.numbers.dtype == torch.uint8:
            images = (image for part in self.numbers.split(256) for image in part.numpy())
            hashes = b"".join(hashlib.blake2b(image, digest_size=8).digest() for image in images)
            return pd.DataFrame(np.frombuffer(hashes, np.uint16).reshape(-1, 4))
        parts = [part.nansum(1) if part.dim() > 2 else part for part in vars(self).values()]
        return pd.DataFrame(np.column_stack(parts))

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each row."""
        values = self.frame().astype(np.float32)
        return pd.util.hash_pandas_object(values.fillna(np.inf), index=False).to_numpy().astype(np.int64)
