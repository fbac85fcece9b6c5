"""Classifying images. They are rows of pixels, with baselines that need not hold them all at once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.dataset import ExampleDataset
from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.images import report as image_report
from zoo.images.dataset import prepare_images
from zoo.images.reader import ImageReader
from zoo.models import ConvNet
from zoo.models.registry import class_of
from zoo.predictor.base import Predictor
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.problems.supervised import SupervisedProblem
from zoo.report.contents import Report, Sections
from zoo.settings import Settings, Stage
from zoo.tables.baselines import constant_classifier
from zoo.training.context import RunContext
from zoo.training.fitting import fit_models
from zoo.training.labels import labelled_rows
from zoo.training.transfer import keeps_head, leave_unscored


class ImageProblem(SupervisedProblem):
    reader_class = ImageReader
    model_inputs = ("flat", "sequence", "image")
    is_judged_by_probabilities = False

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        mirrors = class_of(settings.model) is ConvNet and settings.model.get("test_flip")
        if source and mirrors and not keeps_head(source.schema, dataset.schema):
            settings = replace(settings, model=settings.model | {"test_flip": False})  # as its new head does
        super().__init__(settings, dataset, source)

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> ExampleDataset:
        if frame is not None:
            raise ZooError(
                "Images are read from a folder that has one folder a class, not from a data frame."
            )
        dataset = prepare_images(settings, source.schema if source else None)
        leave_unscored(dataset, source, _as_source_reads(dataset, source))
        return dataset

    def fit_baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, SupervisedModel]:
        schema, rows = self.dataset.schema, self.dataset.rows
        (fit,) = fit_models(self._softmax_regression(), self.reader, rows, [training_set], RunContext(), [0])
        linear = fit.model
        classes = rows.targets[labelled_rows(self.settings, schema, rows, training_set), 0].long().numpy()
        constant = constant_classifier(classes, len(schema.labels), None, linear.inputs.width)
        return {"constant": SupervisedModel(linear.inputs, [constant], linear.targets), "linear": linear}

    def _softmax_regression(self) -> Settings:
        """Set up the linear baseline, with about scikit-learn's penalty on pixels from 0 to 1."""
        stage = Stage(
            optimizer={"lr": 0.1 / self.reader.preprocessor().width ** 0.5},
            weight_decay=10,
            label_smoothing=0,
            validation=0,
            budget=0.5,
        )
        return replace(
            self.settings,
            model={"name": "linear"},
            source=None,
            members=1,
            data=replace(self.settings.data, scaling="standard"),
            stages={"train": replace(stage, task="supervised")},
            trainer={},
        )

    @staticmethod
    def sections(report: Report) -> Sections:
        plots = [*report.score_plots(), *image_report.held_out_plots(report), *image_report.filters(report)]
        return Sections("images/report.html", plots)


def _as_source_reads(dataset: ExampleDataset, source: Predictor | None) -> Rows:
    """Return the images in the source's own form, in which it recognises those that it was trained on."""
    knows_images = isinstance(source, ExamplePredictor) and len(source.fingerprints)
    if not (source and knows_images) or source.schema.image == dataset.schema.image or dataset.files is None:
        return dataset.rows
    return replace(dataset.rows, numbers=source.reader.examples(list(dataset.files), False).rows.numbers)
