"""Predicting and scoring images with a trained model."""

from typing import Any

import numpy as np

from zoo.data.sequences import Examples
from zoo.errors import ZooError
from zoo.images.album import Album, image_rows
from zoo.predictor.predictor import Predictor
from zoo.settings import FileFormat


class ImagePredictor(Predictor):
    """Its sources are a folder, a file, or a list of paths, PIL images or uint8 arrays."""

    def table(self, source: Any, form: FileFormat | None = None, labelled: bool = False) -> Album:
        if form not in (None, FileFormat()):
            raise ZooError("This model reads images, so it takes no settings for how a table is written.")
        return Album.of(source, labelled)

    def examples(self, table: Album, labelled: bool) -> Examples:
        assert self.schema.image
        rows = image_rows([table], self.schema.image, self.schema.targets[0] if labelled else None)
        order = np.arange(len(table))
        return Examples(rows, order, table.notes, order, files=table.frame.get("file"))
