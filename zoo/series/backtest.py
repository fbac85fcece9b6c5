"""Forecasts from past origins, scored against what followed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from zoo.data.splits import EvaluationProtocol
from zoo.errors import ZooError
from zoo.evaluation.assessment import Assessment
from zoo.evaluation.held_out import HeldOut
from zoo.evaluation.scores import FEWEST_CLUSTERS, make_metrics
from zoo.series.bands import Band, ErrorScale, Spread, Stretch
from zoo.series.baselines import Baseline
from zoo.series.history import Series, known_before, steps_of
from zoo.series.layout import Layout
from zoo.series.model import SeriesModel
from zoo.series.quantile_model import QuantileModel

FEWEST_SERIES = 10  # that are resampled; fewer are taken as given


@dataclass
class Backtest(Assessment):
    """An assessment of forecasts, with the prediction intervals that follow from their errors."""

    series: list[Series]
    origins: np.ndarray  # of each prediction, as a step of the calendar
    names: np.ndarray  # of each prediction's series
    error_scale: ErrorScale | Spread  # likewise, (predictions, targets)
    coverage: float  # that the intervals aim for
    given_bands: list[Band | Stretch] | None  # a saved model's, when it is scored later

    @property
    def steps(self) -> np.ndarray:
        return self.held_out.index["step"].to_numpy()

    @cached_property
    def bands(self) -> list[Band | Stretch]:
        """The widths of the prediction intervals, one for each target."""
        return self._bands(np.ones(len(self.steps), bool))

    @cached_property
    def measured_coverage(self) -> float:
        """How often each third of the scored times fell inside intervals made from the other two thirds."""
        if self.given_bands is not None:
            widths = np.array([band.half_width(self.steps) for band in self.given_bands]).T
            return float(np.mean(~(np.abs(self._errors) > widths))) if self.given_bands else np.nan
        times = self.origins + self.steps
        if len(np.unique(self.origins)) < 3:
            return np.nan
        third = np.searchsorted(np.quantile(np.unique(times), [1 / 3, 2 / 3]), times)
        widths = np.empty_like(self._errors)
        for is_held_out in (third == k for k in np.unique(third)):
            widths[is_held_out] = np.column_stack(
                [band.half_width(self.steps[is_held_out]) for band in self._bands(~is_held_out)]
            )
        return float(np.mean(~(np.abs(self._errors) > widths)))

    def by_step(self, name: str) -> pd.Series:
        """Return the verdict's kind of error (MAE for `mase`, scaled), for each number of steps ahead."""
        held_out = self.held_out
        errors = np.abs(held_out.predicted[name] - held_out.observed)
        errors = errors / held_out.scales if self.metric == "mase" else errors
        power = 2 if self.metric == "rmse" else 1
        return pd.DataFrame(errors**power).groupby(self.steps).mean().mean(axis=1) ** (1 / power)

    @cached_property
    def by_series(self) -> dict[str, pd.DataFrame]:
        """The scores of the model and of each baseline, with a row for each series that was scored."""
        which, names = pd.factorize(self.names)
        weights: Any = scipy.sparse.csr_array((np.ones(len(which)), (which, np.arange(len(which)))))
        with np.errstate(invalid="ignore"):  # a constant history has no MASE
            return {
                who: pd.DataFrame(make_metrics(self.held_out, who)(weights), names)
                for who in self.held_out.predicted
            }

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Everyone's score by the verdict's metric for each (series, target), the model's worst first."""
        targets = [target.name for target in self.held_out.schema.targets]
        columns = [f"{self.metric}_{name}" for name in targets] if len(targets) > 1 else [self.metric]
        return pd.DataFrame(
            {who: scores[columns].to_numpy().ravel() for who, scores in self.by_series.items()},
            pd.MultiIndex.from_product([self.by_series["model"].index, targets]),
        ).sort_values("model", ascending=False, kind="stable")

    @property
    def verdict(self) -> str:
        if self.held_out.n_clusters == len(np.unique(self.origins)) == 1:
            return "One forecast origin is too few: it is too close to call against any baseline."
        return super().verdict

    @property
    def remarks(self) -> list[str]:
        if self.held_out.crossed is None and len(self.by_series["model"]) >= FEWEST_SERIES:
            caveat = (
                "The backtest is too short to show how other times would differ: only series are resampled."
            )
            return [caveat, *self._coverage_remarks]
        return self._coverage_remarks

    @property
    def _coverage_remarks(self) -> list[str]:
        aim = f"{100 * self.coverage:g}% prediction intervals"
        if self.given_bands == []:
            return ["The model has no prediction intervals, since it was not backtested when it was trained."]
        if np.isnan(self.measured_coverage):
            return [f"There are too few origins to measure how well the {aim} hold."]
        return [f"The {aim} held {self.measured_coverage:.0%} of the backtest's values."]

    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = {
            "intervals": {"nominal_coverage": self.coverage, "measured_coverage": self.measured_coverage},
            "by_step": {name: self.by_step(name).tolist() for name in self.held_out.predicted},
        }
        if "series" in self.held_out.index:
            rows = {who: scores.to_dict("index") for who, scores in self.by_series.items()}
            details["by_series"] = {name: {who: rows[who][name] for who in rows} for name in rows["model"]}
        return details

    @cached_property
    def _errors(self) -> np.ndarray:
        return self.error_scale.errors(self.held_out.observed, self.held_out.predicted["model"])

    @cached_property
    def _is_wild(self) -> np.ndarray:
        """Whether each scored value is wild. Such a one is scored, but must not widen the intervals."""
        wild = {(series.name, series.start + step) for series in self.series for step, _ in series.wild}
        return np.array([key in wild for key in zip(self.names, self.origins + self.steps - 1, strict=True)])

    def _bands(self, used: np.ndarray) -> list[Band | Stretch]:
        used = tame if (tame := used & ~self._is_wild).any() else used
        span = len(set(zip(self.names[used], (self.origins + self.steps)[used], strict=True)))
        kind = Stretch if isinstance(self.error_scale, Spread) else Band
        return [kind.fit(errors[used], self.steps[used], span, self.coverage) for errors in self._errors.T]


def error_scale_of(model: SeriesModel, series: Sequence[Series]) -> ErrorScale:
    """Return the units in which the model measures each series' errors: (series, targets)."""
    components = [model.decompose(history)[0] for history in series]
    return ErrorScale(
        *(
            np.array([[getattr(target, name) for target in targets] for targets in components])
            for name in ("log", "scale")
        )
    )


def backtest(
    layout: Layout,
    all_series: list[Series],
    protocol: EvaluationProtocol,
    models: Sequence[Mapping[str, SeriesModel | Baseline]],
    final: SeriesModel,
    horizon: int,
    metric: str,
    coverage: float,
    given_bands: list[Band | Stretch] | None = None,
) -> Backtest:
    """Let each split's models forecast from its origins. A value that was missing is not scored.

    `final` is the model that the intervals are for; it gives their units, and no forecast. If it has
    `given_bands` already, each origin's units come from the values before it, as a real forecast's do.
    A model with quantiles brings its own units, at each origin.
    """
    schema = final.schema
    place = {series.name: i for i, series in enumerate(all_series)}
    season = final.method.season
    index, observed, scales, starts, spreads = [], [], [], [], []
    predicted: dict[str, list[np.ndarray]] = {name: [] for name in models[0]}
    for split, fitted in zip(protocol.splits, models, strict=True):
        histories = [h for origin in split.test for h in known_before(all_series, origin) if h.end == origin]
        if not histories:
            continue
        starts += histories
        for name, model in fitted.items():
            if name == "model" and isinstance(model, QuantileModel):
                forecasts, spread = model.forecast_spread(histories, horizon, coverage)
                spreads.append(np.reshape([spread.below, spread.above], (2, -1, len(schema.targets))))
            else:
                forecasts = model.forecast(histories, horizon)
            predicted[name].append(forecasts.reshape(-1, len(schema.targets)))
        for history in histories:
            series, ahead = all_series[place[history.name]], slice(len(history), len(history) + horizon)
            observed.append(steps_of(series.observed, ahead.start, ahead.stop))
            scales.append(np.tile(_naive_error(history, season), (horizon, 1)))
            rows = np.pad(series.rows[ahead], (0, horizon - len(series.rows[ahead])))
            index += [(row, split.fold, place[series.name], history.end, h) for h, row in enumerate(rows, 1)]

    is_scored = ~np.isnan(np.concatenate(observed or [np.empty((0, 1))])).any(1)
    if not is_scored.any():
        raise ZooError("No value after the forecast origins is known, so there is nothing to score.")
    row, fold, which, origin, step = np.array(index)[is_scored].T
    names, time, calendar = np.array([*place], object)[which], origin + step - 1, layout.calendar
    columns = {"row": row, "fold": fold} | ({"series": names} if layout.id else {})
    columns |= {"origin": calendar.labels(origin - 1), "step": step, "time": calendar.labels(time)}
    held_out = HeldOut(
        schema,
        pd.DataFrame(columns),
        np.concatenate(observed)[is_scored],
        {name: np.concatenate(parts)[is_scored] for name, parts in predicted.items()},
        scales=np.concatenate(scales)[is_scored],
        **_resampling(which, origin, time, horizon),
    )
    error_scale: ErrorScale | Spread
    if spreads:
        error_scale = Spread(*np.concatenate(spreads, 1)[:, is_scored])
    else:
        units = error_scale_of(final, starts if given_bands else all_series)
        which = np.arange(len(starts)).repeat(horizon)[is_scored] if given_bands else which
        error_scale = ErrorScale(units.log[which], units.scale[which])
    return Backtest(protocol, held_out, metric, all_series, origin, names, error_scale, coverage, given_bands)


def _resampling(series: np.ndarray, origin: np.ndarray, time: np.ndarray, horizon: int) -> dict[str, Any]:
    """Tell `HeldOut` what to resample: runs of times, series, or both, as far as there are enough of them."""
    has_origins = len(np.unique(origin)) > 1
    if len(np.unique(series)) < FEWEST_SERIES:
        return {"clusters": time if has_origins else np.zeros_like(time), "block": horizon}
    if has_origins and len(np.unique(time)) >= FEWEST_CLUSTERS:
        return {"clusters": time, "block": horizon, "crossed": series}
    return {"clusters": series}


def _naive_error(history: Series, season: int) -> np.ndarray:
    """Return the unit of MASE: the seasonal naive forecast's mean error within the history, or NaN for 0."""
    lag = season if len(history) > season else 1
    errors = np.abs(history.observed[lag:] - history.observed[:-lag])
    total = np.nansum(errors, 0)
    return np.where(total > 0, total, np.nan) / np.isfinite(errors).sum(0).clip(1)
