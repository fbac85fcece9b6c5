"""Giving images back from a network, one batch at a time, each in its own layout and under its own name."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor

from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.depth import wide_values
from zoo.images.image_set import ImageSet, image_rows
from zoo.images.layout import Layout
from zoo.images.preprocessing import ImagePreprocessor
from zoo.images.reading import ImageSource, opened, pixels
from zoo.io.cells import describe_cell, find_column, unescaped
from zoo.models import Restorer
from zoo.models.network import dtype_of
from zoo.models.pixels import WHITE
from zoo.predictor.unsupervised_model import UnsupervisedModel

NAME, LAYOUT = "name", "layout"  # the columns of a file of codes that say how to write each image


def shades_of(model: UnsupervisedModel, outputs: Tensor) -> np.ndarray:
    """Turn a network's outputs into shades from 0 to 1, (images, channels, height, width)."""
    assert isinstance(model.inputs, ImagePreprocessor)
    return model.inputs.inverse(outputs).numpy()


def reconstructed_images(
    model: UnsupervisedModel, form: ImageForm, images: ImageSet
) -> Iterator[Image.Image]:
    """Yield what the model gives back for each image. A restorer works on the image at its own size."""
    if isinstance(restorer := model.networks[0], Restorer):
        yield from (_restored(restorer, form, source) for source in images.images)
        return
    for start in range(0, len(images), model.batch_rows):
        batch = replace(images, images=images.images[start : start + model.batch_rows])
        outputs = model.reconstruct(image_rows([batch], form, None))
        for layout, shades in zip(Layout.of_each(batch.images, form), shades_of(model, outputs), strict=True):
            yield layout.render(shades)


def decoded_images(
    model: UnsupervisedModel, form: ImageForm, codes: np.ndarray, others: pd.DataFrame
) -> Iterator[Image.Image]:
    """Yield the image that each code stands for. One with no layout among the `others` keeps the form."""
    cells = _column(others, LAYOUT)
    layouts = [_layout(cells, row) or Layout.of_form(form) for row in others.index]
    for start in range(0, len(codes), model.batch_rows):
        batch = slice(start, start + model.batch_rows)
        for layout, shades in zip(layouts[batch], shades_of(model, model.decode(codes[batch])), strict=True):
            yield layout.render(shades)


def names_of(images: ImageSet) -> Iterator[str]:
    """Yield each file's path inside the folder that was opened, or the name of the one file that was."""
    root = Path(images.name)
    for file in images.images:
        assert isinstance(file, Path)
        yield file.name if file == root else file.relative_to(root).as_posix()


def layout_columns(images: ImageSet, form: ImageForm) -> pd.DataFrame:
    """Return what `zoo decode` needs to know of each image of a folder, besides its code."""
    layouts = list(map(str, Layout.of_each(images.images, form)))
    return pd.DataFrame({NAME: list(names_of(images)), LAYOUT: layouts})


def names_in(others: pd.DataFrame, n_earlier: int) -> Iterator[str]:
    """Yield a name for each row of a file of codes: its `name`, its `file`, or else its place from 1."""
    for place, (name, file) in enumerate(zip(_column(others, NAME), _column(others, "file"), strict=True)):
        path = PureWindowsPath(file)  # which knows both kinds of slash
        relative = "/".join(part for part in path.parts if part not in (path.anchor, ".."))
        yield name or relative or f"{n_earlier + place + 1:06}"


def _restored(restorer: Restorer, form: ImageForm, source: ImageSource) -> Image.Image:
    form = replace(form, squeeze=True, crop=1.0)  # whatever part it trained on, it restores the whole
    layout = Layout.of(source, form)
    if layout.value_range:  # read as it is, since 8 bits would lose what the output can hold
        with opened(source) as image:
            values, (black, white) = np.asarray(wide_values(image)), layout.value_range
        shades = np.stack([np.nan_to_num((values - black) / (white - black))] * form.channels)
    else:
        shades = pixels(source, replace(form, height=layout.height, width=layout.width)) / np.float32(WHITE)
    return layout.render(restorer.restore(torch.from_numpy(shades).to(dtype_of(restorer))[None])[0].numpy())


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as text, just as it was written. It is blank if the frame lacks it."""
    if not (found := find_column(name, list(frame.columns))):
        return pd.Series("", frame.index)
    return frame[found].astype("string").fillna("").map(unescaped)


def _layout(cells: pd.Series, row: object) -> Layout | None:
    try:
        return Layout.parse(cells[row]) if cells[row].strip() else None
    except ZooError as error:
        raise ZooError(f"{describe_cell(cells, row)}. {error}") from None
