"""Images too many for memory, decoded once into a temporary file and read back batch by batch."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor


@dataclass
class PixelFile:
    """Stands in for a uint8 tensor (images, channels, height, width). Indexing it reads nothing."""

    file: IO[bytes]
    image_shape: tuple[int, ...]
    positions: np.ndarray
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    dtype = torch.uint8

    @classmethod
    def of(cls, images: Iterable[np.ndarray], shape: tuple[int, ...]) -> "PixelFile":
        file = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as a view of it does
        count = sum(bool(file.write(image.tobytes())) for image in images)
        return cls(file, shape, np.arange(count))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> "PixelFile":
        return replace(self, positions=self.positions[index])

    def to(self, device: torch.device) -> "PixelFile":
        return replace(self, device=device)

    def index_select(self, axis: int, index: Tensor) -> Tensor:
        images = np.empty((len(index), *self.image_shape), np.uint8)
        for image, position in zip(images, self.positions[index.cpu().numpy()], strict=True):
            self.file.seek(int(position) * image.size)
            self.file.readinto(image)  # type: ignore[attr-defined]
        return torch.from_numpy(images).to(self.device)

    def split(self, size: int) -> Iterator[Tensor]:
        return (self.index_select(0, index) for index in torch.arange(len(self)).split(size))
