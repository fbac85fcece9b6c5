"""What a denoising autoencoder learns to undo (Vincent et al., 2010). None changes its input."""

import torch
from torch import Tensor


def masking(x: Tensor, level: float = 0.25) -> Tensor:
    """Each value is set to zero with probability `level`."""
    return x * torch.rand_like(x).ge_(level)


def salt_and_pepper(x: Tensor, level: float = 0.25) -> Tensor:
    """Each value is set to 0 or to 1, by a fair coin, with probability `level`."""
    draws = torch.rand_like(x)
    return x.where(draws >= level, (draws < level / 2).to(x.dtype))


def gaussian(x: Tensor, level: float = 0.25) -> Tensor:
    """Noise of standard deviation `level` is added."""
    return torch.randn_like(x).mul_(level).add_(x)


CORRUPTIONS = {"masking": masking, "salt_and_pepper": salt_and_pepper, "gaussian": gaussian}
