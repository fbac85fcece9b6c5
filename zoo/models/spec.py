"""What a model declares about itself, so that nothing else has to test for its name or its attributes."""

import inspect
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from torch import nn


@dataclass(frozen=True)
class ModelSpec:
    """What a model reads and how it is fitted. A model declares one as its class attribute `spec`.

    Args:
        input: "flat" for (rows, n_inputs), "sequence" for (batch, steps, n_inputs), "image" for
            (images, channels, height, width), or "history" for the raw values of series, (series, steps).
        fit: "gradient" for training by an optimiser, "closed_form" for a model with a method
            `fit(x, y, weights)`, or "growth" for one that adds units as it trains.
        pretraining: The task that trains it without labels, if there is one.
        supervised: Whether it is built with outputs that can learn a target.
        has_code: Whether a model that learns without labels can `encode` and `decode`. One that cannot
            only restores spoiled images.
        stackable: Whether several of it can train as one `Stack`. All its state must then be in
            `nn.Linear` layers, in matrices that act by `@`, or in vectors that act element-wise.
        loss: The name of its own loss, if the usual one for the target does not suit it.
        causal: Whether a model of sequences gives outputs for every step, from that step and earlier ones
            alone. Padded sequences then run as one batch, which is faster than one length at a time.
        takes_lengths: Whether a model of sequences that is not causal ignores padding, given the `lengths`
            (batch,) in `forward` and `features`. Padded sequences then run as one batch too.
        leaves_one_out: Whether the `fit` of a closed-form model returns, for each of its rows, the outputs
            of a fit without that row: (rows, n_outputs), with NaN for rows that it did not compute.
        takes_groups: Whether that `fit` has a fourth argument, (rows,), with equal numbers for rows that
            must be left out together. It is given only if some rows belong together.
        solves_in_float32: Whether that `fit` takes care of its own rounding. Others are given float64.

    Example:
        >>> class Smoother(nn.Module):
        ...     spec = ModelSpec(input="sequence")
    """

    input: Literal["flat", "sequence", "image", "history"] = "flat"
    fit: Literal["gradient", "closed_form", "growth"] = "gradient"
    pretraining: Literal["reconstruction", "energy"] | None = None
    supervised: bool = True
    stackable: bool = False
    loss: str | None = None
    causal: bool = False
    leaves_one_out: bool = False
    takes_groups: bool = False
    solves_in_float32: bool = False
    takes_lengths: bool = False
    has_code: bool = True


def spec_of(model: nn.Module | type[nn.Module]) -> ModelSpec:
    """Return what a model or its class declares.

    A class of the user's needs no `spec` for the three things that the manual gives a shorthand for.
    """
    spec = getattr(model, "spec", None)
    spec = spec if isinstance(spec, ModelSpec) else ModelSpec()
    model_class: type = model if isinstance(model, type) else type(model)
    return replace(
        spec,
        input="image" if spec.input == "flat" and _takes_channels(model_class) else spec.input,
        fit="closed_form" if hasattr(model, "fit") else spec.fit,
        stackable=getattr(model, "stackable", spec.stackable),
    )


@lru_cache  # a task asks at every step
def _takes_channels(model_class: type) -> bool:
    return "in_channels" in inspect.signature(model_class).parameters
