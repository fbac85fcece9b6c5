"""What a network has to beat: a constant, a linear model and gradient boosting, as scikit-learn fits them."""

import warnings
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from torch import Tensor

from zoo._utils.seeding import seeded
from zoo.data.preprocessing import TargetTransform
from zoo.data.rows import Rows
from zoo.models import Linear
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader
from zoo.tables.trees import Trees

ABSENT = -20.0  # the logit of a class that the training rows lack


def fit_baselines(
    reader: Reader, rows: Rows, class_weights: Tensor | None = None, boosting: bool = True
) -> dict[str, SupervisedModel]:
    """Fit each baseline on these rows, with standard scaling whatever scaling the network uses."""
    schema = reader.schema
    inputs = reader.preprocessor().fit(rows, "standard")
    targets = TargetTransform(schema).fit(rows.targets, "standard")
    x = inputs(rows.numbers, rows.categories, torch.float64).numpy()
    if schema.labels:
        y = rows.targets[:, 0].long()
        weights = None if class_weights is None else class_weights[y].numpy()
        networks = _classifiers(x, y.numpy(), len(schema.labels), weights, boosting)
    else:
        networks = _regressors(x, targets(rows.targets).numpy(), boosting)
    return {name: SupervisedModel(inputs, [network], targets) for name, network in networks.items()}


def _regressors(x: np.ndarray, y: np.ndarray, boosting: bool) -> dict[str, torch.nn.Module]:
    # With so many rows to an input the penalty does not matter, and choosing it takes several copies of them.
    is_ample = len(x) > max(100_000, 1000 * x.shape[1])
    ridge = (Ridge() if is_ample else RidgeCV(alphas=np.logspace(-3, 4, 15), alpha_per_target=True)).fit(x, y)
    coefficients = ridge.coef_.reshape(y.shape[1], -1)
    networks: dict[str, torch.nn.Module] = {
        "constant": linear_module(np.zeros_like(coefficients), y.mean(0)),
        "linear": linear_module(coefficients, ridge.intercept_),
    }
    if boosting:
        boosted = [HistGradientBoostingRegressor(random_state=0).fit(x, column) for column in y.T]
        networks["boosting"] = _trees([_forests(model)[0] for model in boosted])
    return networks


def constant_classifier(y: np.ndarray, n_classes: int, weights: np.ndarray | None, n_inputs: int) -> Linear:
    """Return the model that gives each class its share of the training rows."""
    prior = np.log(np.maximum(np.bincount(y, weights, minlength=n_classes) / len(y), np.exp(ABSENT)))
    prior = prior[1:] - prior[:1] if n_classes == 2 else prior
    return linear_module(np.zeros((len(prior), n_inputs)), prior)


def _classifiers(
    x: np.ndarray, y: np.ndarray, n_classes: int, weights: np.ndarray | None, boosting: bool
) -> dict[str, torch.nn.Module]:
    shares = np.bincount(y, weights, minlength=n_classes) / len(y)
    constant = constant_classifier(y, n_classes, weights, x.shape[1])
    prior = constant.head.bias.detach().numpy()
    present = np.flatnonzero(shares)
    if len(present) == 1:
        stumps = {"boosting": _trees([(x, []) for x in prior])} if boosting else {}
        return {"constant": constant, "linear": constant, **stumps}

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        logistic = LogisticRegression(max_iter=1000).fit(x, y, weights)
    # scikit-learn has an output for each class that it met, or one for the second of two.
    outputs = [0] if n_classes == 2 else present[1:] if len(present) == 2 else present
    coefficients, intercepts = np.zeros((len(prior), x.shape[1])), np.where(shares, 0, ABSENT)[: len(prior)]
    forests: list[Forest] = [(start, []) for start in intercepts]
    coefficients[outputs], intercepts[outputs] = logistic.coef_, logistic.intercept_
    networks: dict[str, torch.nn.Module] = {
        "constant": constant,
        "linear": linear_module(coefficients, intercepts),
    }
    if boosting:
        # Its early stopping on large tables needs two rows of each class.
        stops = "auto" if np.bincount(y)[present].min() > 1 else False
        boosted = HistGradientBoostingClassifier(random_state=0, early_stopping=stops).fit(x, y, weights)
        for output, forest in zip(outputs, _forests(boosted), strict=True):
            forests[output] = forest
        networks["boosting"] = _trees(forests)
    return networks


def linear_module(coefficients: np.ndarray, intercepts: np.ndarray) -> Linear:
    """Return a float64 linear model with these coefficients (outputs, inputs) and intercepts."""
    with seeded():
        linear = Linear(n_inputs=coefficients.shape[1], n_outputs=len(coefficients)).double()
    linear.head.load_state_dict(
        {"weight": torch.tensor(coefficients), "bias": torch.tensor(intercepts).view(-1)}
    )
    return linear


Forest = tuple[float, list[np.ndarray]]  # one output's starting value, and the node table of each tree


def _forests(model: Any) -> list[Forest]:
    """Take the trees out of a fitted model. scikit-learn has no public view of them, so a test checks it."""
    starts = model._baseline_prediction.ravel()
    return [(start, [trees[k].nodes for trees in model._predictors]) for k, start in enumerate(starts)]


def _trees(forests: list[Forest]) -> Trees:
    """Lay the trees of all the outputs out in the flat arrays of one module."""
    roots = np.zeros((len(forests), max(1, *(len(trees) for _, trees in forests))), dtype=np.int64)
    # Node 0 is a leaf of value 0, the root of every tree that an output lacks.
    feature, branches = [np.zeros(1, dtype=np.int64)], [np.zeros((1, 2), dtype=np.int64)]
    threshold, value = [np.zeros(1)], [np.zeros(1)]
    offset = 1
    for output, (_, trees) in enumerate(forests):
        for k, nodes in enumerate(trees):
            itself = np.arange(len(nodes))
            sides = [np.where(nodes["is_leaf"], itself, nodes[side]) for side in ("left", "right")]
            branches.append(offset + np.column_stack(sides))
            feature.append(nodes["feature_idx"])
            threshold.append(nodes["num_threshold"])
            value.append(nodes["value"])
            roots[output, k], offset = offset, offset + len(nodes)
    arrays: dict[str, list] = {
        "feature": feature,
        "threshold": threshold,
        "branches": branches,
        "value": value,
    }
    return Trees(
        start=torch.tensor([start for start, _ in forests], dtype=torch.float64),
        roots=torch.from_numpy(roots),
        **{name: torch.from_numpy(np.concatenate(parts)) for name, parts in arrays.items()},
    )
