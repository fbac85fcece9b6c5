"""What the problems share whose data is separate examples: rows, sequences or images."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zoo.data.copies import is_varied
from zoo.data.dataset import ExampleDataset
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted
from zoo.predictor.base import Predictor
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.predictor.reader import Reader
from zoo.problems.problem import ModelT, Problem
from zoo.problems.units import with_units
from zoo.report import describe
from zoo.report.contents import Fact
from zoo.settings import Evaluation, Settings
from zoo.training.context import RunContext
from zoo.training.fitting import Fit, Training, fit_models
from zoo.training.transfer import keeps_head


class ExampleProblem(Problem[ExampleDataset, ModelT, ModelT]):
    source: ExamplePredictor | None
    training: Training | None = None  # in place of running every stage on every network

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: Predictor | None) -> None:
        super().__init__(settings, dataset, source)
        self.final_training_set = dataset.final_rows
        has_numbers = (
            dataset.schema.targets and not dataset.schema.labels and settings.last_stage.is_supervised
        )
        if settings.eval.coverage not in (0, Evaluation.coverage) and not has_numbers:
            raise ZooError(
                "eval.coverage is for the prediction intervals of a numeric target, and this model predicts "
                "no number. Leave it out, or check data.task."
            )

    @classmethod
    @abstractmethod
    def reader_for(cls, settings: Settings, schema: Schema) -> Reader:
        """Return the reader of this kind of data."""

    @cached_property
    def reader(self) -> Reader:
        return self.reader_for(self.settings, self.dataset.schema)

    @classmethod
    def resolve(cls, settings: Settings, dataset: ExampleDataset) -> Settings:
        return with_units(settings, cls.reader_for(settings, dataset.schema), dataset.rows)

    def facts(self) -> list[Fact]:
        dataset, schema = self.dataset, self.dataset.schema
        size = counted(dataset.n_train, schema.example)
        if (n_labels := self.settings.data.train_size) and n_labels < dataset.n_train:
            size += f"; {n_labels:,} labels are trained on"
        facts = [Fact("Data", f"{dataset.name}, {size}"), Fact("Target", describe.task(schema))]
        facts += [
            Fact(self.reader.kind.capitalize(), str(form)) for form in (schema.order, schema.image) if form
        ]
        facts.append(Fact("Split", dataset.split_reason))
        if self.source:
            head = "with its outputs" if keeps_head(self.source.schema, schema) else "under a new head"
            facts.append(Fact("Source", f"{self.settings.source}, {head}"))
        return facts

    def fit_networks(
        self,
        training_sets: Sequence[np.ndarray],
        context: RunContext,
        seeds: Sequence[int],
        settings: Settings | None = None,
        with_left_out: bool = False,
    ) -> list[Fit[SupervisedModel]]:
        """Train on each set, together with any rows that have no label.

        The `settings` are the problem's own by default.
        """
        training_sets = [np.concatenate([rows, self._unlabelled_beside(rows)]) for rows in training_sets]
        return fit_models(
            settings or self.settings,
            self.reader,
            self.dataset.rows,
            training_sets,
            context,
            seeds,
            self.source,
            with_left_out,
            self.training,
        )

    def _unlabelled_beside(self, training_set: np.ndarray) -> np.ndarray:
        """Return the unlabelled rows that belong with no labelled one outside the set, nor to its future."""
        dataset, grouping = self.dataset, self.dataset.rows.grouping
        n_labelled = len(dataset.rows) - dataset.n_unlabelled
        unlabelled = np.arange(n_labelled, len(dataset.rows))
        if not len(unlabelled) or len(training_set) == n_labelled:
            return unlabelled
        held_out = np.setdiff1d(grouping.groups[:n_labelled], grouping.groups[training_set])
        is_allowed = ~np.isin(grouping.groups[unlabelled], held_out)
        if grouping.times is not None:
            is_allowed &= ~(grouping.times[unlabelled] > np.nanmax(grouping.times[training_set]))
        if (inputs := self._input_fingerprints) is not None:  # a few copies make no group
            is_allowed &= ~np.isin(inputs[unlabelled], np.delete(inputs[:n_labelled], training_set))
        return unlabelled[is_allowed]

    @cached_property
    def _input_fingerprints(self) -> np.ndarray | None:
        """A hash of each example's inputs, unless equal ones are natural, as they are in a short survey."""
        inputs = self.dataset.rows.without_targets()
        return inputs.fingerprints() if is_varied(inputs) else None

    def fingerprints(self) -> np.ndarray:
        """Hash each example that the saved model has learnt from, its source's included."""
        rows = self.dataset.schema.by_label(self.dataset.rows[self.final_training_set])
        return np.union1d(rows.fingerprints(), self.source.fingerprints if self.source else np.arange(0))
