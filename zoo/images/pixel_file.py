"""Images that do not fit in memory, decoded once into a temporary file and read back batch by batch."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor


@dataclass
class PixelFile:
    """A stand-in for a uint8 tensor (images, channels, height, width) whose pixels are in a file.

    Indexing it gives another view of the file and reads nothing. `index_select` and `split` read the pixels.
    """

    file: io.BufferedRandom
    image_shape: tuple[int, ...]
    positions: np.ndarray  # where in the file each image of this view is, counted in images
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    dtype = torch.uint8

    @classmethod
    def of(cls, images: Iterable[np.ndarray], shape: tuple[int, ...]) -> "PixelFile":
        """Write uint8 images, each of `shape` (channels, height, width), to a new temporary file."""
        file = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as a view of it does
        count = 0
        for image in images:
            file.write(image.tobytes())
            count += 1
        return cls(file, shape, np.arange(count))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.image_shape

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: slice | np.ndarray | Tensor) -> "PixelFile":
        return replace(self, positions=self.positions[index])

    def to(self, device: torch.device) -> "PixelFile":
        return replace(self, device=device)

    def index_select(self, axis: int, index: Tensor) -> Tensor:
        """Read the images at `index` into a tensor. `axis` is there to match `Tensor`, and is taken as 0."""
        images = np.empty((len(index), *self.image_shape), np.uint8)
        for image, position in zip(images, self.positions[index.cpu().numpy()], strict=True):
            self.file.seek(int(position) * image.size)
            self.file.readinto(image)
        return torch.from_numpy(images).to(self.device)

    def split(self, size: int) -> Iterator[Tensor]:
        """Read all the images in order, as tensors of up to `size` images."""
        return (self.index_select(0, index) for index in torch.arange(len(self)).split(size))
