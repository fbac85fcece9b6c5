"""The report's facts and plots for a forecaster."""

import warnings
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from zoo.errors import ZooError, ZooWarning
from zoo.report import describe
from zoo.report.contents import Fact
from zoo.report.figures import BLUE, GREY, ORANGE, Plot, svg, truncate
from zoo.report.plots import score_label
from zoo.series.backtest import Backtest
from zoo.series.calendar import Calendar
from zoo.series.decomposition import Decomposer
from zoo.series.history import Series
from zoo.series.layout import Layout
from zoo.series.model import Method
from zoo.series.predictor import Forecaster

MOST_SERIES, MOST_DECOMPOSED, MOST_POINTS, MOST_BACKTESTS = 4, 12, 3000, 8
WIDE, DARK = (9.9, 3.0), "#39424e"
LINES = {"model": (BLUE, "-"), "naive": (GREY, ":"), "seasonal_naive": (GREY, "--"), "linear": (ORANGE, "-")}


def time_facts(layout: Layout, all_series: list[Series], method: Method) -> list[Fact]:
    """Say what was made of the times: their span, the seasons and the lags."""
    calendar = layout.calendar
    start, end = min(series.start for series in all_series), max(series.end for series in all_series)
    first, last = calendar.labels([start, end - 1])
    span = f"{layout.time}: {first} to {last}, {calendar.frequency}"
    facts = [Fact("Time", span if layout.time else "the order of the rows")]
    if layout.id:
        names = describe.names([series.name for series in all_series], 6)
        facts.append(Fact("Series", f"{len(all_series)}, by {layout.id}: {names}"))
    seasons = " and ".join(f"{season:g}" for season in method.seasons)
    facts.append(Fact("Season", f"{seasons} steps" if seasons else "none (data.season sets one)"))
    window = f", read over a window of {method.window.steps} steps" if method.window.steps else ""
    return [*facts, Fact("Lags", f"{method.window.lags}{window}")]


def facts(forecaster: Forecaster) -> list[Fact]:
    """Return the facts on the times, and how each of the first series was decomposed."""
    decompositions = [
        Fact(f"{target.name} {name}", _decomposition(decomposer))
        for name, decomposers in islice(forecaster.model.decomposers.items(), MOST_DECOMPOSED)
        for target, decomposer in zip(forecaster.schema.targets, decomposers, strict=True)
    ]
    return [*time_facts(forecaster.layout, forecaster.series, forecaster.model.method), *decompositions]


def _decomposition(decomposer: Decomposer) -> str:
    steps = ["logs"] if decomposer.log else []
    if not decomposer.smoothing:
        return ", ".join([*steps, "standardised"])
    steps += [f"season of {season:g} taken out" for season in decomposer.seasons]
    return ", ".join([*steps, f"trend taken out, level smoothed at {decomposer.smoothing:g}"])


def plots(forecaster: Forecaster, backtest: Backtest | None) -> Iterator[Plot]:
    """Draw the history, the forecast and some backtests of the first few series."""
    all_series, calendar = backtest.series if backtest else forecaster.series, forecaster.layout.calendar
    targets = [target.name for target in forecaster.schema.targets]
    for series, target in islice(product(all_series, range(len(targets))), MOST_SERIES):
        label = truncate(f"{targets[target]} {series.name}".strip(), 40)
        future, caption = _future(forecaster, series, target)
        if len(series) > (recent := max(12 * forecaster.horizon, 300)):  # the band would be a sliver
            yield Plot(
                f"History: {label}", "", svg(_history, calendar, series, target, None, size=WIDE), True
            )
        drawing = svg(_history, calendar, series.since(series.end - recent), target, future, size=WIDE)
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


def _future(forecaster: Forecaster, series: Series, target: int) -> tuple[pd.DataFrame | None, str]:
    """Return one target's prediction, low and high, and a caption."""
    try:
        with warnings.catch_warnings(action="ignore", category=ZooWarning):
            frame = forecaster.forecast_from([series], forecaster.horizon)
    except ZooError:
        return None, "A forecast needs the covariates' future values: see zoo forecast --help."
    columns = [forecaster.schema.output_names(prefix)[target] for prefix in ("prediction", "low", "high")]
    band = f" The band is a {100 * forecaster.coverage:g}% prediction interval." if forecaster.bands else ""
    return frame[columns], f"The saved model's forecast.{band}"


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


def _history(
    axes: Axes, calendar: Calendar, series: Series, target: int, future: pd.DataFrame | None
) -> None:
    _observed(axes, calendar, series, target)
    if future is not None:
        times = calendar.times(series.end + np.arange(len(future)))
        prediction, low, high = future.to_numpy().T
        if len(times) == 1:
            axes.vlines(times, low, high, color=BLUE, alpha=0.3, linewidth=4)
        axes.fill_between(times, low, high, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(times, prediction, "-" if len(times) > 1 else "o", color=BLUE, label="forecast")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)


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
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)


def _by_step(axes: Axes, backtest: Backtest) -> None:
    for name, (colour, style) in LINES.items():
        errors = backtest.by_step(name)
        marker = "o" if len(errors) <= 3 else ""
        axes.plot(
            errors.index, errors, color=colour, linestyle=style, marker=marker, label=name.replace("_", " ")
        )
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.set(xlabel="steps ahead", ylabel=score_label(backtest.metric), ylim=(0, None))
    axes.legend()
