"""Classifying photographs with a pretrained backbone, which reads each image once for all the folds."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import cast

import numpy as np
import pandas as pd
import torch

from zoo.data.blocks import joined
from zoo.data.dataset import ExampleDataset
from zoo.data.preprocessing import TargetTransform
from zoo.errors import ZooError
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.images.dataset import prepare_images
from zoo.images.features import FeatureCache, OnCachedFeatures
from zoo.images.head_first import train_head_first
from zoo.images.linear_probe import LinearProbe
from zoo.images.preprocessing import Thumbnails
from zoo.images.pretrained_backbone import PretrainedBackbone
from zoo.images.problem import ImageProblem
from zoo.models import Backbone
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.settings import Settings
from zoo.tables.baselines import constant_classifier, linear_module
from zoo.training.fitting import Fit
from zoo.training.freezing import frozen_tensors
from zoo.training.labels import labelled_rows


class BackboneProblem(ImageProblem):
    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        assert self.source
        self.backbone = cast(Backbone, self.source.model.network)
        for stage in settings.stages.values():
            if stage.loss not in (None, "cross_entropy") or stage.temperature != 1:
                raise ZooError("A backbone's head is a softmax. Leave out the stage's loss and temperature.")
            if stage.freeze != ["body"]:  # the training that would find a mistyped layer may never start
                frozen_tensors(self.backbone, stage.freeze)
        inputs = self.source.model.inputs.for_schema(dataset.schema)
        self.cache = FeatureCache(self.backbone, inputs, dataset.rows, _device(settings))
        self.training = partial(train_head_first, self.cache)

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> ExampleDataset:
        if frame is None and isinstance(source, PretrainedBackbone):
            return prepare_images(settings, None, source.form_for)
        return super().prepare(settings, frame, source)

    @cached_property
    def thumbnails(self) -> torch.Tensor:
        """Of all the images, (images, values)."""
        shrink = self.reader.preprocessor()
        return joined((shrink(x, x) for x in self.dataset.rows.pixel_batches()), len(self.dataset.rows))

    def fit_baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, SupervisedModel]:
        schema, rows = self.dataset.schema, self.dataset.rows
        labelled = labelled_rows(self.settings, schema, rows, training_set)
        inputs, targets = cast(Thumbnails, self.reader.preprocessor()), TargetTransform(schema)
        classes = rows.targets[labelled, 0].long()
        probe = LinearProbe(self.thumbnails[labelled], classes, torch.zeros(len(labelled), targets.width))
        solution = probe.solve(probe.cross_validate(rows.grouping[labelled])[0]).numpy()
        networks = {
            "constant": constant_classifier(classes.numpy(), len(schema.labels), None, inputs.n_outputs),
            "linear": linear_module(solution[:, :-1], solution[:, -1]),
        }
        return {name: SupervisedModel(inputs, [network], targets) for name, network in networks.items()}

    def assess(
        self, models: Sequence[Mapping[str, SupervisedModel]], final: Fit[SupervisedModel]
    ) -> SupervisedAssessment:
        cached = [{name: self._on_cache(model) for name, model in fitted.items()} for fitted in models]
        return super().assess(cached, final)

    def _on_cache(self, model: SupervisedModel) -> SupervisedModel:
        """Return a stand-in that reads the cached features, if the model's body is still the source's."""
        is_shared = isinstance(model.network, Backbone) and model.network.body is self.backbone.body
        return cast(SupervisedModel, OnCachedFeatures(model, self.cache)) if is_shared else model


def _device(settings: Settings) -> str:
    """Return where the features are computed, which is where the Trainer would run."""
    accelerator = settings.trainer.get("accelerator", "cpu")
    if accelerator in ("cuda", "gpu") and not torch.cuda.is_available():
        raise ZooError(f"trainer.accelerator is {accelerator}, but there is no CUDA device here.")
    return "cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu"
