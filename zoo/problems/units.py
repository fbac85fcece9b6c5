"""The settings that are left to the data: the number of members, the kind of units, the scaling."""

from dataclasses import replace

import numpy as np

from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.models.registry import has_binary_inputs
from zoo.predictor.reader import Reader
from zoo.settings import Settings

BOUNDED_SCALINGS = ("auto", "min_max", "joint_min_max", "binary")  # those that can give values from 0 to 1
MANY_ROWS = 50_000


def with_units(settings: Settings, reader: Reader, rows: Rows | None) -> Settings:
    """Replace each "auto" by a choice. `rows` is None for a series, whose lags are any real numbers."""
    model, scaling = dict(settings.model), settings.data.scaling
    members = settings.members or (2 if rows is not None and len(rows) >= MANY_ROWS else 5)
    for key, bounded, unbounded in (("visible", "binary", "gaussian"), ("output", "logistic", "linear")):
        if model.get(key) == "auto":
            is_bounded = scaling in BOUNDED_SCALINGS and rows is not None and reader.has_bounded_inputs(rows)
            model[key] = bounded if is_bounded else unbounded
    if model.get("hidden_sizes") == "auto":
        width = reader.preprocessor().width
        layer, code = np.clip(2 * width, 64, 256), np.clip(round(width / 3), min(2, width), 32)
        model["hidden_sizes"] = [int(layer), int(code)]

    if has_binary_inputs(model) or str(model.get("output")).lower() in ("logistic", "sigmoid"):
        columns = reader.schema.inputs
        is_in_range = bool(columns) and all(c.low >= 0 and c.high <= 1 for c in columns if c.n_numbers)
        if rows is None or not (scaling in BOUNDED_SCALINGS or (scaling == "none" and is_in_range)):
            raise ZooError(
                "Binary visible units and logistic outputs need inputs from 0 to 1. For a table or images, "
                "set data.scaling=min_max; otherwise use model.visible=gaussian or model.output=linear."
            )
        scaling = "min_max" if scaling == "auto" else scaling
    data = replace(settings.data, scaling="standard" if scaling == "auto" else scaling)
    return replace(settings, model=model, data=data, members=members)
