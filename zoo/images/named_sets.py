"""The image sets that `data.name` can choose. Each gives its training images, then any test images."""

import contextlib
import io
from collections.abc import Callable
from functools import partial

import numpy as np

from zoo.errors import ZooError
from zoo.images.image_set import ImageSet
from zoo.io.downloads import data_folder


def digits() -> list[ImageSet]:
    """Return scikit-learn's 1,797 digits of 8 × 8 pixels, which need no download."""
    from sklearn.datasets import load_digits

    bunch = load_digits()
    images = list((bunch.images * 255 / 16).round().astype(np.uint8))
    return [ImageSet("digits", images, list(map(str, bunch.target)), is_in_form=True)]


def _from_torchvision(name: str) -> list[ImageSet]:
    """Return the training and test images of a torchvision data set, which is downloaded if need be."""
    from torchvision import datasets

    dataset_class = getattr(datasets, name)
    image_sets = []
    for is_training in (True, False):
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                dataset = dataset_class(data_folder(), is_training, download=True)
        except (RuntimeError, OSError, ValueError, AssertionError) as error:
            files = ", ".join(file for file, _ in dataset_class.resources)
            mirror = dataset_class.mirrors[0]
            raise ZooError(
                f"Could not download or read {name}. Get {files} from {mirror} and unpack them in "
                f"{data_folder() / name / 'raw'}, or set ZOO_DATA to a folder that has {name}/raw."
            ) from error
        names = [label.split(" - ")[0] for label in dataset_class.classes]  # MNIST's are "0 - zero" and so on
        labels = [names[index] for index in dataset.targets.tolist()]
        title = name if is_training else f"the test set of {name}"
        image_sets.append(ImageSet(title, list(dataset.data.numpy()), labels, is_in_form=True))
    return image_sets


IMAGE_SETS: dict[str, Callable[[], list[ImageSet]]] = {
    "digits": digits,
    "fashion_mnist": partial(_from_torchvision, "FashionMNIST"),
    "mnist": partial(_from_torchvision, "MNIST"),
}
