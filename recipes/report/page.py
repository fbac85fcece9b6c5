"""Putting the report together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from recipes import describe
from recipes.report import image_pictures, plots, row_pictures, series_pictures
from recipes.report.figures import Picture, svg
from zoo.models import CascadeCorrelation
from zoo.predictor.forecaster import Forecaster
from zoo.settings import Settings

if TYPE_CHECKING:
    from zoo.pipeline import Run

TEMPLATES = Environment(
    loader=PackageLoader("recipes.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


@dataclass
class Report:
    data_name: str
    predictor: Any  # of any kind, as is its assessment
    assessment: Any
    warnings: list[str]
    command: str
    run: Run | None = None  # an evaluation has neither a run nor its settings
    settings: Settings | None = None

    def html(self) -> str:
        if forecasts := isinstance(self.predictor, Forecaster):
            template, pictures = "series.html", [*series_pictures.pictures(self), *self._scores()]
        elif self.predictor.schema.image:
            template, pictures = "images.html", [*self._scores(), *image_pictures.pictures(self)]
        else:
            template, pictures = "rows.html", [*self._scores(), *row_pictures.pictures(self)]
        return TEMPLATES.get_template(template).render(
            **vars(self),
            schema=self.predictor.schema,
            describe=describe,
            task=describe.task(self.predictor.schema, forecasts),
            pictures=[*pictures, *self._learning_curves()],
        )

    def _scores(self) -> Iterator[Picture]:
        if self.assessment:
            caption = "95% intervals. The verdict rests on the paired differences, which are sharper."
            yield Picture("Against the baselines", caption, svg(plots.scores, self.assessment.scores))

    def _learning_curves(self) -> Iterator[Picture]:
        grows = isinstance(self.predictor.model.networks[0], CascadeCorrelation)
        for stage, curves in self.run.curves.items() if self.run else ():
            title = "Learning curves" + (f": {stage}" if self.run and len(self.run.curves) > 1 else "")
            caption = "The saved model's members, one line each."
            if np.isfinite(curves[0].validation).any():
                caption += " Validation rows come from the training rows."
            unit = "round of growth (the first has no hidden unit)" if grows else "epoch"
            yield Picture(title, caption, svg(plots.learning_curves, curves, unit))
