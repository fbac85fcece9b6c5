"""The report's facts and plots for a forecaster."""

import warnings
from collections import Counter
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from zoo.errors import ZooError, ZooWarning
from zoo.evaluation.assessment import BASELINES, metric_name
from zoo.models.forecaster import QuantileForecaster
from zoo.report.contents import Fact
from zoo.report.figures import BLUE, GREY, ORANGE, Plot, legend_above, svg, truncate
from zoo.report.plots import score_label
from zoo.series.backtest import Backtest
from zoo.series.calendar import Calendar
from zoo.series.decomposition import Decomposer
from zoo.series.facts import reading_facts
from zoo.series.history import Series
from zoo.series.layout import Layout
from zoo.series.model import Method
from zoo.series.predictor import Forecaster
from zoo.series.pretrained import MOST_SEASONS

MOST_SERIES, MOST_DECOMPOSED, MOST_POINTS, MOST_BACKTESTS = 4, 12, 3000, 8
WIDE, DARK = (9.9, 3.0), "#39424e"
LINES = {"model": (BLUE, "-"), "naive": (GREY, ":"), "seasonal_naive": (GREY, "--")}
LINES |= {"historical_mean": (GREY, "-."), "theta": (DARK, "-"), "linear": (ORANGE, "-")}


def time_facts(layout: Layout, all_series: list[Series], method: Method, has_lags: bool = True) -> list[Fact]:
    """Say what was made of the times: their span, the seasons and the lags."""
    seasons = method.seasons if has_lags else method.all_seasons[:MOST_SEASONS]
    facts = [Fact(*fact) for fact in reading_facts(layout, all_series, seasons).items()]
    window = f", read over a window of {method.window.steps} steps" if method.window.steps else ""
    return [*facts, Fact("Lags", f"{method.window.lags}{window}")] if has_lags else facts


def facts(forecaster: Forecaster) -> list[Fact]:
    """Return the facts on the times, and how each series was decomposed or, of many, how many were."""
    if isinstance(forecaster.module, QuantileForecaster):
        return time_facts(forecaster.layout, forecaster.series, forecaster.model.method, has_lags=False)
    decomposers = {
        f"{target.name} {name}": decomposer
        for name, by_target in forecaster.model.decomposers.items()
        for target, decomposer in zip(forecaster.schema.targets, by_target, strict=True)
    }
    if len(decomposers) <= MOST_DECOMPOSED:
        decompositions = [Fact(name, _decomposition(each)) for name, each in decomposers.items()]
    else:
        counts = Counter(step for each in decomposers.values() for step in _steps(each))
        text = "; ".join(f"{step} in {count:,}" for step, count in counts.most_common())
        decompositions = [Fact("Decomposition", f"of {len(decomposers):,} series: {text}")]
    return [*time_facts(forecaster.layout, forecaster.series, forecaster.model.method), *decompositions]


def _steps(decomposer: Decomposer) -> list[str]:
    steps = ["logs"] if decomposer.log else []
    if not decomposer.smoothing:
        return [*steps, "standardised"]
    return [*steps, *(f"season of {season:g} taken out" for season in decomposer.seasons), "trend taken out"]


def _decomposition(decomposer: Decomposer) -> str:
    smoothing = [f"level smoothed at {decomposer.smoothing:g}"] if decomposer.smoothing else []
    return ", ".join(_steps(decomposer) + smoothing)


def plots(forecaster: Forecaster, backtest: Backtest | None) -> Iterator[Plot]:
    """Draw the total, then the history, the forecast and some backtests of a few series, then the errors."""
    all_series, calendar = backtest.series if backtest else forecaster.series, forecaster.layout.calendar
    recent = max(12 * forecaster.horizon, 300)  # beside more steps, the forecast would be a sliver
    if len(all_series) > 1:
        yield from _totals(forecaster, all_series, recent)
    for series, target, label in _shown(forecaster, all_series, backtest):
        futures, caption = _future(forecaster, [series])
        if len(series) > recent:
            yield Plot(
                f"History: {label}", "", svg(_history, calendar, series, target, None, size=WIDE), True
            )
        drawing = svg(
            _history, calendar, series.since(series.end - recent), target, futures[target], size=WIDE
        )
        yield Plot(f"History and forecast: {label}", caption, drawing, True)
        if backtest and (backtest.names == series.name).any():
            caption = "Some of the forecasts that were scored. Each knew only the values up to its dot."
            yield Plot(
                f"Backtests: {label}",
                caption,
                svg(_backtests, calendar, series, target, backtest, size=WIDE),
                True,
            )
    if backtest:
        yield Plot("Error by horizon", "Over all the origins of the backtest.", svg(_by_step, backtest))
        if len(backtest.ranking.dropna()) > MOST_SERIES:
            yield _series_scores(backtest)


def _shown(
    forecaster: Forecaster, all_series: list[Series], backtest: Backtest | None
) -> Iterator[tuple[Series, int, str]]:
    """Yield each series and target to draw, with a label: all of a few, or else the largest and the worst."""
    targets = [target.name for target in forecaster.schema.targets]
    sizes = {
        (series.name, target): size
        for series in all_series
        for target, size in zip(targets, np.nansum(np.abs(series.observed), 0), strict=True)
    }
    notes = dict.fromkeys(sizes, "")
    if len(sizes) > MOST_SERIES:
        notes = {max(sizes, key=sizes.__getitem__): ", the largest"}
        if backtest:
            worst = backtest.ranking.index[0]
            lead = f"{notes[worst]} and" if worst in notes else ","
            notes[worst] = f"{lead} the worst by {metric_name(backtest.metric)}"
    by_name = {series.name: series for series in all_series}
    for (name, target), note in notes.items():
        yield by_name[name], targets.index(target), truncate(f"{target} {name}".strip(), 40) + note


def _totals(forecaster: Forecaster, all_series: list[Series], recent: int) -> Iterator[Plot]:
    """Draw the sum of the series that run to the end, and of their forecasts, for the first few targets."""
    end = max(series.end for series in all_series)
    running = [series for series in all_series if series.end == end]
    if len(running) < 2:
        return
    values = np.zeros((min(recent, max(map(len, running))), len(forecaster.schema.targets)))
    for series in running:
        values[-len(series) :] += series.values(forecaster.model.method.season)[-len(values) :]
    total = Series("", end - len(values), values, values[:, :0], np.full(len(values), -1))
    futures, caption = _future(forecaster, running)
    if ended := len(all_series) - len(running):
        caption += f" It leaves out {ended:,} series that ended earlier."
    for i, target in enumerate(forecaster.schema.targets[:MOST_SERIES]):
        drawing = svg(_history, forecaster.layout.calendar, total, i, futures[i], size=WIDE)
        yield Plot(f"Total of {len(running):,} series: {truncate(target.name, 40)}", caption, drawing, True)


def _future(forecaster: Forecaster, summed: list[Series]) -> tuple[list[np.ndarray | None], str]:
    """Return each target's prediction, low and high, (3, horizon), summed over the series, and a caption."""
    schema, horizon = forecaster.schema, forecaster.horizon
    try:
        with warnings.catch_warnings(action="ignore", category=ZooWarning):
            frame = forecaster.forecast_from(summed, horizon)
    except ZooError:
        return [None] * len(
            schema.targets
        ), "A forecast needs the covariates' future values: see zoo forecast --help."
    columns = [schema.output_names(prefix) for prefix in ("prediction", "low", "high")]
    futures = np.array(
        [frame[names].to_numpy().reshape(len(summed), horizon, -1).sum(0) for names in columns]
    )
    if len(summed) > 1:
        futures[1:] = np.nan
        caption = "The sum of the saved model's forecasts. It has no band, since intervals do not add up."
    else:
        band = (
            f" The band is a {100 * forecaster.coverage:g}% prediction interval." if forecaster.bands else ""
        )
        caption = f"The saved model's forecast.{band}"
    return list(futures.transpose(2, 0, 1)), caption


def _observed(axes: Axes, calendar: Calendar, series: Series, target: int) -> None:
    times, values = calendar.times(np.arange(series.start, series.end)), series.observed[:, target]
    width = 1.1 if len(times) < 500 else 0.5
    axes.plot(
        times, values, color=DARK, linewidth=width, label="observed", rasterized=len(times) > MOST_POINTS
    )
    if calendar.spelling:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=12))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.margins(x=0.01)


def _history(axes: Axes, calendar: Calendar, series: Series, target: int, future: np.ndarray | None) -> None:
    _observed(axes, calendar, series, target)
    if future is not None:
        prediction, low, high = future
        times = calendar.times(series.end + np.arange(len(prediction)))
        if len(times) == 1:
            axes.vlines(times, low, high, color=BLUE, alpha=0.3, linewidth=4)
        axes.fill_between(times, low, high, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(times, prediction, "-" if len(times) > 1 else "o", color=BLUE, label="forecast")
        legend_above(axes)


def _backtests(axes: Axes, calendar: Calendar, series: Series, target: int, backtest: Backtest) -> None:
    """Draw the latest forecasts that do not overlap."""
    is_this_series, horizon = backtest.names == series.name, backtest.steps.max()
    shown: list[int] = []
    for origin in np.unique(backtest.origins[is_this_series])[::-1]:
        is_near = not shown or shown[0] - origin < max(100, MOST_BACKTESTS * horizon)
        if not shown or (origin + horizon <= shown[-1] and is_near):
            shown.append(origin)
    _observed(axes, calendar, series.since(shown[-1] - max(horizon, 12)), target)
    for i, origin in enumerate(shown):
        rows = is_this_series & (backtest.origins == origin)
        steps = np.r_[origin - 1, origin - 1 + backtest.steps[rows]]
        values = np.r_[
            series.observed[origin - 1 - series.start, target],
            backtest.held_out.predicted["model"][rows, target],
        ]
        label = None if i else "forecast"
        axes.plot(
            calendar.times(steps), values, "o-", color=BLUE, markevery=[0], markersize=4, lw=1.3, label=label
        )
    legend_above(axes)


def _by_step(axes: Axes, backtest: Backtest) -> None:
    for name in filter(LINES.__contains__, backtest.held_out.predicted):
        errors, (colour, style) = backtest.by_step(name), LINES[name]
        marker, width = "o" if len(errors) <= 3 else "", 2.2 if name == "model" else 1.2
        axes.plot(
            errors, color=colour, linestyle=style, lw=width, marker=marker, label=name.replace("_", " ")
        )
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.set(xlabel="steps ahead", ylabel=score_label(backtest.metric), ylim=(0, None))
    legend_above(axes, columns=3)


def _series_scores(backtest: Backtest) -> Plot:
    """Compare the model, series by series, with the baseline that is best over all of them."""
    scores, metric = backtest.scores, metric_name(backtest.metric)
    rival = min(scores.comparisons, key=lambda name: scores.table[name][backtest.metric].value)
    theirs, ours = backtest.ranking[[rival, "model"]].dropna().to_numpy().T

    def draw(axes: Axes) -> None:
        is_many = len(ours) > 300
        axes.plot(theirs, ours, ".", color=BLUE, alpha=0.25 if is_many else 0.7, rasterized=is_many)
        errors = np.r_[theirs, ours]
        axes.plot(*[[errors.min(), errors.max()]] * 2, color=GREY, linewidth=1)
        if errors.max() > 30 * (typical := np.median(errors)) > 0:  # linear near zero, which has no log
            axes.set_xscale("symlog", linthresh=typical)
            axes.set_yscale("symlog", linthresh=typical)
        axes.set(xlabel=f"{metric} of {BASELINES[rival]}", ylabel=f"{metric} of the model")

    caption = (
        f"A dot for each series, against the best baseline. The model is ahead below the line: "
        f"in {(ours < theirs).sum():,} of {len(ours):,}."
    )
    return Plot("Error by series", caption, svg(draw))
