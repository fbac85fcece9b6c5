"""The steps ahead, for a trained and a pretrained forecaster alike: how many, and as what table."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.series.history import Series
from zoo.series.layout import Layout

MOST_HORIZON = 10_000


def usual_horizon(seasons: Sequence[float]) -> int:
    """Return one cycle of the first season, if that is 4 to 24 steps, and otherwise 12."""
    return round(seasons[0]) if seasons and 4 <= seasons[0] <= 24 else 12


def check_horizon(horizon: object) -> None:
    if not (isinstance(horizon, Integral) and 1 <= int(horizon) <= MOST_HORIZON):
        raise ZooError(f"The horizon must be 1 to {MOST_HORIZON:,} steps; got {horizon!r}.")


def future_frame(
    layout: Layout,
    schema: Schema,
    histories: list[Series],
    point: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> pd.DataFrame:
    """Return a row for each series and step ahead, from three arrays (series, steps, targets)."""
    columns = layout.future(histories, point.shape[1])
    for target in range(len(schema.targets)):
        for prefix, values in (("prediction", point), ("low", low), ("high", high)):
            columns[schema.output_names(prefix)[target]] = values[..., target].ravel()
    return pd.DataFrame(columns)
