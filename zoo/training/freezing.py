"""Layers that a stage leaves as they are."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain

from torch import Tensor, nn

from zoo.errors import ZooError, suggestion
from zoo.models.network import is_head


def frozen_tensors(network: nn.Module, layers: Sequence[str]) -> list[Tensor]:
    """Return these layers' parameters and buffers. Each is a name such as `hidden.0`, or `body`.

    The body is all but the head.
    """
    named = chain(network.named_parameters(), network.named_buffers())
    tensors = {name.removeprefix("network."): tensor for name, tensor in named}
    groups = {"body": [name for name in tensors if not is_head(name)]}
    for name in tensors:
        parts = name.split(".")
        for depth in range(1, len(parts)):
            groups.setdefault(".".join(parts[:depth]), []).append(name)
    for layer in layers:
        if layer not in groups:
            raise ZooError(f"The model has no layer {layer!r} to freeze. {suggestion(layer, groups)}")
    chosen = {tensors[name] for layer in layers for name in groups[layer]}
    if layers and chosen >= set(network.parameters()):
        raise ZooError("The stage freezes every layer, so nothing would train.")
    return list(chosen)


@contextmanager
def frozen(networks: Sequence[nn.Module], layers: Sequence[str]) -> Iterator[None]:
    """Keep those layers of each network as they are, within the block.

    One with running statistics, such as batch normalisation, runs in eval mode, so that they stay too.
    """
    tensors = {tensor for network in networks for tensor in frozen_tensors(network, layers)}
    with ExitStack() as thawing:
        for tensor in tensors:
            if tensor.requires_grad:
                thawing.callback(tensor.requires_grad_(False).requires_grad_, True)
        for module in (module for network in networks for module in network.modules()):
            statistics = set(module.buffers(recurse=False))
            if statistics and tensors >= statistics | set(module.parameters()):
                # A hook, since the Trainer puts the whole network back in training mode after validating.
                thawing.enter_context(module.register_forward_pre_hook(_leave_training_mode))
        yield


def _leave_training_mode(module: nn.Module, inputs: object) -> None:
    module.training = False
