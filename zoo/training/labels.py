"""Which labels a model may learn from, and how much each class weighs."""

import numpy as np
import torch
from torch import Tensor

from zoo.data.column import UNSEEN
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.splits import subsample_rows
from zoo.errors import ZooError, suggestion
from zoo.settings import Settings


def labelled_rows(settings: Settings, schema: Schema, data: Rows, rows: np.ndarray) -> np.ndarray:
    """Return the rows of a training set whose targets may be learnt from."""
    rows = rows[~data.targets[rows].isnan().any(1).numpy()]
    classes = data.targets[rows, 0].numpy() if schema.labels else None
    return subsample_rows(rows, classes, settings.data.train_size, settings.eval.seed)


def class_weights(
    setting: object, schema: Schema, classes: np.ndarray | None, row_weights: np.ndarray | None = None
) -> Tensor | None:
    """Return a weight for each class, scaled so that it averages 1 over the rows, by their `row_weights`."""
    if setting is None:
        return None
    if classes is None:
        raise ZooError("class_weight needs classes, but the target is a number. Check data.task.")
    counts = np.bincount(classes, row_weights, minlength=len(schema.labels))
    if setting == "balanced":
        weights = 1 / np.where(counts > 0, counts, 1)
    elif isinstance(setting, dict):
        weights = np.ones(len(counts))
        for (label, weight), index in zip(
            setting.items(), schema.targets[0].level_indices([*map(str, setting)]), strict=True
        ):
            if index == UNSEEN:
                hint = suggestion(label, map(str, schema.labels))
                raise ZooError(f"class_weight: there is no class {label!r}. {hint}")
            if not isinstance(weight, int | float) or not 0 < weight < np.inf:
                raise ZooError(f"class_weight: the weight of {label!r} must be positive; got {weight!r}.")
            weights[index] = weight
    else:
        raise ZooError(
            f"class_weight is balanced, or a weight for each label such as {{yes:3}}; got {setting!r}."
        )
    return torch.from_numpy(weights / np.average(weights[classes], weights=row_weights))
