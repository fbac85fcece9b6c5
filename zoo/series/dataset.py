"""A table made ready for forecasting: its series, how they are prepared, and the origins of the backtest."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.signal import correlate

from zoo.data.cells import find_columns
from zoo.data.checks import refuse_totals_row
from zoo.data.inference import infer
from zoo.data.leaks import likely_leaks
from zoo.data.schema import Schema
from zoo.data.splits import Protocol, Split
from zoo.data.table import Table
from zoo.data.times import read_times, time_column
from zoo.errors import ZooError, counted, listed
from zoo.models.registry import is_recurrent
from zoo.series.calendar import Calendar
from zoo.series.history import Layout, Series, gap_notes
from zoo.series.model import Method
from zoo.series.windows import Window
from zoo.settings import Data, Evaluation, Settings

FEWEST_STEPS = 12
MOST_HORIZON, MOST_LAGS = 10_000, 200
WINDOW, FADE = 4, 0.25


@dataclass
class SeriesSet:
    name: str
    schema: Schema  # its inputs are the covariates
    layout: Layout
    series: list[Series]
    method: Method
    horizon: int
    protocol: Protocol  # in steps of the calendar: a split forecasts from each of its `test`
    left_out: dict[str, str]
    notes: list[str]
    warnings: list[str]
    source: Any = None  # the saved forecaster that is fine-tuned

    @property
    def end(self) -> int:
        return max(series.end for series in self.series)

    def before(self, step: int) -> list[Series]:
        return known_before(self.series, step)


def known_before(found: list[Series], step: int) -> list[Series]:
    """What was known at an origin, of the series that had begun."""
    return [own for own in (series.before(step) for series in found) if len(own) > 1]


def prepare_series(settings: Settings, table: Table, source: Any = None) -> SeriesSet:
    """A `source` brings its calendar and windows, and the history of the series that it knows."""
    data, how = settings.data, settings.eval
    time, id = time_column(table, data), data.id and find_columns("data.id", data.id, table.columns)[0]
    inference = infer(
        table, data, {time: "holds the times", id: "tells the series apart"}, source and source.schema
    )
    schema = inference.schema
    refuse_totals_row(table, schema)
    layout, found, seen = _read(table, schema, Layout(time, id, data.aggregate, Calendar()), source)
    if short := [series.name for series in found if len(series) < 2 and id]:
        raise ZooError(
            f"The series {listed(short)} of {table.name} have fewer than two values. Remove their rows."
        )

    start, end = min(series.start for series in found), max(series.end for series in found)
    length = max(map(len, found))
    seasons = source.model.method.seasons if source else _seasons(data, layout.calendar, max(found, key=len))
    usual = source.horizon if source else round(seasons[0]) if seasons and 4 <= seasons[0] <= 24 else 12
    unseen = length if seen is None else end - seen  # the steps that may be scored
    horizon = how.horizon or max(1, min(usual, length // 4, unseen))
    if how.folds and unseen < horizon <= length:
        raise ZooError(
            f"A backtest needs {counted(horizon, 'step')} that the source model was not trained on, and "
            f"{table.name} has {max(0, unseen)}. Bring newer values, lower eval.horizon, or set eval.folds=0."
        )
    if horizon > MOST_HORIZON:
        raise ZooError(f"eval.horizon is at most {MOST_HORIZON:,}; got {horizon:,}.")
    needed = max(FEWEST_STEPS, (data.lags or 0) + (data.window or 0) + 4)
    if length < needed + horizon * bool(how.folds):
        parts = (
            f"{needed + horizon}: {needed} to train on, and {horizon} to backtest" if how.folds else needed
        )
        raise ZooError(
            f"The series has {counted(length, 'step')}, but needs {parts}. "
            "Bring more, or lower eval.horizon, data.lags or data.window."
        )

    notes = inference.notes + gap_notes(found)
    if seasons and length < 2 * seasons[0]:
        notes.append(
            f"The season of {seasons[0]:g} steps is not used: the series must hold two whole cycles."
        )
    steps = (data.window or WINDOW) if is_recurrent(settings.model) else None
    window = Window(data.lags or _lags(length, seasons), steps, FADE * data.decompose)
    method = Method(
        [s for s in seasons if length >= 2 * s or s == seasons[0]], window, data.auto_log, data.decompose
    )
    method = source.model.method if source else method
    needed = max(needed, end - start - unseen) if seen is not None else needed
    protocol = _backtest(how, start, end, horizon, needed, method.season, len(found) * len(schema.targets))
    leaks = likely_leaks(schema.encode(table, labelled=True)[0], schema)
    left_out = {name: reason for name, reason in inference.left_out.items() if name not in (time, id)}
    return SeriesSet(
        table.name, schema, layout, found, method, horizon, protocol, left_out, notes, leaks, source
    )


def _read(
    table: Table, schema: Schema, layout: Layout, source: Any
) -> tuple[Layout, list[Series], int | None]:
    """The layout with its calendar, the series, and the step before which the source was trained on them."""
    if source is None:
        if layout.time:
            times = read_times(table, layout.time)
            layout.calendar, layout.date_format = Calendar.of(times), times.date_format
        return layout, layout.read(table, schema)[0], None
    if len(schema.targets) != len(source.schema.targets):
        lags = counted(len(source.schema.targets), "target")
        raise ZooError(f"The source model reads the lags of {lags}, so data.target must name as many.")
    layout = replace(
        source.layout, time=layout.time, id=layout.id, aggregate=layout.aggregate or source.layout.aggregate
    )
    found = layout.read(table, schema)[0]
    is_same = [own.name for own in schema.targets] == [own.name for own in source.schema.targets]
    pairs = [(series, source.earlier_record(series) if is_same else None) for series in found]
    known = [saved or source.restated(series) for series, saved in pairs if is_same]
    seen = max((saved.end for saved in known if saved), default=None)
    return layout, [source.joined(series, saved) for series, saved in pairs], seen


def origins_between(first: int, last: int, n_streams: int) -> np.ndarray:
    """Every step, or an even choice where that would take long: each origin decomposes every history."""
    most = int(np.clip(min(3000 / n_streams, 3e6 / n_streams / max(1, last)), 10, 100))
    if last - first < most:
        return np.arange(first, last + 1)
    # Drawn, since a fixed spacing could meet the season at the same place each time.
    edges = np.linspace(first, last, most)
    return np.unique(np.r_[np.random.default_rng(0).uniform(edges[:-1], edges[1:]).astype(int), last])


def _backtest(
    how: Evaluation, start: int, end: int, horizon: int, needed: int, season: int, n_streams: int
) -> Protocol:
    """The end of the series is cut into `folds` stretches, with a new model trained at the start of each."""
    if how.folds == 0:
        return Protocol("not scored", [])
    if how.folds == "loo":
        raise ZooError(
            "eval.folds=loo would train on the future. For a series, eval.folds is a number of refits."
        )
    length = end - start
    if how.holdout:
        span = round(how.holdout if how.holdout >= 1 else how.holdout * length)
        if not horizon <= span <= length - needed:
            raise ZooError(
                f"eval.holdout must cover {horizon} to {length - needed} steps of this series; got {span}."
            )
    else:
        wanted = max(how.folds * horizon, length // 5 if how.folds > 1 else 0)
        span = max(
            horizon, min(wanted, length - max(needed, length // 2, 2 * season * (length >= 2 * season)))
        )
    origins = origins_between(end - span, end - horizon, n_streams)
    stretches = np.array_split(origins, min(how.folds, len(origins)))
    splits = [Split(np.arange(start, own[0]), own, fold) for fold, own in enumerate(stretches)]
    sizes = f"{horizon} ahead, {counted(len(origins), 'origin')}, {counted(len(splits), 'fit')}"
    return Protocol(f"a backtest of the last {counted(span, 'step')} ({sizes})", splits)


def _lags(length: int, seasons: list[float]) -> int:
    """A season and one more; longer series get more, for cycles that no calendar knows."""
    wanted = max(12, min(length // 10, 48), *(round(season) + 1 for season in seasons if season < MOST_LAGS))
    return max(1, min(wanted, length // 4))


def _seasons(data: Data, calendar: Calendar, series: Series) -> list[float]:
    if data.season is not None:
        return sorted({season for season in np.atleast_1d(data.season).tolist() if season > 1})
    if calendar.seasons is not None:
        return calendar.seasons
    # From the first half only, which a default backtest never scores.
    return _repeating_period(series.before(series.start + len(series) // 2).values(1)[:20_000, 0])


def _repeating_period(values: np.ndarray) -> list[float]:
    """The shortest lag at which the changes repeat about as well as at any, if they clearly do."""
    if len(values) < FEWEST_STEPS or not np.diff(values).std():
        return []
    changes = np.diff(values) - np.diff(values).mean()
    lags = np.arange(min(len(changes) // 2, 400) + 2)
    repeats = correlate(changes, changes)[len(changes) - 1 + lags] / (len(changes) - lags) / changes.var()
    inner = repeats[2:-1]
    is_peak = (inner > repeats[1:-2]) & (inner >= repeats[3:])
    is_clear = is_peak & (inner > max(0.3, 3 / len(changes) ** 0.5, 0.8 * inner[is_peak].max(initial=0)))
    return [int(2 + is_clear.argmax())] if is_clear.any() else []
