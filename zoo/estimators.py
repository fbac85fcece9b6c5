"""The pipeline as scikit-learn estimators, for arrays and raw data frames."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from zoo import pipeline
from zoo.config import load_settings
from zoo.data.column import UNSEEN
from zoo.data.dataset import FEWEST_ROWS, Dataset, ExampleDataset
from zoo.data.row_weights import read_weights
from zoo.errors import ZooError, ZooWarning, listed
from zoo.io.cells import find_column
from zoo.io.sparse import dense_frame, dense_frames
from zoo.io.table import Table
from zoo.predictor.supervised import SupervisedPredictor
from zoo.prepare import pose, prepare
from zoo.resolving import with_tasks
from zoo.settings import Settings
from zoo.tables.repeats import in_canonical_order, merge_copies
from zoo.unsupervised.predictor import Encoder

GROUPS = "(groups)"  # the name of the column that `groups` becomes
WEIGHTS = "(weights)"  # and `sample_weight`, unless it has a name of its own


class _ZooEstimator(BaseEstimator):
    """The parameters and the fitting that the three estimators share.

    A data frame's columns are inferred as a file's are; an array's are all numbers. After `fit`,
    `predictor_` is the fitted model, as `zoo.load` would give it. `fit` takes `groups`, a label for each
    row that says whose it is, and then stops training early on whole groups. It also takes
    `sample_weight`, how much each row counts, on any scale. A SciPy sparse matrix is made dense for `fit`,
    or refused if it is too large for that.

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
        model: str = "blend",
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
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, fitting: bool) -> pd.DataFrame | sparse.csr_array:
        """Return the inputs as a frame with named columns, unless they are sparse."""
        if (
            isinstance(X, pd.DataFrame)
            and (fitting or hasattr(self, "feature_names_in_"))
            and all(isinstance(name, str) for name in X)
        ):
            return validate_data(self, X, skip_check_array=True) if fitting else X  # matched by name
        least = FEWEST_ROWS if fitting else 1
        X = validate_data(
            self,
            X,
            reset=fitting,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_all_finite="allow-nan",
            ensure_min_samples=least,
        )
        if sparse.issparse(X):
            return sparse.csr_array(X)
        return pd.DataFrame(
            X, columns=getattr(self, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])])
        )

    def _answers(self, X: Any, encode: bool = False) -> pd.DataFrame:
        """Return the predictor's predictions or codes. A sparse matrix is made dense a piece at a time."""
        check_is_fitted(self)
        answer = self.predictor_.encode if encode else self.predictor_.predict
        if isinstance(inputs := self._checked(X, fitting=False), pd.DataFrame):
            return answer(inputs)
        if hasattr(self, "feature_names_in_"):
            frames = dense_frames(inputs, range(inputs.shape[1]))
            return pd.concat(answer(frame.set_axis(self.feature_names_in_, axis=1)) for frame in frames)
        columns = [int(column.name.removeprefix("x")) for column in self.predictor_.schema.inputs]
        return pd.concat(map(answer, dense_frames(inputs, columns)))

    def _fit(
        self, X: Any, targets: pd.DataFrame | None, task: str | None, groups: Any, sample_weight: Any
    ) -> Self:
        inputs = self._checked(X, fitting=True)
        frame = inputs.reset_index(drop=True) if isinstance(inputs, pd.DataFrame) else dense_frame(inputs)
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
        problem = pose(*_weighted(settings, frame, sample_weight))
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


def _weighted(
    settings: Settings, frame: pd.DataFrame, sample_weight: Any
) -> tuple[Settings, pd.DataFrame | Dataset]:
    """Return the settings and the data to fit on, in which copies of a row and its weight are one thing."""
    if settings.data.weight:
        if sample_weight is not None:
            raise ZooError("sample_weight and data.weight each say how much a row counts. Give one of them.")
        return settings, frame
    if (weights := _row_weights(sample_weight, len(frame))) is not None:
        frame, weights = frame[weights > 0], weights[weights > 0]
    frame, weights = merge_copies(frame, weights)
    if weights is None:
        return settings, frame
    name = getattr(sample_weight, "name", None)
    name = name if isinstance(name, str) and not find_column(name, list(frame)) else WEIGHTS
    settings = replace(settings, data=replace(settings.data, weight=name))
    dataset = prepare(settings, frame.assign(**{name: weights}))
    assert isinstance(dataset, ExampleDataset)
    if sample_weight is None:
        dataset.schema.weight = None  # no later table is expected to have the counts of these copies
    return settings, in_canonical_order(dataset)


def _row_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Check `sample_weight`, and return it as floats (rows,)."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    if weights.shape not in ((), (n_rows,)):
        raise ZooError(f"sample_weight must have the shape ({n_rows},), a weight a row; got {weights.shape}.")
    column = pd.Series(np.broadcast_to(weights, n_rows), dtype=float if weights.dtype == bool else None)
    return read_weights(Table(column.to_frame("sample_weight")), "sample_weight", targets=[])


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

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        _require(y)
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None)
        check_classification_targets(labels)
        weights = _row_weights(sample_weight, len(labels))
        self.classes_ = np.unique(labels if weights is None else labels[weights > 0])
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to learn.")
        self._fit(X, pd.DataFrame({_target_names(y, 1)[0]: labels}), "classification", groups, sample_weight)
        self._class_indices = self.predictor_.schema.targets[0].level_indices([*map(str, self.classes_)])
        if UNSEEN in self._class_indices or len(set(self._class_indices)) < len(self._class_indices):
            raise ZooError(
                f"Of the labels {listed(self.classes_.tolist())}, some read as missing or as each other."
            )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answers(X).iloc[:, 1:].to_numpy()[:, self._class_indices]

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row, unless a threshold or class weights decide otherwise."""
        probabilities = self._answers(X).iloc[:, 1:].to_numpy()
        assert isinstance(self.predictor_, SupervisedPredictor)
        decided = self.predictor_.model.decision.decide(probabilities)
        return self.classes_[np.argsort(self._class_indices)[decided]]


class ZooRegressor(RegressorMixin, _ZooEstimator):
    """Predicts one number for each row, or several. It takes the parameters of `ZooClassifier`.

    Example:
        >>> ZooRegressor().fit(frame.drop(columns="price"), frame["price"]).save("homes_model")
    """

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        _require(y)
        values = check_array(y, ensure_2d=False, dtype=np.float64)
        self._target_shape, values = values.shape[1:], values.reshape(len(values), -1)
        return self._fit(
            X,
            pd.DataFrame(values, columns=_target_names(y, values.shape[1])),
            "regression",
            groups,
            sample_weight,
        )

    def predict(self, X: Any) -> np.ndarray:
        return self._by_target(self._answers(X), "prediction")

    def predict_interval(self, X: Any) -> np.ndarray:
        """Return the lower and upper end of each prediction's interval, along a last axis of two.

        That is (rows, 2), or (rows, n_targets, 2) if `y` had columns. The intervals hold 95% of the values,
        unless the `settings` gave `fit` another `eval.coverage`.
        """
        answers = self._answers(X)
        assert isinstance(self.predictor_, SupervisedPredictor)
        if not (intervals := self.predictor_.model.intervals):
            raise ZooError(
                "This model has no prediction intervals: eval.coverage was 0, or the rows too few."
            )
        if intervals.caveat:
            warnings.warn(intervals.caveat, ZooWarning, stacklevel=2)
        return np.stack([self._by_target(answers, end) for end in ("low", "high")], -1)

    def _by_target(self, answers: pd.DataFrame, prefix: str) -> np.ndarray:
        """Return one of the predictor's answers for each target, in the shape that `y` had."""
        columns = self.predictor_.schema.output_names(prefix)
        return answers[columns].to_numpy(copy=True).reshape(-1, *self._target_shape)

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

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        return self._fit(X, None, None, groups, sample_weight)

    def transform(self, X: Any) -> np.ndarray:
        return self._answers(X, encode=True).iloc[:, :-1].to_numpy(copy=True)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        assert isinstance(self.predictor_, Encoder)
        width = self.predictor_.model.code_width
        return np.array([f"code_{i}" for i in range(width)], object)
