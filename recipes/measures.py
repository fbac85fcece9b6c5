"""What the published experiments measure, each from one seed's assessment of the model or a baseline."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from zoo.evaluation.assessment import Assessment
from zoo.evaluation.scores import make_metrics
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.predictor.fitted_model import SupervisedModel
from zoo.unsupervised.assessment import UnsupervisedAssessment

SVM_PENALTIES = {"linear_svm": [0.03, 0.3, 3], "rbf_svm": [10, 100, 1000]}


class Measure(NamedTuple):
    label: str
    # It takes the assessment of the kind that it suits, "model" or a baseline's name, and a target's index.
    of: Callable[[Any, str, int], float]
    is_percent: bool = False


def _errors(assessment: Assessment, name: str, target: int) -> np.ndarray:
    return (assessment.held_out.predicted[name] - assessment.held_out.observed)[:, target]


def _as_modelled(assessment: Assessment, values: np.ndarray, target: int) -> np.ndarray:
    """Return one target's values, as logs if the recipe takes them."""
    return np.log(values[:, target]) if assessment.held_out.schema.targets[target].log else values[:, target]


def _predicted_and_observed(assessment: Assessment, name: str, target: int) -> list[np.ndarray]:
    held_out = assessment.held_out
    return [_as_modelled(assessment, x, target) for x in (held_out.predicted[name], held_out.observed)]


def _squared_correlation(assessment: Assessment, name: str, target: int) -> float:
    return np.corrcoef(_predicted_and_observed(assessment, name, target))[0, 1] ** 2


def _standardised_mse(assessment: SupervisedAssessment, name: str, target: int) -> float:
    """Return the mean squared error in units of the training rows' variance."""
    predicted, observed = _predicted_and_observed(assessment, name, target)
    training = assessment.rows.targets[assessment.protocol.splits[0].train].numpy()
    return np.mean((predicted - observed) ** 2) / _as_modelled(assessment, training, target).var(ddof=1)


def _training_fit(assessment: SupervisedAssessment, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions and the targets of the first split's training rows."""
    rows = assessment.rows[assessment.protocol.splits[0].train]
    return assessment.models[0][name].predict(rows), rows.targets.numpy()


def _training_error(assessment: SupervisedAssessment, name: str, target: int) -> float:
    return np.sum(np.subtract(*_training_fit(assessment, name)) ** 2) / 2


def _training_accuracy(assessment: SupervisedAssessment, name: str, target: int) -> float:
    probabilities, classes = _training_fit(assessment, name)
    return np.mean(probabilities.argmax(1) == classes[:, 0])


def _hidden_units(assessment: SupervisedAssessment, name: str, target: int) -> float:
    """Count the hidden units of a network that grows them; NaN for any other."""
    network = cast(SupervisedModel, assessment.models[0][name]).networks[0]
    return float(getattr(network, "n_hidden", np.nan))


def _training_reconstruction_error(assessment: UnsupervisedAssessment, name: str, target: int) -> float:
    _, errors = assessment.models[0][name].encode(assessment.rows[assessment.protocol.splits[0].train])
    return errors.mean()


def _cells_right(side: str) -> Callable[[UnsupervisedAssessment, str, int], float]:
    """Measure the share of binary inputs that the rounded reconstruction gets right, on "train" or "test"."""

    def measure(assessment: UnsupervisedAssessment, name: str, target: int) -> float:
        model = assessment.models[0][name]
        rows = assessment.rows[getattr(assessment.protocol.splits[0], side)]
        is_right = [model.network.reconstruct(x).round() == x for x in model.batches(rows)]
        return np.mean(np.concatenate(is_right))

    return measure


def add_svm(assessment: SupervisedAssessment, name: str) -> None:
    """Add a support vector machine's held-out classes. Three folds of the training rows pick its penalty."""
    rows, predicted, n_classes = assessment.rows, [], len(assessment.held_out.schema.labels)
    for split, models in zip(assessment.protocol.splits, assessment.models, strict=True):
        x = cast(SupervisedModel, models["linear"]).inputs(rows.numbers, rows.categories).numpy()
        svm = GridSearchCV(SVC(kernel=name.removesuffix("_svm")), {"C": SVM_PENALTIES[name]}, cv=3)
        svm.fit(x[split.train], rows.targets[split.train, 0].long().numpy())
        predicted.append(np.eye(n_classes)[svm.predict(x[split.test])])
    assessment.held_out.predicted[name] = np.concatenate(predicted)


def _score(metric: str) -> Callable[[Assessment, str, int], float]:
    """Measure one of the usual metrics, without its interval."""

    def measure(assessment: Assessment, name: str, target: int) -> float:
        held_out = assessment.held_out
        with np.errstate(divide="ignore", invalid="ignore"):
            return make_metrics(held_out, name)(np.ones((1, len(held_out.observed))))[metric][0]

    return measure


MEASURES = {
    "mse": Measure("MSE", lambda *arguments: np.mean(_errors(*arguments) ** 2)),
    "rmse": Measure("RMSE", _score("rmse")),
    "standardised_mse": Measure("standardised MSE", _standardised_mse),
    "squared_correlation": Measure("squared correlation", _squared_correlation),
    "accuracy": Measure("accuracy", _score("accuracy"), is_percent=True),
    "f1": Measure("F1", _score("f1")),
    "training_error": Measure("training error, ½Σr²", _training_error),
    "training_accuracy": Measure("training accuracy", _training_accuracy, is_percent=True),
    "reconstruction_error": Measure("reconstruction error", _score("reconstruction_error")),
    "training_reconstruction_error": Measure("training reconstruction error", _training_reconstruction_error),
    "log_likelihood": Measure("log-likelihood", _score("log_likelihood")),
    "cells_right": Measure("cells right", _cells_right("test"), is_percent=True),
    "training_cells_right": Measure("training cells right", _cells_right("train"), is_percent=True),
    "hidden_units": Measure("hidden units", _hidden_units),
}
