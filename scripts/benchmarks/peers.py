"""What people would pick instead, each with its default settings."""

import logging
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

SCIKIT_LEARN = ("linear", "MLP", "MLP, scaled target", "RandomForest", "HistGradientBoosting")
SUITE_PEERS = ("CatBoost", "LightGBM", "RandomForest", "linear")
REAL_MLP = ("RealMLP_TD_S", "RealMLP_TD")


def protocol_folds(n_rows: int, seed: int = 0) -> np.ndarray:
    """Row permutation[i] goes to fold i % 5."""
    folds = np.empty(n_rows, dtype=int)
    folds[np.random.default_rng(seed).permutation(n_rows)] = np.arange(n_rows) % 5
    return folds


def make_peer(name: str, is_classes: bool, categories: Sequence[str] = ()) -> Any:
    kind = "Classifier" if is_classes else "Regressor"
    if name == "CatBoost":
        quiet = {"verbose": 0, "allow_writing_files": False}
        model = getattr(import_module("catboost"), f"CatBoost{kind}")
        return model(cat_features=list(categories), random_seed=0, thread_count=1, **quiet)
    if name == "LightGBM":
        return getattr(import_module("lightgbm"), f"LGBM{kind}")(random_state=0, n_jobs=1, verbose=-1)
    numbers, text = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
    median = SimpleImputer(strategy="median")
    if name in REAL_MLP:
        import pytabkit

        logging.disable(logging.INFO)
        imputed = make_column_transformer((median, numbers), remainder="passthrough")
        network = getattr(pytabkit, f"{name}_{kind}")(random_state=0, n_threads=1, device="cpu")
        return make_pipeline(imputed.set_output(transform="pandas"), network)

    if name == "linear":
        model = linear_model.LogisticRegression(max_iter=1000) if is_classes else linear_model.RidgeCV()
    elif name.startswith("MLP"):
        model = getattr(neural_network, f"MLP{kind}")(random_state=0)
        if name == "MLP, scaled target" and not is_classes:
            model = TransformedTargetRegressor(model, transformer=StandardScaler())
    else:
        model = getattr(ensemble, name + kind)(random_state=0)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    inputs = make_column_transformer((make_pipeline(median, StandardScaler()), numbers), (one_hot, text))
    return make_pipeline(inputs, model)


def peer_loss(
    name: str, x: pd.DataFrame, y: np.ndarray, is_classes: bool, folds: np.ndarray, n_scored: int = 5
) -> float:
    """RMSE or log loss, pooled over the first `n_scored` folds. Classes are codes from 0."""
    text = x.select_dtypes(exclude="number").columns
    x = x.assign(**{column: x[column].astype(str).fillna("missing").astype("category") for column in text})
    losses = np.empty(len(y))
    for test in (folds == fold for fold in range(n_scored)):
        with warnings.catch_warnings(action="ignore"):
            model = make_peer(name, is_classes, text).fit(x[~test], y[~test])
            if is_classes:
                right = (model.predict_proba(x[test]) * (model.classes_ == y[test, None])).sum(1)
                losses[test] = -np.log(right.clip(1e-15))
            else:
                losses[test] = (model.predict(x[test]) - y[test]) ** 2
    losses = losses[folds < n_scored]
    return float(losses.mean() if is_classes else losses.mean() ** 0.5)
