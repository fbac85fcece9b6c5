"""Telling whether a run's data is still what it was."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np


def digest(dataset: Any) -> str:
    """Of all that training reads from what `prepare` gave: values, columns, splits and a source's weights."""
    found = hashlib.sha256(repr(dataset.schema).encode())
    for array in _arrays(dataset):
        found.update(np.ascontiguousarray(array).tobytes())
    return found.hexdigest()


def _arrays(dataset: Any) -> Iterator[Any]:
    for series in getattr(dataset, "series", []):
        yield from (series.start, series.observed, series.covariates)
    for part in vars(dataset.rows).values() if hasattr(dataset, "rows") else ():
        yield from part.split(4096)
    yield from (rows for split in dataset.protocol.splits for rows in (split.train, split.test))
    yield from dataset.source.model.state_dict().values() if dataset.source else ()
