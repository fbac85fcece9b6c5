"""A network with its pixel scaling inside, so that it takes images as torchvision gives them."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.backbone import Backbone
from zoo.models.ensemble import Ensemble
from zoo.models.network import dtype_of, features_of, replace_head_of
from zoo.models.pixels import WHITE, PixelScaling
from zoo.models.spec import spec_of

BRIGHTEST = 16  # noise may push a shade past 1, but a value past this is a pixel from 0 to 255

# The network's methods that an `ImageModel` offers. Any other might be given unscaled input, so it is hidden.
TAKES_IMAGES = ("encode", "reconstruct", "free_energy")
GIVES_IMAGES = ("decode", "reconstruct", "sample")
NEEDS_NO_IMAGES = ("heads", "unroll")


class ImageModel(nn.Module):
    """Runs a network on what `ToTensor()` gives: floats from 0 to 1, (images, channels, height, width).

    It scales the images as the network's training images were scaled, and flattens them if the network takes
    rows. The outputs are the network's own. So are the weights, and layers such as `head` and `hidden` are
    reached by the same names. Where the network has them, `encode`, `reconstruct` and `free_energy` take
    images, and `decode`, `reconstruct` and `sample` give images. For its other methods, write
    `model.network.method(model.preprocess(images))`.

    Args:
        network: Any module that takes the scaled images.
        scaling: The images' shape, and how they are scaled.

    Example:
        >>> model = ImageModel(MLP(n_inputs=64, n_outputs=10), PixelScaling((1, 8, 8), flat=True))
        >>> model(torch.rand(5, 1, 8, 8)).shape
        torch.Size([5, 10])
    """

    stackable = False

    def __init__(self, network: nn.Module, scaling: PixelScaling) -> None:
        super().__init__()
        self.scaling, self.network = scaling, network
        self.spec = replace(spec_of(network), input="image")
        self.training = scaling.training = network.training

    @property
    def image_shape(self) -> tuple[int, ...]:
        """The (channels, height, width) of the images that it takes."""
        return self.scaling.image_shape

    @property
    def members(self) -> list["ImageModel"]:
        """The members of an ensemble, each of which takes images too."""
        if not isinstance(self.network, Ensemble):
            raise AttributeError("members")
        return [ImageModel(member, self.scaling) for member in self.network.members]

    def preprocess(self, images: Tensor) -> Tensor:
        """Return the images as the network takes them: scaled, and flattened if it takes rows."""
        pixels = _pixels(images, self.image_shape, any_size=isinstance(self.network, Backbone))
        return self.scaling.scale(pixels, dtype_of(self.network))

    def forward(self, images: Tensor) -> Tensor:
        return self.network(self.preprocess(images))

    def features(self, images: Tensor) -> Tensor:
        """Return what the head reads, (images, features)."""
        return features_of(self.network, self.preprocess(images))

    def replace_head(self, n_outputs: int) -> None:
        """Keep the network's body, under new outputs that start at zero."""
        replace_head_of(self.network, n_outputs)

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "network":
                raise
        attribute = getattr(self.network, name)
        if not inspect.isroutine(attribute) or name in NEEDS_NO_IMAGES:
            return attribute
        if name in TAKES_IMAGES + GIVES_IMAGES:
            return self._in_image_terms(name, attribute)
        raise AttributeError(
            f"The network's {name} works on scaled inputs, not on images. "
            f"Call model.network.{name}, and scale images for it with model.preprocess(images)."
        )

    def __setattr__(self, name: str, value: Any) -> None:
        """Put a replaced layer, as in `model.head = nn.Linear(84, 3)`, where the network will use it."""
        network = self.__dict__.get("_modules", {}).get("network")
        is_layer = isinstance(value, nn.Module | nn.Parameter) and name not in ("network", "scaling")
        if is_layer and hasattr(network, name):
            setattr(network, name, value)
        else:
            super().__setattr__(name, value)

    def _in_image_terms(self, name: str, method: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def on_images(images: Tensor, *arguments: object, **options: object) -> Tensor:
            return method(self.preprocess(images), *arguments, **options)

        call: Callable[..., Tensor] = on_images if name in TAKES_IMAGES else method

        def as_images(*arguments: object, **options: object) -> Tensor:
            return self.scaling.inverse(call(*arguments, **options))

        return as_images if name in GIVES_IMAGES else call


@torch.fx.wrap
def _pixels(images: Tensor, shape: tuple[int, ...], any_size: bool = False) -> Tensor:
    """Check a batch of images, and return its pixels from 0 to 255."""
    if not isinstance(images, Tensor):
        problem = f"a {type(images).__name__}"
    elif images.shape[1:] != ((shape[0], *images.shape[-2:]) if any_size else shape):
        problem = f"the shape {tuple(images.shape)}" + ". Add a batch axis" * (images.shape == shape)
    elif not images.is_floating_point():
        problem = f"{images.dtype}. Divide pixels by 255"
    elif not (problem := _wrong_range(images)):
        return images * WHITE
    raise ZooError(
        f"The model takes floats from 0 to 1 of shape (images, {', '.join(map(str, shape))}), "
        f"as ToTensor() gives them; got {problem}."
    )


def _wrong_range(images: Tensor) -> str:
    """Say what is wrong with the values. There are none in a trace, under vmap or on `meta`."""
    if not (torch.compiler.is_compiling() or torch.jit.is_tracing()):
        with suppress(RuntimeError):
            low, high = images.detach().aminmax()
            if high > BRIGHTEST:
                return f"values up to {high:.0f}. Divide pixels by 255"
            # Noise can be as negative, but a picture has neighbours of one shade.
            is_centred = low < 0 and images.clamp(max=0).mean() < -0.15
            if is_centred and (images.diff() == 0).float().mean() > 0.01:
                return f"values down to {low:.2g}. Leave out Normalize: the model scales its inputs itself"
    return ""
