"""What a saved model of any kind can do."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from torch import nn

from zoo.data.schema import Schema
from zoo.errors import ZooError, ZooWarning, listed
from zoo.io.table import Table
from zoo.models.registry import model_spec, pretrained_by
from zoo.settings import FileFormat

Source: TypeAlias = Table | pd.DataFrame | str | Path


@dataclass(repr=False)
class Predictor:
    schema: Schema
    architecture: dict[str, Any]  # the registered name and the arguments
    model: Any
    baselines: dict[str, Any]  # fitted on the same rows, so that later scores stand beside them too
    metric: str
    missing_values: list[str]

    def __repr__(self) -> str:
        targets = ", ".join(target.name for target in self.schema.targets)
        return f"{type(self).__name__}({self.architecture['name']}{f' for {targets}' if targets else ''})"

    @property
    def module(self) -> nn.Module:
        """The network, or an `Ensemble` of them."""
        return self.model.network

    def open(self, source: Source, form: FileFormat | None = None, labelled: bool = False) -> Any:
        """The rows, read with the words for "missing" that the model was trained with."""
        if isinstance(source, Table):
            return source
        return Table(source, self._spelling(form or FileFormat()))

    def chunks(self, path: Path, form: FileFormat) -> Iterator[Any]:
        """A file, in pieces that can be answered one by one. Sequences and images come whole."""
        if self.schema.order or self.schema.image:
            return iter([self.open(path, form)])
        return Table.chunks(path, self._spelling(form))

    def _spelling(self, form: FileFormat) -> FileFormat:
        return replace(form, missing_values=[*self.missing_values, *form.missing_values])

    def require(self, ability: str) -> None:
        tasks = {"encode": ("reconstruction", "energy"), "sample": ("energy",)}[ability]
        if model_spec(self.architecture).pretraining not in tasks:
            name = self.architecture["name"]
            raise ZooError(
                f"The model is {name}, which cannot {ability}. These can: {listed(pretrained_by(*tasks))}."
            )

    def export(self, path: str | Path) -> dict[str, Any]:
        """Write one ONNX file, and return its metadata."""
        from zoo.predictor.export import export

        return export(self, Path(path))

    def save(self, folder: str | Path) -> None:
        """Write model.json and model.safetensors to a new folder."""
        from zoo.predictor.storage import save

        save(self, Path(folder))


def warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, ZooWarning, stacklevel=3)
