"""Images made ready for the pipeline: in one form, labelled and split."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, ImageChops

from zoo._utils.limits import check_size
from zoo.data.checks import rare_classes, repeated_rows, shared_rows
from zoo.data.dataset import FEWEST_ROWS, Dataset
from zoo.data.inference import infer_targets
from zoo.data.schema import ImageForm, Schema
from zoo.data.splits import make_protocol
from zoo.errors import ZooError, choose, counted
from zoo.images.image_set import ImageSet, image_rows
from zoo.images.named_sets import IMAGE_SETS
from zoo.images.reading import ImageSource, opened
from zoo.io.table import Table
from zoo.settings import Data, Settings

LABEL = "label"
LARGEST_KEPT, USUAL_SIDE, INK_SIDE = 64, 32, 28
HOLDOUT = 0.2
LOOKED_AT = 300  # images that the size and the colour are inferred from


def prepare_images(settings: Settings, known: Schema | None) -> Dataset:
    """`known` is the schema of a model that is fine-tuned."""
    data, how = settings.data, settings.eval
    supervised = settings.last_stage.is_supervised
    train, *test = image_sets = _image_sets(data, supervised)
    if not data.test_path and (how.holdout or how.folds != 1):
        test, image_sets = [], [train]  # a named set's test images stay unseen while settings are chosen
    elif not test:
        how = replace(how, holdout=HOLDOUT)
    if supervised and len(set(train.labels)) < 2:
        raise ZooError(f"{train.name} has only the class {train.labels[0]!r}. Give each class a folder.")
    if len(train) < FEWEST_ROWS:
        raise ZooError(f"{train.name} has {counted(len(train), 'image')}; training needs {FEWEST_ROWS}.")

    schema, notes = Schema([], []), list[str]()
    if supervised:
        labels = Table(pd.DataFrame({LABEL: train.labels}))
        inference = infer_targets(labels, replace(data, target=LABEL, task="classification"), known)
        schema, notes = inference.schema, inference.notes
    form = schema.image = known.image if known and known.image else _form(train, data)
    check_size("inputs", math.prod(form.shape), "An image of that size", "Lower data.image_size.")
    rows, n_train = image_rows(image_sets, form, schema.targets[0] if supervised else None), len(train)
    classes = rows.targets[:n_train, 0].numpy() if supervised else None
    warnings = [note for image_set in image_sets for note in image_set.notes]
    warnings += repeated_rows(rows[:n_train], "image") + rare_classes(classes, schema)
    if test:
        warnings += shared_rows(rows[:n_train].fingerprints(), rows[n_train:], "image")
    protocol = make_protocol(how, n_train, classes, None, len(rows) - n_train, "image")
    if test:
        protocol.description = f"the {counted(len(test[0]), 'test image')}"
    positions = np.concatenate([np.arange(len(image_set)) for image_set in image_sets])
    groups = np.array([label for image_set in image_sets for label in image_set.labels], object)
    names = pd.concat([image_set.frame for image_set in image_sets], ignore_index=True).get("file")
    return Dataset(
        train.name, schema, rows, n_train, positions, protocol, {}, notes, warnings, names, groups=groups
    )


def _image_sets(data: Data, labelled: bool) -> list[ImageSet]:
    if not (data.path or data.name):
        raise ZooError("Name your folder of images with data.path=FOLDER. It holds one folder a class.")
    image_sets = (
        [ImageSet.of(data.path, labelled)] if data.path else choose("data.name", data.name, IMAGE_SETS)()
    )
    return [image_sets[0], ImageSet.of(data.test_path, labelled)] if data.test_path else image_sets


def _form(image_set: ImageSet, data: Data) -> ImageForm:
    sizes, colours = zip(*map(_look, image_set.images[:: 1 + len(image_set) // LOOKED_AT]), strict=True)
    if data.image_size:
        height, width = np.broadcast_to(data.image_size, 2).tolist()
    elif data.ink:
        height = width = INK_SIDE
    else:
        height, width = (
            sizes[0] if len(set(sizes)) == 1 and max(sizes[0]) <= LARGEST_KEPT else (USUAL_SIDE,) * 2
        )
    if data.ink and data.colour:
        raise ZooError("data.ink keeps a symbol's shape alone, so it cannot go with data.colour=true.")
    has_colour = any(colours) and not data.ink if data.colour is None else data.colour
    return ImageForm(3 if has_colour else 1, height, width, data.ink)


def _look(source: ImageSource) -> tuple[tuple[int, int], bool]:
    """Its upright height and width, and whether it has any colour, whatever its mode."""
    with opened(source) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        size = image.size if is_turned else image.size[::-1]
        if Image.getmodebase(image.mode) == "L":
            return size, False
        image.draft(None, (LARGEST_KEPT,) * 2)
        red, green, blue = image.convert("RGB").split()
        return size, any(np.asarray(ImageChops.difference(green, other)).max() > 8 for other in (red, blue))
