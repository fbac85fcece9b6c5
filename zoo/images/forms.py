"""Choosing the form that every image is brought to: its size, its colours, its scale, and any clean-up."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageChops

from zoo.data.schema import ImageForm
from zoo.errors import ZooError
from zoo.images.depth import has_wide_colour, suits, to_eight_bits
from zoo.images.image_set import ImageSet
from zoo.images.reading import ImageSource, opened, page, range_of
from zoo.settings import Data

LARGEST_KEPT, USUAL_SIDE, INK_SIDE = 64, 32, 28
LOOKED_AT = 300  # images that the size, the colour and the scale are inferred from
PAGES_LOOKED_AT, PAGE_SIDE = 40, 500  # to tell ink on paper from other pictures


def infer_form(image_set: ImageSet, data: Data) -> ImageForm:
    """Return the form for a new model. The images decide whatever the settings leave open."""
    value_range = range_of(_sample(image_set, LOOKED_AT))
    looks = [_size_and_colour(image, value_range) for image in _sample(image_set, LOOKED_AT)]
    sizes, colours = zip(*looks, strict=True)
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
    form = ImageForm(3 if has_colour else 1, height, width, bool(data.ink), value_range)
    return with_chosen_crop(form, data)


def with_chosen_crop(form: ImageForm, data: Data) -> ImageForm:
    """Return the form under `data.crop`: true keeps the centre in its proportions, and false the whole."""
    if data.crop is None:
        return form
    return replace(form, squeeze=not data.crop, crop=form.crop if data.crop else 1.0)


def longest_side(image_set: ImageSet) -> int:
    """Return the longest side among a sample of the images, without decoding them."""
    longest = 0
    for source in _sample(image_set, LOOKED_AT):
        with opened(source) as image:
            longest = max(longest, *image.size)
    return longest


def adapted_form(source: ImageForm, image_set: ImageSet, data: Data) -> ImageForm:
    """Return the form for fine-tuning. It has the source's shape, and what else suits the new images."""
    value_range = range_of(_sample(image_set, LOOKED_AT))
    if not value_range or (source.value_range and suits(source.value_range, value_range)):
        value_range = source.value_range
    form = replace(source, value_range=value_range)
    if data.ink is None and source.ink:
        from zoo.images.ink import are_written_symbols  # imported late, since it loads SciPy

        pages = (page(image, form, PAGE_SIDE) for image in _sample(image_set, PAGES_LOOKED_AT))
        return replace(form, ink=are_written_symbols(pages))
    return replace(form, ink=bool(data.ink))


def scale_notes(form: ImageForm, image_set: ImageSet) -> list[str]:
    """Return a warning if new images of more than 8 bits would be flat under a saved model's scale."""
    needed = range_of(_sample(image_set, PAGES_LOOKED_AT))
    if not needed or (form.ink and not form.value_range):
        return []
    low, high = needed
    if form.value_range:  # a few images may well fill little of the training set's range
        is_flat = high <= form.value_range[0] or low >= form.value_range[1]
    else:
        is_flat = high > 255 and not suits([0, 65535], needed)
    return [
        f"The values of {image_set.name} run from {low:.6g} to {high:.6g}, unlike those that the model was "
        "trained on, so little of their contrast is left. Rescale them, or use zoo finetune."
    ] * is_flat


def depth_notes(image_set: ImageSet) -> list[str]:
    """Return a warning if the images have colours of 16 bits, which cannot be written back as such."""
    for source in _sample(image_set, PAGES_LOOKED_AT):
        with opened(source) as image:
            if has_wide_colour(image):
                return [f"The 16-bit colours of {image_set.name} come back in 8 bits, on the model's scale."]
    return []


def _sample(image_set: ImageSet, most: int) -> list[ImageSource]:
    """Return up to `most` images, spread evenly over the set and so over its classes."""
    return list(image_set.images[:: 1 + len(image_set) // most])


def _size_and_colour(source: ImageSource, value_range: list[float] | None) -> tuple[tuple[int, int], bool]:
    """Return an image's upright height and width, and whether it has any colour, whatever its mode."""
    with opened(source) as image:
        image.draft(None, (2 * LARGEST_KEPT,) * 2)  # it shrinks only a JPEG that is too large to be kept
        upright = to_eight_bits(image, value_range)
    size = upright.height, upright.width
    if Image.getmodebase(upright.mode) == "L":
        return size, False
    red, green, blue = upright.convert("RGB").split()
    return size, any(np.asarray(ImageChops.difference(green, other)).max() > 8 for other in (red, blue))
