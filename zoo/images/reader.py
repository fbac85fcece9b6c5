"""Reading images by a model's schema."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.preprocessing import Preprocessor
from zoo.data.rows import Examples, Rows
from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.forms import depth_notes, scale_notes
from zoo.images.image_set import ImageSet, as_image_source, image_rows
from zoo.images.preprocessing import ImagePreprocessor, Thumbnails
from zoo.images.reading import pixels
from zoo.images.reconstruction import decoded_images, layout_columns, reconstructed_images, shades_of
from zoo.images.scenes import scene_groups
from zoo.models.registry import model_spec
from zoo.predictor.onnx import EXAMPLE_ROWS, Graph
from zoo.predictor.reader import GivenBack, OpenedData, Reader, UserData
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.settings import FileFormat


class ImageReader(Reader):
    """Each image is one example, brought to the size and the colours that the model was trained on."""

    kind = "images"

    @property
    def form(self) -> ImageForm:
        assert self.schema.image
        return self.schema.image

    def open(self, data: UserData, file_format: FileFormat | None = None, labelled: bool = False) -> ImageSet:
        if file_format not in (None, FileFormat()):
            raise ZooError("This model reads images, so it takes no settings for how a table is written.")
        return ImageSet.of(data, labelled and bool(self.schema.targets))

    def examples(self, data: UserData, labelled: bool) -> Examples:
        images = self.open(data, labelled=labelled)
        target = self.schema.targets[0] if labelled and self.schema.targets else None
        rows, positions = image_rows([images], self.form, target), np.arange(len(images))
        notes = images.notes + scale_notes(self.form, images)
        return Examples(rows, positions, notes, answers=positions, files=images.frame.get("file"))

    def preprocessor(self, architecture: Mapping[str, Any] | None = None) -> Preprocessor:
        if self.form.thumbnail and not architecture:
            return Thumbnails(self.form)
        reads_images = architecture and model_spec(architecture).input == "image"
        return ImagePreprocessor(self.form, flat=not reads_images)

    def transform(self, inputs: Preprocessor, dtype: torch.dtype) -> Callable[[Any], Tensor]:
        """The scaling is inside the module. A `partial` can be sent to a DataLoader's workers."""
        return partial(to_tensor, image_form=self.form)

    def sample(self, model: UnsupervisedModel, count: int) -> np.ndarray:
        return shades_of(model, model.sample(count, means=True))

    def reconstruct(
        self, model: UnsupervisedModel, data: OpenedData, as_images: bool
    ) -> tuple[GivenBack, list[str]]:
        images = self.open(data)
        notes = images.notes + scale_notes(self.form, images)
        if as_images:
            return list(reconstructed_images(model, self.form, images)), notes + depth_notes(images)
        return shades_of(model, model.reconstruct(image_rows([images], self.form, None))), notes

    def decode(
        self, model: UnsupervisedModel, codes: np.ndarray, others: pd.DataFrame, as_images: bool
    ) -> GivenBack:
        if as_images:
            return list(decoded_images(model, self.form, codes, others))
        return shades_of(model, model.decode(codes))

    def decoding_columns(self, data: OpenedData) -> pd.DataFrame:
        return data.frame.join(layout_columns(self.open(data), self.form))

    def graph(self) -> Graph:
        return ImageGraph(self.form)

    def copies(self, rows: Rows) -> np.ndarray:
        return scene_groups(rows)

    def has_bounded_inputs(self, rows: Rows) -> bool:
        return True


def to_tensor(image: object, image_form: ImageForm) -> Tensor:
    """Bring a PIL image, a path or a uint8 array to shades from 0 to 1, (channels, height, width)."""
    return torch.tensor(pixels(as_image_source(image), image_form)) / 255


class ImageGraph(Graph):
    """Takes `pixels` from 0 to 255, which are the `numbers` of `Rows` as they stand."""

    def __init__(self, image_form: ImageForm) -> None:
        super().__init__()
        self.shape = image_form.shape
        outside = "Decoding an image, turning it upright and resizing it. `pixels` are from 0 to 255."
        if image_form.is_cropped:
            fit = "fit" if image_form.squeeze else "cover, in its own proportions,"
            height, width = (int(side / image_form.crop + 1e-6) for side in self.shape[1:])
            outside += f" It is resized to {fit} {width} × {height} ({image_form.resampling})"
            outside += ", and its centre is kept."
        if image_form.value_range:
            black, white = image_form.value_range
            outside += (
                f" In an image of more than 8 bits, {black:.10g} becomes 0 and {white:.10g} becomes 255."
            )
        if image_form.ink:
            outside += " Finding the symbol and centring it, light on black, as in MNIST."
        self.metadata = {"outside_the_graph": outside}

    def example(self) -> dict[str, Tensor]:
        return {"pixels": torch.zeros(EXAMPLE_ROWS, *self.shape)}

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return pixels, pixels  # an image has no categories, so the second is never read
