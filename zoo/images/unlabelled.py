"""Images with no label: finding them, and keeping them apart from the images that are scored."""

import re
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.dataset import use_of_unlabelled
from zoo.data.rows import Rows
from zoo.errors import ZooError, counted
from zoo.images.image_set import LOOSE, ImageSet
from zoo.images.scenes import scene_groups
from zoo.settings import Settings

NO_CLASS = re.compile(r"[\W_]*(un|no)[\W_]*label(l?ed|s)?", re.IGNORECASE)


def with_unlabelled(settings: Settings, train: ImageSet, test: ImageSet | None) -> tuple[ImageSet, ImageSet]:
    """Return the labelled training images, and those of `data.unlabelled_path`. No file is in both.

    If that is a folder within `data.path`, it is no class. Otherwise a file that has a class keeps it.
    """
    data = settings.data
    if not (settings.last_stage.is_supervised and settings.uses_unlabelled):
        raise ZooError(
            "data.unlabelled_path is for a classifier that also learns from images with no label. Use "
            "recipe=semi_supervised kind=images, or a model that is pretrained, such as model=dbn."
        )
    found = ImageSet.of(data.unlabelled_path)
    folder = _located(data.unlabelled_path)
    if data.path and _located(data.path) in folder.parents:
        train = _without(train, found)
    if not len(train):
        raise ZooError(f"Every image in {train.name} is in data.unlabelled_path, so none has a class.")
    if data.path and _located(data.path).is_relative_to(folder):  # then loose images are not passed over
        train = replace(train, notes=[note for note in train.notes if not note.endswith(LOOSE)])
    unlabelled = replace(found, labels=[], notes=[note for note in found.notes if note not in train.notes])
    for labelled in filter(None, (train, test)):
        unlabelled = _without(unlabelled, labelled)
    if not len(unlabelled):
        raise ZooError(
            f"Every image in {found.name} is a labelled training or test image. Name another folder."
        )
    return train, unlabelled


def join_scenes(rows: Rows, groups: np.ndarray) -> np.ndarray:
    """Return a group for each of the unlabelled images, which follow those that have the `groups`.

    One that shows a labelled image's scene joins its group, and so is not trained on where that is scored.
    One that links several groups belongs on no side of a split, and gets -1.
    """
    scenes, n_labelled = scene_groups(rows.without_targets()), len(groups)
    by_scene = pd.Series(groups).groupby(scenes[:n_labelled])
    owners = by_scene.first().where(by_scene.nunique() == 1, -1).reindex(scenes[n_labelled:]).to_numpy()
    return np.where(np.isnan(owners), groups.max() + 1 + scenes[n_labelled:], owners).astype(int)


def unlabelled_notes(settings: Settings, n_kept: int, n_found: int) -> list[str]:
    """Say what becomes of the unlabelled images."""
    notes = [f"{counted(n_kept, 'image')} with no label: {use_of_unlabelled(settings)}."]
    if n_kept < n_found:
        notes.append(
            f"Left out {n_found - n_kept:,} more, which nearly equal labelled images of several scenes. "
            "eval.split=random keeps them."
        )
    return notes


def class_of_unlabelled(train: ImageSet) -> list[str]:
    """Return a warning for each class whose name suggests that its images have no label."""
    return [
        f"The folder {name!r} is read as a class. If its images have no label, set "
        f"data.unlabelled_path={Path(train.name, name)}."
        for name in sorted(set(train.labels))
        if NO_CLASS.fullmatch(name)
    ]


def _located(path: object) -> Path:
    return Path(str(path)).expanduser().resolve()


def _without(images: ImageSet, others: ImageSet) -> ImageSet:
    """Leave out the files that are among the `others`, by whatever path."""
    files = {image.resolve() for image in others.images if isinstance(image, Path)}
    is_kept = [not (isinstance(image, Path) and image.resolve() in files) for image in images.images]
    return replace(
        images, images=list(compress(images.images, is_kept)), labels=list(compress(images.labels, is_kept))
    )
