"""Fitting a forecaster for each origin, on the values before it. All their members train together."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import cycle, product

import numpy as np
import torch
from sklearn.linear_model import RidgeCV

from zoo.data.grouping import Grouping
from zoo.data.preprocessing import TablePreprocessor, TargetTransform
from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.models.registry import model_spec
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import BlendPart
from zoo.series.baselines import Baseline, classic_baselines, naive_seasons
from zoo.series.blend import BlendModel
from zoo.series.dataset import SeriesDataset
from zoo.series.finetuning import finetune
from zoo.series.model import Method, SeriesModel
from zoo.series.predictor import Forecaster
from zoo.series.quantile_model import QuantileModel, shipped_network
from zoo.series.windows import Window, WindowPreprocessor
from zoo.settings import Settings
from zoo.tables.baselines import linear_module
from zoo.training.context import RunContext
from zoo.training.fitting import Fit
from zoo.training.members import EnsembleSetup, refuse_oversize
from zoo.training.run_stages import run_stages

MOST_BASELINE_VALUES = 5_000_000  # in the linear baseline's table of lags; the latest rows are used


def fit_forecasters(
    settings: Settings,
    dataset: SeriesDataset,
    ends: Sequence[int],
    context: RunContext,
    seeds: Sequence[int],
    source: Predictor | None = None,
) -> list[Fit[SeriesModel]]:
    """Fit a model on the values before each end with the first seed, then with the second, and so on."""
    earlier = source.model if isinstance(source, Forecaster) else None
    if model_spec(settings.model).input == "history":
        return _fit_pretrained(settings, dataset, ends, context, seeds, source)
    if not settings.blend:
        return _fit_networks(settings, dataset, ends, context, seeds, earlier)
    fits = _fit_networks(settings, dataset, ends, context.part(0, 0.85), seeds, earlier)
    pretrained = earlier.others[0] if earlier else BlendPart(*shipped_network())
    for i, (fit, end) in enumerate(zip(fits, cycle(ends))):
        context.report(0.85 + 0.15 * i / len(fits))
        fit.model = blend = BlendModel(fit.model, pretrained).eval()
        blend.fit_odds(dataset.before(end), dataset.horizon)
    return fits


def _fit_pretrained(
    settings: Settings,
    dataset: SeriesDataset,
    ends: Sequence[int],
    context: RunContext,
    seeds: Sequence[int],
    source: Predictor | None,
) -> list[Fit[SeriesModel]]:
    """Fit the covariates' effects. The network is the shipped one as it is, or a source's trained further."""
    network, architecture = (source.module, source.architecture) if source else shipped_network()
    earlier, fits = source.model if isinstance(source, Forecaster) else None, list[Fit[SeriesModel]]()
    n_fits = len(seeds) * len(ends)
    for i, (seed, end) in enumerate(product(seeds, ends)):
        model = _prepared(dataset, dataset.method, end, settings.data.scaling, earlier, QuantileModel)
        model = model.with_networks([deepcopy(network) if source else network])
        assert isinstance(model, QuantileModel)
        part = context.part(i / n_fits, (i + 1) / n_fits, name=i)
        curves = finetune(model, dataset.before(end), dataset.horizon, settings, part, seed) if source else {}
        fits.append(Fit(model, architecture, curves))
    return fits


def _fit_networks(
    settings: Settings,
    dataset: SeriesDataset,
    ends: Sequence[int],
    context: RunContext,
    seeds: Sequence[int],
    source: SeriesModel | None,
) -> list[Fit[SeriesModel]]:
    """Train networks on the decomposed series, all together."""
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
    curves = run_stages(settings, dataset.schema, ensembles, data, context)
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
    dataset: SeriesDataset,
    method: Method,
    end: int,
    scaling: str,
    source: SeriesModel | None = None,
    kind: type[SeriesModel] = SeriesModel,
) -> SeriesModel:
    """Return a model with all but its networks, fitted on the values before `end`."""
    known = dataset.before(end)
    covariates = Rows.joined([series.inputs(dataset.schema, len(series)) for series in known])
    inputs = source.covariates if source else TablePreprocessor(dataset.schema).fit(covariates, scaling)
    if (key := (kind, end, scaling if dataset.schema.inputs else "")) not in dataset.decomposers:
        whole = kind(dataset.schema, replace(method, decompose=True), inputs, {})
        dataset.decomposers[key] = {series.name: whole.fit_decomposers(series) for series in known}
    decomposers = {name: method.used(fitted) for name, fitted in dataset.decomposers[key].items()}
    return kind(dataset.schema, method, inputs, decomposers)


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
