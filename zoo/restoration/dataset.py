"""Pairs made ready for the pipeline. The clean images decide the splits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from torch import Tensor

from zoo.corruption import corruption_of
from zoo.data.rows import Rows
from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.dataset import ImageDataset, prepare_images
from zoo.images.forms import infer_form
from zoo.images.image_set import ImageSet
from zoo.images.layout import Layout
from zoo.restoration.pairs import matched, pairs_from_files, pairs_from_noise
from zoo.settings import Settings


@dataclass(kw_only=True)
class PairDataset(ImageDataset):
    """Its `rows` are the clean images, so that all the spoiled versions of one scene stay in one fold."""

    pairs: Rows

    def arrays(self) -> Iterator[np.ndarray | Tensor]:
        yield from self.pairs.numbers.split(4096)


def prepare_pairs(settings: Settings) -> PairDataset:
    """Read the two folders that the settings name, or spoil the images of one by the last stage's noise."""
    data = settings.data
    if data.ink:
        raise ZooError("data.ink moves each symbol, so a pair would no longer line up. Set data.ink=false.")
    if data.unlabelled_path:
        raise ZooError("Restoring images needs no labels, so it has no use for data.unlabelled_path.")
    if data.clean_path:
        return _from_folders(settings)
    if not settings.last_stage.noise:
        raise ZooError(
            "A restorer needs something to undo. Give the spoiled images as data.path and the clean ones as "
            "data.clean_path, or spoil clean ones with stages.train.noise.name=gaussian or your own function."
        )
    noise, dataset = corruption_of(settings.last_stage.noise), prepare_images(settings, None)
    assert dataset.schema.image
    pairs = pairs_from_noise(noise, dataset.rows, dataset.schema.image, settings.eval.seed)
    return PairDataset(**vars(dataset), pairs=pairs)


def _from_folders(settings: Settings) -> PairDataset:
    data = settings.data
    if not data.path:
        raise ZooError("Name the folder of spoiled images with data.path=FOLDER.")
    if data.test_path:
        raise ZooError(
            "Pairs take no data.test_path. To score other pairs, run zoo evaluate MODEL SPOILED "
            "data.clean_path=CLEAN after training."
        )
    clean = ImageSet.of(data.clean_path)
    spoiled = matched(ImageSet.of(data.path), clean)
    form = infer_form(replace(clean, images=[*clean.images, *spoiled.images]), data)  # one scale for both
    dataset = prepare_images(
        replace(settings, data=replace(data, path=data.clean_path)), None, lambda *_: form
    )
    dataset.name, dataset.files = spoiled.name, pd.Series(spoiled.frame["file"])
    dataset.notes += _shrinking_notes(spoiled, form)
    dataset.warnings += spoiled.notes
    return PairDataset(**vars(dataset), pairs=pairs_from_files(spoiled, dataset.rows, form))


def _shrinking_notes(spoiled: ImageSet, form: ImageForm) -> list[str]:
    """Return a note if the pairs lose most of their detail on the way to the network."""
    first = Layout.of(spoiled.images[0], form)
    return [
        f"Pairs of {first.width} × {first.height} pixels are shrunk to {form.width} × {form.height}. That "
        "keeps fog or poor light, but hides grain and blur: for those, raise data.image_size, or cut the "
        "pairs into small tiles."
    ] * (first.width * first.height > 2 * form.width * form.height)
