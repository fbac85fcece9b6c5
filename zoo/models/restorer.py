"""A small convolutional network that takes the fog, noise or blur out of an image."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import ZooError
from zoo.models.network import Network
from zoo.models.spec import ModelSpec

CONTEXT_UNITS = 32
TILE = 256  # pixels a side that `restore` works on at a time, which bounds its memory


class Restorer(Network):
    """Residual image restoration (Zhang et al., 2017): (images, channels, height, width) -> the same.

    It has no code to squeeze an image through. The image passes along a skip path, and 3 × 3 convolutions
    learn only the correction, which starts at zero. Shades run from 0 to 1.

    It departs from that paper's DnCNN in two ways, both for fog and poor light. The correction is a gain as
    well as an offset for each pixel. And the mean, spread and extremes of the whole image are inputs too,
    since no small window can tell how thick the fog is.

    Args:
        in_channels: 1 for grey, or 3 for colour.
        image_size: The side, or the height and width, of the images that it trains on.
        channels: The feature maps of each hidden layer. Each layer widens a pixel's view by one all round.

    Example:
        >>> model = Restorer(in_channels=3, image_size=16)
        >>> model(torch.rand(5, 3, 16, 16)).shape, model.restore(torch.rand(1, 3, 40, 50)).shape
        (torch.Size([5, 3, 16, 16]), torch.Size([1, 3, 40, 50]))
    """

    spec = ModelSpec(input="image", pretraining="reconstruction", supervised=False, has_code=False)

    def __init__(
        self,
        *,
        in_channels: int = 3,
        image_size: int | Sequence[int] = 32,
        channels: Sequence[int] = (24, 24, 24),
    ) -> None:
        super().__init__()
        if not isinstance(channels, Sequence) or not channels:
            raise ValueError(f"channels is a list such as [24,24,24]; got {channels!r}.")
        if not all(isinstance(size, int) and size > 0 for size in [in_channels, *channels]):
            raise ValueError(f"Every layer needs a unit; got {in_channels=}, {channels=}.")
        self.in_channels, self.reach = in_channels, len(channels) + 1
        self.image_size = (image_size, image_size) if isinstance(image_size, int) else tuple(image_size)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(n_in, n_out, 3) for n_in, n_out in pairwise([in_channels, *channels])
        )
        self.summary = nn.Linear(4 * in_channels, CONTEXT_UNITS)
        self.context_bias = nn.Linear(CONTEXT_UNITS, channels[0])
        # Each of these two gives a gain and an offset for each colour.
        self.local_correction = nn.Conv2d(channels[-1], 2 * in_channels, 3)
        self.global_correction = nn.Linear(CONTEXT_UNITS, 2 * in_channels)
        for parameter in (*self.local_correction.parameters(), *self.global_correction.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        x = self._shades(x)
        return self._corrected(self._padded(x), self._context(x))

    def reconstruct(self, x: Tensor) -> Tensor:
        """Return what `forward` does, under the name that an autoencoder has for it."""
        return self(x)

    @torch.no_grad()
    def restore(self, x: Tensor) -> Tensor:
        """Restore images of any size, a tile at a time. Their extremes are taken at `image_size`."""
        x = self._shades(x)
        context = self._context(F.interpolate(x, self.image_size, mode="bilinear", antialias=True))
        padded, side = self._padded(x), TILE + 2 * self.reach
        for top in range(0, x.shape[2], TILE):
            for left in range(0, x.shape[3], TILE):
                tile = padded[..., top : top + side, left : left + side]
                x[..., top : top + TILE, left : left + TILE] = self._corrected(tile, context)
        return x

    def replace_head(self, n_outputs: int) -> None:
        raise ZooError("A restorer gives images, so it takes no head for labels.")

    def _shades(self, x: Tensor) -> Tensor:
        """Return a copy within black and white, as a file would hold it. A `torch.fx` proxy has no shape."""
        if isinstance(x, Tensor) and (x.dim() != 4 or x.shape[1] != self.in_channels):
            raise ZooError(
                f"The input must be (images, {self.in_channels}, height, width); got {tuple(x.shape)}."
            )
        return x.clamp(0, 1)

    def _padded(self, x: Tensor) -> Tensor:
        return F.pad(x, [self.reach] * 4, "replicate")

    def _context(self, x: Tensor) -> Tensor:
        """Describe each whole image: (images, channels, height, width) -> (images, CONTEXT_UNITS)."""
        pixels = 4 * x.flatten(2) - 2
        mean = pixels.mean(2, keepdim=True)
        spread = (pixels - mean).abs().mean(2)
        return self.summary(torch.cat([mean[..., 0], spread, pixels.amin(2), pixels.amax(2)], 1)).relu()

    def _corrected(self, padded: Tensor, context: Tensor) -> Tensor:
        """Correct images that have `reach` more pixels all round than the result."""
        centred = 2 * padded - 1
        first, *others = self.convolutions
        hidden = first(centred.clone(memory_format=torch.channels_last))  # twice as fast on a CPU
        hidden = (hidden + self.context_bias(context)[..., None, None]).relu()
        for convolution in others:
            hidden = convolution(hidden).relu()
        correction = self.local_correction(hidden) + self.global_correction(context)[..., None, None]
        gain, offset = correction[:, : self.in_channels], correction[:, self.in_channels :]
        inner = centred[..., self.reach : -self.reach, self.reach : -self.reach]
        return (inner + gain * inner + offset + 1) / 2
