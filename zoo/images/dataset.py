"""Images made ready for the pipeline: in one image_form, labelled and split."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, ImageChops

from zoo._utils.limits import check_size
from zoo.data.checks import rare_classes, shared_rows
from zoo.data.dataset import FEWEST_ROWS, ExampleDataset
from zoo.data.grouping import Grouping
from zoo.data.inference import infer_targets
from zoo.data.schema import ImageForm, Schema
from zoo.data.split_reason import explain_split
from zoo.data.splits import make_protocol
from zoo.errors import ZooError, choose, counted
from zoo.images.image_set import ImageSet, image_rows
from zoo.images.named_sets import IMAGE_SETS
from zoo.images.reading import ImageSource, opened
from zoo.images.scenes import scene_groups
from zoo.io.table import Table
from zoo.settings import Data, Settings

LABEL = "label"
LARGEST_KEPT, USUAL_SIDE, INK_SIDE = 64, 32, 28
HOLDOUT = 0.2
LOOKED_AT = 300  # images that the size and the colour are inferred from
PLENTY = 10_000  # with more images, a hold-out would add too little to be worth a second fit


class ImageDataset(ExampleDataset):
    @property
    def final_rows(self) -> np.ndarray:
        splits = self.protocol.splits
        return splits[0].train if len(splits) == 1 and self.n_train > PLENTY else super().final_rows


def prepare_images(settings: Settings, known: Schema | None) -> ImageDataset:
    """Read the images that the settings name. `known` is the schema of a model that is fine-tuned."""
    data, evaluation = settings.data, settings.eval
    supervised = settings.last_stage.is_supervised
    train, test = _image_sets(data, supervised)
    if not data.test_path and (evaluation.holdout or evaluation.folds != 1):
        test = None  # a named set's test images stay unseen while settings are chosen
    elif not test:
        evaluation = replace(evaluation, holdout=HOLDOUT)
    if supervised and len(set(train.labels)) < 2:
        raise ZooError(f"{train.name} has only the class {train.labels[0]!r}. Give each class a folder.")
    if len(train) < FEWEST_ROWS:
        raise ZooError(f"{train.name} has {counted(len(train), 'image')}; training needs {FEWEST_ROWS}.")

    schema, notes = Schema([], []), list[str]()
    if supervised:
        labels = Table(pd.DataFrame({LABEL: train.labels}))
        inference = infer_targets(labels, replace(data, target=LABEL, task="classification"), known)
        schema, notes = inference.schema, inference.notes
    schema.image = known.image if known and known.image else _infer_form(train, data)
    check_size("inputs", math.prod(schema.image.shape), "An image of that size", "Lower data.image_size.")

    image_sets, n_train = [train, test] if test else [train], len(train)
    rows = image_rows(image_sets, schema.image, schema.targets[0] if supervised else None)
    classes = rows.targets[:n_train, 0].numpy() if supervised else None
    warnings = [note for images in image_sets for note in images.notes]
    warnings += rare_classes(classes, schema)
    if evaluation.split != "random":
        groups = [scene_groups(rows[:n_train]), *([n_train + scene_groups(rows[n_train:])] if test else [])]
        rows.grouping = Grouping(np.concatenate(groups))
    grouping = rows.grouping[:n_train]
    split_reason = explain_split(evaluation.split, grouping, schema)
    protocol = make_protocol(evaluation, grouping, classes, None, len(rows) - n_train, "image")
    if test:
        warnings += shared_rows(rows[:n_train].fingerprints(), rows[n_train:], "image")
        protocol.description = f"the {counted(len(test), 'test image')}"
    return ImageDataset(
        name=train.name,
        schema=schema,
        protocol=protocol,
        notes=notes,
        warnings=warnings,
        rows=rows,
        n_train=n_train,
        positions=np.concatenate([np.arange(len(images)) for images in image_sets]),
        files=pd.concat([images.frame for images in image_sets], ignore_index=True).get("file"),
        split_reason=split_reason,
        map_labels=np.array([label for images in image_sets for label in images.labels], object),
    )


def _image_sets(data: Data, labelled: bool) -> tuple[ImageSet, ImageSet | None]:
    """Return the training images, and the test images if there are any."""
    if not (data.path or data.name):
        raise ZooError("Name your folder of images with data.path=FOLDER. It holds one folder a class.")
    train, *tests = (
        [ImageSet.of(data.path, labelled)] if data.path else choose("data.name", data.name, IMAGE_SETS)()
    )
    return train, ImageSet.of(data.test_path, labelled) if data.test_path else next(iter(tests), None)


def _infer_form(image_set: ImageSet, data: Data) -> ImageForm:
    """Choose the size and the colours that every image is brought to, where the settings leave them open."""
    looked_at = image_set.images[:: 1 + len(image_set) // LOOKED_AT]
    sizes, colours = zip(*map(_size_and_colour, looked_at), strict=True)
    if data.image_size:
        height, width = np.broadcast_to(data.image_size, 2).tolist()
    elif data.ink:
        height = width = INK_SIDE
    elif len(set(sizes)) == 1 and max(sizes[0]) <= LARGEST_KEPT:
        height, width = sizes[0]
    else:
        height = width = USUAL_SIDE
    if data.ink and data.colour:
        raise ZooError("data.ink keeps a symbol's shape alone, so it cannot go with data.colour=true.")
    has_colour = any(colours) and not data.ink if data.colour is None else data.colour
    return ImageForm(3 if has_colour else 1, height, width, data.ink)


def _size_and_colour(source: ImageSource) -> tuple[tuple[int, int], bool]:
    """Return an image's upright height and width, and whether it has any colour, whatever its mode."""
    with opened(source) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        size = image.size if is_turned else image.size[::-1]
        if Image.getmodebase(image.mode) == "L":
            return size, False
        image.draft(None, (LARGEST_KEPT,) * 2)
        red, green, blue = image.convert("RGB").split()
        return size, any(np.asarray(ImageChops.difference(green, other)).max() > 8 for other in (red, blue))
