"""Scoring forecasts of simulated series that training never drew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.held_out import HeldOut
from zoo.models.forecaster import MEDIAN, QUANTILES
from zoo.simulation import SeriesBatch
from zoo.tasks.quantile_loss import filled_forward, mean_change, seasonal_lag

WORST_MASE = 20  # a jump after a nearly flat history would otherwise decide the mean
INTERVALS = {0.8: (0.1, 0.9), 0.95: (0.025, 0.975)}


class LastCycle(nn.Module):
    """Repeats the last value or the last season: (series, past steps) -> (series, steps ahead)."""

    def __init__(self, is_seasonal: bool) -> None:
        super().__init__()
        self.is_seasonal = is_seasonal

    def forward(self, history: Tensor, horizon: int, seasons: Tensor) -> Tensor:
        lag = seasonal_lag(history, seasons if self.is_seasonal else torch.ones_like(seasons))
        return filled_forward(history).gather(1, history.shape[1] - lag + torch.arange(horizon) % lag)


@dataclass
class SimulatedAssessment(Assessment):
    """Each series' MASE under the model and the baselines, and how often the model's intervals held."""

    coverage: dict[float, float]  # the share of values inside each interval, by the share it should hold

    @property
    def remarks(self) -> list[str]:
        held = " and ".join(f"the {level:.0%} interval held {x:.1%}" for level, x in self.coverage.items())
        return [f"A series counts with a MASE of at most {WORST_MASE}. Of their values, {held}."]

    def details(self) -> dict[str, Any]:
        return {"coverage": {f"{level:g}": share for level, share in self.coverage.items()}}


@torch.no_grad()
def assess(
    schema: Schema,
    protocol: EvaluationProtocol,
    batches: Sequence[SeriesBatch],
    network: nn.Module,
    baselines: Mapping[str, nn.Module],
) -> SimulatedAssessment:
    """Score the network's median and the baselines, on the series whose history is not constant."""
    errors: dict[str, list[Tensor]] = {name: [] for name in ("model", *baselines)}
    inside: dict[float, list[Tensor]] = {level: [] for level in INTERVALS}
    simulations: list[str] = []
    for history, future, seasons in batches:
        unit = mean_change(history, seasonal_lag(history, seasons))
        is_scored = (unit[:, 0] > 0) & future.isfinite().any(1)
        arguments = history, future.shape[1], seasons
        quantiles = network(*arguments)
        points = {"model": quantiles[..., MEDIAN]} | {name: x(*arguments) for name, x in baselines.items()}
        for name, point in points.items():
            errors[name].append(((point - future).abs() / unit).nanmean(1).clamp(max=WORST_MASE)[is_scored])
        for level, ends in INTERVALS.items():
            low, high = (quantiles[..., QUANTILES.index(q)] for q in ends)
            holds = ((low <= future) & (future <= high)).double().where(future.isfinite(), torch.nan)
            inside[level].append(holds.nanmean(1)[is_scored])
        # Batches of one form may be the same series at other origins, so the bootstrap draws them together.
        simulations += [f"{history.shape} {seasons[0]}"] * int(is_scored.sum())
    held_out = HeldOut(
        schema,
        pd.DataFrame({"row": np.arange(len(simulations)), "fold": 0}),
        np.empty((len(simulations), 0)),
        {name: torch.cat(parts)[:, None].numpy() for name, parts in errors.items()},
        measures=["mase"],
        clusters=np.array(simulations),
    )
    coverage = {level: float(torch.cat(parts).mean()) for level, parts in inside.items()}
    return SimulatedAssessment(protocol, held_out, "mase", coverage)
