"""What a denoising autoencoder learns to undo (Vincent et al., 2010). None changes its input."""

from torch import Tensor

from zoo._utils.draws import normal_like, uniform_like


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
