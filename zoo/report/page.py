"""Putting the report together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from zoo.images import report as image_pictures
from zoo.models import CascadeCorrelation
from zoo.report import describe, plots
from zoo.report.figures import Plot, svg
from zoo.series import report as series_pictures
from zoo.series.predictor import Forecaster
from zoo.tables import report as row_pictures
from zoo.unsupervised import report as code_pictures

if TYPE_CHECKING:
    from zoo.pipeline import Run

TEMPLATES = Environment(
    loader=PackageLoader("zoo.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


@dataclass
class Report:
    data_name: str
    predictor: Any  # of any kind, as is its assessment
    assessment: Any
    warnings: list[str]
    command: str
    run: Run | None = None  # an evaluation has none

    def html(self) -> str:
        schema = self.predictor.schema
        if forecasts := isinstance(self.predictor, Forecaster):
            template, pictures = "series.html", [*series_pictures.pictures(self), *self._scores()]
        else:
            template, pictures = "images.html" if schema.image else "rows.html", [*self._scores()]
            if schema.targets:
                pictures += (image_pictures if schema.image else row_pictures).pictures(self)
            if schema.image:
                pictures += image_pictures.filters(self.predictor.model.networks[0], schema.image)
            if hasattr(self.predictor.model.networks[0], "encode") and not schema.order:
                pictures += code_pictures.pictures(self)
        return TEMPLATES.get_template(template).render(
            **vars(self),
            schema=self.predictor.schema,
            settings=self.run and self.run.settings,
            describe=describe,
            task=describe.task(self.predictor.schema, forecasts),
            pictures=[*pictures, *self._learning_curves()],
        )

    def _scores(self) -> Iterator[Plot]:
        if self.assessment:
            caption = "95% intervals. The verdict rests on the paired differences, which are sharper."
            yield Plot("Against the baselines", caption, svg(plots.scores, self.assessment.scores))

    def _learning_curves(self) -> Iterator[Plot]:
        if not (run := self.run):
            return
        grows = isinstance(self.predictor.model.networks[0], CascadeCorrelation)
        for stage, curves in run.curves.items():
            title = "Learning curves" + f": {stage}" * (len(run.curves) > 1)
            caption = "Of the saved model." if len(curves) == 1 else "The saved model's members, a line each."
            if run.settings.stages[stage.partition(",")[0]].task == "energy":
                caption += " The loss is the negative pseudo-likelihood or, unless all units are binary, "
                caption += "half the squared reconstruction error."
            if np.isfinite(curves[0].validation).any():
                caption += " Validation rows come from the training rows."
            unit = "round of growth (the first has no hidden unit)" if grows else "epoch"
            yield Plot(title, caption, svg(plots.learning_curves, curves, unit))
