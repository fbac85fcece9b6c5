"""Spoiled images, each with its clean one: from two folders, or from a corruption.

A pair is held as one image with twice the channels, the spoiled ones first. So it is split, stored and
augmented as any image is, and both halves are always moved alike.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from zoo._utils.seeding import seeded
from zoo.corruption import corrupted
from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Rows
from zoo.data.schema import ImageForm
from zoo.errors import ZooError, counted, listed
from zoo.images.image_set import ImageSet, stored_pixels
from zoo.images.preprocessing import ImagePreprocessor
from zoo.images.reader import ImageReader
from zoo.images.reconstruction import names_of
from zoo.models.pixels import WHITE

BATCH_VALUES = 200_000


def matched(spoiled: ImageSet, clean: ImageSet) -> ImageSet:
    """Return the spoiled images in the order of the clean ones, which have their names but for the ending."""
    if not all(Path(images.name).is_dir() for images in (spoiled, clean)):
        raise ZooError(f"Pairs come from two folders of images; got {spoiled.name} and {clean.name}.")
    first, second = (Path(images.name).resolve() for images in (spoiled, clean))
    if first.is_relative_to(second) or second.is_relative_to(first):
        raise ZooError(f"The spoiled and the clean images need folders apart; got {first} and {second}.")
    left, clean_names = dict(zip(names_of(spoiled), spoiled.images, strict=True)), list(names_of(clean))
    partners = {name: left.pop(name) for name in clean_names if name in left}
    stems = defaultdict(list)
    for name in left:
        stems[Path(name).with_suffix("")].append(name)
    for name in (name for name in clean_names if name not in partners):
        candidates = stems.pop(Path(name).with_suffix(""), [])
        if len(candidates) > 1:
            raise ZooError(f"{listed(candidates)} in {spoiled.name} could each be {name!r}. Keep one.")
        if candidates:
            partners[name] = left.pop(candidates[0])
    alone = {spoiled.name: list(left), clean.name: [name for name in clean_names if name not in partners]}
    if faults := [
        f"{folder} has {counted(len(names), 'image')} that the other folder lacks: {listed(names, 5)}."
        for folder, names in alone.items()
        if names
    ]:
        raise ZooError(f"{' '.join(faults)} A pair has the same name and subfolder, with any ending.")
    return replace(spoiled, images=[partners[name] for name in clean_names], labels=clean.labels)


def pairs_from_files(spoiled: ImageSet, clean: Rows, form: ImageForm) -> Rows:
    """Put each of the `matched` images with its clean one."""
    return _paired(spoiled.read(form), clean, form)


def pairs_from_noise(noise: Callable[[Tensor], Tensor], clean: Rows, form: ImageForm, seed: int) -> Rows:
    """Spoil each clean image once, and round it to 8 bits as a file would be."""

    def spoiled() -> Iterator[np.ndarray]:
        for pixels in clean.numbers.split(_batch_size(form.shape)):
            shades = corrupted(noise, pixels / WHITE)
            if not shades.isfinite().all():
                raise ZooError("The noise function gave values that are not finite.")
            yield from (WHITE * shades.clamp(0, 1)).round().byte().numpy()

    with seeded(seed):
        return _paired(spoiled(), clean, form)


def shade_batches(pairs: Rows, form: ImageForm) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield some spoiled images and their clean ones at a time, as shades from 0 to 1."""
    for pixels in pairs.numbers.split(_batch_size(form.shape)):
        spoiled, clean = (pixels / WHITE).chunk(2, -3)
        yield spoiled, clean


def _batch_size(shape: tuple[int, ...]) -> int:
    return max(1, BATCH_VALUES // int(np.prod(shape)))


def _paired(spoiled: Iterator[np.ndarray], clean: Rows, form: ImageForm) -> Rows:
    images = (image for part in clean.numbers.split(_batch_size(form.shape)) for image in part.numpy())
    pairs = map(np.concatenate, zip(spoiled, images, strict=True))
    shape = (2 * form.channels, form.height, form.width)
    return replace(clean, numbers=stored_pixels(pairs, len(clean), shape))


class PairPreprocessor(Preprocessor):
    """Scales a pair's halves as `single` does: (..., 2 × channels, height, width) -> (..., 2, *shape)."""

    is_paired = True

    def __init__(self, single: ImagePreprocessor) -> None:
        super().__init__()
        self.single, self.width = single, single.width

    @property
    def shape(self) -> tuple[int, ...]:
        return self.single.shape

    @property
    def natural_shape(self) -> tuple[int, ...]:
        return self.single.natural_shape

    def fit(self, rows: Rows, scaling: str) -> Self:
        sample = rows[:: 1 + len(rows) // (10 * _batch_size(self.natural_shape))]
        halves = torch.cat(list(sample.numbers.split(len(sample)))).unflatten(1, (2, -1)).flatten(0, 1)
        self.single.fit(Rows(halves, halves[:, :0], halves[:, :0]), scaling)
        return self

    def forward(self, numbers: Tensor, categories: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        halves = [self.single(half, categories, dtype) for half in numbers.chunk(2, -3)]
        return torch.stack(halves, -1 - len(self.shape))

    def cross_fitted(self, rows: Rows, dtype: torch.dtype | None = None) -> Tensor:
        """Return the clean halves alone: a layer starts from those, and the layers above learn from them."""
        return self(rows.numbers, rows.categories, dtype)[:, 1]


class PairReader(ImageReader):
    """Stands in for the reader of images while a network trains on pairs."""

    def preprocessor(self, architecture: Mapping[str, Any] | None = None) -> Preprocessor:
        single = super().preprocessor(architecture)
        assert isinstance(single, ImagePreprocessor)
        return PairPreprocessor(single)
