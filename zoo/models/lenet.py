"""LeNet-5, the classic convolutional network."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zoo.errors import choose
from zoo.models.activations import Activation
from zoo.models.network import Network
from zoo.models.shapes import check_images
from zoo.models.spec import ModelSpec
from zoo.models.starts import INITS, Layer

KERNEL = 5
POOLINGS: dict[str, type[nn.MaxPool2d | nn.AvgPool2d]] = {"max": nn.MaxPool2d, "average": nn.AvgPool2d}


class LeNet5(Network):
    """LeNet-5 (LeCun et al., 1998): (batch, in_channels, height, width) -> (batch, n_outputs).

    The first convolution is padded, so that 28 pixels act as the paper's 32, and so is any whose maps are too
    small to shrink. As is usual now, every map sees all those below it, and pooling has no weights.

    Args:
        n_outputs: The number of outputs, which are linear: numbers, or logits.
        in_channels: 1 for grey images, or 3 for colour.
        image_size: The side of a square image, or (height, width).
        channels: The maps in each stage, which is a 5 × 5 convolution and a 2 × 2 pooling.
        hidden_sizes: The units in each dense layer.
        activation: The hidden units' function, by its name in `zoo.models.activations.ACTIVATIONS`.
        pooling: "max" or "average".
        dropout: The share of each dense layer that is dropped in training.
        init: The draw of the starting weights, as for `MLP`.
        init_scale: The size of that draw, as for `MLP`.
        convolution_biases: Each convolution's starting bias, in place of a drawn one.

    Example:
        >>> LeNet5()(torch.rand(5, 1, 28, 28)).shape
        torch.Size([5, 10])
    """

    spec = ModelSpec(input="image")

    def __init__(
        self,
        *,
        n_outputs: int = 10,
        in_channels: int = 1,
        image_size: int | Sequence[int] = 28,
        channels: Sequence[int] = (6, 16),
        hidden_sizes: Sequence[int] = (120, 84),
        activation: str = "relu",
        pooling: str = "max",
        dropout: float = 0.0,
        init: str = "he",
        init_scale: float = 1.0,
        convolution_biases: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        height, width = (image_size, image_size) if isinstance(image_size, int) else image_size
        if not (isinstance(channels, Sequence) and channels and isinstance(hidden_sizes, Sequence)):
            raise ValueError(
                f"Both are lists, such as [6,16] and [120,84]; got {channels=}, {hidden_sizes=}."
            )
        sizes = [in_channels, *channels, *hidden_sizes, n_outputs]
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError(f"Every layer needs a unit; got the sizes {sizes}.")
        if min(height, width) < (least := 2 ** len(channels)):
            raise ValueError(f"Each pooling halves the image, so it needs {least} pixels; got {image_size=}.")
        self.shape = (in_channels, height, width)

        convolutions: list[nn.Conv2d] = []
        for n_in, n_out in pairwise([in_channels, *channels]):
            must_keep = min(height, width) - (KERNEL - 1) < 2 ** (len(channels) - len(convolutions) + 1)
            lost = 0 if must_keep or not convolutions else KERNEL - 1
            convolutions.append(nn.Conv2d(n_in, n_out, KERNEL, padding=0 if lost else KERNEL // 2))
            height, width = (height - lost) // 2, (width - lost) // 2
        widths = [channels[-1] * height * width, *hidden_sizes]
        layers = [nn.Linear(n_in, n_out) for n_in, n_out in pairwise(widths)]
        self.convolutions, self.hidden = nn.ModuleList(convolutions), nn.ModuleList(layers)
        self.pool = choose("pooling", pooling, POOLINGS)(2)
        self.activation, self.dropout = Activation(activation), nn.Dropout(dropout)
        self.head = nn.Linear(widths[-1], n_outputs)

        draw = choose("init", init, INITS)
        drawn: list[Layer] = [*convolutions, *layers]
        for layer in drawn if init == "he" else [*drawn, self.head]:
            draw(layer, init_scale)
        if convolution_biases is not None:
            for convolution, bias in zip(convolutions, convolution_biases, strict=True):
                nn.init.constant_(convolution.get_parameter("bias"), bias)

    def features(self, x: Tensor) -> Tensor:
        check_images(x, self.shape)
        x = x.clone(memory_format=torch.channels_last)  # twice as fast on a CPU, and it carries through
        for convolution in self.convolutions:
            if isinstance(self.pool, nn.MaxPool2d):  # for a rising activation the same, on a quarter as much
                x = self.activation(self.pool(convolution(x)))
            else:
                x = self.pool(self.activation(convolution(x)))
        x = x.flatten(1)
        for layer in self.hidden:
            x = self.dropout(self.activation(layer(x)))
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))
