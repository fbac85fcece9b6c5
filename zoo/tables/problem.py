"""Predicting a target for each row of a table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.dataset import ExampleDataset
from zoo.data.leaks import without_leaks
from zoo.data.named_tables import open_table
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.target_encoding import Effects
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.supervised import SupervisedAssessment
from zoo.predictor.base import Predictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.supervised import SupervisedPredictor
from zoo.problems.supervised import SupervisedProblem
from zoo.report.contents import Report, Sections
from zoo.settings import Settings
from zoo.tables import report as table_report
from zoo.tables.dataset import prepare_table
from zoo.tables.known_levels import category_scores, subject_scores
from zoo.tables.learning_plot import fit_by_epoch
from zoo.tables.predictor import TablePredictor
from zoo.tables.reader import TableReader
from zoo.tables.reference import reference_rows
from zoo.tables.subjects import names_a_person
from zoo.training.context import RunContext
from zoo.training.fitting import Fit
from zoo.training.labels import labelled_rows
from zoo.training.transfer import leave_unscored


class TableProblem(SupervisedProblem):
    reader_class = TableReader
    predictor_class = TablePredictor
    has_intervals = True

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        self._effects: dict[int, Effects] = {}  # by a hash of the training set; its baselines share them

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> ExampleDataset:
        dataset = prepare_table(settings, open_table(settings.data, frame), source.schema if source else None)
        leave_unscored(dataset, source)
        pa.default_memory_pool().release_unused()  # or Arrow keeps the room that the cells took as text
        return dataset

    def fit(
        self, training_sets: Sequence[np.ndarray], context: RunContext, seeds: Sequence[int]
    ) -> list[Fit[SupervisedModel]]:
        fits = super().fit(training_sets, context, seeds)
        for training_set, fit in zip(training_sets, fits, strict=False):
            inputs = fit.model.inputs
            if isinstance(inputs, TablePreprocessor) and inputs.effects and not self.source:
                self._effects[hash(training_set.tobytes())] = inputs.effects
        return fits

    def fit_baselines(self, training_set: np.ndarray, quick: bool) -> dict[str, SupervisedModel]:
        from zoo.tables.baselines import fit_baselines  # here, since evaluating needs no scikit-learn

        schema, rows = self.dataset.schema, self.dataset.rows
        labelled = rows[labelled_rows(self.settings, schema, rows, training_set)]
        return fit_baselines(
            self.reader, labelled, not quick, self._effects.get(hash(training_set.tobytes()))
        )

    def assess(
        self, models: Sequence[Mapping[str, SupervisedModel]], final: Fit[SupervisedModel]
    ) -> SupervisedAssessment:
        assessment, schema, rows = super().assess(models, final), self.dataset.schema, self.dataset.rows
        tests = [split.test for split in self.dataset.protocol.splits]
        if schema.scored:
            folds = [(fitted["model"], rows[test]) for fitted, test in zip(models, tests, strict=True)]
            assessment.level_scores += category_scores(assessment.held_out, folds)
        if schema.subject and not (self.settings.data.id or names_a_person(schema.subject)):
            assessment.level_scores.append(subject_scores(assessment.held_out, rows[np.concatenate(tests)]))
        return assessment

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
        return Sections("tables/report.html", plots, learning=list(fit_by_epoch(report)))
