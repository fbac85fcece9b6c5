"""Images made ready for the pipeline: in one form, labelled and split."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from zoo._utils.limits import check_size
from zoo.data.checks import rare_classes, shared_rows
from zoo.data.dataset import FEWEST_ROWS, ExampleDataset
from zoo.data.grouping import Grouping
from zoo.data.inference import infer_targets
from zoo.data.schema import ImageForm, Schema
from zoo.data.split_reason import explain_split
from zoo.data.splits import make_protocol
from zoo.errors import ZooError, choose, counted
from zoo.images.forms import adapted_form, infer_form
from zoo.images.image_set import ImageSet, image_rows
from zoo.images.named_sets import IMAGE_SETS
from zoo.images.scenes import scene_groups
from zoo.images.unlabelled import class_of_unlabelled, join_scenes, unlabelled_notes, with_unlabelled
from zoo.io.table import Table
from zoo.settings import Data, Settings

LABEL = "label"
HOLDOUT = 0.2
PLENTY = 10_000  # with more images, a hold-out would add too little to be worth a second fit
NOT_INK = (
    "These images are not ink on paper, so they are read as they are, without the source model's clean-up "
    "for handwriting. To apply it, set data.ink=true."
)


class ImageDataset(ExampleDataset):
    @property
    def final_rows(self) -> np.ndarray:
        splits = self.protocol.splits
        return splits[0].train if len(splits) == 1 and self.n_train > PLENTY else super().final_rows


def prepare_images(
    settings: Settings, known: Schema | None, form_for: Callable[[ImageSet, Data], ImageForm] = infer_form
) -> ImageDataset:
    """Read the images that the settings name.

    `known` is the schema of a saved model that is fine-tuned. Without one, `form_for` chooses the form.
    """
    data, evaluation = settings.data, settings.eval
    supervised = settings.last_stage.is_supervised
    train, test = _image_sets(data, supervised)
    unlabelled = None
    if data.unlabelled_path:
        train, unlabelled = with_unlabelled(settings, train, test)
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
    schema.image = adapted_form(known.image, train, data) if known and known.image else form_for(train, data)
    if known and known.image and known.image.ink and not schema.image.ink and data.ink is None:
        notes.append(NOT_INK)
    if not schema.image.thumbnail:  # otherwise no layer has a weight for each pixel
        check_size("inputs", math.prod(schema.image.shape), "An image of that size", "Lower data.image_size.")

    image_sets, n_train = [images for images in (train, test, unlabelled) if images], len(train)
    n_labelled = n_train + len(test or ())
    rows = image_rows(image_sets, schema.image, schema.targets[0] if supervised else None)
    classes = rows.targets[:n_train, 0].numpy() if supervised else None
    warnings = [note for images in image_sets for note in images.notes]
    warnings += rare_classes(classes, schema)
    warnings += class_of_unlabelled(train) if settings.uses_unlabelled and supervised else []
    kept = np.arange(len(rows))
    if evaluation.split != "random":
        groups = scene_groups(rows[:n_train])
        if test:
            groups = np.concatenate([groups, n_train + scene_groups(rows[n_train:n_labelled])])
        if unlabelled:
            groups = np.concatenate([groups, join_scenes(rows, groups)])
        rows.grouping = Grouping(groups)
        if (groups < 0).any():
            rows = rows[kept := np.flatnonzero(groups >= 0)]
    if unlabelled:
        notes += unlabelled_notes(settings, len(rows) - n_labelled, len(unlabelled))
    grouping = rows.grouping[:n_train]
    split_reason = explain_split(evaluation.split, grouping, schema)
    protocol = make_protocol(evaluation, grouping, classes, None, n_labelled - n_train, "image")
    if test:
        warnings += shared_rows(rows[:n_train].fingerprints(), rows[n_train:n_labelled], "image")
        protocol.description = f"the {counted(len(test), 'test image')}"
    files = pd.concat([images.frame for images in image_sets]).iloc[kept].reset_index(drop=True).get("file")
    return ImageDataset(
        name=train.name,
        schema=schema,
        protocol=protocol,
        notes=notes,
        warnings=warnings,
        rows=rows,
        n_train=n_train,
        n_unlabelled=len(rows) - n_labelled,
        positions=np.concatenate([np.arange(len(images)) for images in image_sets])[kept],
        files=None if files is None or files[:n_labelled].isna().all() else files,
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
