"""Classifying images. They are rows of pixels, with baselines that need not hold them all at once."""

from dataclasses import replace

import numpy as np

from zoo.data.coders import input_coder
from zoo.predictor.fitted_model import FittedModel
from zoo.settings import Stage
from zoo.tables.baselines import constant_classifier
from zoo.tables.problem import TableProblem
from zoo.training.fitting import fit_models
from zoo.training.labels import class_weights, labelled_rows


class ImageProblem(TableProblem):
    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.settings.eval.metric and self.last.class_weight is None:
            self.metric = "accuracy"

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, FittedModel]:
        """Softmax regression, with about the penalty that scikit-learn's puts on pixels from 0 to 1."""
        schema, rows, weights = self.dataset.schema, self.dataset.rows, self.last.class_weight
        rate = 0.1 / input_coder(schema).width ** 0.5
        stage = Stage(optimizer={"lr": rate}, weight_decay=10, label_smoothing=0, validation=0, budget=0.5)
        settings = replace(
            self.settings,
            model={"name": "linear"},
            source=None,
            members=1,
            seed=0,
            data=replace(self.settings.data, scaling="standard"),
            stages={"train": replace(stage, class_weight=weights)},
            trainer={},
        )
        linear = fit_models(settings, schema, rows, [training_set])[0].model
        classes = rows.targets[labelled_rows(settings, schema, rows, training_set), 0].long().numpy()
        by_class = class_weights(weights, schema, classes)
        by_row = None if by_class is None else by_class[classes].numpy()
        constant = constant_classifier(classes, len(schema.labels), by_row, linear.inputs.width)
        return {"constant": FittedModel(linear.inputs, [constant], linear.targets), "linear": linear}

    def baseline_key(self) -> None:
        """Comparing the pixels would cost about what sharing saves."""
