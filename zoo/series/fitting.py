"""Fitting a forecaster for each origin, on the values before it. All their members train together."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import torch
from sklearn.linear_model import RidgeCV

from zoo.data.grouping import Grouping
from zoo.data.preprocessing import TablePreprocessor, TargetTransform
from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.series.baselines import Baseline, classic_baselines, naive_seasons
from zoo.series.dataset import SeriesDataset
from zoo.series.model import Method, SeriesModel
from zoo.series.windows import Window, WindowPreprocessor
from zoo.settings import Settings
from zoo.tables.baselines import linear_module
from zoo.training.context import RunContext
from zoo.training.fitting import Fit, train
from zoo.training.members import EnsembleSetup, refuse_oversize

MOST_BASELINE_VALUES = 5_000_000  # in the linear baseline's table of lags; the latest rows are used


def fit_forecasters(
    settings: Settings,
    dataset: SeriesDataset,
    ends: Sequence[int],
    context: RunContext,
    seeds: Sequence[int],
    source: SeriesModel | None = None,
) -> list[Fit[SeriesModel]]:
    """Fit a model on the values before each end with the first seed, then with the second, and so on."""
    models = [_prepared(dataset, dataset.method, end, settings.data.scaling, source) for end in ends]
    inputs, data, examples = _examples(dataset, models, ends)
    targets = TargetTransform(dataset.schema.plain_targets()).fit(data.targets[:1], "none")
    refuse_oversize(settings, inputs.shape, targets.width, len(seeds) * len(ends))
    start = source.networks if source else ()
    ensembles = [
        EnsembleSetup(
            settings,
            inputs,
            targets,
            rows,
            seed,
            has_steps=True,
            grouping=Grouping(rows, times=rows),
            inherited=deepcopy(start),
        )
        for seed in seeds
        for rows in examples
    ]
    curves = train(settings, dataset.schema, ensembles, data, context)
    return [
        Fit(models[i % len(ends)].with_networks(ensemble.networks), ensemble.architecture, curves[i])
        for i, ensemble in enumerate(ensembles)
    ]


def fit_series_baselines(
    dataset: SeriesDataset, end: int, source: SeriesModel | None
) -> dict[str, Baseline | SeriesModel]:
    """Fit the baselines. The linear one is ridge regression on covariates and standardised lags or logs."""
    method = replace(dataset.method, window=Window(dataset.method.window.lags, None, 0), decompose=False)
    model = _prepared(dataset, method, end, "standard", source)
    inputs, data, (rows,) = _examples(dataset, [model], [end])
    latest = data[rows[-max(1000, MOST_BASELINE_VALUES // inputs.width) :]]
    ridge = RidgeCV(alphas=np.logspace(-3, 3, 13)).fit(
        inputs(latest.numbers, latest.categories, torch.float64), latest.targets
    )
    linear = linear_module(ridge.coef_.reshape(latest.targets.shape[1], -1), ridge.intercept_)
    classic = classic_baselines(method.season, naive_seasons(method.season, dataset.layout.calendar))
    return {**classic, "linear": model.with_networks([linear])}


def _prepared(
    dataset: SeriesDataset, method: Method, end: int, scaling: str, source: SeriesModel | None = None
) -> SeriesModel:
    """Return a model with all but its networks, fitted on the values before `end`."""
    known = dataset.before(end)
    covariates = reduce(add, (series.inputs(dataset.schema, len(series)) for series in known))
    inputs = source.covariates if source else TablePreprocessor(dataset.schema).fit(covariates, scaling)
    model = SeriesModel(dataset.schema, method, inputs, {})
    model.decomposers.update({series.name: model.fit_decomposers(series) for series in known})
    return model


def _examples(
    dataset: SeriesDataset, models: Sequence[SeriesModel], ends: Sequence[int]
) -> tuple[WindowPreprocessor, Rows, list[np.ndarray]]:
    """Return the preprocessor, all the training examples, and which are each model's, in time order."""
    window = models[0].method.window
    pieces: list[dict[str, np.ndarray]] = []
    positions, targets, examples_of, offset, count = [], [], [], 0, 0
    for model, end in zip(models, ends, strict=True):
        times = []
        for series in dataset.before(end):
            components, covariates = model.decompose(series)
            remainder, level = window.padded(components, "remainder"), window.padded(components, "level")
            pull = np.broadcast_to([target.pull for target in components], level.shape)
            following = np.pad(covariates, ((window.span - 1, 1), (0, 0)))[1:]
            pieces.append({"remainder": remainder, "level": level, "pull": pull, "covariates": following})

            # A filled value is an input, never a target. A level stands in for lags from before the start.
            first = window.lags // 2 if model.method.decompose else min(window.lags, len(series) // 2)
            steps = np.flatnonzero(~np.isnan(series.screened).any(1))
            steps = steps[steps >= max(1, first)]
            last = steps - 1 + window.span - 1
            changes = remainder[last + 1] - level[last]
            # Uncentred, they would teach the bias the part of the slope that was shrunk away.
            targets.append(changes - changes.mean(0) if model.method.decompose and len(steps) else changes)
            positions.append(offset + last)
            times.append(series.start + steps)
            offset += len(level)
        order = np.argsort(np.concatenate(times), kind="stable")
        if len(order) < 3:
            raise ZooError(
                f"Too few values before {dataset.layout.calendar.labels([end])[0]} are known to learn from."
            )
        examples_of.append(count + order)
        count += len(order)
    categories = torch.from_numpy(np.concatenate(positions))[:, None]
    data = Rows(
        torch.empty(count, 0, dtype=torch.float64), categories, torch.from_numpy(np.concatenate(targets))
    )
    return WindowPreprocessor(window, pieces), data, examples_of
