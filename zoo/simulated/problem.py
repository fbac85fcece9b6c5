"""Pretraining on simulated series. There is one training set, and it has no end."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from torch import Tensor, nn

from zoo._utils.seeding import seeded
from zoo.data.column import Column
from zoo.data.dataset import Dataset
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol, Split
from zoo.errors import ZooError, choose, counted
from zoo.evaluation.assessment import Assessment
from zoo.models.registry import build, complete
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import FittedModel
from zoo.problems.problem import Problem
from zoo.report.contents import Fact, Report, Sections
from zoo.series.predictor import SeriesReader
from zoo.series.pretrained_predictor import PretrainedForecaster
from zoo.settings import Settings
from zoo.simulated.assessment import LastCycle, assess
from zoo.simulation import SeriesBatch, simulated_batches
from zoo.simulation.batches import N_MIXED, N_ORIGINS
from zoo.training.context import RunContext
from zoo.training.fitting import Fit

BATCHES_PER_EPOCH = 2 * N_MIXED * N_ORIGINS  # whole rounds of the simulator, so that none is wasted
BATCH_SIZE, HELD_OUT_BATCH_SIZE, N_HELD_OUT = 128, 16, 6144
TRAINING, HELD_OUT = 1, 2  # the first word of a seed, so that the two never draw the same series
ALL = np.arange(1)  # the training set


@dataclass(kw_only=True)
class SimulatedDataset(Dataset):
    """The held-out batches. Those for training are drawn as they are needed."""

    held_out: list[SeriesBatch]

    def split_record(self) -> dict[str, object]:
        return {"method": "random", "reason": "The held-out series are simulated from another seed."}

    def arrays(self) -> Iterator[Tensor]:
        return (part.contiguous() for batch in self.held_out for part in batch)


class SimulatedProblem(Problem[SimulatedDataset, FittedModel, LastCycle]):
    model_inputs = ("history",)
    metric, final_training_set = "mase", ALL

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> SimulatedDataset:
        if frame is not None or settings.data.path or settings.data.name:
            raise ZooError("This recipe simulates its own series. For yours, use recipe=series.")
        count = settings.eval.holdout or N_HELD_OUT
        if count < 1:
            raise ZooError(f"eval.holdout is the number of simulated series to score here; got {count}.")
        n_batches = math.ceil(count / HELD_OUT_BATCH_SIZE) if settings.eval.folds else 0
        batches = simulated_batches((HELD_OUT, settings.eval.seed), HELD_OUT_BATCH_SIZE)
        scored = np.arange(n_batches * HELD_OUT_BATCH_SIZE)
        description = f"{len(scored):,} simulated series that training never drew"
        return SimulatedDataset(
            name="simulated series",
            schema=Schema([], [Column("value", "number")]),
            protocol=EvaluationProtocol(description, [Split(ALL, scored)] if n_batches else []),
            held_out=list(islice(batches, n_batches)),
        )

    @classmethod
    def resolve(cls, settings: Settings, dataset: SimulatedDataset) -> Settings:
        choose("eval.metric", settings.eval.metric or cls.metric, {cls.metric: cls.metric})
        if settings.members not in (None, 1):
            raise ZooError("Pretraining makes one network. Leave out members.")
        return settings

    def facts(self) -> list[Fact]:
        size = self.settings.last_stage.batch_size or BATCH_SIZE
        return [Fact("Data", f"simulated series, {counted(BATCHES_PER_EPOCH * size, 'new one')} each epoch")]

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[FittedModel]]:
        return [
            self._fit(seed, context.part(i / len(seeds), (i + 1) / len(seeds), name=i or None))
            for i, seed in enumerate(seeds)
        ]

    def _fit(self, seed: int, context: RunContext) -> Fit[FittedModel]:
        from zoo.training.streaming import train_stages_on_stream  # here, as it loads Lightning

        def draw(key: Sequence[int], size: int) -> Iterator[SeriesBatch]:
            return simulated_batches((TRAINING, *key), size)

        settings, architecture = self.settings, complete(self.settings.model, (1,), 0)
        with seeded(seed):
            network = build(architecture)
        curves = train_stages_on_stream(network, draw, BATCHES_PER_EPOCH, BATCH_SIZE, settings, context, seed)
        return Fit(FittedModel([network]).eval(), architecture, curves)

    def source_model(self, fit: Fit[FittedModel]) -> None:
        return None

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, LastCycle]:
        return {"naive": LastCycle(is_seasonal=False), "seasonal_naive": LastCycle(is_seasonal=True)}

    def assess(self, models: Sequence[Mapping[str, nn.Module]], final: Fit[FittedModel]) -> Assessment:
        dataset, baselines = self.dataset, {name: x for name, x in models[0].items() if name != "model"}
        return assess(dataset.schema, dataset.protocol, dataset.held_out, final.model.network, baselines)

    def predictor(
        self, final: Fit[FittedModel], baselines: dict[str, LastCycle], assessment: Assessment | None
    ) -> PretrainedForecaster:
        return PretrainedForecaster(
            reader=SeriesReader(self.dataset.schema),
            architecture=final.architecture,
            model=final.model,
            baselines={},
            metric=self.metric,
        )

    @staticmethod
    def sections(report: Report) -> Sections:
        return Sections("simulated/report.html", [*report.score_plots()])
