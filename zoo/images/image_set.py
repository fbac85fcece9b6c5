"""A set of images with their labels: a folder, one file, arrays, or a data set of the zoo's."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from zoo.data.column import UNSEEN, Column
from zoo.data.rows import Rows
from zoo.data.schema import ImageForm
from zoo.errors import ZooError, counted, listed, suggestion
from zoo.images.pixel_file import PixelFile
from zoo.images.reading import FORMATS, ImageSource, pixels_of_each
from zoo.io.cells import tidy

MOST_IN_MEMORY = 256_000_000  # bytes of pixels; more go to a temporary file
LOOSE = "outside the folders of the classes."
SPLIT_NAME = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?", re.IGNORECASE)


@dataclass
class ImageSet:
    """Images that have been found, but not yet decoded."""

    name: str
    images: Sequence[ImageSource]
    labels: list[str] = field(default_factory=list)  # one for each image, or none
    notes: list[str] = field(default_factory=list)
    is_in_form: bool = False  # whether arrays of a model's own shape need no more preparing

    @classmethod
    def of(cls, data: Any, labelled: bool = False) -> "ImageSet":
        """Open a folder, a file, or a list or array of images, each (height, width) or (height, width, 3)."""
        if isinstance(data, ImageSet):
            return data
        if isinstance(data, str | Path):
            return _from_path(Path(data).expanduser(), labelled)
        if isinstance(data, pd.DataFrame) or labelled:
            raise ZooError(
                "This model reads images. Give a folder of them; to score, with one folder a class."
            )
        given = [data] if isinstance(data, Image.Image) else data
        return cls("the images", [as_image_source(image) for image in given])

    def __len__(self) -> int:
        return len(self.images)

    @property
    def frame(self) -> pd.DataFrame:
        """The column `file`, if they are files."""
        is_files = all(isinstance(image, Path) for image in self.images)
        return pd.DataFrame({"file": map(str, self.images)} if is_files else {}, range(len(self)))

    def read(self, image_form: ImageForm) -> Iterator[np.ndarray]:
        """Yield each image as uint8 pixels (channels, height, width)."""
        if self.is_in_form and {(1, *getattr(image, "shape", ())) for image in self.images} == {
            image_form.shape
        }:
            image_form = replace(image_form, ink=False, squeeze=True, crop=1.0)
        return pixels_of_each(self.images, image_form)

    def classes(self, target: Column) -> Sequence[float]:
        """Return each image's index among the classes of the target, or NaN if the set has no labels."""
        if not self.labels:
            return [np.nan] * len(self)
        names = list(dict.fromkeys(self.labels))
        indices = dict(zip(names, target.level_indices(names), strict=True))
        if unseen := [name for name in names if indices[name] == UNSEEN]:
            hint = suggestion(unseen[0], map(str, target.levels))
            raise ZooError(
                f"{self.name} has the class {unseen[0]!r}, which the training data did not. {hint}"
            )
        return [indices[label] for label in self.labels]


def image_rows(image_sets: Sequence[ImageSet], image_form: ImageForm, target: Column | None) -> Rows:
    """Decode the sets' images end to end, with their classes if there is a `target`: NaN for no label."""
    count, images = (
        sum(map(len, image_sets)),
        (image for image_set in image_sets for image in image_set.read(image_form)),
    )
    targets = torch.empty(count, 0, dtype=torch.float64)
    if target:
        targets = torch.tensor(
            [index for image_set in image_sets for index in image_set.classes(target)]
        ).double()[:, None]
    stored = stored_pixels(images, count, image_form.shape)
    return Rows(stored, torch.empty(count, 0, dtype=torch.long), targets)


def stored_pixels(images: Iterable[np.ndarray], count: int, shape: tuple[int, ...]) -> Any:
    """Return uint8 images as one tensor or, if they would fill too much memory, as a `PixelFile`."""
    if count * np.prod(shape) > MOST_IN_MEMORY:
        return PixelFile.of(images, shape)
    return torch.from_numpy(np.fromiter(images, np.dtype((np.uint8, shape)), count))


def as_image_source(given: Any) -> ImageSource:
    if isinstance(given, str | Path | Image.Image):
        return given if isinstance(given, Image.Image) else Path(given)
    array = np.asarray(given)
    if array.dtype == np.uint16 and array.ndim == 2:
        return Image.fromarray(array)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ZooError(
            "Give a list of images, each a path, a PIL image, or a uint8 array of (height, width) or "
            f"(height, width, 3); got {array.dtype} of {array.shape}."
        )
    return array


def _from_path(path: Path, labelled: bool) -> ImageSet:
    if not path.exists():
        raise ZooError(f"There is no folder or file {path}.")
    if path.is_file():
        if path.suffix.lower() not in FORMATS or labelled:
            needed = (
                "a folder of images, with one folder a class" if labelled else "an image, or a folder of them"
            )
            raise ZooError(f"This model reads images, so it needs {needed}. {path} is not one.")
        return ImageSet(str(path), [path])

    files = sorted(_visible_files(path), key=lambda file: file.parts)
    images = [file for file in files if file.suffix.lower() in FORMATS]
    endings = Counter(
        file.suffix.lower() or "no ending" for file in files if file.suffix.lower() not in FORMATS
    )
    others = f"{counted(endings.total(), 'file')} of other kinds ({listed(endings)})"
    if not images:
        raise ZooError(f"{path} has no PNG or JPEG image{f', only {others}' * bool(endings)}.")
    notes = [f"Passed over {others} in {path}."] * bool(endings)
    if not labelled:
        return ImageSet(str(path), images, [file.parent.name for file in images], notes)

    inside = [file.parts[len(path.parts) :] for file in images]
    classed = {file: parts[0] for file, parts in zip(images, inside, strict=True) if len(parts) > 1}
    if not classed:
        raise ZooError(f"The images in {path} have no classes. Put them in one folder a class.")
    if all(SPLIT_NAME.fullmatch(name) for name in classed.values()) and max(map(len, inside)) > 2:
        raise ZooError(
            f"The folders in {path} are splits, not classes. Name the one you mean; to train, write "
            f"data.path={path / 'train'} data.test_path={path / 'test'}."
        )
    if loose := len(images) - len(classed):
        notes.append(f"Passed over {counted(loose, 'image')} in {path} {LOOSE}")
    folders = {folder.name for folder in path.iterdir() if folder.is_dir() and _is_visible(folder.name)}
    if empty := sorted(folders - set(classed.values())):
        notes.append(f"No image is in {listed(empty)}, so that is no class.")
    return ImageSet(str(path), list(classed), [tidy(name) for name in classed.values()], notes)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


def _visible_files(folder: Path) -> Iterator[Path]:
    """Yield every file below the folder that is not hidden. Links to folders are followed, once each."""
    seen = set()
    for root, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = [
            name for name in folders if _is_visible(name) and Path(root, name).resolve() not in seen
        ]
        yield from (Path(root, name) for name in names if _is_visible(name))


def _raise(error: OSError) -> None:
    raise error
