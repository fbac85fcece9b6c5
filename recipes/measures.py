"""What the published experiments measure, each from one seed's assessment of the model or a baseline."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from zoo.evaluation.assessment import Assessment, SupervisedAssessment
from zoo.evaluation.scores import metrics_of
from zoo.unsupervised.assessment import UnsupervisedAssessment

SVM_PENALTIES = {"linear_svm": [0.03, 0.3, 3], "rbf_svm": [10, 100, 1000]}


class Measure(NamedTuple):
    label: str
    of: Callable[[Any, str, int], float]  # given who is measured, and on which target
    is_percent: bool = False


def _errors(assessment: Assessment, who: str, target: int) -> np.ndarray:
    return (assessment.held_out.predicted[who] - assessment.held_out.observed)[:, target]


def _as_modelled(assessment: Assessment, values: np.ndarray, target: int) -> np.ndarray:
    """One target's values, as logs if the recipe takes them."""
    return np.log(values[:, target]) if assessment.held_out.schema.targets[target].log else values[:, target]


def _pair(assessment: Assessment, who: str, target: int) -> list[np.ndarray]:
    held_out = assessment.held_out
    return [_as_modelled(assessment, x, target) for x in (held_out.predicted[who], held_out.observed)]


def _standardised_mse(assessment: SupervisedAssessment, who: str, target: int) -> float:
    """In units of the training rows' variance."""
    predicted, observed = _pair(assessment, who, target)
    training = assessment.rows.targets[assessment.protocol.splits[0].train].numpy()
    return np.mean((predicted - observed) ** 2) / _as_modelled(assessment, training, target).var(ddof=1)


def _training_fit(assessment: SupervisedAssessment, who: str) -> tuple[np.ndarray, np.ndarray]:
    rows = assessment.rows[assessment.protocol.splits[0].train]
    return assessment.models[0][who].predict(rows), rows.targets.numpy()


def _training_error(assessment: SupervisedAssessment, who: str, target: int) -> float:
    return np.sum(np.subtract(*_training_fit(assessment, who)) ** 2) / 2


def _training_accuracy(assessment: SupervisedAssessment, who: str, target: int) -> float:
    probabilities, classes = _training_fit(assessment, who)
    return np.mean(probabilities.argmax(1) == classes[:, 0])


def _hidden_units(assessment: Assessment, who: str, target: int) -> float:
    """Of a network that grows them; NaN for any other."""
    return float(getattr(assessment.models[0][who].networks[0], "n_hidden", np.nan))


def _training_reconstruction_error(assessment: UnsupervisedAssessment, who: str, target: int) -> float:
    return assessment.models[0][who].encode(assessment.rows[assessment.protocol.splits[0].train])[1].mean()


def _cells_right(side: str) -> Any:
    """The share of binary inputs that the rounded reconstruction gets right."""

    def of(assessment: UnsupervisedAssessment, who: str, target: int) -> float:
        model, rows = assessment.models[0][who], assessment.rows[getattr(assessment.protocol.splits[0], side)]
        return np.mean(
            np.concatenate([(model.network.reconstruct(x).round() == x) for x in model.batches(rows)])
        )

    return of


def add_svm(assessment: SupervisedAssessment, who: str) -> None:
    """A further baseline's held-out classes. Three folds of the training rows choose its penalty."""
    predicted, n_classes = [], len(assessment.held_out.schema.labels)
    for split, models in zip(assessment.protocol.splits, assessment.models, strict=True):
        x = models["linear"].inputs(assessment.rows.numbers, assessment.rows.categories).numpy()
        svm = GridSearchCV(SVC(kernel=who.removesuffix("_svm")), {"C": SVM_PENALTIES[who]}, cv=3)
        svm.fit(x[split.train], assessment.rows.targets[split.train, 0].long().numpy())
        predicted.append(np.eye(n_classes)[svm.predict(x[split.test])])
    assessment.held_out.predicted[who] = np.concatenate(predicted)


def _score(metric: str) -> Any:
    def of(assessment: Assessment, who: str, target: int) -> float:
        held_out = assessment.held_out
        with np.errstate(divide="ignore", invalid="ignore"):
            return metrics_of(held_out, who)(np.ones((1, len(held_out.observed))))[metric][0]

    return of


MEASURES = {
    "mse": Measure("MSE", lambda *of: np.mean(_errors(*of) ** 2)),
    "rmse": Measure("RMSE", _score("rmse")),
    "standardised_mse": Measure("standardised MSE", _standardised_mse),
    "squared_correlation": Measure("squared correlation", lambda *of: np.corrcoef(_pair(*of))[0, 1] ** 2),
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
