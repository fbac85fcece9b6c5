"""Finding images that are nearly equal, such as the frames of one scene or a photograph saved twice."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.data.copies import copy_groups
from zoo.data.grouping import linked
from zoo.data.rows import Rows

THUMBNAIL = 12  # pixels a side; so small that noise and a slight shift hardly show
MOST_FRAMES = 40  # the neighbours that are looked at; longer clips are linked frame by frame
GAP = 0.5  # a scene's frames are nearer than this share of the distance to the next image
NEAR = 0.35  # and nearer than this share of the usual distance between two images
FEWEST_IN_SCENES = 0.1  # of the images; any large set has a few that are alike by chance
LOOKED_AT = 500


def scene_groups(rows: Rows) -> np.ndarray:
    """Give the same number to copies, and to images that lie much nearer to each other than to any other."""
    groups = copy_groups(rows)
    classes = rows.targets[:, 0].long().numpy() if rows.targets.shape[1] else np.zeros(len(rows), int)
    thumbnails = torch.cat([_thumbnails(images) for images in rows.numbers.split(1024)])
    sample = torch.arange(0, len(rows), 1 + len(rows) // LOOKED_AT)
    usual = float(torch.pdist(thumbnails[sample]).median()) if len(sample) > 1 else 0.0
    # More frames than a third of a class are no scene: they are what that class looks like.
    most_frames = torch.from_numpy(np.bincount(classes)[classes] // 3).clamp(2, MOST_FRAMES)

    def first_frames(queries: Tensor) -> Tensor:
        """Return the first of each query's frames, itself included."""
        count = min(MOST_FRAMES + 1, len(rows))
        distances, neighbours = torch.cdist(thumbnails[queries], thumbnails).topk(count, largest=False)
        sizes = torch.arange(1, count)  # of a scene that ends before each neighbour
        within, beyond = distances[:, :-1], distances[:, 1:]
        is_edge = (within < GAP * beyond) & (within < NEAR * usual) & (sizes <= most_frames[queries, None])
        size = (is_edge * sizes).amax(1, keepdim=True)
        return neighbours.where(torch.arange(count) < size, queries[:, None]).amin(1).minimum(queries)

    if len(rows) < 3 or _share_in_scenes(first_frames(sample), sample) < FEWEST_IN_SCENES:
        return groups
    firsts = torch.cat(
        [first_frames(queries) for queries in torch.arange(len(rows)).split(LOOKED_AT)]
    ).numpy()
    while (firsts[firsts] != firsts).any():
        firsts = firsts[firsts]
    return linked(groups, firsts)


def _share_in_scenes(firsts: Tensor, queries: Tensor) -> float:
    """Estimate the share of the images that repeat an earlier one."""
    return float((firsts != queries).float().mean())


def _thumbnails(images: Tensor) -> Tensor:
    """Shrink uint8 images to flat vectors, less their mean shade so that a change of light does not count."""
    size = [min(THUMBNAIL, side) for side in images.shape[-2:]]
    small = F.interpolate(images.float(), size, mode="bilinear", antialias=True).flatten(1)
    return small - small.mean(1, keepdim=True)
