"""Learning without labels: an autoencoder or an RBM of a table's rows, or of images."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from zoo.data.dataset import ExampleDataset
from zoo.data.schema import Schema
from zoo.errors import choose
from zoo.evaluation.assessment import Assessment
from zoo.images.problem import ImageProblem
from zoo.models import RBM
from zoo.models.registry import build, complete
from zoo.predictor.base import Predictor
from zoo.predictor.reader import Reader
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.problems.examples import ExampleProblem
from zoo.problems.supervised import SupervisedProblem
from zoo.report.contents import Report, Sections
from zoo.sampling.likelihood import has_likelihood
from zoo.settings import Settings
from zoo.tables.problem import TableProblem
from zoo.training.context import RunContext
from zoo.training.fitting import Fit
from zoo.training.labels import labelled_rows
from zoo.unsupervised.assessment import UnsupervisedAssessment, annealing_steps, assess
from zoo.unsupervised.baselines import fit_baselines
from zoo.unsupervised.predictor import Encoder
from zoo.unsupervised.report import code_plots

READ_AS: dict[str, type[SupervisedProblem]] = {"table": TableProblem, "images": ImageProblem}


class UnsupervisedProblem(ExampleProblem[UnsupervisedModel]):
    """The data is read as it is for a target; the models, baselines and scores are its own."""

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        with torch.device("meta"):
            network = build(complete(settings.model, (1,), 0))
        metrics = ["reconstruction_error"]
        if isinstance(network, RBM) and has_likelihood(network):
            metrics.insert(0, "log_likelihood")
        self.metric = choose(
            "eval.metric", settings.eval.metric or metrics[0], {name: name for name in metrics}
        )
        self._baselines: dict[bytes, dict[str, UnsupervisedModel]] = {}  # by training set

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> ExampleDataset:
        return READ_AS[settings.data.kind].prepare(settings, frame, source)

    @classmethod
    def reader_for(cls, settings: Settings, schema: Schema) -> Reader:
        return READ_AS[settings.data.kind].reader_for(settings, schema)

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[UnsupervisedModel]]:
        """The baselines are fitted here too: they share the preprocessing, and AIS starts from one."""
        schema, rows, fits = self.dataset.schema, self.dataset.rows, []
        trained = self.fit_networks(training_sets, context, seeds)
        for fit, training_set in zip(trained, [*training_sets] * len(seeds), strict=True):
            model, key = UnsupervisedModel(fit.model.inputs, fit.model.network).eval(), training_set.tobytes()
            if key not in self._baselines:
                self._baselines[key] = fit_baselines(
                    model, rows[labelled_rows(self.settings, schema, rows, training_set)]
                )
            if model.has_likelihood:
                model.normalise(
                    self._baselines[key]["independent"].rbm.visible_bias, annealing_steps(model.rbm)
                )
            fits.append(Fit(model, fit.architecture, fit.curves))
        return fits

    def source_model(self, fit: Fit[UnsupervisedModel]) -> UnsupervisedModel | None:
        return self.source.model if isinstance(self.source, Encoder) else None

    def baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, UnsupervisedModel]:
        return self._baselines[training_set.tobytes()]

    def assess(
        self, models: Sequence[Mapping[str, UnsupervisedModel]], final: Fit[UnsupervisedModel]
    ) -> UnsupervisedAssessment:
        return assess(self.dataset, models, self.metric)

    def predictor(
        self,
        final: Fit[UnsupervisedModel],
        baselines: dict[str, UnsupervisedModel],
        assessment: Assessment | None,
    ) -> Encoder:
        return Encoder(
            reader=self.reader,
            architecture=final.architecture,
            model=final.model,
            baselines=baselines,
            metric=self.metric,
            fingerprints=self.fingerprints(),
        )

    @staticmethod
    def sections(report: Report) -> Sections:
        """Add the plots of the codes to the data's own. A pretrained network under a head gets them too."""
        sections = READ_AS[report.predictor.kind].sections(report)
        sections.plots += code_plots(report)
        return sections
