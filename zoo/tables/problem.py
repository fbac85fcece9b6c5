"""Predicting a target for each row of a table."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from zoo.data.dataset import ExampleDataset
from zoo.data.leaks import without_leaks
from zoo.data.named_tables import open_table
from zoo.evaluation.assessment import Assessment
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.supervised import SupervisedPredictor
from zoo.problems.supervised import SupervisedProblem
from zoo.report.contents import Report, Sections
from zoo.settings import Settings
from zoo.tables import report as table_report
from zoo.tables.baselines import fit_baselines
from zoo.tables.dataset import prepare_table
from zoo.tables.predictor import TablePredictor
from zoo.tables.reader import TableReader
from zoo.tables.reference import reference_rows
from zoo.training.fitting import Fit
from zoo.training.labels import labelled_rows
from zoo.training.transfer import leave_unscored


class TableProblem(SupervisedProblem):
    reader_class = TableReader
    predictor_class = TablePredictor

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> ExampleDataset:
        dataset = prepare_table(settings, open_table(settings.data, frame), source.schema if source else None)
        leave_unscored(dataset, source)
        return dataset

    def fit_baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, SupervisedModel]:
        schema, rows = self.dataset.schema, self.dataset.rows
        labelled = rows[labelled_rows(self.settings, schema, rows, training_set)]
        return fit_baselines(self.reader, labelled, boosting=not quick)

    def predictor(
        self,
        final: Fit[SupervisedModel],
        baselines: dict[str, SupervisedModel],
        assessment: Assessment | None,
    ) -> SupervisedPredictor:
        predictor, dataset = super().predictor(final, baselines, assessment), self.dataset
        if isinstance(predictor, TablePredictor) and not self.reader.has_steps:
            predictor.reference = reference_rows(
                final.model, dataset.schema, dataset.rows, self.final_training_set
            )
        return predictor

    def without_leaks(self) -> Self | None:
        dataset = self.dataset
        if not dataset.leaks:
            return None
        rows = without_leaks(dataset.rows, dataset.schema, dataset.leaks)
        return type(self)(self.settings, replace(dataset, rows=rows, leaks=[]), self.source)

    def baseline_key(self) -> Hashable:
        settings = self.settings
        contents = (hash(np.asarray(part).tobytes()) for part in self.dataset.arrays())
        grouping = self.dataset.rows.grouping
        together = hash(grouping.groups.tobytes()), grouping.method
        choices = self.policy.key(), settings.data.train_size, settings.eval.seed
        return repr(self.dataset.schema), repr(choices), together, *contents

    @staticmethod
    def sections(report: Report) -> Sections:
        plots = [
            *report.score_plots(),
            *table_report.held_out_plots(report),
            *table_report.model_plots(report),
        ]
        return Sections("tables/report.html", plots)
