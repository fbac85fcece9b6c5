"""Giving each model of numbers its prediction intervals, from its own training rows."""

from functools import cached_property

import numpy as np

from zoo.data.copies import is_varied
from zoo.data.dataset import ExampleDataset
from zoo.data.splits import Split, group_order, hold_out, subsample_rows
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.settings import Settings
from zoo.training.conformal import fit_intervals, most_rows, rows_needed
from zoo.training.fitting import Fit
from zoo.training.labels import labelled_rows

INNER_FOLDS = 3
ENOUGH_TAILS = (
    20  # times the groups that the coverage needs, beyond which a further refit is not worth its time
)
MOST_REFIT_ROWS = 50_000  # a refit on fewer rows than the model had errs on the wide side


class IntervalPolicy:
    """How a run's models of numbers get their prediction intervals.

    Args:
        settings: Their `eval.coverage` is the share of values that an interval should hold.
        dataset: Its rows are those that the training sets index.
        source: The saved model that is fine-tuned, if there is one.
    """

    def __init__(self, settings: Settings, dataset: ExampleDataset, source: ExamplePredictor | None) -> None:
        self.settings, self.schema, self.rows = settings, dataset.schema, dataset.rows
        self.coverage, self.source = settings.eval.coverage, source

    def inner_folds(self, training_set: np.ndarray) -> list[Split]:
        """Split a training set for refits: into as few folds as leave out enough groups."""
        rows = labelled_rows(self.settings, self.schema, self.rows, training_set)
        grouping, most = self.rows.grouping[rows], most_rows(self.coverage)
        order = group_order(grouping, None, np.random.default_rng(0))
        share, splits = min(1 / INNER_FOLDS, most / grouping.n_groups), []
        for turn in range(INNER_FOLDS):
            split = hold_out(grouping, order, share, turn)
            if len(split.train) > 1 and turn * share * len(order) < ENOUGH_TAILS * rows_needed(self.coverage):
                train = subsample_rows(rows[split.train], None, MOST_REFIT_ROWS, seed=0)
                splits.append(Split(train, subsample_rows(rows[split.test], None, most, seed=0)))
        return splits

    def add_intervals(self, fit: Fit[SupervisedModel]) -> None:
        """Give a fit's model its intervals, and the fit a warning if they are in doubt or cannot be made."""
        left_out = fit.left_out
        if left_out:
            left_out = left_out[np.isfinite(left_out.predictions).all(1)]
        if not left_out:
            fit.warnings.append(
                "The model has no prediction intervals, since it could not be refitted with rows left out."
            )
            return
        is_new = ~self._is_known_to_source[left_out.rows]
        has_enough_new = is_new.sum() >= min(rows_needed(self.coverage), len(is_new) / 2)
        intervals = fit_intervals(
            fit.model, self.rows, left_out[is_new] if has_enough_new else left_out, self.coverage
        )
        if not has_enough_new:
            intervals.caveat = (
                "The prediction intervals may be too narrow: the source model was trained on nearly all the "
                "rows that they were set on. Fine-tune on more new rows."
            )
        fit.model.intervals = intervals
        fit.warnings += filter(None, [intervals.caveat])

    @cached_property
    def _is_known_to_source(self) -> np.ndarray:
        """Whether the source learnt each row's target. Its errors on such rows are too small."""
        if self.source and self.source.schema.targets:
            is_known = np.isin(self.rows.fingerprints(), self.source.fingerprints)
            if is_known.any() and is_varied(self.rows):
                return is_known
        return np.zeros(len(self.rows), bool)
