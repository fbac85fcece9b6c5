"""Finding images that are nearly equal, such as the frames of one scene or a photograph saved twice."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from zoo.data.blocks import joined
from zoo.data.copies import copy_groups, join_near_copies
from zoo.data.rows import Rows

THUMBNAIL = 12  # pixels a side; so small that noise and a slight shift hardly show


def scene_groups(rows: Rows) -> np.ndarray:
    """Give the same number to copies, and to images that lie much nearer to each other than to any other."""
    thumbnails = joined(map(_thumbnails, rows.pixel_batches()), len(rows))
    copies = copy_groups(rows, has_classes=rows.targets.shape[1] > 0)
    return join_near_copies(copies, thumbnails, rows.targets, gap=0.5, fewest=0.1, in_chains=True)


def _thumbnails(images: Tensor) -> Tensor:
    """Shrink uint8 images to flat vectors, less their mean shade so that a change of light does not count."""
    size = [min(THUMBNAIL, side) for side in images.shape[-2:]]
    small = F.interpolate(images.float(), size, mode="bilinear", antialias=True).flatten(1)
    return small - small.mean(1, keepdim=True)
