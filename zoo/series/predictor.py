"""Forecasting and backtesting with a trained model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from torch import Tensor

from zoo.data.splits import EvaluationProtocol, Split
from zoo.data.totals import refuse_totals_row
from zoo.errors import ZooError, counted, listed
from zoo.io.cells import find_column, match_key
from zoo.models.forecaster import QuantileForecaster
from zoo.predictor.base import new_networks, warn
from zoo.predictor.onnx import Graph
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State
from zoo.predictor.supervised import new_linear
from zoo.series import saving
from zoo.series.backtest import Backtest, backtest, error_scale_of
from zoo.series.bands import Band, ErrorScale, Spread, Stretch
from zoo.series.base_predictor import SeriesPredictor
from zoo.series.baselines import Baseline
from zoo.series.calendar import Calendar
from zoo.series.future import check_horizon, future_frame
from zoo.series.graph import StepGraph
from zoo.series.history import Series, steps_of
from zoo.series.layout import Layout
from zoo.series.model import SeriesModel
from zoo.series.notes import far_covariate_notes, gap_notes, new_level_notes
from zoo.series.origins import origins_between
from zoo.series.pretrained import FEWEST_VALUES
from zoo.series.pretrained_graph import QuantileGraph
from zoo.series.quantile_model import QuantileModel
from zoo.tables.reader import TableReader

FEWEST_STEPS = 12


class SeriesReader(TableReader):
    """Opens the table that holds the series. Their `Layout` then puts its rows on the calendar."""

    kind = "series"
    has_steps = True


@dataclass(repr=False, kw_only=True)
class Forecaster(SeriesPredictor):
    """A saved model of series. It holds their training values, so it forecasts without a file."""

    saved_kind = "series"

    reader: TableReader
    model: SeriesModel
    baselines: Mapping[str, SeriesModel | Baseline]
    layout: Layout
    series: list[Series]  # the training values, which a forecast goes on from
    horizon: int  # that was backtested
    coverage: float
    bands: list[Band | Stretch]  # for each target; none if it has neither a backtest nor quantiles

    @property
    def transform(self) -> Callable[[Any], Tensor]:
        reads = "even steps" if isinstance(self.module, QuantileForecaster) else "decomposed lags"
        raise ZooError(f"A forecaster's network reads {reads}, not raw data. Use its forecast method.")

    def forecast(self, data: UserData | None = None, horizon: int | None = None) -> pd.DataFrame:
        """Return `time`, `prediction`, `low` and `high` for the steps after the last known value.

        `data` brings newer values, or the covariates of the steps ahead as rows with no target.
        """
        horizon = self.horizon if horizon is None else horizon
        check_horizon(horizon)
        if data is None:
            forecaster, histories = self, self.series
            warn(far_covariate_notes(histories, self.schema, horizon))  # reading a file names its own
        else:
            table = self.reader.open(data)
            forecaster = replace(self, layout=self.layout.updated(table))
            histories = forecaster.histories(table)
        warn(new_level_notes(histories, self.series, self.schema, horizon))
        return forecaster.layout.on_the_clock(forecaster.forecast_from(histories, horizon))

    def forecast_from(self, histories: list[Series], horizon: int) -> pd.DataFrame:
        """Do what `forecast` does, for series that have been read already."""
        for history in histories:
            self._require_covariates(history, horizon)
        scale: ErrorScale | Spread
        if isinstance(self.model, QuantileModel):
            predicted, scale = self.model.forecast_spread(histories, horizon, self.coverage)
        elif self.bands:
            predicted, units = self.model.forecast(histories, horizon), error_scale_of(self.model, histories)
            scale = ErrorScale(units.log[:, None], units.scale[:, None])
        else:
            warn(["The model was not backtested (eval.folds=0), so its forecasts have no intervals."])
            predicted = self.model.forecast(histories, horizon)
            return future_frame(self.layout, self.schema, histories, predicted, *[predicted * np.nan] * 2)

        if horizon > self.bands[0].horizon:
            warn([f"Intervals beyond the backtest's {counted(self.horizon, 'step')} are extrapolated."])
        widths = np.column_stack([band.half_width(np.arange(1, horizon + 1)) for band in self.bands])
        low, high = scale.interval(predicted, widths)
        if names := [x.name for x, ends in zip(histories, high, strict=True) if np.isnan(ends).any()]:
            warn([f"With under {FEWEST_VALUES} recent values, series {listed(names, 5)} has no intervals."])
        low = np.maximum(low, np.array([history.floor for history in histories])[:, None])
        return future_frame(self.layout, self.schema, histories, predicted, low, high)

    def evaluate(self, data: UserData) -> Backtest:
        """Backtest on the values after the training ones, without retraining."""
        table = self.reader.open(data)
        if (layout := self.layout.updated(table)) != self.layout:
            return replace(self, layout=layout).evaluate(table)
        all_series, trained = self.histories(table), max(series.end for series in self.series)
        end = max(series.end for series in all_series)
        if end <= trained:
            (last,) = self.layout.calendar.labels([trained - 1])
            raise ZooError(
                f"{table.name} has no value after {last}, where training ended, so there is nothing to score."
            )
        horizon = min(self.horizon, end - trained)
        origins = origins_between(trained, end - horizon, len(all_series) * len(self.schema.targets))
        description = f"a backtest of {table.name} ({horizon} ahead, {counted(len(origins), 'origin')})"
        protocol = EvaluationProtocol(description, [Split(np.arange(0), origins)])
        models = [{"model": self.model, **self.baselines}]
        return backtest(
            self.layout,
            all_series,
            protocol,
            models,
            self.model,
            horizon,
            self.metric,
            self.coverage,
            given_bands=self.bands,
        )

    def data_settings(self) -> dict[str, Any]:
        return super().data_settings() | {"time": self.layout.time, "id": self.layout.id}

    def graph(self) -> Graph:
        if isinstance(self.module, QuantileForecaster):
            return QuantileGraph(self.module, has_covariates=bool(self.schema.inputs))
        return StepGraph(self.model)

    def state(self) -> State:
        state = super().state()
        state.description |= {
            "layout": asdict(self.layout),
            "series": {series.name: series.start for series in self.series},
            "horizon": self.horizon,
            "coverage": self.coverage,
            "bands": [asdict(band) for band in self.bands],
        }
        saving.add_models(state, {"model": self.model, **self.baselines})
        saving.add_series(state, self.series)
        return state

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        assert isinstance(reader, TableReader)
        description, layout = state.description, state.description["layout"]
        model = saving.saved_model(state, "model", reader.schema, new_networks(state, reader))
        linear = saving.saved_model(state, "linear", reader.schema, [new_linear(state, "linear")])
        return cls(
            reader=reader,
            architecture=description["architecture"],
            model=model,
            baselines={**saving.saved_baselines(state, model.method.season), "linear": linear},
            metric=description["metric"],
            layout=Layout(**layout | {"calendar": Calendar(**layout["calendar"])}),
            series=saving.saved_series(state),
            horizon=description["horizon"],
            coverage=description["coverage"],
            bands=[
                (Stretch if isinstance(model, QuantileModel) else Band)(**band)
                for band in description["bands"]
            ],
        )

    def histories(self, data: UserData) -> list[Series]:
        """Read the data's series, each joined to the training values if it is their continuation."""
        table = self.reader.open(data)
        if all(find_column(target.name, table.columns) for target in self.schema.targets):
            refuse_totals_row(
                table, self.schema, self.layout.id and find_column(self.layout.id, table.columns)
            )
        all_series, notes = self.layout.read(table, self.schema)
        histories = [self.joined(series, self.earlier_record(series)) for series in all_series]
        needed = min(max(FEWEST_STEPS, 2 * self.model.method.season), *map(len, self.series))
        for history in histories:
            if len(history) < needed:
                which = f"series {history.name!r}" if history.name else "series"
                raise ZooError(
                    f"The {which} in {table.name} has {counted(len(history), 'value')} and does not continue "
                    f"the training values. A forecast from it needs {needed}."
                )
        trained = max(series.end for series in self.series)
        notes += self.layout.wild_notes(histories, self.schema, since=trained)
        warn(notes + gap_notes([history.since(trained) for history in histories]))
        return histories

    def earlier_record(self, new: Series) -> Series | None:
        """Find the training series that this one repeats or continues."""
        saved = self._by_name.get(match_key(new.name))
        if saved is None or not len(new):
            return saved
        ours, theirs = _shared_values(saved, new)
        # A few revised values leave it the same series; mostly other values make it another one.
        agrees = 2 * np.isclose(ours, theirs, rtol=0.02).sum() >= ours.size
        longest_gap = len(saved) if self.layout.gaps == "zero" else len(saved) // 10
        is_near = new.start - saved.end <= max(self.horizon, longest_gap) and new.end >= saved.start
        return saved if agrees and is_near else None

    def restated(self, new: Series) -> Series | None:
        """Find the training series that this one follows step for step, in other units or prices."""
        if saved := self._by_name.get(match_key(new.name)):
            ours, theirs = (pd.Series(np.diff(values[:, 0])) for values in _shared_values(saved, new))
            if min(ours.nunique(), theirs.nunique()) > 5 and ours.corr(theirs) > 0.99:
                return saved
        return None

    def joined(self, new: Series, saved: Series | None) -> Series:
        """Put the training values of a series, if there are any, before its new ones."""
        if saved is None:
            return new
        if not self.layout.time and not len(new):  # covariates alone are the future's
            new = replace(new, start=saved.end)
        return replace(new, name=saved.name).after(saved, 0 if self.layout.gaps == "zero" else np.nan)

    @cached_property
    def _by_name(self) -> dict[str, Series]:
        return {match_key(series.name): series for series in self.series}

    def _require_covariates(self, history: Series, horizon: int) -> None:
        ahead = np.isnan(steps_of(history.covariates, len(history), len(history) + horizon))
        if ahead.any():
            columns = [*self.schema.numeric, *self.schema.categories]
            names = dict.fromkeys(
                column.name for column, gaps in zip(columns, ahead.any(0), strict=True) if gaps
            )
            steps = history.end + np.flatnonzero(ahead.any(1))
            first, last = self.layout.calendar.labels(steps[[0, -1]])
            raise ZooError(
                f"The forecast needs {listed(names)} for {first} to {last}"
                f"{f' of series {history.name!r}' if history.name else ''}. Give a file with a row for each "
                "step ahead that has the time and the covariates, and no target: zoo forecast MODEL FILE."
            )


def _shared_values(saved: Series, new: Series) -> list[np.ndarray]:
    """Return the two series' values (steps, targets), at the steps where both have them."""
    start = max(new.start, saved.start)
    stop = max(start, min(new.end, saved.end))
    ours, theirs = (series.observed[start - series.start : stop - series.start] for series in (saved, new))
    both = np.isfinite(ours + theirs).all(1)
    return [ours[both], theirs[both]]
