"""Restoring images: the network learns to give the clean image for a spoiled one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from zoo.data.dataset import ExampleDataset
from zoo.data.schema import Schema
from zoo.errors import ZooError, choose
from zoo.evaluation.assessment import Assessment
from zoo.images.reader import ImageReader
from zoo.models.registry import model_spec
from zoo.predictor.base import Predictor
from zoo.predictor.reader import Reader
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.problems.examples import ExampleProblem
from zoo.report.contents import Fact, Report, Sections
from zoo.restoration.assessment import METRIC, RestorationAssessment, assess
from zoo.restoration.baselines import fit_baselines
from zoo.restoration.dataset import PairDataset, prepare_pairs
from zoo.restoration.pairs import PairPreprocessor, PairReader, shade_batches
from zoo.restoration.predictor import RestoringPredictor
from zoo.restoration.report import restored_images
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.fitting import Fit, fit_models
from zoo.training.labels import labelled_rows


class RestorationProblem(ExampleProblem[UnsupervisedModel]):
    """Any model that reconstructs, on pairs of folders; or a restorer, on images that it spoils itself."""

    model_inputs = ("flat", "image")
    dataset: PairDataset

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        self.metric = choose("eval.metric", settings.eval.metric or METRIC, {METRIC: METRIC})

    @classmethod
    def prepare(cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None) -> PairDataset:
        name = settings.model["name"]
        if settings.data.kind != "images" or frame is not None:
            raise ZooError(f"The model {name} reads a folder of images. Use recipe=restore.")
        if source or any(stage.task != "reconstruction" for stage in settings.stages.values()):
            raise ZooError(
                "Only a new restorer or autoencoder can learn from data.clean_path. Use zoo train with "
                "recipe=restore, or recipe=autoencoder kind=images."
            )
        return prepare_pairs(settings)

    @classmethod
    def resolve(cls, settings: Settings, dataset: ExampleDataset) -> Settings:
        if not model_spec(settings.model).has_code:
            if settings.data.scaling not in ("auto", "min_max"):
                raise ZooError("A restorer takes shades from 0 to 1 as they are. Leave out data.scaling.")
            settings = replace(settings, data=replace(settings.data, scaling="min_max"))
        return super().resolve(settings, dataset)

    @classmethod
    def reader_for(cls, settings: Settings, schema: Schema) -> Reader:
        return ImageReader(schema)

    def facts(self) -> list[Fact]:
        clean = self.settings.data.clean_path
        target = f"the clean images of {clean}" if clean else "each image as it was before the noise"
        return [Fact("Target", target) if fact.title == "Target" else fact for fact in super().facts()]

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[UnsupervisedModel]]:
        """Without a second folder, the network gets the clean images, which each step spoils anew."""
        if self.settings.data.clean_path:
            reader, pairs = PairReader(self.dataset.schema), self.dataset.pairs
            trained = fit_models(self.settings, reader, pairs, training_sets, context, seeds)
        else:
            trained = self.fit_networks(training_sets, context, seeds)
        fits = []
        for fit in trained:
            inputs = fit.model.inputs
            single = inputs.single if isinstance(inputs, PairPreprocessor) else inputs
            fits.append(
                Fit(UnsupervisedModel(single, fit.model.network).eval(), fit.architecture, fit.curves)
            )
        return fits

    def source_model(self, fit: Fit[UnsupervisedModel]) -> None:
        return None

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, Any]:
        """These are plain modules from shades to shades, with no preprocessing."""
        schema, pairs = self.dataset.schema, self.dataset.pairs
        assert schema.image
        seen = pairs[labelled_rows(self.settings, schema, pairs, training_set)]
        return fit_baselines(shade_batches(seen, schema.image), schema.image.channels)

    def assess(
        self, models: Sequence[Mapping[str, nn.Module]], final: Fit[UnsupervisedModel]
    ) -> RestorationAssessment:
        return assess(self.dataset, self.dataset.pairs, models)

    def predictor(
        self, final: Fit[UnsupervisedModel], baselines: Mapping[str, nn.Module], assessment: Assessment | None
    ) -> RestoringPredictor:
        return RestoringPredictor(
            reader=self.reader,
            architecture=final.architecture,
            model=final.model,
            baselines=baselines,
            metric=self.metric,
            fingerprints=self.fingerprints(),
        )

    @staticmethod
    def sections(report: Report) -> Sections:
        return Sections("restoration/report.html", [restored_images(report), *report.score_plots()])
