"""Learning without labels: an autoencoder or an RBM of a table's rows, or of images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from zoo.data.dataset import Dataset
from zoo.errors import choose
from zoo.evaluation.unsupervised import CodeAssessment, annealing_steps, assess_codes, fit_baselines
from zoo.fitted.coding_model import CodingModel
from zoo.jobs.job import Job, Report
from zoo.jobs.rows import final_rows, fingerprints
from zoo.models import RBM
from zoo.models.registry import build, complete
from zoo.predictor.encoder import Encoder
from zoo.sampling.likelihood import has_likelihood
from zoo.training.fitting import Fit, fit_models
from zoo.training.labels import labelled_rows
from zoo.training.resuming import Place


@dataclass
class CodeJob(Job):
    dataset: Dataset

    def __post_init__(self) -> None:
        self.everything = final_rows(self.dataset)
        with torch.device("meta"):
            network = build(complete(self.settings.model, (1,), 0))
        is_scored = isinstance(network, RBM) and has_likelihood(network)
        metrics = {name: name for name in ["log_likelihood"] * is_scored + ["reconstruction_error"]}
        self.metric = choose("eval.metric", self.settings.eval.metric or next(iter(metrics)), metrics)
        self.fitted: dict[bytes, dict[str, CodingModel]] = {}  # the baselines, by training set

    def fit(
        self, training_sets: list[np.ndarray], report: Report, place: Place | None, seeds: Sequence[int]
    ) -> list[Fit]:
        """The baselines are fitted here too: they share its preprocessing, and AIS starts from one."""
        own = self.dataset
        fits = fit_models(
            self.settings, own.schema, own.rows, training_sets, report, place, seeds, own.source
        )
        fits = [replace(fit, model=CodingModel(fit.model.inputs, fit.model.network).eval()) for fit in fits]
        for fit, rows in zip(fits, training_sets * len(seeds), strict=True):
            if rows.tobytes() not in self.fitted:
                used = own.rows[labelled_rows(self.settings, own.schema, own.rows, rows)]
                self.fitted[rows.tobytes()] = fit_baselines(fit.model, used)
            if fit.model.has_likelihood:
                base = self.fitted[rows.tobytes()]["independent"].network.visible_bias
                fit.model.normalise(base, annealing_steps(fit.model.network))
        return fits

    def source_model(self, fit: Fit) -> CodingModel | None:
        return self.dataset.source and self.dataset.source.model

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, CodingModel]:
        return self.fitted[training_set.tobytes()]

    def assess(self, models: list[dict], final: Fit) -> CodeAssessment:
        own = self.dataset
        return assess_codes(own.schema, own.rows, own.positions, own.protocol, models, self.metric, own.files)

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
