"""Telling a target that cannot be negative, such as a cost or a count, from one that merely is not."""

import numpy as np

from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.io.cells import find_column
from zoo.io.table import Table


def set_floors(schema: Schema, table: Table, setting: bool | None) -> None:
    """Mark the numeric targets that have a floor at zero. `setting` is `data.non_negative`."""
    for target in [] if schema.labels else schema.targets:
        if setting and target.low < 0:
            raise ZooError(f"data.non_negative is true, but {target.name!r} goes down to {target.low:g}.")
        if setting is None:
            values = target.read(table, str(find_column(target.name, table.columns)))
            target.non_negative = target.low >= 0 and (target.non_negative or has_floor(values))
        else:
            target.non_negative = setting


def has_floor(values: np.ndarray) -> bool:
    """Say whether values that are not negative are held up by zero.

    They are if they reach it, crowd against it, or trail far upwards where they have no room downwards.
    Summer temperatures do none of these: they thin out on both sides alike.
    """
    values = values[values >= 0]
    low, tenth, median, high = np.quantile(values, [0.05, 0.1, 0.5, 0.95])
    is_crowded = np.mean(values <= 2 * tenth) <= 0.25 and values.min() <= tenth / 4
    is_skewed = high - median > 1.5 * (median - low) and values.max() > 2 * median
    return bool(values.min() == 0 or is_crowded or is_skewed)
