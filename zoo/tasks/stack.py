"""Many networks of one shape, run as one.

Small networks spend their time on per-step overhead, not arithmetic, so giving every weight a leading
member axis trains fifty of them for the price of a few.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn

from zoo.models.dropconnect import DropConnect
from zoo.models.layered import Layered
from zoo.models.network import is_head


class StackedLinear(nn.Module):
    """Applies each member's own linear layer: (members, ..., inputs) -> (members, ..., outputs)."""

    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        super().__init__()
        self.in_features, self.out_features = layers[0].in_features, layers[0].out_features
        self.in_bfloat16 = False
        # Kept transposed, as (members, inputs, outputs): the gradient then needs no copy.
        self.weight = _stacked([layer.weight.T for layer in layers], layers[0].weight)
        bias = layers[0].bias
        self.bias = None if bias is None else _stacked([layer.bias[None] for layer in layers], bias)

    def forward(self, x: Tensor) -> Tensor:
        return self._product(x, self.weight)

    def on_scaled(self, factors: Tensor, x: Tensor) -> Tensor:
        """Apply the layer to x × factors, by scaling the weights: they are fewer than a batch's values."""
        return self._product(x, self.weight * factors.mT)

    def _product(self, x: Tensor, weight: Tensor) -> Tensor:
        if x.dim() > 3:
            return self._product(x.flatten(1, -2), weight).unflatten(1, x.shape[1:-1])
        dtype = torch.bfloat16 if self.in_bfloat16 else weight.dtype
        x, weight = x.to(dtype), weight.to(dtype)
        if weight.shape[-1] > 1:
            y = torch.bmm(x, weight)
        elif x.requires_grad:  # a product is slow for a single output, and its gradient for x more so
            y = (x * weight.mT).sum(-1, keepdim=True)
        else:
            y = torch.bmm(weight.mT, x.mT).mT
        return y if self.bias is None else y.add_(self.bias.to(y.dtype))


class Stack(nn.Module):
    """Runs modules of one shape as one: (members, rows, ...) -> (members, rows, ...).

    Several members must keep their state in `nn.Linear` layers, in matrices that act by `@`, or in vectors
    that act element-wise, as a model promises with `ModelSpec(stackable=True)`. A single member can be any
    module. The stack of several trains a copy of their weights, which `unstack` writes back.
    """

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        for member in members:
            if isinstance(member, Layered):  # a stacked copy could no longer take over its pretrained layers
                member.follow_layers()
        self.members = tuple(members)  # a tuple, so that their weights are not registered twice
        self.module = members[0] if len(members) == 1 else _merge(deepcopy(members[0]), members)
        self.convolves_in_bfloat16 = False

    def __len__(self) -> int:
        return len(self.members)

    def forward(self, *inputs: Tensor, **options: object) -> Tensor:
        if len(self) > 1:
            return self.module(*inputs, **options)
        if self.convolves_in_bfloat16:
            with torch.autocast("cpu", torch.bfloat16):
                return self.module(*(x[0] for x in inputs), **options)[None].float()
        return self.module(*(x[0] for x in inputs), **options)[None]

    def multiply_in_bfloat16(self) -> None:
        """Run a convolutional network, or several members' hidden layers, in bfloat16.

        The weights and the loss stay in float32.
        """
        self.convolves_in_bfloat16 = any(isinstance(layer, nn.Conv2d) for layer in self.modules())
        for name, layer in self.module.named_modules():
            if isinstance(layer, StackedLinear):
                layer.in_bfloat16 = not is_head(name)

    def by_member(self, tensor: Tensor) -> Tensor:
        """Return a view of a parameter, buffer or gradient as (members, values)."""
        return tensor.view(len(self), -1)

    def unstack(self) -> None:
        """Write the trained weights back into the members."""
        if len(self) > 1:
            for member, state in zip(self.members, self.states(range(len(self))), strict=True):
                for key, tensor in member.state_dict().items():
                    tensor.copy_(state[key])

    def states(self, positions: Iterable[int]) -> Iterator[dict[str, Tensor]]:
        """Yield the present weights of the members at those positions, each in the form of its own state."""
        state = self.module.state_dict()
        for name, layer in self.module.named_modules():
            if isinstance(layer, StackedLinear):
                key = f"{name}.weight".lstrip(".")
                state[key] = state[key].mT
        shapes = {key: tensor.shape for key, tensor in self.members[0].state_dict().items()}
        for i in positions:
            yield state if len(self) == 1 else {key: state[key][i].reshape(shapes[key]) for key in shapes}


def _stacked(tensors: Sequence[Tensor], like: Tensor) -> nn.Parameter:
    return nn.Parameter(torch.stack(list(tensors)).detach().contiguous(), like.requires_grad)


def _merge(template: nn.Module, members: Sequence[nn.Module]) -> nn.Module:
    """Replace the weights of `template`, a copy of one member, by those of all the members, stacked."""
    if isinstance(template, nn.Linear) and not isinstance(template, DropConnect):
        return StackedLinear(cast(Sequence[nn.Linear], members))
    for name, child in template.named_children():
        setattr(template, name, _merge(child, [member.get_submodule(name) for member in members]))
    for name, tensor in template.state_dict(keep_vars=True).items():
        if "." not in name:  # a vector becomes (members, 1, values), which broadcasts over rows
            stacked = _stacked([torch.atleast_2d(getattr(member, name)) for member in members], tensor)
            setattr(template, name, stacked if isinstance(tensor, nn.Parameter) else stacked.data)
    return template
