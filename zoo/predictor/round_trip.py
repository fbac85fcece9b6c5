"""Making sure, before a model is saved, that it will load as the module that it now is.

A saved model is rebuilt from its architecture's name and arguments. New weights survive that, but a replaced
layer, a hook or a changed attribute does not.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from zoo._utils.seeding import seeded
from zoo.errors import ZooError
from zoo.models import ImageModel
from zoo.models.network import dtype_of
from zoo.models.probing import agree, outputs_of
from zoo.models.readout import Readout

EXAMPLES, STEPS = 8, 3
ADVICE = (
    "A saved model is rebuilt from its class's arguments and its state_dict, so only those weights may "
    "change. For a new head, use zoo finetune. To keep the module as it is, use "
    "torch.save(module.state_dict(), FILE)."
)


def refuse_unloadable(
    module: nn.Module, architecture: Mapping[str, Any], reload: Callable[[], nn.Module]
) -> None:
    """Raise unless `reload`, which rebuilds the module from what would be saved, gives one that agrees."""
    with seeded():
        try:
            loaded = reload()
        except RuntimeError as error:
            cause = str(error).splitlines()[-1].strip()
            raise ZooError(
                f"The model was not saved: its layers have changed, so it would not load. {ADVICE} ({cause})"
            ) from error
        device = next((weights.device for weights in module.parameters()), torch.device("cpu"))
        dtype = dtype_of(module)
        x = _random_inputs(loaded, architecture).to(device, dtype)
    if dtype.itemsize == 2:  # `half()` has rounded an image model's scaling too
        loaded.to(dtype)
    try:
        expected = outputs_of(loaded.to(device), x)
    except (RuntimeError, ValueError, IndexError):  # a user's model may take only inputs like its data
        return
    try:
        is_same = agree(expected, outputs_of(module, x))
    except RuntimeError:
        is_same = False
    if not is_same:
        raise ZooError(f"The model was not saved: it would give other outputs once loaded. {ADVICE}")


def _random_inputs(module: nn.Module, architecture: Mapping[str, Any]) -> Tensor:
    """Draw a batch of the shape that the module takes."""
    if isinstance(module, ImageModel):
        return torch.rand(EXAMPLES, *module.image_shape)
    inputs = torch.randn(EXAMPLES, STEPS, architecture.get("n_inputs") or architecture.get("n_visible") or 1)
    if any(isinstance(part, Readout) and part.has_steps for part in module.modules()):
        return torch.cat([inputs, torch.full((EXAMPLES, STEPS, 1), 1 / STEPS)], -1)  # each step's weight
    return inputs[:, 0]
