"""What a network has to beat: a constant, a linear model and gradient boosting, as scikit-learn fits them."""

import warnings

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from zoo._utils.seeding import seeded
from zoo._utils.threads import VALUES_OF_A_BASELINE, threads
from zoo.data.grouping import Grouping
from zoo.data.preprocessing import TargetTransform
from zoo.data.rows import Rows
from zoo.data.splits import inner_folds
from zoo.data.target_encoding import Effects
from zoo.models import Linear
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader
from zoo.tables.boosting import Forest, boost
from zoo.tables.trees import Trees

ABSENT = -20.0  # the logit of a class that the training rows lack
PENALTIES = np.logspace(-3, 4, 15)
FEWEST_FOR_RECENCY = 8  # rows


def fit_baselines(
    reader: Reader, rows: Rows, boosting: bool = True, effects: Effects | None = None
) -> dict[str, SupervisedModel]:
    """Fit each baseline on these rows, with standard scaling whatever scaling the network uses.

    `effects` that have been fitted on the same rows save fitting them again.
    """
    schema = reader.schema
    inputs = reader.preprocessor().fit(rows, "standard")
    if effects:
        inputs.effects = effects
    else:
        inputs.fit_targets(rows)
    weights = rows.weights_at()
    targets = TargetTransform(schema).fit(rows.targets, "standard", weights)
    x = inputs.cross_fitted(rows, torch.float64).numpy()
    with threads(x.size / VALUES_OF_A_BASELINE):
        if schema.labels:
            y = rows.targets[:, 0].long().numpy()
            networks = _classifiers(x, y, len(schema.labels), rows.grouping, weights, boosting)
        else:
            networks = _regressors(x, targets(rows.targets).numpy(), rows.grouping, weights, boosting)
    return {name: SupervisedModel(inputs, [network], targets) for name, network in networks.items()}


def _regressors(
    x: np.ndarray, y: np.ndarray, grouping: Grouping, weights: np.ndarray | None, boosting: bool
) -> dict[str, torch.nn.Module]:
    ridge = _ridge(x, y, grouping, weights)
    coefficients = ridge.coef_.reshape(y.shape[1], -1)
    networks: dict[str, torch.nn.Module] = {
        "constant": linear_module(np.zeros_like(coefficients), _recency(y, grouping, weights) @ y / len(y)),
        "linear": linear_module(coefficients, ridge.intercept_),
    }
    if boosting:
        networks["boosting"] = _trees(
            [boost(x, column, grouping, is_classes=False, weights=weights)[0] for column in y.T]
        )
    return networks


def _ridge(x: np.ndarray, y: np.ndarray, grouping: Grouping, weights: np.ndarray | None) -> Ridge | RidgeCV:
    """Fit ridge regression, with the penalty for each target that does best on held-out groups or times."""
    # With so many rows to an input the penalty does not matter, and choosing it takes several copies of them.
    if len(x) > max(100_000, 1000 * x.shape[1]):
        return Ridge().fit(x, y, weights)
    if grouping.method == "random":  # leaving out each row has a closed form
        return RidgeCV(alphas=PENALTIES, alpha_per_target=True).fit(x, y, weights)
    repeated, penalties = np.tile(y, len(PENALTIES)), np.repeat(PENALTIES, y.shape[1])  # all in one fit
    errors = np.zeros(len(penalties))
    weights = np.ones(len(x)) if weights is None else weights
    for split in inner_folds(grouping, None):
        ridge = Ridge(alpha=penalties).fit(x[split.train], repeated[split.train], weights[split.train])
        errors += weights[split.test] @ np.square(ridge.predict(x[split.test]) - repeated[split.test])
    return Ridge(alpha=PENALTIES[errors.reshape(len(PENALTIES), -1).argmin(0)]).fit(x, y, weights)


def _recency(y: np.ndarray, grouping: Grouping, row_weights: np.ndarray | None) -> np.ndarray:
    """Return each row's weight in the constant's mean of `y` (rows, outputs). The weights average 1.

    Under a time split they fall on the latest rows, as many as foretold best the next stretch within the
    training rows. Otherwise a model that merely follows a drifting level would beat the constant.
    """
    n_rows = len(y)
    row_weights = np.ones(n_rows) if row_weights is None else row_weights
    if grouping.method != "time" or n_rows < FEWEST_FOR_RECENCY:
        return row_weights
    order = np.argsort(grouping.progress(), kind="stable")
    sums = np.vstack([np.zeros(y.shape[1]), (row_weights[:, None] * y)[order].cumsum(0)])
    totals = np.r_[0, row_weights[order].cumsum()][:, None]

    def means(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return (sums[ends] - sums[starts]) / (totals[ends] - totals[starts]).clip(1e-300)

    stretch = n_rows // 8
    origins = np.arange(n_rows // 4, n_rows - stretch + 1)
    future = means(origins, origins + stretch)
    errors = {}
    for window in n_rows >> np.arange(int(np.log2(n_rows))):  # all the rows, half of them, and so on
        level = means(np.maximum(origins - window, 0), origins)
        errors[window] = np.square(level - future).mean()
    window = min(errors, key=errors.__getitem__)
    weights = np.zeros(n_rows)
    weights[order[-window:]] = row_weights[order[-window:]]
    return weights / weights.mean()


def constant_classifier(y: np.ndarray, n_classes: int, weights: np.ndarray | None, n_inputs: int) -> Linear:
    """Return the model that gives each class its share of the training rows."""
    prior = np.log(np.maximum(np.bincount(y, weights, minlength=n_classes) / len(y), np.exp(ABSENT)))
    prior = prior[1:] - prior[:1] if n_classes == 2 else prior
    return linear_module(np.zeros((len(prior), n_inputs)), prior)


def _classifiers(
    x: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    grouping: Grouping,
    weights: np.ndarray | None,
    boosting: bool,
) -> dict[str, torch.nn.Module]:
    shares = np.bincount(y, minlength=n_classes) / len(y)
    recency = row_weights = np.ones(len(y)) if weights is None else weights
    if grouping.method == "time":
        recency = _recency(np.eye(n_classes)[y], grouping, weights)
        older_share = 2 / (2 + np.count_nonzero(recency))  # so that a class absent of late keeps a chance
        recency = (1 - older_share) * recency + older_share * row_weights
    constant = constant_classifier(y, n_classes, recency, x.shape[1])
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
        for output, forest in zip(
            outputs, boost(x, y, grouping, is_classes=True, weights=weights), strict=True
        ):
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
