"""What `zoo reconstruct` and `zoo decode` share: writing rows or images as they come."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from recipes.applying import refuse_to_overwrite, write_answers
from recipes.console import show_warnings
from zoo.errors import counted
from zoo.images.forms import depth_notes, scale_notes
from zoo.images.image_set import ImageSet
from zoo.images.reconstruction import decoded_images, names_in, names_of, reconstructed_images
from zoo.images.writing import write_images
from zoo.io.table import Table
from zoo.io.writing import check_format
from zoo.predictor.base import Predictor
from zoo.predictor.codes import read_codes
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.reader import OpenedData
from zoo.report.progress import progress_bar
from zoo.settings import FileFormat


def output_path(predictor: Predictor, options: Namespace, default: str) -> Path:
    """Return the table file, or the folder or file for images, that the command may write."""
    out = (options.out or Path(default if predictor.schema.image else f"{default}.csv")).expanduser()
    if not predictor.schema.image:
        check_format(out)
    refuse_to_overwrite(out, options.model, options.data.expanduser())
    return out


def write_rows(method: Callable[[Any], Any], tables: Iterable[OpenedData], out: Path) -> str:
    """Write the frame that the method gives for each chunk. Return how many rows there were, in words."""
    return counted(write_answers(method, tables, out, "Writing"), "row")


def write_reconstructed_images(predictor: Predictor, data: Path, file_format: FileFormat, out: Path) -> str:
    """Write each image of a folder as the model gives it back. Return how many there were, in words."""
    images, form = predictor.open(data, file_format), predictor.schema.image
    assert isinstance(predictor, ExamplePredictor) and isinstance(images, ImageSet) and form
    show_warnings(images.notes + scale_notes(form, images) + depth_notes(images))
    named = zip(names_of(images), reconstructed_images(predictor.first_member, form, images), strict=True)
    return _write_images(named, out)


def write_decoded_images(predictor: Predictor, tables: Iterable[Table], out: Path) -> str:
    """Write the image that each row's code stands for. Return how many there were, in words."""
    assert isinstance(predictor, ExamplePredictor) and predictor.schema.image
    model, form = predictor.first_member, predictor.schema.image

    def named() -> Iterator[tuple[str, Image.Image]]:
        n_earlier = 0
        for table in tables:
            codes, others = read_codes(table, model.code_width)
            yield from zip(
                names_in(others, n_earlier), decoded_images(model, form, codes, others), strict=True
            )
            n_earlier += len(table)

    return _write_images(named(), out)


def _write_images(named: Iterable[tuple[str, Image.Image]], out: Path) -> str:
    with progress_bar(activity="Writing the images"):
        return counted(write_images(named, out), "image")
