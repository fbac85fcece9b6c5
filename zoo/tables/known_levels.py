"""A column of many levels may be a category or a subject. This gives the score under each reading.

A model meets a category's levels again, so it is scored mostly on known ones. It is scored on new subjects.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.column import UNSEEN, Column
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.rows import Rows
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.level_scores import LevelScores
from zoo.evaluation.scores import make_metrics
from zoo.predictor.fitted_model import SupervisedModel

MOST_COLUMNS = 3  # that are reported; those with the most levels
FEWEST_ROWS = 100  # of new levels, for a score of their own
SHRINKAGES = (0.1, 0.3, 1, 3, 10, 30, np.inf)  # in rows


def category_scores(held_out: HeldOut, folds: Sequence[tuple[SupervisedModel, Rows]]) -> list[LevelScores]:
    """Score the rows of known and of new levels apart, for the categories that have very many.

    `folds` pairs each split's model with its test rows. Where few rows have a new level, every row is
    predicted again as though it had one.
    """
    columns = [column for column in held_out.schema.categories if column.n_scores]
    results = []
    for column in sorted(columns, key=lambda column: -len(column.levels))[:MOST_COLUMNS]:
        is_known = np.concatenate([_is_known(held_out, column, model, rows) for model, rows in folds])
        if not is_known.any():
            continue
        is_estimate = (~is_known).sum() < FEWEST_ROWS
        new = _metrics(_as_new(held_out, column, folds)) if is_estimate else _metrics(held_out, ~is_known)
        known = _metrics(held_out, is_known)
        results.append(
            LevelScores(column.name, "category", known, new, float(is_known.mean()), bool(is_estimate))
        )
    return results


def subject_scores(held_out: HeldOut, rows: Rows) -> LevelScores:
    """Estimate the score on known subjects, given the `rows` that the held-out predictions are of.

    Each prediction is corrected by the mean error on its subject's other rows, shrunk as far as does best.
    """
    schema, predicted = held_out.schema, held_out.predicted["model"]
    observed = np.eye(len(schema.labels))[held_out.classes] if schema.labels else held_out.observed
    errors = pd.DataFrame(observed - predicted).assign(count=1)
    subjects = rows.grouping.numbers
    # A row's copies are no other rows.
    others = errors.groupby(subjects).transform("sum")
    others -= errors.groupby([subjects, rows.fingerprints()]).transform("sum")
    sums, counts = np.split(others.to_numpy(float), [-1], axis=1)
    corrected = min(
        (predicted + sums / (counts + shrinkage) for shrinkage in SHRINKAGES),
        key=lambda candidate: np.square(candidate - observed).sum(),
    )
    if schema.labels:
        corrected = corrected.clip(predicted / 100)
        corrected /= corrected.sum(1, keepdims=True)
    known = _metrics(replace(held_out, predicted={"model": corrected}, decided={}))
    return LevelScores(str(schema.subject), "subject", known, _metrics(held_out), 0.0, True)


def _is_known(held_out: HeldOut, column: Column, model: SupervisedModel, rows: Rows) -> np.ndarray:
    """Return whether the model has trained on each row's level."""
    assert isinstance(model.inputs, TablePreprocessor) and model.inputs.effects
    counts = model.inputs.effects.columns[held_out.schema.scored.index(column)].get_buffer("counts")
    return counts[rows.categories[:, held_out.schema.places(column).start] + 1].numpy() > 0


def _as_new(held_out: HeldOut, column: Column, folds: Sequence[tuple[SupervisedModel, Rows]]) -> HeldOut:
    """Return the held-out predictions that the models give if every level of the column is new to them."""
    predicted, decided = [], []
    for model, rows in folds:
        categories = rows.categories.clone()
        categories[:, held_out.schema.places(column)] = UNSEEN
        predicted.append(model.predict(replace(rows, categories=categories)))
        decided += [model.decision.decide(predicted[-1])] if held_out.schema.labels else []
    return replace(
        held_out,
        predicted={"model": np.concatenate(predicted)},
        decided={"model": np.concatenate(decided)} if decided else {},
    )


@np.errstate(divide="ignore", invalid="ignore")
def _metrics(held_out: HeldOut, is_counted: np.ndarray | bool = True) -> dict[str, float]:
    metrics = make_metrics(held_out, "model")((held_out.weights_or_ones * is_counted)[None])
    return {name: float(values[0]) for name, values in metrics.items()}
