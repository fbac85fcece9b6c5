"""The pipeline as scikit-learn estimators, for arrays and raw data frames."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from zoo import pipeline
from zoo.config import load_settings
from zoo.data.dataset import FEWEST_ROWS
from zoo.data.schema import UNSEEN
from zoo.errors import ZooError, ZooWarning, listed
from zoo.predictor.supervised import SupervisedPredictor
from zoo.prepare import pose
from zoo.resolving import with_tasks
from zoo.unsupervised.predictor import Encoder

GROUPS = "(groups)"  # the name of the column that `groups` becomes


class _ZooEstimator(BaseEstimator):
    """The parameters and the fitting that the three estimators share.

    A data frame's columns are inferred as a file's are; an array's are all numbers. After `fit`,
    `predictor_` is the fitted model, as `zoo.load` would give it. `fit` takes `groups`, a label for each
    row that says whose it is, and then stops training early on whole groups.

    Args:
        model: A name from `zoo list`.
        hidden_sizes: The width of each hidden layer. This and the next two default to the command line's.
        epochs: Of the stage `train`.
        members: The number of networks that are averaged.
        random_state: The seed, or a NumPy random state to draw one from.
        settings: Any other keys of the command line, such as `{"stages.train.optimizer.lr": 0.01}`.
    """

    def __init__(
        self,
        model: str = "mlp",
        *,
        hidden_sizes: Sequence[int] | None = None,
        epochs: int | None = None,
        members: int | None = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self.hidden_sizes, self.epochs, self.members = model, hidden_sizes, epochs, members
        self.random_state, self.settings = random_state, settings

    def save(self, folder: str | Path) -> None:
        """Write the fitted model to a new folder, for `zoo.load` and `zoo predict`."""
        check_is_fitted(self)
        self.predictor_.save(folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, fitting: bool = False) -> pd.DataFrame:
        if not fitting:
            check_is_fitted(self)
        if (
            isinstance(X, pd.DataFrame)
            and (fitting or hasattr(self, "feature_names_in_"))
            and all(isinstance(name, str) for name in X)
        ):
            return validate_data(self, X, skip_check_array=True) if fitting else X  # matched by name
        least = FEWEST_ROWS if fitting else 1
        X = validate_data(
            self, X, reset=fitting, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=least
        )
        return pd.DataFrame(
            X, columns=getattr(self, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])])
        )

    def _fit(
        self, X: Any, targets: pd.DataFrame | None = None, task: str | None = None, groups: Any = None
    ) -> Self:
        frame = self._frame(X, fitting=True).reset_index(drop=True)
        data: dict[str, Any] = {} if hasattr(self, "feature_names_in_") else {"features": list(frame)}
        if targets is not None:
            check_consistent_length(frame, targets)
            targets = targets.rename(columns=lambda name: f"{name} (target)" if name in frame else name)
            frame, data = frame.join(targets), data | {"target": list(targets), "task": task}
        if groups is not None:
            check_consistent_length(frame, groups)
            frame, data = frame.assign(**{GROUPS: column_or_1d(groups)}), data | {"id": GROUPS}

        settings = load_settings("table", {"model": self.model, **self._changes()})
        settings = replace(settings, data=replace(settings.data, **data))
        if targets is not None and not with_tasks(settings).last_stage.is_supervised:
            raise ZooError(f"The model {self.model} learns no target. Use it in a ZooTransformer.")
        problem = pose(settings, frame)
        for message in problem.dataset.warnings:
            warnings.warn(message, ZooWarning, stacklevel=3)
        self.predictor_ = pipeline.solve(problem, quick=True).predictor
        self.predictor_.module.double()  # so that a row's answer does not depend on the rows beside it
        return self

    def _changes(self) -> dict[str, Any]:
        is_seed = isinstance(self.random_state, int | np.integer)
        seed = self.random_state if is_seed else check_random_state(self.random_state).randint(2**31 - 1)
        changes = {"eval.folds": 0, "seed": seed, "members": self.members, "stages.train.epochs": self.epochs}
        if self.hidden_sizes is not None:
            sizes = np.atleast_1d(self.hidden_sizes).tolist()
            if self.model == "rbm" and len(sizes) != 1:
                raise ZooError(f"An RBM has one hidden layer; got hidden_sizes={sizes}.")
            changes |= {"model.n_hidden": sizes[0]} if self.model == "rbm" else {"model.hidden_sizes": sizes}
        given = {key: value for key, value in changes.items() if value is not None}
        given |= self.settings or {}
        return {key: value.item() if isinstance(value, np.generic) else value for key, value in given.items()}


def _target_names(y: Any, count: int) -> list[str]:
    names: list[Any] = list(y.columns) if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
    is_named = len(names) == count and all(isinstance(name, str) for name in names)
    return names if is_named else [f"target_{i}" for i in range(count)] if count > 1 else ["target"]


def _require(y: Any) -> None:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


class ZooClassifier(ClassifierMixin, _ZooEstimator):
    """Predicts classes. It takes `model`, `hidden_sizes`, `epochs`, `members`, `random_state` and `settings`.

    Example:
        >>> ZooClassifier("mlp", hidden_sizes=[32]).fit(X, y).predict_proba(X)
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        _require(y)
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to learn.")
        self._fit(X, pd.DataFrame({_target_names(y, 1)[0]: labels}), "classification", groups)
        self._class_indices = self.predictor_.schema.targets[0].level_indices([*map(str, self.classes_)])
        if UNSEEN in self._class_indices or len(set(self._class_indices)) < len(self._class_indices):
            raise ZooError(
                f"Of the labels {listed(self.classes_.tolist())}, some read as missing or as each other."
            )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        return self.predictor_.predict(frame).iloc[:, 1:].to_numpy()[:, self._class_indices]

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row, unless a threshold or class weights decide otherwise."""
        frame = self._frame(X)
        assert isinstance(self.predictor_, SupervisedPredictor)
        decided = self.predictor_.model.decision.decide(self.predictor_.predict(frame).iloc[:, 1:].to_numpy())
        return self.classes_[np.argsort(self._class_indices)[decided]]


class ZooRegressor(RegressorMixin, _ZooEstimator):
    """Predicts one number for each row, or several. It takes the parameters of `ZooClassifier`.

    Example:
        >>> ZooRegressor().fit(frame.drop(columns="price"), frame["price"]).save("homes_model")
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        _require(y)
        values = check_array(y, ensure_2d=False, dtype=np.float64)
        self._target_shape, values = values.shape[1:], values.reshape(len(values), -1)
        return self._fit(
            X, pd.DataFrame(values, columns=_target_names(y, values.shape[1])), "regression", groups
        )

    def predict(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        return self.predictor_.predict(frame).to_numpy(copy=True).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class ZooTransformer(TransformerMixin, _ZooEstimator):
    """Turns rows into the codes of an "autoencoder", a "stacked_autoencoder" or an "rbm".

    Example:
        >>> ZooTransformer(hidden_sizes=[16, 2]).fit_transform(X)
    """

    def __init__(
        self,
        model: str = "autoencoder",
        *,
        hidden_sizes: Sequence[int] | None = None,
        epochs: int | None = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self.hidden_sizes, self.epochs = model, hidden_sizes, epochs
        self.random_state, self.settings = random_state, settings

    members = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        return self._fit(X, groups=groups)

    def transform(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        return self.predictor_.encode(frame).iloc[:, :-1].to_numpy(copy=True)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        assert isinstance(self.predictor_, Encoder)
        width = self.predictor_.model.code_width
        return np.array([f"code_{i}" for i in range(width)], object)
