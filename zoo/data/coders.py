"""Which coder turns a schema's rows into a network's inputs."""

from collections.abc import Mapping
from typing import Any

from zoo.data.image_coding import ImageCoder
from zoo.data.preprocessing import InputCoder
from zoo.data.schema import Schema
from zoo.data.sequence_coding import StepCoder, SummaryCoder
from zoo.models.registry import architecture_of, is_convolutional, is_recurrent


def input_coder(schema: Schema, model: Mapping[str, Any] | None = None) -> InputCoder | ImageCoder:
    """Unfitted. Without a `model`, it gives the flat inputs that the baselines take."""
    if schema.image:
        return ImageCoder(schema.image, flat=not (model and is_convolutional(model)))
    if schema.order:
        return (StepCoder if model and is_recurrent(model) else SummaryCoder)(schema, schema.order)
    return InputCoder(schema, bounded=bool(model and has_binary_inputs(model)))


def has_binary_inputs(model: Mapping[str, Any]) -> bool:
    is_boltzmann = getattr(architecture_of(model), "objective", None) == "energy"
    return is_boltzmann and str(model.get("visible", "binary")).lower() == "binary"
