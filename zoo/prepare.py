"""The first half of the pipeline: from settings to checked data. It does not wait for Lightning to load."""

from typing import Any

import pandas as pd

from zoo.data.dataset import prepare_rows
from zoo.data.datasets import open_table
from zoo.data.table import Table
from zoo.series.dataset import prepare_series
from zoo.settings import Settings


def prepare(settings: Settings, frame: pd.DataFrame | None = None) -> Any:
    """Read the table that the settings name, or take `frame` in its place: a `Dataset`, or a `SeriesSet`."""
    table = open_table(settings.data) if frame is None else Table(frame, settings.data)
    return (prepare_series if settings.data.kind == "series" else prepare_rows)(settings, table)
