"""How a forecaster's models and training values stand in a saved model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import nn

from zoo.data.preprocessing import TablePreprocessor
from zoo.data.schema import Schema
from zoo.models.forecaster import QuantileForecaster
from zoo.models.registry import build_saved
from zoo.predictor.fitted_model import BlendPart
from zoo.predictor.storage import State
from zoo.series.baselines import Baseline, Naive, classic_baselines
from zoo.series.blend import BlendModel
from zoo.series.decomposition import Decomposer
from zoo.series.history import Series
from zoo.series.model import Method, SeriesModel
from zoo.series.quantile_model import QuantileModel
from zoo.series.windows import Window


def add_models(state: State, models: Mapping[str, SeriesModel | Baseline]) -> None:
    """Describe what the models have fitted besides their tensors. A classic baseline has fitted nothing."""
    if isinstance(naive := models.get("seasonal_naive"), Naive):
        state.description["naive_seasons"] = naive.seasons
    if isinstance(model := models["model"], BlendModel):
        state.description["blend"] = {"architecture": model.others[0].architecture, "odds": model.odds}
    fitted = {name: model for name, model in models.items() if isinstance(model, SeriesModel)}
    state.description["methods"] = {name: asdict(model.method) for name, model in fitted.items()}
    state.description["decomposers"] = {
        name: {series: list(map(asdict, by_target)) for series, by_target in model.decomposers.items()}
        for name, model in fitted.items()
    }


def saved_model(state: State, name: str, schema: Schema, networks: Sequence[nn.Module]) -> SeriesModel:
    """Rebuild the model that was saved under that name, around new networks of the right shape."""
    method = state.description["methods"][name]
    method = Method(**method | {"window": Window(**method["window"])})
    decomposers = {
        series: [Decomposer(**fields) for fields in by_target]
        for series, by_target in state.description["decomposers"][name].items()
    }
    kind = QuantileModel if isinstance(networks[0], QuantileForecaster) else SeriesModel
    model = kind(schema, method, TablePreprocessor(schema), decomposers, networks)
    if name == "model" and (blend := state.description.get("blend")):
        pretrained = BlendPart(build_saved(blend["architecture"]), blend["architecture"])
        model = BlendModel(model, pretrained, blend["odds"])
    return state.fill(model, name)


def saved_baselines(state: State, season: int) -> dict[str, Baseline]:
    """Rebuild the classic baselines that the model was saved with."""
    classic = classic_baselines(season, state.description.get("naive_seasons", [season]))
    return {name: baseline for name, baseline in classic.items() if name in state.description["baselines"]}


def add_series(state: State, all_series: Sequence[Series]) -> None:
    for i, series in enumerate(all_series):
        state.tensors[f"series.{i}.observed"] = torch.tensor(series.observed)
        state.tensors[f"series.{i}.covariates"] = torch.tensor(series.covariates)


def saved_series(state: State) -> list[Series]:
    """Rebuild the training values. They no longer belong to the rows of any file."""
    all_series, screen = [], state.description["layout"].get("screen")
    for i, (name, start) in enumerate(state.description["series"].items()):
        observed, covariates = (
            state.tensors[f"series.{i}.{part}"].numpy() for part in ("observed", "covariates")
        )
        all_series.append(Series(name, start, observed, covariates, np.full(len(observed), -1), screen))
    return all_series
