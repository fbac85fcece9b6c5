"""A table made ready for forecasting: its series, how they are prepared, and the origins of the backtest."""

from dataclasses import dataclass, replace
from typing import Any

from zoo.data.inference import infer
from zoo.data.leaks import likely_leaks
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, counted, listed
from zoo.io.cells import find_columns
from zoo.io.table import Table
from zoo.io.times import read_times, time_column
from zoo.models.registry import model_spec
from zoo.series.calendar import Calendar
from zoo.series.history import Series, gap_notes, known_before
from zoo.series.layout import Layout
from zoo.series.model import Method
from zoo.series.origins import backtest_protocol
from zoo.series.seasons import seasons_of
from zoo.series.windows import Window
from zoo.settings import Settings

FEWEST_STEPS = 12
MOST_HORIZON, MOST_LAGS = 10_000, 200
WINDOW, FADE = 4, 0.25


@dataclass
class SeriesDataset:
    name: str
    schema: Schema  # its inputs are the covariates
    layout: Layout
    series: list[Series]
    method: Method
    horizon: int
    protocol: EvaluationProtocol  # in steps of the calendar: a split forecasts from each of its `test`
    left_out: dict[str, str]
    notes: list[str]
    warnings: list[str]
    source: Any = None  # the saved forecaster that is fine-tuned

    @property
    def end(self) -> int:
        return max(series.end for series in self.series)

    def before(self, step: int) -> list[Series]:
        return known_before(self.series, step)


def prepare_series(settings: Settings, table: Table, source: Any = None) -> SeriesDataset:
    """A `source` brings its calendar and windows, and the history of the series that it knows."""
    data, how = settings.data, settings.eval
    time, id = time_column(table, data), data.id and find_columns("data.id", data.id, table.columns)[0]
    inference = infer(
        table, data, {time: "holds the times", id: "tells the series apart"}, source and source.schema
    )
    schema = inference.schema
    refuse_totals_row(table, schema, id)
    layout = _layout(table, Layout(time, id, data.aggregate, Calendar()), source)
    found, notes = layout.read(table, schema)
    found, seen = _joined(found, schema, source) if source else (found, None)
    if short := [series.name for series in found if len(series) < 2 and id]:
        raise ZooError(
            f"The series {listed(short)} of {table.name} have fewer than two values. Remove their rows."
        )

    start, end = min(series.start for series in found), max(series.end for series in found)
    length = max(map(len, found))
    seasons = (
        source.model.method.seasons if source else seasons_of(data, layout.calendar, max(found, key=len))
    )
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

    notes = inference.notes + notes + gap_notes(found)
    if seasons and length < 2 * seasons[0]:
        notes.append(
            f"The season of {seasons[0]:g} steps is not used: the series must hold two whole cycles."
        )
    steps = (data.window or WINDOW) if model_spec(settings.model).input == "sequence" else None
    window = Window(data.lags or _lags(length, seasons), steps, FADE * data.decompose)
    method = Method(
        [s for s in seasons if length >= 2 * s or s == seasons[0]], window, data.auto_log, data.decompose
    )
    method = source.model.method if source else method
    needed = max(needed, end - start - unseen) if seen is not None else needed
    n_streams = len(found) * len(schema.targets)
    protocol = backtest_protocol(how, start, end, horizon, needed, method.season, n_streams)
    leaks = likely_leaks(schema.encode(table, labelled=True)[0], schema)
    left_out = {name: reason for name, reason in inference.left_out.items() if name not in (time, id)}
    return SeriesDataset(
        table.name, schema, layout, found, method, horizon, protocol, left_out, notes, leaks, source
    )


def _layout(table: Table, given: Layout, source: Any) -> Layout:
    """With its calendar."""
    if source:
        aggregate = given.aggregate or source.layout.aggregate
        return replace(source.layout, time=given.time, id=given.id, aggregate=aggregate)
    if not given.time:
        return given
    times = read_times(table, given.time)
    return replace(given, calendar=Calendar.of(times), date_format=times.date_format)


def _joined(found: list[Series], schema: Schema, source: Any) -> tuple[list[Series], int | None]:
    """The series with the history that the source has of them, and the step where its training ended."""
    if len(schema.targets) != len(source.schema.targets):
        lags = counted(len(source.schema.targets), "target")
        raise ZooError(f"The source model reads the lags of {lags}, so data.target must name as many.")
    is_same = [own.name for own in schema.targets] == [own.name for own in source.schema.targets]
    pairs = [(series, source.earlier_record(series) if is_same else None) for series in found]
    known = [saved or source.restated(series) for series, saved in pairs if is_same]
    seen = max((saved.end for saved in known if saved), default=None)
    return [source.joined(series, saved) for series, saved in pairs], seen


def _lags(length: int, seasons: list[float]) -> int:
    """A season and one more; longer series get more, for cycles that no calendar knows."""
    wanted = max(12, min(length // 10, 48), *(round(season) + 1 for season in seasons if season < MOST_LAGS))
    return max(1, min(wanted, length // 4))
