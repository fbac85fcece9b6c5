"""What a denoising autoencoder learns to undo (Vincent et al., 2010). None changes its input."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch import Tensor

from zoo._utils.draws import normal_like, uniform_like
from zoo._utils.lookup import resolve
from zoo.errors import ZooError

Noise = Callable[[Tensor], Tensor]


def masking(x: Tensor, level: float = 0.25) -> Tensor:
    """Each value is set to zero with probability `level`."""
    return x * uniform_like(x).ge_(level).to(x.dtype)


def salt_and_pepper(x: Tensor, level: float = 0.25) -> Tensor:
    """Each value is set to 0 or to 1, by a fair coin, with probability `level`."""
    draws = uniform_like(x)
    return x.where(draws >= level, (draws < level / 2).to(x.dtype))


def gaussian(x: Tensor, level: float = 0.25) -> Tensor:
    """Noise of standard deviation `level` is added."""
    return normal_like(x).mul_(level).add_(x)


CORRUPTIONS = {"masking": masking, "salt_and_pepper": salt_and_pepper, "gaussian": gaussian}


def corruption_of(settings: Mapping[str, Any]) -> Noise:
    """Return the function that a stage's `noise` names, with its arguments. By default it is masking."""
    function, arguments = resolve("noise", {"name": "masking", **settings}, CORRUPTIONS)
    return checked_level(partial(function, **arguments))


def checked_level(noise: partial[Tensor]) -> Noise:
    """Refuse a level that one of the zoo's corruptions cannot have."""
    level = noise.keywords.get("level", 0)
    is_share = noise.func in (CORRUPTIONS["masking"], CORRUPTIONS["salt_and_pepper"])
    is_valid = isinstance(level, int | float) and 0 <= level < (1 if is_share else math.inf)
    if noise.func in CORRUPTIONS.values() and not is_valid:
        raise ZooError(f"The noise's level must be 0 or more, and a share under 1; got {level!r}.")
    return noise


def corrupted(noise: Noise, examples: Tensor) -> Tensor:
    """Apply a noise function, which may be the user's, to a copy of a batch."""
    result = noise(examples.clone())
    if not isinstance(result, Tensor) or result.shape != examples.shape:
        raise ZooError(
            f"The noise function must give a tensor of the shape that it gets, {tuple(examples.shape)}."
        )
    return result
