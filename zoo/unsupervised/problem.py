"""Learning without labels: an autoencoder or an RBM of a table's rows, or of images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from zoo.data.dataset import Dataset
from zoo.errors import choose
from zoo.models import RBM
from zoo.models.registry import build, complete
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.problems.problem import Problem
from zoo.sampling.likelihood import has_likelihood
from zoo.tables.problem import final_rows, fingerprints
from zoo.training.context import RunContext
from zoo.training.fitting import Fit, fit_models
from zoo.training.labels import labelled_rows
from zoo.unsupervised.assessment import (
    UnsupervisedAssessment,
    annealing_steps,
    assess_unsupervised,
    fit_baselines,
)
from zoo.unsupervised.predictor import Encoder


@dataclass
class UnsupervisedProblem(Problem):
    dataset: Dataset

    def __post_init__(self) -> None:
        self.everything = final_rows(self.dataset)
        with torch.device("meta"):
            network = build(complete(self.settings.model, (1,), 0))
        is_scored = isinstance(network, RBM) and has_likelihood(network)
        metrics = {name: name for name in ["log_likelihood"] * is_scored + ["reconstruction_error"]}
        self.metric = choose("eval.metric", self.settings.eval.metric or next(iter(metrics)), metrics)
        self.fitted: dict[bytes, dict[str, UnsupervisedModel]] = {}  # the baselines, by training set

    def fit(self, training_sets: list[np.ndarray], context: RunContext, seeds: Sequence[int]) -> list[Fit]:
        """The baselines are fitted here too: they share its preprocessing, and AIS starts from one."""
        own = self.dataset
        fits = fit_models(self.settings, own.schema, own.rows, training_sets, context, seeds, own.source)
        fits = [
            replace(fit, model=UnsupervisedModel(fit.model.inputs, fit.model.network).eval()) for fit in fits
        ]
        for fit, rows in zip(fits, training_sets * len(seeds), strict=True):
            if rows.tobytes() not in self.fitted:
                used = own.rows[labelled_rows(self.settings, own.schema, own.rows, rows)]
                self.fitted[rows.tobytes()] = fit_baselines(fit.model, used)
            if fit.model.has_likelihood:
                base = self.fitted[rows.tobytes()]["independent"].network.visible_bias
                fit.model.normalise(base, annealing_steps(fit.model.network))
        return fits

    def source_model(self, fit: Fit) -> UnsupervisedModel | None:
        return self.dataset.source and self.dataset.source.model

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, UnsupervisedModel]:
        return self.fitted[training_set.tobytes()]

    def assess(self, models: list[dict], final: Fit) -> UnsupervisedAssessment:
        own = self.dataset
        return assess_unsupervised(
            own.schema, own.rows, own.positions, own.protocol, models, self.metric, own.files
        )

    def predictor(self, final: Fit, baselines: dict, assessment: object) -> Encoder:
        return Encoder(
            self.dataset.schema,
            final.architecture,
            final.model,
            baselines,
            self.metric,
            self.settings.data.missing_values,
            fingerprints(self.dataset, self.everything),
        )
