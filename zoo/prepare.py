"""The first half of the pipeline: from settings to checked data. It does not wait for Lightning to load."""

from typing import Any

import pandas as pd

import zoo
from zoo.data.dataset import prepare_rows
from zoo.data.named_tables import open_table
from zoo.errors import ZooError
from zoo.images.dataset import prepare_images
from zoo.io.table import Table
from zoo.models.registry import model_spec
from zoo.resolving import with_tasks, with_units
from zoo.series.dataset import prepare_series
from zoo.settings import Settings
from zoo.training.transfer import adopted, with_source


def prepare(settings: Settings, frame: pd.DataFrame | None = None) -> Any:
    """Read the data that the settings name, or take `frame` in its place."""
    source: Any = zoo.load(settings.source) if settings.source else None
    settings, known = _planned(settings, source), source and source.schema
    if settings.data.kind == "images":
        return with_source(prepare_images(settings, known), source)
    if model_spec(settings.model).input == "image":
        raise ZooError(
            f"The model {settings.model['name']} reads images. Use recipe=images, or another model."
        )
    table = open_table(settings.data) if frame is None else Table(frame, settings.data)
    if settings.data.kind == "series":
        return prepare_series(settings, table, source)
    return with_source(prepare_rows(settings, table, known), source)


def resolved(settings: Settings, dataset: Any) -> Settings:
    """The settings that really run: with all that was left to the source, the model and the data."""
    return with_units(_planned(settings, dataset.source), dataset.schema, getattr(dataset, "rows", None))


def _planned(settings: Settings, source: Any) -> Settings:
    """As far as they are known before the data is read."""
    return with_tasks(adopted(settings, source) if source else settings)
