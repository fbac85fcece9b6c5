"""Which coder turns a schema's rows into a network's inputs."""

from collections.abc import Mapping
from typing import Any

from zoo.data.preprocessing import TablePreprocessor
from zoo.data.schema import Schema
from zoo.images.preprocessing import ImagePreprocessor
from zoo.models.registry import model_spec
from zoo.sequences.preprocessing import StepPreprocessor, SummaryPreprocessor


def input_coder(
    schema: Schema, model: Mapping[str, Any] | None = None
) -> TablePreprocessor | ImagePreprocessor:
    """Unfitted. Without a `model`, it gives the flat inputs that the baselines take."""
    if schema.image:
        return ImagePreprocessor(schema.image, flat=not (model and model_spec(model).input == "image"))
    if schema.order:
        return (StepPreprocessor if model and model_spec(model).input == "sequence" else SummaryPreprocessor)(
            schema, schema.order
        )
    return TablePreprocessor(schema, bounded=bool(model and has_binary_inputs(model)))


def has_binary_inputs(model: Mapping[str, Any]) -> bool:
    is_boltzmann = model_spec(model).pretraining == "energy"
    return is_boltzmann and str(model.get("visible", "binary")).lower() == "binary"
