"""A network of timm's or torchvision's, as the body under one of the zoo's heads."""

import re
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Self

import torch
from torch import Tensor, nn

from zoo.errors import ZooError, choose, suggestion
from zoo.models.network import Network, zero_layer
from zoo.models.spec import ModelSpec

# These arguments of timm's would read weights from a file or a URL, which a saved model must never cause.
LOADS_WEIGHTS = {"pretrained", "pretrained_cfg", "pretrained_cfg_overlay", "checkpoint_path", "cache_dir"}


class Backbone(Network):
    """A linear head on a library's network: (batch, in_channels, height, width) -> (batch, n_outputs).

    It is built with random weights, and never downloads any. For pretrained ones, with their scaling, use
    `zoo.create_model("timm/resnet18.a1_in1k", n_outputs=3)`.

    Args:
        architecture: "timm/NAME" or "torchvision/NAME", with no tag of any weights.
        n_outputs: The number of outputs, which are linear. With 0 there is no head, and it gives features.
        in_channels: 1 for grey images, or 3 for colour.
        image_size: The side of a square image, or (height, width). Most convolutional networks take others.
        options: Further arguments of a timm architecture.
        frozen_statistics: Whether batch normalisation keeps its running statistics, and uses them in training
            too. Those of a few small batches would replace those of a million images.

    Example:
        >>> Backbone(architecture="torchvision/shufflenet_v2_x0_5", image_size=32).n_features
        1024
    """

    spec = ModelSpec(input="image")
    head: nn.Linear | nn.Identity

    def __init__(
        self,
        *,
        architecture: str = "torchvision/resnet18",
        n_outputs: int = 10,
        in_channels: int = 3,
        image_size: int | Sequence[int] = 224,
        options: Mapping[str, Any] | None = None,
        frozen_statistics: bool = True,
    ) -> None:
        super().__init__()
        if not (match := re.fullmatch(r"(\w+)/(\w+)", str(architecture))):
            raise ValueError(f"An architecture is timm/NAME or torchvision/NAME; got {architecture!r}.")
        if in_channels < 1 or n_outputs < 0:
            raise ValueError(f"It needs a channel, and 0 or more outputs; got {in_channels=}, {n_outputs=}.")
        size = (image_size, image_size) if isinstance(image_size, int) else tuple(image_size)
        self.in_channels, self.frozen_statistics = in_channels, frozen_statistics
        self.body = choose("library", match[1], BODIES)(match[2], (in_channels, *size), dict(options or {}))
        if not (n_features := self.width_at(size)):
            raise ValueError(f"{architecture} cannot take images of {(in_channels, *size)}.")
        self.n_features = n_features
        self.head = nn.Linear(n_features, n_outputs) if n_outputs else nn.Identity()
        self.train()

    def features(self, x: Tensor) -> Tensor:
        if isinstance(x, Tensor) and (x.dim() != 4 or x.shape[1] != self.in_channels):
            raise ZooError(
                f"The input must be (batch, {self.in_channels}, height, width); got {tuple(x.shape)}."
            )
        return self.body(x.clone(memory_format=torch.channels_last))  # faster, and it carries through

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))

    def replace_head(self, n_outputs: int) -> None:
        self.head = zero_layer(self.n_features, n_outputs, next(self.body.parameters()))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self.body.modules() if self.frozen_statistics else ():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):
                layer.training = False
        return self

    @torch.no_grad()
    def width_at(self, size: Sequence[int]) -> int | None:
        """Return the number of features for images of (height, width), or None if it cannot take them."""
        was_training, weights = self.training, next(self.body.parameters())
        try:
            return self.eval().features(weights.new_zeros(1, self.in_channels, *size)).shape[1]
        except (AssertionError, RuntimeError):
            return None
        finally:
            self.train(was_training)


def import_timm() -> ModuleType:
    """Import timm, which is an extra and takes a second to load."""
    try:
        import timm
    except ImportError as error:
        raise ZooError("This network needs timm, which is not installed: pip install timm") from error
    return timm


def check_torchvision_name(name: str) -> None:
    """Refuse all but torchvision's classifiers. Its detectors download a backbone as they are built."""
    from torchvision import models

    if name not in (names := models.list_models(models)):
        raise ZooError(f"torchvision has no classifier {name!r}. {suggestion(name, names)}")


def last_linear(network: nn.Module) -> str | None:
    """Return the name of a network's last linear layer, which in torchvision's is the classifier."""
    names = [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]
    return names[-1] if names else None


def _timm_body(name: str, shape: Sequence[int], options: dict[str, Any]) -> nn.Module:
    timm = import_timm()
    if not timm.is_model(name):
        raise ZooError(
            f"timm {timm.__version__} has no architecture {name!r}. {suggestion(name, timm.list_models())}"
        )
    if refused := sorted(LOADS_WEIGHTS & options.keys()):
        raise ValueError(f"A backbone's options cannot name weights; got {refused[0]}.")
    return timm.model_entrypoint(name)(pretrained=False, num_classes=0, in_chans=shape[0], **options)


def _torchvision_body(name: str, shape: Sequence[int], options: dict[str, Any]) -> nn.Module:
    from torchvision import models

    check_torchvision_name(name)
    if options:
        raise ValueError("Only timm's architectures take options.")
    if name in ("googlenet", "inception_v3"):  # as their weights were trained, less the extra classifiers
        options = {"aux_logits": False, "transform_input": True, "init_weights": False}
    elif name.startswith("vit_"):
        options = {"image_size": shape[1]}
    body = models.get_model(name, weights=None, **options)
    if not (classifier := last_linear(body)):
        raise ValueError(f"torchvision/{name} has no linear classifier to replace. Choose another.")
    body.set_submodule(classifier, nn.Identity())
    return body


BODIES: dict[str, Callable[[str, Sequence[int], dict[str, Any]], nn.Module]] = {
    "timm": _timm_body,
    "torchvision": _torchvision_body,
}
