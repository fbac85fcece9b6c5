"""A modern convolutional network: small kernels and batch normalisation, for images of any size."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import choose
from zoo.models.activations import Activation
from zoo.models.dropconnect import DropConnect
from zoo.models.lenet import POOLINGS
from zoo.models.network import Network
from zoo.models.preparation import Preparation
from zoo.models.shapes import check_images
from zoo.models.spec import ModelSpec

LARGEST_LAST_MAP = 8  # pixels a side: by default, stages are added until the maps are so small


class ConvNet(Network):
    """A stack of 3 × 3 convolutions (Simonyan and Zisserman, 2015), each with batch normalisation (Ioffe and
    Szegedy, 2015): (batch, in_channels, height, width) -> (batch, n_outputs).

    Each stage but the last ends by halving its maps. It pools before it normalises, which leaves a quarter as
    much to do. The head, or the first dense layer, reads all of the last maps.

    Args:
        n_outputs: The number of outputs, which are linear: numbers, or logits.
        in_channels: 1 for grey images, or 3 for colour.
        image_size: The side of a square image, or (height, width).
        channels: The maps in each stage. By default there are stages until the maps are 8 pixels or fewer:
            [16, 32, 64] for 28 or 32 pixels.
        depth: The convolutions in each stage, or a list of them. By default 1 in the first, and then 2.
        hidden_sizes: The units of any dense layers before the head.
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`.
        pooling: "max" or "average".
        dropout: The share of each dense layer's inputs, the head's included, that is dropped in training.
        drop_connect: The share of the weights of `hidden_sizes` that is dropped; see `DropConnect`.
        preparations: How the images are prepared for each member of a committee; see `Preparation`.
        test_flip: Whether eval mode averages the features of each image and its mirror image. A new head
            turns it off.
        test_shift: Whether it averages them over the image and two copies that are a pixel off diagonally.

    Example:
        >>> ConvNet()(torch.rand(5, 1, 28, 28)).shape
        torch.Size([5, 10])
        >>> model = ConvNet(in_channels=3, image_size=(96, 64), depth=1, hidden_sizes=[100])
        >>> model.features(torch.rand(5, 3, 96, 64)).shape
        torch.Size([5, 100])
    """

    spec = ModelSpec(input="image")

    def __init__(
        self,
        *,
        n_outputs: int = 10,
        in_channels: int = 1,
        image_size: int | Sequence[int] = 28,
        channels: Sequence[int] | None = None,
        depth: int | Sequence[int] | None = None,
        hidden_sizes: Sequence[int] = (),
        activation: str = "relu",
        pooling: str = "max",
        dropout: float = 0.0,
        drop_connect: float = 0.0,
        preparations: Sequence[str] = (),
        test_flip: bool = False,
        test_shift: bool = False,
    ) -> None:
        super().__init__()
        height, width = (image_size, image_size) if isinstance(image_size, int) else image_size
        if channels is None:
            channels = _default_channels(max(height, width))
        if not (isinstance(channels, Sequence) and channels and isinstance(hidden_sizes, Sequence)):
            raise ValueError(f"Both are lists, such as [32,64] and [128]; got {channels=}, {hidden_sizes=}.")
        depths = _depths(depth, len(channels))
        sizes = [in_channels, *channels, *hidden_sizes, n_outputs]
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError(f"Every layer needs a unit; got the sizes {sizes}.")
        if not 0 <= dropout < 1:
            raise ValueError(f"Dropout is at least 0 and under 1; got {dropout=}.")
        if drop_connect and not hidden_sizes:
            raise ValueError("drop_connect acts on dense layers. Give some, as in hidden_sizes=[150].")
        self.shape, self.test_flip, self.test_shift = (in_channels, height, width), test_flip, test_shift

        self.preparation = Preparation(preparations) if preparations else nn.Identity()
        pool = choose("pooling", pooling, POOLINGS)(2, ceil_mode=True)
        self.convolutions = nn.ModuleList()
        for stage, ((n_in, n_maps), depth) in enumerate(
            zip(pairwise([in_channels, *channels]), depths, strict=True)
        ):
            layers: list[nn.Module] = []
            for layer in range(depth):
                # The normalisation's shift takes the place of a bias.
                layers.append(nn.Conv2d(n_maps if layer else n_in, n_maps, 3, padding=1, bias=False))
                if layer == depth - 1 and stage < len(channels) - 1:
                    layers.append(pool)
                    height, width = math.ceil(height / 2), math.ceil(width / 2)
                layers += [nn.BatchNorm2d(n_maps), Activation(activation)]
            self.convolutions.append(nn.Sequential(*layers))
        if height * width == 1:
            raise ValueError(f"{len(channels)} stages leave one pixel of {image_size=}. Give fewer channels.")
        widths = [channels[-1] * height * width, *hidden_sizes]
        self.hidden = nn.ModuleList(
            DropConnect(n_in, n_out, p=drop_connect) if drop_connect else nn.Linear(n_in, n_out)
            for n_in, n_out in pairwise(widths)
        )
        self.activation, self.dropout = Activation(activation), nn.Dropout(dropout)
        self.head = nn.Linear(widths[-1], n_outputs)

    def features(self, x: Tensor) -> Tensor:
        check_images(x, self.shape)
        views = [self.preparation(x)]
        if self.test_shift and not self.training:
            padded = F.pad(views[0], (1, 1, 1, 1), "replicate")
            views += [padded[..., :-2, :-2], padded[..., 2:, 2:]]
        if self.test_flip and not self.training:
            views += [view.flip(-1) for view in views]
        features = [self._features_of(view) for view in views]
        return features[0] if len(views) == 1 else torch.stack(features).mean(0)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))

    def replace_head(self, n_outputs: int) -> None:
        """New classes may be each other's mirror images, as b and d are, so `test_flip` goes with the old."""
        super().replace_head(n_outputs)
        self.test_flip = False
        self._built_with = getattr(self, "_built_with", {}) | {"test_flip": False}

    def _features_of(self, x: Tensor) -> Tensor:
        x = x.clone(memory_format=torch.channels_last)  # faster on a CPU, and it carries through
        for stage in self.convolutions:
            x = stage(x)
        x = self.dropout(x.permute(0, 2, 3, 1).flatten(1))  # in the order of the memory, so nothing is copied
        for layer in self.hidden:
            is_averaged = isinstance(layer, DropConnect)  # it averages the activation when it predicts
            x = self.dropout(layer(x, self.activation) if is_averaged else self.activation(layer(x)))
        return x


def _default_channels(side: int) -> list[int]:
    """Return the stages for images of that side. Saved models rely on this rule."""
    n_halvings = math.ceil(math.log2(side / LARGEST_LAST_MAP))
    return [32, 64] if n_halvings < 2 else [min(16 * 2**stage, 128) for stage in range(n_halvings + 1)]


def _depths(depth: int | Sequence[int] | None, n_stages: int) -> list[int]:
    if depth is None:
        return [1] + [2] * (n_stages - 1)
    depths = list(depth) if isinstance(depth, Sequence) else [depth] * n_stages
    if len(depths) != n_stages or not all(isinstance(count, int) and count > 0 for count in depths):
        raise ValueError(f"depth is 1 or more, or a list of {n_stages} such, one a stage; got {depth=}.")
    return depths
