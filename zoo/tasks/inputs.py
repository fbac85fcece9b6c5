"""Handing a user's inputs to a plain model: in its precision, and flat if it reads rows."""

import math

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models import ImageModel
from zoo.models.spec import spec_of
from zoo.tasks.batch import outline


def adapt_inputs(model: nn.Module, x: Tensor) -> Tensor:
    """Cast `x` to the model's precision, and flatten images for a model whose first layer reads rows."""
    if x.is_floating_point() or not _takes_integers(model):
        x = x.to(next(model.parameters()).dtype)
    if x.dim() == 2:
        return x
    width = _input_width(model)
    if x.dim() == 1 and width == 1:
        return x[:, None]
    return x.flatten(1) if x.dim() > 2 and x.shape[-1] != width == math.prod(x.shape[1:]) else x


def run_model(model: nn.Module, x: Tensor) -> Tensor:
    """Return the model's outputs for adapted inputs, without the state that a recurrent network adds."""
    try:
        outputs = model(x)
    except RuntimeError as error:
        width = _input_width(model)
        if width in (None, x.shape[-1]) or isinstance(error, torch.OutOfMemoryError):
            raise
        raise ZooError(f"{_wrong_width(model, width, x)} ({error})") from error
    if isinstance(outputs, tuple) and outputs:
        outputs = outputs[0]
    if not isinstance(outputs, Tensor):
        raise ZooError(f"The model must give a tensor, or (outputs, state); it gave {outline(outputs)}.")
    return outputs


def network_rows(model: nn.Module, x: Tensor) -> Tensor:
    """Return the rows (rows, n_inputs) that the first layer of an autoencoder or an RBM reads for `x`."""
    rows = adapt_inputs(model, x)
    if isinstance(model, ImageModel):
        return model.preprocess(rows)
    if rows.shape[1:] != (width := _input_width(model),):
        raise ZooError(_wrong_width(model, width, x))
    return rows


def require_unit_interval(values: Tensor, needs: str, otherwise: str) -> None:
    """Refuse values that cannot be probabilities. `needs` and `otherwise` start and end the message."""
    low, high = map(float, values.detach().aminmax())
    if not -1e-3 <= low <= high <= 1 + 1e-3:
        raise ZooError(f"{needs} from 0 to 1; got values from {low:.3g} to {high:.3g}. {otherwise}")


def _takes_integers(model: nn.Module) -> bool:
    return isinstance(model, ImageModel) or any(isinstance(part, nn.Embedding) for part in model.modules())


def _input_width(model: nn.Module) -> int | None:
    """Return how many inputs the first layer reads, if the model is made of dense layers alone."""
    if spec_of(model).input != "flat":
        return None
    widths: list[int] = []
    for module in model.modules():
        is_dense = isinstance(module, nn.Linear) or type(module).__module__.startswith("zoo.")
        for weight in module.parameters(recurse=False):
            if nn.parameter.is_lazy(weight) or (weight.dim() > 1 and not is_dense):
                return None
            widths += weight.shape[1:2]
    return widths[0] if widths else None


def _wrong_width(model: nn.Module, width: int | None, x: Tensor) -> str:
    return (
        f"{type(model).__name__} takes batches (rows, {width}), or images of {width} values each; "
        f"got {tuple(x.shape)}."
    )
