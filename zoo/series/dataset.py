"""A table made ready for forecasting: its series, how they are prepared, and the origins of the backtest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.leaks import find_leaks
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted, listed
from zoo.io.table import Table
from zoo.models.registry import model_spec
from zoo.series.decomposition import Decomposer
from zoo.series.future import MOST_HORIZON, usual_horizon
from zoo.series.history import Series, known_before
from zoo.series.layout import Layout
from zoo.series.model import Method
from zoo.series.notes import gap_notes
from zoo.series.origins import backtest_protocol
from zoo.series.predictor import FEWEST_STEPS, Forecaster
from zoo.series.reading import read_series
from zoo.series.windows import Window
from zoo.settings import Settings

MOST_LAGS = 200
WINDOW, FADE = 4, 0.25


@dataclass(kw_only=True)
class SeriesDataset(Dataset):
    """The schema's inputs are the covariates. The splits count calendar steps: each `test` holds origins."""

    layout: Layout
    series: list[Series]
    method: Method
    horizon: int
    # A cache of each fit's choices by series, which the model and the linear baseline share.
    decomposers: dict[tuple[type, int, str], dict[str, list[Decomposer]]] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return max(series.end for series in self.series)

    @property
    def n_values(self) -> float:
        return sum(series.observed.size + series.covariates.size for series in self.series)

    def before(self, step: int) -> list[Series]:
        return known_before(self.series, step)

    def arrays(self) -> Iterator[np.ndarray]:
        for series in self.series:
            yield from (np.array(series.start), series.observed, series.covariates)


def prepare_series(settings: Settings, table: Table, source: Forecaster | None) -> SeriesDataset:
    """Read the series and plan the backtest. A `source` brings its calendar, windows and known history."""
    data, evaluation = settings.data, settings.eval
    reading = read_series(table, data, source=(source.schema, source.layout) if source else None)
    schema, layout, all_series = reading.schema, reading.layout, reading.series
    all_series, seen = _joined(all_series, schema, source) if source else (all_series, None)
    if short := [series.name for series in all_series if len(series) < 2 and layout.id]:
        raise ZooError(
            f"The series {listed(short)} of {table.name} have fewer than two values. Remove their rows."
        )

    start, end = min(series.start for series in all_series), max(series.end for series in all_series)
    length = max(map(len, all_series))
    seasons = source.model.method.seasons if source else reading.seasons
    usual = source.horizon if source else usual_horizon(seasons)
    unseen = length if seen is None else end - seen  # the steps that may be scored
    horizon = evaluation.horizon or max(1, min(usual, length // 4, unseen))
    if evaluation.folds and unseen < horizon <= length:
        raise ZooError(
            f"A backtest needs {counted(horizon, 'step')} that the source model was not trained on, and "
            f"{table.name} has {max(0, unseen)}. Bring newer values, lower eval.horizon, or set eval.folds=0."
        )
    if horizon > MOST_HORIZON:
        raise ZooError(f"eval.horizon is at most {MOST_HORIZON:,}; got {horizon:,}.")
    needed = max(FEWEST_STEPS, (data.lags or 0) + (data.window or 0) + 4)
    if length < needed + horizon * bool(evaluation.folds):
        parts = (
            f"{needed + horizon}: {needed} to train on, and {horizon} to backtest"
            if evaluation.folds
            else needed
        )
        raise ZooError(
            f"The series has {counted(length, 'step')}, but needs {parts}. "
            "Bring more, or lower eval.horizon, data.lags or data.window. With no training, three values "
            "are enough: zoo forecast forecaster FILE."
        )

    notes = reading.notes + gap_notes(all_series)
    if seasons and length < 2 * seasons[0]:
        is_pretrained = settings.blend or model_spec(settings.model).input == "history"
        use = (
            "is left to the pretrained network: a fitted one needs"
            if is_pretrained
            else "is not used: the series must hold"
        )
        notes.append(f"The season of {seasons[0]:g} steps {use} two whole cycles.")
    steps = (data.window or WINDOW) if model_spec(settings.model).input == "sequence" else None
    window = Window(data.lags or _lags(length, seasons), steps, FADE * data.decompose)
    decomposed = [s for s in seasons if length >= 2 * s or s == seasons[0]]
    method = Method(decomposed, window, data.auto_log, data.decompose, seasons)
    method = source.model.method if source else method
    needed = max(needed, end - start - unseen) if seen is not None else needed
    n_streams = len(all_series) * len(schema.targets)
    protocol = backtest_protocol(evaluation, start, end, horizon, needed, method.season, n_streams)
    leaks = [leak.warning for leak in find_leaks(schema.encode(table, labelled=True)[0], schema)]
    return SeriesDataset(
        name=table.name,
        schema=schema,
        protocol=protocol,
        left_out=reading.left_out,
        notes=notes,
        warnings=leaks,
        layout=layout,
        series=all_series,
        method=method,
        horizon=horizon,
    )


def _joined(all_series: list[Series], schema: Schema, source: Forecaster) -> tuple[list[Series], int | None]:
    """Join the series to the source's history of them. Also return the step where its training ended."""
    if len(schema.targets) != len(source.schema.targets):
        lags = counted(len(source.schema.targets), "target")
        raise ZooError(f"The source model reads the lags of {lags}, so data.target must name as many.")
    is_same = [t.name for t in schema.targets] == [t.name for t in source.schema.targets]
    pairs = [(series, source.earlier_record(series) if is_same else None) for series in all_series]
    known = [saved or source.restated(series) for series, saved in pairs if is_same]
    seen = max((saved.end for saved in known if saved), default=None)
    return [source.joined(series, saved) for series, saved in pairs], seen


def _lags(length: int, seasons: list[float]) -> int:
    """Choose a season of lags and one more. Longer series get more, for cycles that no calendar knows."""
    wanted = max(12, min(length // 10, 48), *(round(season) + 1 for season in seasons if season < MOST_LAGS))
    return max(1, min(wanted, length // 4))
